"""The ways in which the sweep lays out its operands. docs/performance.md describes each."""

from collections.abc import Callable
from math import isqrt
from typing import NamedTuple

import torch

from lanewise.bench.case import Operand

Make = Callable[..., torch.Tensor]  # Takes a shape, and for another dtype than the case's, `dtype`.
Build = Callable[[Make, int], Operand]  # Takes the number of elements in the result.


class Layout(NamedTuple):
    first: Build
    others: Build
    for_one_operand: bool = False  # Then that is laid out like `others`.


def _shape(n: int, cols: int) -> tuple[int, int]:
    cols = min(cols, n // 2)
    return n // cols, cols


def _flat(make: Make, n: int) -> Operand:
    return make(n)


def _number(make: Make, n: int) -> Operand:
    return 3


def _matrix(cols: int) -> Build:
    return lambda make, n: make(*_shape(n, cols))


def _row(cols: int) -> Layout:
    return Layout(_matrix(cols), lambda make, n: make(_shape(n, cols)[1]))


def _column(cols: int) -> Layout:
    return Layout(_matrix(cols), lambda make, n: make(_shape(n, cols)[0], 1))


def _sliced(cols: int) -> Layout:
    def first(make: Make, n: int) -> Operand:
        rows, kept = _shape(n, cols)
        return make(rows, kept + 5)[:, :kept]

    def others(make: Make, n: int) -> Operand:
        rows, kept = _shape(n, cols)
        return make(rows, 2 * kept)[:, kept:]

    return Layout(first, others, True)


def _step(step: int) -> Build:
    return lambda make, n: make(step * n)[step - 1 :: step]


def _planar(channels: int) -> Build:
    return lambda make, n: make(*reversed(_shape(n, channels)))


def _packed(channels: int) -> Build:
    return lambda make, n: make(*_shape(n, channels)).T


LAYOUTS = {
    "contiguous": Layout(_flat, _flat, True),
    "scalar": Layout(_flat, _number),
    "scalar-first": Layout(_number, _flat),
    "scalar-last": Layout(_flat, _flat),
    "0-dim": Layout(lambda make, n: make(), _flat),
    "with-0-dim": Layout(_flat, lambda make, n: make()),
    "mixed": Layout(_flat, lambda make, n: make(n, dtype=torch.int16)),
    "with-float32": Layout(_flat, lambda make, n: make(n, dtype=torch.float32)),
    "row-5": _row(5),
    "row-200": _row(200),
    "column-7": _column(7),
    "column-32": _column(32),
    "column-100": _column(100),
    "outer": Layout(lambda make, n: make(isqrt(n), 1), lambda make, n: make(1, isqrt(n))),
    "middle": Layout(
        lambda make, n: make(max(n // 15, 1), 3, 5), lambda make, n: make(max(n // 15, 1), 1, 5)
    ),
    "sliced-2": _sliced(2),
    "sliced-5": _sliced(5),
    "sliced-16": _sliced(16),
    "sliced-70": _sliced(70),
    "step-2": Layout(_step(2), _step(2), True),
    "step-7": Layout(_step(7), _step(5), True),
    "transposed": Layout(
        lambda make, n: make(isqrt(n), isqrt(n)), lambda make, n: make(isqrt(n), isqrt(n)).T, True
    ),
    "planar-3": Layout(_planar(3), _packed(3)),
    "planar-6": Layout(_planar(6), _packed(6)),
    "packed-6": Layout(_packed(6), _planar(6)),
    "strided-out": Layout(_flat, _flat, True),
}
