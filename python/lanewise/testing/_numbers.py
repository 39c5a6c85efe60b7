"""Two numbers, of Python or NumPy."""

import cmath
import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lanewise._tolerance import Tolerance
from lanewise.testing._convert import as_tensor, has_torch_dtype
from lanewise.testing._dense import failure_in, mismatch
from lanewise.testing._failure import Failure, unlike
from lanewise.testing._options import Options

__tracebackhide__ = True

_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def is_wide(x: object) -> bool:
    """Whether it is an integer that no dtype holds."""
    return isinstance(x, int) and not -(2**63) <= x < 2**64


def _type_of(x: object) -> type:
    for kind in _DTYPES:
        if isinstance(x, kind):
            return kind
    raise TypeError(f"lanewise.testing cannot compare a {type(x).__name__}")


def _tensor(given: Any, value: Any) -> Tensor:
    return as_tensor(given if isinstance(given, np.generic) and has_torch_dtype(given) else value)


def number_failure(actual: Any, expected: Any, options: Options) -> Failure | None:
    # As in torch, a NumPy scalar has the type, and the default tolerance, of its Python twin.
    a, b = (x.item() if isinstance(x, np.generic) else x for x in (actual, expected))
    left, right = _type_of(a), _type_of(b)
    tolerance = options.tolerance_for(_DTYPES[left], _DTYPES[right])
    if options.check_dtype and left is not right:
        return unlike("Types", left.__name__, right.__name__)
    if a == b:
        return None
    if is_wide(a) or is_wide(b) or {left, right} == {int, complex}:  # No dtype holds both.
        return _rational_failure(a, b, tolerance)
    x, y = _tensor(actual, a), _tensor(expected, b)
    if options.tolerance is not None:
        tolerance = options.tolerance_for(x.dtype, y.dtype)
    return failure_in("Numbers", mismatch(x, y, tolerance))


def shown(x: complex) -> str:
    """Python refuses to print an integer of thousands of digits."""
    return f"{Decimal(x):.16e}" if isinstance(x, int) and abs(x) >= 10**60 else str(x)


def _rational_failure(a: complex, b: complex, tolerance: Tolerance) -> Failure | None:
    if all(isinstance(x, int) or cmath.isfinite(x) for x in (a, b)):
        squared_gap = (Fraction(a.real) - Fraction(b.real)) ** 2 + Fraction(a.imag + b.imag) ** 2
        squared_bound = _bound(a, b, tolerance) ** 2
        is_strict = tolerance.rule == "symmetric"
        if squared_gap < squared_bound if is_strict else squared_gap <= squared_bound:
            return None
    gap = (
        f", which is {shown(abs(a - b))} away" if isinstance(a, int) and isinstance(b, int) else ""
    )
    details = f"actual {shown(a)}, expected {shown(b)}{gap}, with {tolerance}"
    return Failure("Numbers are not close", details)


def _bound(a: complex, b: complex, tolerance: Tolerance) -> Fraction | float:
    """Rounded to a double, as in the kernels, where a double can hold it."""
    if tolerance.rule == "ulps":
        step = max(1 if isinstance(x, int) else math.ulp(x.real) for x in (a, b))
        return tolerance.max_ulps * Fraction(step)
    rtol, atol = tolerance.rtol, tolerance.atol
    is_symmetric = tolerance.rule == "symmetric"
    size = max(abs(a), abs(b)) if is_symmetric else abs(b)
    if not size:
        rtol = 0
    if math.inf in (rtol, atol):
        return math.inf
    try:
        return Fraction(max(atol, rtol * size) if is_symmetric else atol + rtol * size)
    except OverflowError:
        scaled = Fraction(rtol) * Fraction(size)
        return max(Fraction(atol), scaled) if is_symmetric else Fraction(atol) + scaled
