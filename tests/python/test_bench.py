"""The benchmark's cases are valid, and its check can fail."""

import pytest
import torch

from lanewise.bench.case import Case
from lanewise.bench.results import measure
from lanewise.bench.sweep import sweep
from lanewise.bench.workloads import gpu_workloads, workloads
from support import DEVICE


def built(workload):
    with torch.device(DEVICE):
        return workload.build()


@pytest.mark.real_gpu
def test_every_small_case_agrees_with_aten():
    chosen = [w for w in [*workloads(), *sweep()] if w.size in ("tiny", "small", "2K")]
    assert len(chosen) > 5000
    assert [w.name for w in chosen if not built(w).is_right()] == []


@pytest.mark.real_gpu
def test_the_gpu_workloads_are_valid_and_can_be_timed():
    for workload in gpu_workloads(2**16):
        result = measure(workload, 0, all_peers=True, device=DEVICE)
        assert result.right, workload.name
        assert {"lanewise", "aten", "copy"} <= set(result.seconds)


@pytest.mark.parametrize("op, written", [("add", "out"), ("copy_", "a")])
def test_a_call_that_writes_nothing_is_caught(monkeypatch, op, written):
    case = Case(op, torch.ones(8), torch.ones(8))
    monkeypatch.setattr(case, "lanewise", lambda: lambda: getattr(case, written))
    assert not case.is_right()
