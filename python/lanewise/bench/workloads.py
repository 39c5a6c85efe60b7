"""The workloads that carry a speed target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import isqrt

import torch
from torch import bfloat16, float16, float32, int32, int64, uint8

from lanewise.bench.case import Case, random_tensor
from lanewise.bench.whole_calls import Comparison, FusedPolynomial

SIZES = {"tiny": 8, "small": 32_768, "large": 8_388_608}


@dataclass(frozen=True)
class Workload:
    name: str
    size: str
    build: Callable[[], Case]
    target: float  # ATen's time over ours.
    copy_limit: float | None = None  # Our time over a memory copy's.
    as_function: bool = False  # Through `lanewise.add` and `torch.add`, and not `torch.ops`.
    threads: int | None = None  # Unless they are the caller's choice.


def _floats(*shape: int) -> torch.Tensor:
    return random_tensor(shape, float32)


def _flat(op: str, a: torch.dtype, b: torch.dtype | float, n: int, allocates: bool = False) -> Case:
    limit = 1000 if op in ("floor_divide", "remainder") else 2**50
    other = random_tensor((n,), b, limit) if isinstance(b, torch.dtype) else b
    return Case(op, random_tensor((n,), a), other, allocates)


def _with_row(dtype: torch.dtype, n: int) -> Case:
    return Case("add", random_tensor((n // 768, 768), dtype), random_tensor((768,), dtype))


def _with_column(op: str, cols: int, dtype: torch.dtype, n: int) -> Case:
    return Case(op, random_tensor((n // cols, cols), dtype), random_tensor((n // cols, 1), dtype))


def _transposed(side: int, dtype: torch.dtype = float32) -> Case:
    return Case("add", random_tensor((side, side), dtype), random_tensor((side, side), dtype).T)


def _causal_mask(n: int) -> Case:
    positions = torch.arange(isqrt(n))
    return Case("lt", positions[:, None], positions[None, :])


def _alike(op: str, n: int, noise: float = 1e-6, first: float = 0) -> Case:
    a = _floats(n)
    b = a * (1 + noise * _floats(n))
    b[0] += first
    return Case(op, a, b)


def _compared(n: int, noise: float) -> Case:
    expected = _floats(n)
    return Comparison(expected * (1 + noise * _floats(n)), expected)


def _polynomial(dtype: torch.dtype, n: int) -> Case:
    return FusedPolynomial(random_tensor((n,), dtype))


def _image(n: int, dtype: torch.dtype = float32) -> Case:
    side = isqrt(n // 3)
    return Case("sub", random_tensor((side, side, 3), dtype), random_tensor((3,), dtype))


def _mask(n: int) -> torch.Tensor:
    return random_tensor((n,), torch.bool)


def _where(n: int) -> Case:
    return Case("where", _mask(n), _floats(n), c=_floats(n))


def _masked_fill(n: int) -> Case:
    return Case("masked_fill", _floats(n), _mask(n), c=-1.0)


def _masked_scatter(n: int) -> Case:
    return Case("masked_scatter", _floats(n), _mask(n), c=_floats(n))


def _times_0_dim(n: int) -> Case:
    return Case("mul", _floats(n), random_tensor((), torch.float64))


def _pow(n: int) -> Case:
    return Case("pow", _floats(n).abs(), _floats(n))


# Name, builder of n elements, the small and large targets, and the limit against a copy.
_TABLE: list[tuple[str, Callable[[int], Case], float | None, float, float | None]] = [
    ("float32 add", partial(_flat, "add", float32, float32), 1, 1, 1.5),
    ("(M,768) + (768)", partial(_with_row, float32), 1, 1, 1.5),
    ("(M,768) + (M,1)", partial(_with_column, "add", 768, float32), 1, 1, 1.5),
    (
        "float32 add, allocating",
        partial(_flat, "add", float32, float32, allocates=True),
        None,
        2.5,
        None,
    ),
    ("float16 add", partial(_flat, "add", float16, float16), 1.3, 1, 1.5),
    ("bfloat16 mul", partial(_flat, "mul", bfloat16, bfloat16), 1.3, 1, 1.5),
    ("(H,W,3) - (3)", _image, 5.5, 2, 1.5),
    ("(N,4) * (N,1)", partial(_with_column, "mul", 4, float32), 5.5, 2, 1.5),
    ("a + b.T", lambda n: _transposed(isqrt(n)), 1.7, 1.7, 3),
    ("a + b.T, power of two", lambda n: _transposed(1 << n.bit_length() // 2), 1.7, 1.7, 3),
    ("uint8 * float32", partial(_flat, "mul", uint8, float32), 1.4, 2, 1.5),
    ("float32 * bool", partial(_flat, "mul", float32, torch.bool), 1.4, 2, 1.5),
    ("float32 < tensor", partial(_flat, "lt", float32, float32), 4, 1.8, 1.5),
    ("float32 < scalar", partial(_flat, "lt", float32, 0.5), 4, 1.8, 1.5),
    ("causal mask", _causal_mask, 4, 6, None),
    ("int32 // tensor", partial(_flat, "floor_divide", int32, int32), 7.5, 5.5, 1.5),
    ("int32 % tensor", partial(_flat, "remainder", int32, int32), 7.5, 5.5, 1.5),
    ("int32 // scalar", partial(_flat, "floor_divide", int32, 7), 18, 13, 1.5),
    ("int32 % scalar", partial(_flat, "remainder", int32, 7), 18, 13, 1.5),
    ("int64 // tensor", partial(_flat, "floor_divide", int64, int64), 6.5, 2.7, 1.5),
    ("int64 % tensor", partial(_flat, "remainder", int64, int64), 6.5, 2.7, 1.5),
    ("float32 % tensor", partial(_flat, "remainder", float32, float32), 2.6, 2.6, 1.5),
    ("isclose", partial(_alike, "isclose", noise=1e-5), 20, 20, None),
    ("allclose", partial(_alike, "allclose"), 20, 20, None),
    ("equal", partial(_alike, "equal", noise=0), 4.5, 2, None),
    ("where", _where, 15, 6, 1.5),
    ("masked_fill", _masked_fill, 15, 6, None),
    ("float32 pow", _pow, 1.5, 1.5, None),
    ("float32 atan2", partial(_flat, "atan2", float32, float32), 2.5, 2.5, None),
]

EARLY_EXIT = "allclose, first differs"


def workloads() -> Iterator[Workload]:
    for name, build, small, large, copy_limit in _TABLE:
        if small is not None:
            yield Workload(name, "small", partial(build, SIZES["small"]), small)
        yield Workload(name, "large", partial(build, SIZES["large"]), large, copy_limit)
    for size in ("small", "large"):
        yield Workload(EARLY_EXIT, size, partial(_alike, "allclose", SIZES[size], first=1), 1)
    n = SIZES["tiny"]
    for op in ("add", "lt"):
        yield Workload(f"float32 {op}", "tiny", partial(_flat, op, float32, float32, n), 1)
    yield Workload(
        "float32 add, allocating", "tiny", partial(_flat, "add", float32, float32, n, True), 1
    )
    yield Workload("int32 // scalar", "tiny", partial(_flat, "floor_divide", int32, 7, n), 1)
    for name, other, allocates in (
        ("(a, b)", float32, True),
        ("(a, 2.0)", 2.0, True),
        ("(a, b, out=c)", float32, False),
    ):
        build = partial(_flat, "add", float32, other, n, allocates)
        yield Workload(f"lanewise.add{name}", "tiny", build, 1, as_function=True)


_GPU_BYTES = 256 * 2**20
_AT_BANDWIDTH = 1 / 0.9

# Name, builder of n elements, the bytes of its widest element, the target, and the copy limit.
_GPU_TABLE: list[tuple[str, Callable[[int], Case], int, float, float | None]] = [
    ("float32 add", partial(_flat, "add", float32, float32), 4, 1, _AT_BANDWIDTH),
    ("fused polynomial", partial(_polynomial, float32), 4, 3.5, None),
    ("bfloat16 fused polynomial", partial(_polynomial, bfloat16), 2, 1, None),
    ("compare, all close", partial(_compared, noise=1e-6), 4, 1, None),
    ("compare, most differ", partial(_compared, noise=1e-3), 4, 1, None),
    ("float32 * scalar", partial(_flat, "mul", float32, 0.5), 4, 1, _AT_BANDWIDTH),
    ("float16 add", partial(_flat, "add", float16, float16), 2, 1, _AT_BANDWIDTH),
    ("bfloat16 mul", partial(_flat, "mul", bfloat16, bfloat16), 2, 1, _AT_BANDWIDTH),
    ("uint8 add", partial(_flat, "add", uint8, uint8), 1, 1, _AT_BANDWIDTH),
    ("int64 add", partial(_flat, "add", int64, int64), 8, 1, _AT_BANDWIDTH),
    ("float32 < tensor", partial(_flat, "lt", float32, float32), 4, 1, _AT_BANDWIDTH),
    ("int32 // tensor", partial(_flat, "floor_divide", int32, int32), 4, 1, _AT_BANDWIDTH),
    ("int64 % tensor", partial(_flat, "remainder", int64, int64), 8, 1, _AT_BANDWIDTH),
    ("float32 % tensor", partial(_flat, "remainder", float32, float32), 4, 1, _AT_BANDWIDTH),
    ("(M,768) + (768)", partial(_with_row, float32), 4, 1, _AT_BANDWIDTH),
    ("(M,768) + (M,1)", partial(_with_column, "add", 768, float32), 4, 1, _AT_BANDWIDTH),
    ("bfloat16 (M,768) + (768)", partial(_with_row, bfloat16), 2, 1, _AT_BANDWIDTH),
    ("bfloat16 (M,768) * (M,1)", partial(_with_column, "mul", 768, bfloat16), 2, 1, _AT_BANDWIDTH),
    ("(H,W,3) - (3)", _image, 4, 1.5, None),
    ("(N,4) * (N,1)", partial(_with_column, "mul", 4, float32), 4, 1.5, None),
    ("uint8 (H,W,3) - (3)", partial(_image, dtype=uint8), 1, 1.5, None),
    ("uint8 * float32", partial(_flat, "mul", uint8, float32), 4, 1.5, None),
    ("float32 * bool", partial(_flat, "mul", float32, torch.bool), 4, 1.5, None),
    ("float32 * int64", partial(_flat, "mul", float32, int64), 8, 1.5, None),
    ("float32 * 0-dim float64", _times_0_dim, 4, 1.5, None),
    ("copy float32 to bfloat16", partial(_flat, "copy_", bfloat16, float32), 4, 1, _AT_BANDWIDTH),
    ("float32 logical_and", partial(_flat, "logical_and", float32, float32), 4, 1, _AT_BANDWIDTH),
    ("a + b.T", lambda n: _transposed(isqrt(n) - 3), 4, 1.5, None),
    ("a + b.T, power of two", lambda n: _transposed(isqrt(n)), 4, 1.5, None),
    ("float16 a + b.T", lambda n: _transposed(isqrt(n), float16), 2, 1.5, None),
    ("uint8 a + b.T", lambda n: _transposed(isqrt(n), uint8), 1, 1.5, None),
    ("causal mask", _causal_mask, 1, 1, None),
    ("isclose", partial(_alike, "isclose", noise=1e-5), 4, 5, None),
    ("allclose", partial(_alike, "allclose"), 4, 5, None),
    ("equal", partial(_alike, "equal", noise=0), 4, 1, None),
    ("where", _where, 4, 1, _AT_BANDWIDTH),
    ("masked_fill", _masked_fill, 4, 1, None),
    ("masked_scatter", _masked_scatter, 4, 1, None),
    ("dist", partial(_flat, "dist", float32, float32), 4, 1, None),
    ("float32 pow", _pow, 4, 1, None),
    ("float32 atan2", partial(_flat, "atan2", float32, float32), 4, 1, None),
    (EARLY_EXIT, partial(_alike, "allclose", first=1), 4, 1, None),
]


# One for each kernel, and for each way in which it reads an input.
QUICK = {
    "float32 add", "fused polynomial", "compare, all close", "compare, most differ", "float16 add",
    "float32 < tensor", "(M,768) + (768)", "(M,768) + (M,1)", "(H,W,3) - (3)", "uint8 * float32",
    "float32 * int64", "a + b.T", "allclose", "where", "dist",
}  # fmt: skip


def gpu_workloads(size: int = _GPU_BYTES) -> Iterator[Workload]:
    """The largest tensor of each has `size` bytes, but for the last, which times the launch."""
    for name, build, itemsize, target, copy_limit in _GPU_TABLE:
        yield Workload(name, "large", partial(build, size // itemsize), target, copy_limit)
    yield Workload("float32 add", "tiny", partial(_flat, "add", float32, float32, SIZES["tiny"]), 1)
