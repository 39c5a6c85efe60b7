"""Measures a workload, and says how the results stand against their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import torch

from lanewise.bench.timing import best_times
from lanewise.bench.workloads import EARLY_EXIT, Workload


@dataclass(frozen=True)
class Result:
    name: str
    size: str
    right: bool
    seconds: dict[str, float]  # By side: lanewise, aten, and where measured numpy and copy.
    target: float
    copy_limit: float | None

    def speedup(self, peer: str = "aten") -> float | None:
        return self.seconds[peer] / self.seconds["lanewise"] if peer in self.seconds else None

    @property
    def over_aten(self) -> float:
        return self.seconds["aten"] / self.seconds["lanewise"]

    @property
    def of_copy(self) -> float | None:
        return self.seconds["lanewise"] / self.seconds["copy"] if "copy" in self.seconds else None

    @property
    def verdict(self) -> str:
        if not self.right:
            return "WRONG RESULT"
        if self.over_aten < self.target:
            return "under target"
        if self.copy_limit and self.of_copy and self.of_copy > self.copy_limit:
            return f"over {self.copy_limit:.3g}x copy"
        return ""


def measure(workload: Workload, seconds: float, all_peers: bool, device: str = "cpu") -> Result:
    torch.manual_seed(0)
    with torch.device(device):
        case = workload.build()
    calls = {"lanewise": case.lanewise(), "aten": case.aten()}
    if workload.as_function:
        calls = case.functions()
    elif all_peers:
        calls["copy"] = case.memory_copy()
        if numpy := case.numpy():
            calls["numpy"] = numpy
    right = case.is_right()
    times = best_times(calls, seconds, device)
    return Result(workload.name, workload.size, right, times, workload.target, workload.copy_limit)


def _ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


_ROW = "{:<48}{:<14}{:>12}{:>11}{:>8}{:>10}{:>9}  {}"
HEADER = _ROW.format("workload", "size", "time", "vs ATen", "target", "vs NumPy", "of copy", "")


def format_row(result: Result) -> str:
    return _ROW.format(
        result.name,
        result.size,
        f"{result.seconds['lanewise'] * 1e6:.1f} us",
        _ratio(result.over_aten),
        f"{result.target:g}x",
        _ratio(result.speedup("numpy")),
        _ratio(result.of_copy),
        result.verdict,
    ).rstrip()


def comparable(results: Sequence[Result]) -> list[Result]:
    """Leaves out the early exit, whose ratio only grows with the size."""
    return [result for result in results if result.name != EARLY_EXIT]


def summary(results: Sequence[Result]) -> str:
    ratios = [result.over_aten for result in comparable(results) or results]
    return (
        f"{len(results)} cases: geometric mean {geometric_mean(ratios):.2f}x ATen, "
        f"lowest {min(ratios):.2f}x, {sum(r.over_aten < r.target for r in results)} under target, "
        f"{sum(not r.right for r in results)} wrong"
    )
