"""Where a script's time goes, from torch's profiler: the table of `run --profile`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TextIO

import torch

from lanewise._diff.terminal import printable
from lanewise._private import events_of

# The scope that the native code opens around each call that it takes.
_MARK = "lanewise::taken"
_TAKEN, _LEFT = "ops that Lanewise took", "ops left to torch"
_ROWS = 5


@dataclass
class _Call:
    name: str
    end: int
    own: int  # Nanoseconds that no other part of the table has.
    is_taken: bool


def _outermost_calls(events: Iterable[Any]) -> Iterator[_Call]:
    """Of one thread: each op that no other called, and each that was taken within such a one."""
    stack: list[_Call] = []
    for start, end, name in sorted((x.start_ns(), -x.end_ns(), x.name()) for x in events):
        while stack and stack[-1].end < -end:
            stack.pop()
        call = _Call(name, -end, -end - start, name.startswith("lanewise::"))
        if any(outer.is_taken for outer in stack):
            continue
        if name == _MARK and stack:
            call = stack.pop()
            call.is_taken = True
        if not stack and name != _MARK or stack and call.is_taken:
            yield call
        if stack and call.is_taken:
            stack[0].own -= call.own
        stack.append(call)


def _table(events: Iterable[Any], seconds: float) -> str:
    ops = [
        x for x in events if "::" in x.name() and not x.name().startswith(("autograd::", "torch::"))
    ]
    threads = {x.start_thread_id() for x in ops}
    times = {_TAKEN: Counter[str](), _LEFT: Counter[str]()}
    counts = {_TAKEN: Counter[str](), _LEFT: Counter[str]()}
    for thread in threads:
        for call in list(_outermost_calls(x for x in ops if x.start_thread_id() == thread)):
            part = _TAKEN if call.is_taken else _LEFT
            times[part][call.name] += call.own
            counts[part][call.name] += 1

    def line(name: str, nanoseconds: float, calls: object = "") -> str:
        share = nanoseconds / 1e9 / seconds
        return f"{printable(name):<40}{nanoseconds / 1e6:>12.1f}{share:>8.0%}{calls:>10}".rstrip()

    lines = [f"{'lanewise: time on the CPU':<40}{'ms':>12}{'share':>8}{'calls':>10}"]
    for part, own in times.items():
        lines.append(line(part, own.total(), counts[part].total()))
        lines += [line(f"  {op}", time, counts[part][op]) for op, time in own.most_common(_ROWS)]
    in_ops = sum(own.total() for own in times.values())
    lines += [
        line("everything else", max(seconds * 1e9 - in_ops, 0)),
        line("in all", seconds * 1e9),
    ]
    return "\n".join(lines)


@contextmanager
def profiled(file: TextIO) -> Iterator[None]:
    """Prints the table at the end, also after an exception."""
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Or it reports that there is no GPU.
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
    profiler.start()
    start = perf_counter()
    try:
        yield
    finally:
        seconds = perf_counter() - start
        profiler.stop()
        print(_table(events_of(profiler), seconds), file=file)
