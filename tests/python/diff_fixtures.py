"""Fixtures for the tests of `python -m lanewise diff` that save their own files."""

import json

import numpy as np
import pytest

from lanewise.__main__ import main


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def diff(capsys):
    """The entries that differ, by key."""

    def run(a, b, *flags):
        code = main(["diff", a, b, "--json", *flags])
        out, err = capsys.readouterr()
        assert err == ""
        entries = json.loads(out, parse_constant=pytest.fail)["entries"]
        differing = {each["key"]: each for each in entries if each["status"] != "same"}
        assert entries and code == bool(differing)
        return differing

    return run


@pytest.fixture
def trouble(capsys):
    def run(name, *flags):
        np.savez("good.npz", w=1)
        assert main(["diff", "good.npz", name, *flags]) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        assert err.startswith(f"lanewise diff: {name}: ") and err[:-1].isprintable()
        return err

    return run


def places(entry):
    return [each["position"] for each in entry["report"]["first_mismatches"]]
