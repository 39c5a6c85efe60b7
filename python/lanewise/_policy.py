"""How much broadcasting the current thread puts up with."""

import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import Literal

import torch

from lanewise._library import native
from lanewise._scopes import Function, decorate

_LEVELS = ("allow", "warn", "strict")
_TORCH, _OURS = (f"{Path(file).parent}/" for file in (torch.__file__, __file__))
# The code that only passes a call on from its caller to the dispatcher.
_WRAPPERS = (_OURS, *(_TORCH + name for name in ("_tensor.py", "_ops.py", "overrides.py")))
_WRAPPING_METHODS = ("__torch_function__", "__torch_dispatch__")

_Policy = tuple[int, bool]  # The level, and whether it covers libraries.


class BroadcastWarning(UserWarning):
    """Two or more operands were each stretched, under `broadcasting("warn")`."""


class _Swapped:
    """Has a policy of its own, which its body may change, and which lasts from entry to entry."""

    def __init__(self, policy: _Policy) -> None:
        self._other = policy

    def __enter__(self) -> None:
        self._other = native.exchange_policy(self._other)

    def __exit__(self, *exception: object) -> None:
        self.__enter__()


class _Restored(threading.local):
    def __init__(self) -> None:
        self.policies: list[_Policy] = []
        self.is_pending = False  # Whether the last is the one that the constructor replaced.


class broadcasting:
    """Sets this thread's policy: for a block or a decorated function, or until it is set again.

    "allow" is the default. "warn" gives a `BroadcastWarning` when two or more operands are each
    stretched, as in (4, 1) with (4), but not for a bias. "strict" raises unless all shapes are
    equal. Numbers and 0-dim tensors always pass. It covers `a - b` too, under `enabled()`.
    `libraries=False` leaves out the calls that torch and other installed packages make.
    """

    def __init__(
        self, policy: Literal["allow", "warn", "strict"], *, libraries: bool = True
    ) -> None:
        if policy not in _LEVELS:
            raise ValueError(
                f"lanewise.broadcasting: policy must be one of {_LEVELS}, but is {policy!r}"
            )
        self._policy = _LEVELS.index(policy), bool(libraries)
        self._before = _Restored()
        self.__enter__()
        self._before.is_pending = True

    def __enter__(self) -> None:
        before = native.exchange_policy(self._policy)
        if not self._before.is_pending:
            self._before.policies.append(before)
        self._before.is_pending = False

    def __exit__(self, *exception: object) -> None:
        self._before.is_pending = False
        native.exchange_policy(self._before.policies.pop())

    def __call__(self, function: Function) -> Function:
        if self._before.is_pending:
            self.__exit__()
        return decorate(function, lambda: _Swapped(self._policy), spans_awaits=False)


def _first_frame_past(is_skipped: Callable[[CodeType], bool]) -> tuple[FrameType | None, int]:
    """With its level, where the caller's is 1."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and is_skipped(frame.f_code):
        frame, level = frame.f_back, level + 1
    return frame, level


def _warn_at_users_line(message: str) -> None:
    _, level = _first_frame_past(lambda code: code.co_filename.startswith((_TORCH, _OURS)))
    warnings.warn(message, BroadcastWarning, stacklevel=level)


def _is_library_call() -> bool:
    frame, _ = _first_frame_past(
        lambda code: code.co_filename.startswith(_WRAPPERS) or code.co_name in _WRAPPING_METHODS
    )
    file = frame.f_code.co_filename if frame else ""
    return file.startswith(_TORCH) or "/site-packages/" in file or "/dist-packages/" in file


native.set_policy_hooks(_warn_at_users_line, _is_library_call)
