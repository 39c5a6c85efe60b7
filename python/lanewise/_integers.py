"""Python integers that are too large for the dispatcher, which takes 64 bits."""

import math
import sys
from collections.abc import Sequence
from typing import Any

# Beside an integer tensor too, these ops only need a number's size.
_TAKE_FLOATS = {
    "eq", "ne", "lt", "le", "gt", "ge", "isclose", "allclose", "equal", "logical_and", "logical_or",
    "logical_xor", "div", "atan2", "copysign",
}  # fmt: skip


def is_oversized(value: object) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**64


def _as_float(op: str, argument: str, value: int, beside_floats: bool) -> float:
    if abs(value) > sys.float_info.max:
        raise OverflowError(
            f"lanewise::{op}: {argument} is an integer of {value.bit_length()} bits, which is too "
            "large for a float"
        )
    if beside_floats:
        return float(value)
    if op not in _TAKE_FLOATS:
        raise OverflowError(
            f"lanewise::{op}: {argument} is {value}, but an integer result takes numbers from "
            "-2**63 to 2**64 - 1"
        )
    # Rounding must not make it equal to the least int64.
    return min(float(value), math.nextafter(-(2.0**63), -math.inf)) if value < 0 else float(value)


def oversized_as_floats(
    op: str, arguments: Sequence[Any], names: Sequence[str], *, beside_floats: bool
) -> list[Any]:
    """Each becomes the float that gives the op's result. It raises where there is none."""
    return [
        _as_float(op, names[i] if names else "a number", x, beside_floats) if is_oversized(x) else x
        for i, x in enumerate(arguments)
    ]
