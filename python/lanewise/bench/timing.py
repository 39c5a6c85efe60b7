"""Times several calls against each other."""

from collections.abc import Mapping
from time import perf_counter

from lanewise.bench.case import Call

_BATCH_SECONDS = 5e-4
_MIN_ROUNDS = 5


def _time_batch(call: Call, count: int) -> float:
    start = perf_counter()
    for _ in range(count):
        call()
    return (perf_counter() - start) / count


def best_times(calls: Mapping[str, Call], seconds: float) -> dict[str, float]:
    """Each call's best time, over rounds that take turns so that all sides meet the same noise."""
    counts = {}
    for name, call in calls.items():
        call()
        counts[name] = max(1, int(_BATCH_SECONDS / _time_batch(call, 1)))
    best = dict.fromkeys(calls, float("inf"))
    deadline = perf_counter() + seconds
    rounds = 0
    while rounds < _MIN_ROUNDS or perf_counter() < deadline:
        for name, call in calls.items():
            best[name] = min(best[name], _time_batch(call, counts[name]))
        rounds += 1
    return best
