"""The benchmark's cases are valid, and its check can fail."""

import torch

from lanewise.bench.case import Case
from lanewise.bench.sweep import sweep
from lanewise.bench.workloads import workloads


def test_every_small_case_agrees_with_aten():
    chosen = [w for w in [*workloads(), *sweep()] if w.size in ("tiny", "small", "2K")]
    assert len(chosen) > 5000
    assert [w.name for w in chosen if not w.build().is_right()] == []


def test_a_call_that_writes_nothing_is_caught(monkeypatch):
    case = Case("add", torch.ones(8), torch.ones(8))
    monkeypatch.setattr(case, "lanewise", lambda: lambda: case.out)
    assert not case.is_right()
