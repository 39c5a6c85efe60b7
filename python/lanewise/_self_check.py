"""Prints the build's facts, then checks and times a few workloads against ATen."""

import torch

from lanewise._facts import format_facts
from lanewise.bench.results import measure
from lanewise.bench.workloads import SIZES, workloads

_SHOWN = {
    ("(H,W,3) - (3)", "small"): "subtract an RGB mean",
    ("float32 < scalar", "small"): "threshold",
    ("int32 // scalar", "small"): "bucket indices",
    ("allclose", "small"): "compare two results",
    ("causal mask", "large"): "attention mask",
    ("float32 add, allocating", "large"): "residual connection",
}


def run() -> int:
    torch.set_num_threads(1)
    print(format_facts(), end="\n\n")
    row = "{:<22}{:<25}{:>10}  {:<13}{:>8}"
    print(row.format("task", "workload", "elements", "result", "vs ATen"))
    all_right = True
    for workload in workloads():
        if task := _SHOWN.get((workload.name, workload.size)):
            result = measure(workload, 0.2, all_peers=False)
            all_right &= result.right
            verdict = "same as ATen" if result.right else "WRONG"
            size = f"{SIZES[workload.size]:,}"
            print(row.format(task, workload.name, size, verdict, f"{result.over_aten:.1f}x"))
    print("\nFor every workload, run: python -m lanewise.bench")
    return 0 if all_right else 1
