"""`python -m lanewise diff` on the keys of models that were saved inside a wrapper."""

import json
import shlex

import pytest
import torch

from diff_fixtures import diff as diff
from diff_fixtures import in_a_folder_of_its_own as in_a_folder_of_its_own
from diff_fixtures import trouble as trouble
from lanewise.__main__ import main

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore")]


def model():
    torch.manual_seed(0)
    return torch.nn.Sequential(*(torch.nn.Linear(2, 2) for _ in range(3)))


def compiled(module):
    return torch.compile(module, backend="eager")


def parallel(module):
    return torch.nn.ModuleDict({"module": module})


def save(a, b):
    torch.save(a, "a")
    torch.save(b, "b")


def lines(capsys, *arguments):
    assert main(["diff", *arguments]) == 1
    return capsys.readouterr().out.splitlines()


WRAPS = {
    "module.": parallel,
    "_orig_mod.": compiled,
    "module. _orig_mod.": lambda m: compiled(parallel(parallel(m))),
    "_orig_mod. ": lambda m: torch.nn.Sequential(*map(compiled, m)),
}


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("files", ["ab", "ba"])
@pytest.mark.parametrize(("left", "right"), [("", ""), ("model", "model"), ("state_dict", "")])
def test_one_line_names_the_flags_and_they_work(diff, capsys, wrap, files, left, right):
    a, b = WRAPS[wrap](model()).state_dict(), model().state_dict()
    b["1.bias"][0] += 1
    save({left: a} if left else a, {right: b} if right else b)
    prefixes = wrap.split() + [f"{left}."] * (left != right)
    advice, _, summary = lines(capsys, *files)
    assert advice.startswith(f"6 keys differ only by {prefixes[0]!r}")
    assert summary == "12 keys: 6 missing, 6 extra."
    document = json.loads("".join(lines(capsys, *files, "--json")))
    assert (document["suggested_prefixes"], len(document["entries"])) == (prefixes, 12)
    flags = shlex.split(advice.partition("add: ")[2])
    assert list(diff(*files, *flags)) == [f"{right}.1.bias".lstrip(".")]


def test_each_file_with_a_wrapper_of_its_own(diff, capsys):
    save(parallel(model()).state_dict(), compiled(model()).state_dict())
    assert lines(capsys, "a", "b")[0].endswith("--strip-prefix module. --strip-prefix _orig_mod.")
    assert diff("a", "b", "--strip-prefix", "module", "--strip-prefix", "_orig_mod") == {}


def test_other_lone_keys_are_still_listed(capsys):
    save({"module.w": 1, "step": 2}, {"w": 1, "module.b": 3})
    assert lines(capsys, "a", "b")[:7] == [
        "Missing (only in b):", "  module.b  3", "", "Extra (only in a):", "  step  2", "",
        "1 key differs only by 'module.'; to compare the values, add: --strip-prefix module.",
    ]  # fmt: skip


def test_only_whole_names_are_stripped(diff, capsys):
    save({"submodule.w": 1, "x.module": 1}, {"subw": 1, "x.": 1})
    assert len(diff("a", "b", "--strip-prefix", "module.")) == 4
    assert json.loads("".join(lines(capsys, "a", "b", "--json")))["suggested_prefixes"] == []


@pytest.mark.parametrize(
    "saved",
    [{"module.w": 1, "w": 2}, {"w": 2, "module": {"w": 1}}, {"module.x.w": 1, "x.module.w": 2}],
)
def test_keys_that_would_collide_are_trouble(trouble, capsys, saved):
    save(saved | {"module.b": 0}, {"b": 0})
    assert "--strip-prefix makes both" in trouble("a", "--strip-prefix", "module.")
    assert not any("--strip-prefix" in line for line in lines(capsys, "a", "b"))


def test_a_prefix_from_a_file_stays_text(capsys):
    save({"$(x)\n.w": 1}, {"w": 1})
    assert lines(capsys, "a", "b")[0].endswith("--strip-prefix '$(x)\\n.'")


def test_an_empty_prefix_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["diff", "a", "b", "--strip-prefix", ""])
    assert "--strip-prefix: needs a name" in capsys.readouterr().err
