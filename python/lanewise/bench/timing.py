"""Times several calls against each other."""

from collections.abc import Mapping
from time import perf_counter

import torch

from lanewise.bench.case import Call

_MIN_ROUNDS = 5


def _time_on_cpu(call: Call, count: int) -> float:
    start = perf_counter()
    for _ in range(count):
        call()
    return (perf_counter() - start) / count


def _time_on_gpu(call: Call, count: int) -> float:
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    call()  # Keeps the GPU busy while the first timed call is launched.
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000 / count


# How to time a batch of calls, and for how many seconds one should run.
_BATCHES = {"cpu": (_time_on_cpu, 5e-4), "cuda": (_time_on_gpu, 5e-3)}


def best_times(calls: Mapping[str, Call], seconds: float, device: str) -> dict[str, float]:
    """Each call's best time, over rounds that take turns so that all sides meet the same noise."""
    time_batch, batch_seconds = _BATCHES[device]
    counts = {}
    for name, call in calls.items():
        call()
        counts[name] = max(1, int(batch_seconds / max(time_batch(call, 1), 1e-6)))
    best = dict.fromkeys(calls, float("inf"))
    deadline = perf_counter() + seconds
    rounds = 0
    while rounds < _MIN_ROUNDS or perf_counter() < deadline:
        for name, call in calls.items():
            best[name] = min(best[name], time_batch(call, counts[name]))
        rounds += 1
    return best
