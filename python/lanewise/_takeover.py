"""Makes ATen's own ops, such as `a + b` inside any model, run Lanewise's kernels."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lanewise._library import native

_lock = threading.Lock()
_holders: set[object] = set()  # Each open `enabled()` block, and `enable` if it has been called.


class Calls(NamedTuple):
    """How many calls of one ATen op Lanewise ran, and how many it left to ATen."""

    taken: int
    left: int


def _hold(holder: object) -> None:
    with _lock:
        _holders.add(holder)
        native.set_takeover(True)


def enable() -> None:
    """Takes the ATen calls that Lanewise covers, on every thread, until `disable()`."""
    _hold(enable)


def disable() -> None:
    """Gives every op back to ATen, even inside an `enabled()` block."""
    with _lock:
        _holders.clear()
        native.set_takeover(False)


@contextmanager
def enabled() -> Iterator[None]:
    """`enable()` for a block or a decorated function. Blocks may nest, also across threads."""
    holder = object()
    _hold(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.discard(holder)
            native.set_takeover(bool(_holders))


def stats() -> dict[str, Calls]:
    """The calls of each ATen op, such as "aten::add.Tensor", since Lanewise was last turned on."""
    return {op: Calls(taken, left) for op, taken, left in sorted(native.takeover_tallies())}
