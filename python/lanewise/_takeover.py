"""Makes ATen's own ops, such as `a + b` inside any model, run Lanewise's kernels."""

import threading
from typing import NamedTuple

from lanewise._library import native
from lanewise._scopes import Function, decorate

_lock = threading.RLock()  # The garbage collector may close a generator while this is held.
_holders: list[object] = []  # Each open `enabled()` block, and `enable` if it has been called.


class Calls(NamedTuple):
    """How many calls of one ATen op Lanewise ran, and how many it left to ATen."""

    taken: int
    left: int


def _hold(holder: object, *, counts_anew: bool = True) -> None:
    with _lock:
        if counts_anew and not _holders:
            native.clear_takeover_tallies()
        _holders.append(holder)
        native.set_takeover(True)


def _release(holder: object) -> None:
    with _lock:
        if holder in _holders:
            _holders.remove(holder)
        if not _holders:
            disable()


def enable() -> None:
    """Takes the ATen calls that Lanewise covers, on every thread, until `disable()`."""
    with _lock:
        if enable not in _holders:
            _hold(enable)


def disable() -> None:
    """Gives every op back to ATen, even inside an `enabled()` block, and empties the cache."""
    with _lock:
        _holders.clear()
        native.set_takeover(False)
        native.empty_cache()


class enabled:
    """`enable()` for a block or a decorated function. Blocks may nest, also across threads.

    A decorated generator has it while it runs, and a coroutine from its start to its end.
    """

    def __init__(self) -> None:
        self._is_resumed = False  # As a generator is, whose counts go on.

    def __enter__(self) -> None:
        _hold(self, counts_anew=not self._is_resumed)
        self._is_resumed = True

    def __exit__(self, *exception: object) -> None:
        _release(self)

    def __call__(self, function: Function) -> Function:
        return decorate(function, enabled, spans_awaits=True)


def stats() -> dict[str, Calls]:
    """The calls of each ATen op, such as "aten::add.Tensor", since Lanewise was last turned on."""
    return {op: Calls(taken, left) for op, taken, left in sorted(native.takeover_tallies())}
