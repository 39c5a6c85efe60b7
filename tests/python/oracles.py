"""What each op must give, from Python's exact numbers, NumPy and ATen."""

import math
import operator
from fractions import Fraction

import numpy as np
import torch

from support import COMPARISONS, EXTREMES, op_named


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _power(a, b):
    return pow(int(a), abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0


EXACT = {
    "add": operator.add,
    "sub": operator.sub,
    "rsub": lambda a, b: b - a,
    "mul": operator.mul,
    "div:trunc": _truncated,
    "div:floor": operator.floordiv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "fmod": lambda a, b: a - _truncated(a, b) * b,
    "maximum": max,
    "minimum": min,
    "fmax": max,
    "fmin": min,
    "absdiff": lambda a, b: abs(a - b),
    "pow": _power,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_left_shift": lambda a, b: a << (b if 0 <= b < 64 else 64),
    "bitwise_right_shift": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "logical_and": lambda a, b: bool(a) and bool(b),
    "logical_or": lambda a, b: bool(a) or bool(b),
    "logical_xor": lambda a, b: bool(a) != bool(b),
} | {name: getattr(operator, name) for name in COMPARISONS}


def wrapped(values, dtype):
    if dtype == torch.bool:
        return torch.tensor([bool(value) for value in values])
    info = torch.iinfo(dtype)
    return torch.tensor([(v - info.min) % 2**info.bits + info.min for v in values], dtype=dtype)


def exact(name, a, b, dtype):
    """For lists of Python numbers, which compare exactly across int and float."""
    return wrapped(list(map(EXACT[name], a, b)), dtype)


def in_floats(name, a, b):
    """For float32 or float64 tensors. ATen, except where its body and its tail disagree."""
    a, b = torch.broadcast_tensors(a, b)
    if name in ("fmod", "remainder"):
        with np.errstate(all="ignore"):
            return torch.as_tensor(getattr(np, name)(a.numpy(), b.numpy()))
    if name in ("floor_divide", "div:floor"):
        with np.errstate(all="ignore"):
            return torch.as_tensor(np.floor_divide(a.numpy(), b.numpy()))
    if name == "absdiff":
        return (a - b).abs()
    if name == "copysign":
        return torch.copysign(a, b)
    # The C library's fmax passes a signalling NaN on, so make them all quiet.
    a, b = (x.masked_fill(x.isnan(), math.nan) for x in (a, b))
    result = op_named(name, torch)(a, b)
    if name in EXTREMES:
        zero = torch.where(a.signbit() == ("max" in name), b, a)
        return torch.where((a == 0) & (b == 0), zero, result)
    return result


def is_close(a, b, rtol, atol, equal_nan=False):
    """For Python numbers: the bound in double, and the difference exact if either is an integer."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a == b or (equal_nan and math.isnan(a) and math.isnan(b))
    if math.isinf(a - b):
        return is_close(a / 2, b / 2, rtol, atol / 2)
    bound = atol + rtol * abs(float(b))
    if isinstance(a, int) or isinstance(b, int):
        return abs(Fraction(a) - Fraction(b)) <= bound
    return abs(a - b) <= bound


def promoted(a, b):
    """torch.result_type, then NumPy's; None where neither has an integer type."""
    try:
        return torch.result_type(a, b)
    except RuntimeError:
        dtypes = [
            torch.as_tensor(x).numpy().dtype if torch.is_tensor(x) else np.uint64 for x in (a, b)
        ]
        dtype = np.promote_types(*dtypes)
        return None if dtype.kind == "f" else getattr(torch, dtype.name)
