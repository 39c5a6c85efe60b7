"""`python -m lanewise diff`: its verdicts, its output and its flags."""

import json
import math
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch

from diff_fixtures import in_a_folder_of_its_own as in_a_folder_of_its_own
from lanewise.__main__ import main
from support import run_python

pytestmark = pytest.mark.cpu_only

ESCAPES = "\x1b[31m\x9b\x07\r\n\u202e"


@pytest.fixture
def diff(capsys):
    def run(a, b, *flags):
        torch.save(a, "a.pt")
        torch.save(b, "b.pt")
        code = main(["diff", "a.pt", "b.pt", *flags])
        out, err = capsys.readouterr()
        assert bool(err) == (code == 2)
        if "--json" in flags:
            return code, json.loads(out, parse_constant=pytest.fail)
        return code, out + err

    return run


def statuses(result):
    return {entry["key"]: entry["status"] for entry in result[1]["entries"]}


def test_the_same_files(diff):
    saved = {"w": torch.randn(3, 4), "epoch": 3}
    assert diff(saved, saved) == (0, "2 keys: 2 the same.\n")
    assert diff({}, {}) == (0, "Both files hold nothing.\n")


def test_the_worst_comes_first(diff):
    zeros = torch.zeros(2, 3)
    b = dict.fromkeys(["same", "gone", "cast", "small", "large", "nan", "turned"], zeros)
    a = {"new": 1, "same": zeros, "cast": zeros.half(), "turned": zeros.T}
    for key, value in ("small", 0.25), ("large", 8), ("nan", math.nan):
        a[key] = zeros.clone()
        a[key][1, 2] = value
    assert list(statuses(diff(a, b, "--json")).items()) == [
        ("turned", "shape"), ("nan", "values"), ("large", "values"), ("small", "values"),
        ("cast", "dtype"), ("gone", "missing"), ("new", "extra"), ("same", "same"),
    ]  # fmt: skip
    code, out = diff(a, b)
    assert code == 1
    assert [" ".join(line.split()) for line in out.splitlines()[:15]] == [
        "key dtype shape mismatches max abs max rel notes",
        "turned float32 [3, 2] vs [2, 3]",
        "nan float32 [2, 3] 1 0 0 1 NaN; nan vs 0 at [1, 2]",
        "large float32 [2, 3] 1 8 inf 8 vs 0 at [1, 2]",
        "small float32 [2, 3] 1 0.25 inf 0.25 vs 0 at [1, 2]",
        "cast float16 vs float32 [2, 3] 0 0 0",
        "",
        "Missing (only in b.pt):",
        "gone float32 [2, 3]",
        "",
        "Extra (only in a.pt):",
        "new 1",
        "",
        "8 keys: 1 with another shape, 3 with other values, 1 with another dtype, 1 missing, "
        "1 extra, 1 the same.",
        "The greatest difference is 8, in large.",
    ]


def test_shapes_do_not_broadcast(diff):
    assert statuses(diff(torch.ones(1, 3), torch.ones(3), "--json")) == {"": "shape"}


@pytest.mark.parametrize(
    ("a", "b", "flags", "code"),
    [
        (1 + 2**-23, 1, "", 1),
        (1e-40, 0, "", 1),
        (-0.0, 0, "", 0),
        (1.5, 1, "--atol 0.5", 0),
        (1.5, 1, "--atol 0.49", 1),
        (1, 2, "--rtol 0.5", 0),
        (2, 1, "--rtol 0.5", 1),
        (2, 1, "--rtol 0.5 --atol 0.5", 0),
        (1 + 2**-22, 1, "--ulps 2", 0),
        (1 + 2**-22, 1, "--ulps 1", 1),
        (1e-40, 0, "--preset strict", 0),
        (1.004, 1, "--preset strict", 1),
        (1.004, 1, "--preset balanced", 0),
        (1.008, 1, "--preset balanced", 1),
        (1.008, 1, "--preset permissive", 0),
        (2, 1, "--preset strict --rtol 0.51", 0),
        (1e-40, 0, "--preset strict --atol 0", 1),
        (1.004, 1, "--preset balanced --atol 0", 0),
        (math.inf, math.inf, "", 0),
        (math.nan, math.nan, "", 1),
        (math.nan, math.nan, "--equal-nan", 0),
        (math.nan, math.nan, "--ulps 0 --equal-nan", 0),
        (math.nan, math.nan, "--preset strict", 0),
        (math.nan, 1, "--equal-nan", 1),
        (1, 1, "--rtol -1", 2),
        (1, 1, "--atol nan", 2),
        (1, 1, "--ulps -1", 2),
        (1, 1, "--ulps 1 --atol 0", 2),
        (1, 1, "--preset balanced --rtol 2", 2),
    ],
)
def test_tolerances(diff, a, b, flags, code):
    a, b = (torch.tensor([each], dtype=torch.float32) for each in (a, b))
    assert diff(a, b, *flags.split())[0] == code


