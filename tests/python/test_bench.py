"""The benchmark's cases are valid, and its check can fail."""

from itertools import islice

import pytest
import torch

from lanewise.bench.case import Case
from lanewise.bench.layouts import LAYOUTS
from lanewise.bench.results import measure
from lanewise.bench.sweep import SWEPT_OPS, sweep
from lanewise.bench.workloads import gpu_workloads, workloads
from support import DEVICE


def built(workload):
    with torch.device(DEVICE):
        return workload.build()


@pytest.mark.real_gpu
def test_small_cases_agree_with_aten():
    sample = list(islice(sweep(keeps=lambda name: name.endswith(("tiny", "2K"))), 3000))
    assert {w.name.split()[0] for w in sample} == set(SWEPT_OPS)
    assert {w.name.split()[2] for w in sample} == set(LAYOUTS)
    chosen = sample + [w for w in workloads() if w.size != "large"]
    assert [w.name for w in chosen if not built(w).is_right()] == []


def test_the_seed_decides_the_sample():
    def names(seed):
        return [(w.name, w.size) for w in islice(sweep(seed), 20)]

    assert names(1) == names(1) != names(2)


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
