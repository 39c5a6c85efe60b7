"""Times unchanged library code on each of Lanewise's routes, beside eager ATen and Inductor."""

import argparse
import ctypes
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from time import perf_counter
from typing import Any

import torch

import lanewise
from lanewise._facts import format_facts
from library_workloads import Workload, workloads
from recording import Row, add_json_option, record

ROUTES = {
    "eager": lambda function: function,
    "enabled": lambda function: function,
    "fuse": lanewise.fuse,
    "backend": partial(torch.compile, backend="lanewise", dynamic=False),
    "Inductor": partial(torch.compile, dynamic=False),
}
_ROUNDS = 10


def keep_the_heap() -> None:
    """glibc then never maps a block by itself, nor gives memory back."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def mean_time(call: Callable[[], Any], seconds: float) -> float:
    """The best call would be one that happened to have no page fault, so this takes them all."""
    call()
    start, count = perf_counter(), 0
    while count < 2 or perf_counter() < start + seconds:
        call()
        count += 1
    return (perf_counter() - start) / count


def share_that_differs(actual: Any, expected: Any) -> float:
    """A rounding may tip a comparison, and so change a few elements by much."""
    pairs = zip(*([x] if torch.is_tensor(x) else x for x in (actual, expected)), strict=True)
    return max(
        (~torch.isclose(a, b, 1e-3, 1e-4 * b.abs().max().item())).float().mean().item()
        for a, b in pairs
    )


def measure(workload: Workload, routes: list[str], seconds: float) -> Row:
    torch.compiler.reset()
    calls = {route: workload.make(ROUTES[route]) for route in routes}
    times, first = dict.fromkeys(routes, float("inf")), {}
    for turn in range(_ROUNDS):
        for route, call in calls.items():
            if route == "enabled":
                lanewise.enable()
            if turn == 0:
                start, result = perf_counter(), call()
                first[route] = perf_counter() - start
                if route == "eager":
                    expected = [x.clone() for x in result] if type(result) is list else result
                elif (share := share_that_differs(result, expected)) > 1e-3:
                    raise AssertionError(f"{workload.name}: {share:.1%} differ under {route}")
            times[route] = min(times[route], mean_time(call, seconds / _ROUNDS))
            lanewise.disable()
    return {
        "name": workload.name,
        "has_backward": workload.has_backward,
        "seconds": times,
        "first": first,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="only the rows whose names contain this")
    parser.add_argument("--routes", nargs="+", choices=list(ROUTES)[1:], default=list(ROUTES)[1:])
    parser.add_argument("--keep-heap", action="store_true", help="no page faults on any side")
    parser.add_argument("--no-cache", action="store_true", help="turn Lanewise's buffer cache off")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each route of each row")
    add_json_option(parser)
    args = parser.parse_args()
    if args.keep_heap:
        keep_the_heap()
    if args.no_cache:
        lanewise.configure_cache(limit=0)
    torch.set_num_threads(1)

    print(format_facts(), "\nEager mode's time over each route's.", sep="\n")
    line = "{:<52}{:>10}" + "{:>10}" * len(args.routes)
    print(line.format("", "eager ms", *args.routes))
    rows, ratios = [], []
    for workload in workloads():
        if args.filter in workload.name:
            rows.append(measure(workload, ["eager", *args.routes], args.seconds))
            times = rows[-1]["seconds"]
            ratios.append([times["eager"] / times[route] for route in args.routes])
            figures = (f"{x:.2f}" for x in (times["eager"] * 1e3, *ratios[-1]))
            print(line.format(workload.name, *figures), flush=True)
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print(line.format("geometric mean", "", *means))
    record(rows, args.json)


if __name__ == "__main__":
    main()