def test_nan_in_both_files_names_the_flag(diff):
    nan = torch.tensor([math.nan])
    assert "--equal-nan" in diff(nan, nan)[1]
    assert "--equal-nan" not in diff(nan, torch.ones(1))[1]


def test_another_dtype_is_a_difference_unless_it_is_ignored(diff):
    b = torch.rand(50) + 1
    assert diff(b.half(), b, "--rtol", "1e-3")[0] == 1
    assert diff(b.half(), b, "--rtol", "1e-3", "--ignore-dtype")[0] == 0
    assert diff(b.half(), b, "--ignore-dtype")[0] == 1


def test_plain_values(diff):
    pairs = {
        "lr": (0.1, 0.1001, "same"),
        "loss": (0.1, 0.2, "values"),
        "step": (100_000, 100_001, "values"),
        "seed": (2**100, 2**100 + 1, "values"),
        "name": ("a", "b", "values"),
        "none": (None, None, "same"),
        "unset": (None, 0.0, "values"),
        "kind": (torch.int8, torch.int8, "same"),
        "empty": ((), [], "same"),
        "boxed": (3, torch.tensor(3.0), "same"),
        "text": ("3", torch.tensor(3), "values"),
        "gone": (None, torch.ones(2), "values"),
        "word": ("x", 1.5, "values"),
    }
    a, b, wanted = ({key: each[at] for key, each in pairs.items()} for at in range(3))
    assert statuses(diff(a, b, "--rtol", "0.01", "--json")) == wanted
    out = diff(a, b)[1]
    for shown in "'a' vs 'b'", "100000 vs 100001", "None vs float32 [2]", "0.1 vs 0.1001":
        assert shown in out


def test_json_is_strict_and_exact(diff):
    a = {
        "big": torch.tensor([2**64 - 1], dtype=torch.uint64),
        "odd": torch.tensor([math.nan, -math.inf, 1]),
        "z": torch.tensor([complex(1, math.inf)]),
        "best": math.inf,
    }
    b = {key: torch.zeros_like(a[key]) for key in ("big", "odd", "z")}
    code, document = diff(a, b, "--json")
    by_key = {entry["key"]: entry for entry in document["entries"]}
    assert (code, document["same"], document["actual"]) == (1, False, "a.pt")
    assert (document["counts"]["values"], document["counts"]["extra"]) == (3, 1)
    assert by_key["big"]["report"]["max_absolute"] == 2**64 - 1
    assert by_key["big"]["actual"] == {"dtype": "uint64", "shape": [1]}
    odd = by_key["odd"]["report"]
    assert [each["actual"] for each in odd["first_mismatches"]] == ["nan", "-inf", 1]
    assert (odd["nan_mismatches"], odd["infinity_mismatches"], odd["max_relative"]) == (1, 1, "inf")
    assert odd["max_absolute_at"] == {
        "position": [2],
        "actual": 1,
        "expected": 0,
        "is_close": False,
    }
    assert by_key["z"]["report"]["first_mismatches"][0]["actual"] == {"real": 1, "imag": "inf"}
    assert (by_key["best"]["actual"], by_key["best"]["expected"]) == ({"value": "inf"}, None)


def test_keys_that_collide_hide_nothing(diff):
    a = {"a.b": 1, "a": {"b": 2}, 0: 3, "0": 4}
    b = {"0": 4, 0: 0, "a": {"b": 2}, "a.b": 0}
    wanted = {"['a.b']": "values", "[0]": "values", "['a']['b']": "same", "['0']": "same"}
    assert statuses(diff(a, b, "--json")) == wanted
    assert statuses(diff({"a.b": 1, "a": {"b": 2}}, {"a.b": 1}, "--json")) == {
        "['a']['b']": "extra",
        "['a.b']": "same",
    }


def test_containers_that_hold_themselves(diff):
    a, b = {"w": torch.ones(1), "inner": []}, {"w": torch.zeros(1), "inner": []}
    for each in a, b:
        each["inner"].append(each)
    assert statuses(diff(a, b, "--json")) == {"w": "values", "inner.0": "same"}


