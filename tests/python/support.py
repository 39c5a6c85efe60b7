"""The ops and dtypes under test, their edge values, and a bit-for-bit assertion."""

import math
import os
import subprocess
import sys
from functools import cache, partial

import pytest
import torch

from mirror import OnGpu

DEVICE = os.environ.get("LANEWISE_TEST_DEVICE", "cpu")
ops = {"cpu": torch.ops.lanewise, "cuda": OnGpu(torch.ops.lanewise)}[DEVICE]

needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="torch 2.16 removed torch.jit.script"
)

INTEGERS = [getattr(torch, f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("u", "")]
HALVES = [torch.float16, torch.bfloat16]
FLOATS = [*HALVES, torch.float32, torch.float64]
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
ATEN_DTYPES = [d for d in DTYPES if d not in (torch.uint16, torch.uint32, torch.uint64)]

COMPLEX = [torch.complex64, torch.complex128]
FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2]

COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
DIVISIONS = ["div:trunc", "div:floor", "floor_divide", "remainder", "fmod"]
SUBTRACTIONS = ["sub", "rsub"]
EXTREMES = ["maximum", "minimum", "fmax", "fmin"]
ARITHMETIC = ["add", *SUBTRACTIONS, "mul", "div", *DIVISIONS, *EXTREMES, "absdiff"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
BITS = ["bitwise_and", "bitwise_or", "bitwise_xor", *SHIFTS]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
APPROXIMATE = ["pow", "atan2", "hypot"]


def op_named(name, namespace=None):
    """`div:floor` is div with that rounding mode."""
    name, _, mode = name.partition(":")
    return partial(getattr(namespace or ops, name), **({"rounding_mode": mode} if mode else {}))


@cache
def edge_values(dtype):
    if dtype == torch.bool:
        return [False, True]
    if dtype.is_floating_point:
        info = torch.finfo(dtype)
        sizes = [0, info.tiny * info.eps, 3 * info.tiny * info.eps, info.tiny, 0.1, 0.5, 1, 3, 7.5]
        sizes += [1 + info.eps, 1 / info.eps, 255, 2.0**31, 2.0**63, 2.0**64, info.max, math.inf]
        values = [*sizes, *(-float(size) for size in sizes), math.nan]
        return torch.tensor(values, dtype=torch.float64).to(dtype).tolist()
    info = torch.iinfo(dtype)
    sizes = {0, 1, 2, 3, 7, 100} | {
        2**power + step for power in (7, 8, 15, 24, 31, 32, 51, 53, 63, 64) for step in (-1, 0, 1)
    }
    return sorted(v for v in sizes | {-size for size in sizes} if info.min <= v <= info.max)


def edges(dtype):
    return torch.tensor(edge_values(dtype), dtype=dtype)


def all_pairs(a, b):
    return a.repeat_interleave(len(b)), b.repeat(len(a))


def assert_same(actual, expected, *inputs):
    """The same dtype, shape and bits, except that any NaN is as good as another."""
    __tracebackhide__ = True
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.is_complex():
        return assert_same(torch.view_as_real(actual), torch.view_as_real(expected.resolve_conj()))
    bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[actual.itemsize]
    wrong = actual.view(bits) != expected.view(bits)
    if actual.is_floating_point():
        wrong &= ~(actual.isnan() & expected.isnan())
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        given = [x.expand(actual.shape)[at].item() if torch.is_tensor(x) else x for x in inputs]
        raise AssertionError(
            f"at {at}, {given} gave {actual[at].item()} and not {expected[at].item()}"
        )


class Formula(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def released_fused(x, n):
    """What released_fused.pt2 and .pte compute. Those files must never be made again."""
    return torch.where(x < n, 3 * x**2 - 0.1, -x.abs()).half() / 7


def run_python(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        check=False,
    )
