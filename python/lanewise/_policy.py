"""How much broadcasting the current thread puts up with."""

import sys
import warnings
from pathlib import Path
from types import FrameType
from typing import Literal

import torch

from lanewise._library import native

_POLICIES = ("allow", "warn", "strict")
_LIBRARIES = tuple(f"{Path(file).parent}/" for file in (torch.__file__, __file__))


class BroadcastWarning(UserWarning):
    """Two or more operands were each stretched, under `broadcasting("warn")`."""


class broadcasting:
    """Sets this thread's policy: for a `with` block, or else until it is set again.

    "allow" is the default. "warn" gives a `BroadcastWarning` when two or more operands are each
    stretched, as in (4, 1) with (4), but not for a bias. "strict" raises unless all shapes are
    equal. Numbers and 0-dim tensors always pass. It covers `a - b` too, under `enabled()`.
    """

    def __init__(self, policy: Literal["allow", "warn", "strict"]) -> None:
        if policy not in _POLICIES:
            raise ValueError(
                f"lanewise.broadcasting: policy must be one of {_POLICIES}, but is {policy!r}"
            )
        self._policy = _POLICIES.index(policy)
        self._before = [native.exchange_policy(self._policy)]
        self._is_fresh = True

    def __enter__(self) -> None:
        before = native.exchange_policy(self._policy)
        if not self._is_fresh:
            self._before.append(before)
        self._is_fresh = False

    def __exit__(self, *exception: object) -> None:
        native.exchange_policy(self._before.pop())


def _warn_at_users_line(message: str) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BroadcastWarning, stacklevel=level)


native.set_broadcast_warner(_warn_at_users_line)