def test_containers_that_hold_each_other(diff, monkeypatch):
    monkeypatch.setattr("lanewise._diff.keys._MOST_REPEATS", 1000)
    lists = [[] for _ in range(20)]
    for each in lists:
        each.extend(lists)
    code, out = diff(lists, {})
    assert (code, "a.pt" in out, "repeat" in out) == (2, True, True)


def test_a_shared_container_is_compared_under_each_key(diff):
    state = {"w": torch.ones(2)}
    copies = {"model": dict(state), "ema": {"w": torch.zeros(2)}}
    result = diff({"model": state, "ema": state}, copies, "--json")
    assert statuses(result) == {"ema.w": "values", "model.w": "same"}


def test_text_stays_text(diff, capsys):
    a = {f"k{ESCAPES}": torch.ones(1), "s": ESCAPES, f"x{ESCAPES}": 1, "größe": 1}
    b = {f"k{ESCAPES}": torch.zeros(1), "s": "", "\ud800": 1}
    texts = [diff(a, b)[1]]
    assert "k\\x1b[31m" in texts[0] and "größe" in texts[0]
    assert f"k{ESCAPES}" in statuses(diff(a, b, "--json"))
    os.link("a.pt", f"a{ESCAPES}")
    for arguments in [f"a{ESCAPES}", "b.pt"], [f"a{ESCAPES}", "b.pt", "--json"], [ESCAPES, "b.pt"]:
        main(["diff", *arguments])
    with pytest.raises(SystemExit, match="2"):
        main(["diff", "a.pt", "b.pt", ESCAPES])
    for text in *texts, *capsys.readouterr():
        assert text.replace("\n", "").isprintable()


def test_progress_is_shown_on_a_terminal_and_wiped(capsys, monkeypatch):
    np.savez("a.npz", x=1, y=2)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["diff", "a.npz", "a.npz"]) == 0
    shown = capsys.readouterr().err.split("\r")
    assert shown == ["", "comparing 1 of 2", "comparing 2 of 2", " " * 16, ""]


@pytest.mark.parametrize("place", ["entries.compare", "table.render"])
def test_an_unexpected_exception_is_trouble(diff, monkeypatch, place):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(f"lanewise._diff.{place}", fail)
    code, out = diff(torch.ones(1), torch.ones(1))
    assert (code, out.count("\n"), "MemoryError" in out) == (2, 1, True)


def test_one_pair_is_held_at_a_time():
    np.savez_compressed("a.npz", *[np.zeros(250_000)] * 12)
    tracemalloc.start()
    try:
        assert main(["diff", "a.npz", "a.npz"]) == 0
        assert tracemalloc.get_traced_memory()[1] < 3 * 2_000_000
    finally:
        tracemalloc.stop()


def test_the_command_with_an_ascii_terminal():
    np.savez("a.npz", größe=1)
    np.savez("b.npz", größe=2)
    done = run_python("-m", "lanewise", "diff", "a.npz", "b.npz", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (1, "")
    assert "gr\\xf6\\xdfe" in done.stdout


def test_a_closed_pipe_is_quiet():
    np.save("a.npy", np.ones(3))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "lanewise", "diff", "a.npy", "a.npy"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("fake_torch", "environment", "reason"),
    [
        (None, {"LANEWISE_CPU": "bogus"}, "LANEWISE_CPU"),
        ("raise ModuleNotFoundError('no torch', name='torch')", {}, "no torch"),
        ("raise OSError('libtorch.so')", {}, "libtorch.so"),
        ("raise ImportError('no _C', name='lanewise')", {}, "no _C"),
    ],
)
def test_a_failing_import_is_trouble(tmp_path, fake_torch, environment, reason):
    if fake_torch:
        (tmp_path / "torch.py").write_text(fake_torch)
    done = run_python("-m", "lanewise", "diff", "a", "b", **environment)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("lanewise diff: ") and reason in done.stderr


def test_a_failing_import_is_an_import_error_for_anyone_else(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    catch = "try: import lanewise\nexcept ImportError: raise SystemExit(7)"
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "__init__.py").write_text(catch)
    for arguments in ["-c", catch], ["-m", "other"]:
        assert run_python(*arguments, "diff", "a", "b").returncode == 7
    assert run_python("-Bmlanewise", "diff", "a", "b").returncode == 2
