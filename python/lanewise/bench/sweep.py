"""Op × dtype × layout × size, in search of any case where ATen is faster."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import isqrt

import torch

from lanewise.bench.case import Case, random_tensor
from lanewise.bench.workloads import Workload

FLOOR = 0.9
SIZES = {"tiny": 8, "2K": 2_000, "50K": 50_000, "2M": 2_000_000}

_OPS = ["add", "sub", "mul", "div", "div:trunc", "floor_divide", "remainder", "fmod"]
_OPS += ["maximum", "fmin", "eq", "lt", "isclose"]
# ATen has no arithmetic on uint16, uint32 or uint64.
_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
_DTYPES += ["float16", "bfloat16", "float32", "float64"]
_BOOL_OPS = {"add", "mul", "div", "maximum", "fmin", "eq", "lt", "isclose"}
_WITHOUT_ATEN_SCALAR = {"maximum", "fmin", "isclose"}

Make = Callable[..., torch.Tensor]
Operands = tuple[torch.Tensor, torch.Tensor | float]


def _rows(n: int, cols: int) -> tuple[int, int]:
    cols = min(cols, n // 2)
    return n // cols, cols


def _row(cols: int, make: Make, n: int) -> Operands:
    return make(*_rows(n, cols)), make(_rows(n, cols)[1])


def _column(cols: int, make: Make, n: int) -> Operands:
    return make(*_rows(n, cols)), make(_rows(n, cols)[0], 1)


def _sliced(cols: int, make: Make, n: int) -> Operands:
    rows, cols = _rows(n, cols)
    return make(rows, cols + 5)[:, :cols], make(rows, 2 * cols)[:, cols:]


def _channels(channels: int, make: Make, n: int) -> tuple[torch.Tensor, torch.Tensor]:
    pixels, channels = _rows(n, channels)
    return make(channels, pixels), make(pixels, channels).T


_LAYOUTS: dict[str, Callable[[Make, int], Operands]] = {
    "contiguous": lambda make, n: (make(n), make(n)),
    "scalar": lambda make, n: (make(n), 3),
    "0-dim": lambda make, n: (make(), make(n)),
    "mixed": lambda make, n: (make(n), random_tensor((n,), torch.int16, 100)),
    "with-float32": lambda make, n: (make(n), random_tensor((n,), torch.float32)),
    "row-5": partial(_row, 5),
    "row-200": partial(_row, 200),
    "column-7": partial(_column, 7),
    "column-32": partial(_column, 32),
    "column-100": partial(_column, 100),
    "outer": lambda make, n: (make(isqrt(n), 1), make(1, isqrt(n))),
    "middle": lambda make, n: (make(max(n // 15, 1), 3, 5), make(max(n // 15, 1), 1, 5)),
    "sliced-2": partial(_sliced, 2),
    "sliced-16": partial(_sliced, 16),
    "sliced-70": partial(_sliced, 70),
    "step-2": lambda make, n: (make(2 * n)[::2], make(2 * n)[1::2]),
    "step-7": lambda make, n: (make(7 * n)[::7], make(5 * n)[::5]),
    "transposed": lambda make, n: _channels(isqrt(n), make, n),
    "planar-3": partial(_channels, 3),
    "planar-6": partial(_channels, 6),
    "packed-6": lambda make, n: _channels(6, make, n)[::-1],
    "strided-out": lambda make, n: (make(n), make(n)),
}


def _build(op: str, dtype: str, layout: str, n: int) -> Case:
    def make(*shape: int) -> torch.Tensor:
        return random_tensor(shape, getattr(torch, dtype), 30_000)

    op, _, mode = op.partition(":")
    case = Case(op, *_LAYOUTS[layout](make, n), rounding_mode=mode or None)
    if layout == "strided-out" and case.out is not None:
        case.out = case.out.new_empty(n, 3)[:, 1]
    return case


def _aten_has(op: str, dtype: str, layout: str) -> bool:
    if dtype == "bool" and op not in _BOOL_OPS:
        return False
    if layout == "scalar" and op in _WITHOUT_ATEN_SCALAR:
        return False
    return op != "isclose" or layout not in ("mixed", "with-float32", "strided-out")


def sweep() -> Iterator[Workload]:
    for size, layout, dtype, op in product(SIZES, _LAYOUTS, _DTYPES, _OPS):
        if _aten_has(op, dtype, layout):
            build = partial(_build, op, dtype, layout, SIZES[size])
            yield Workload(f"{op} {dtype} {layout}", size, build, FLOOR)
