"""`compare`, and its report. The words that this reads are `lanewise::Report`'s."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from lanewise._library import native
from lanewise._tolerance import Rule, Tolerance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value: TypeAlias = bool | int | float | complex

_SAMPLE = "qq16s16s"
_WORDS = struct.Struct(f"<4q4dQ{_SAMPLE * 8}qddqq3q48q")
_RULES: tuple[Rule, ...] = ("asymmetric", "symmetric", "ulps")
_DEFAULT = Tolerance.asymmetric()


class Element(NamedTuple):
    """One place in the broadcast shape, and the two values there."""

    position: tuple[int, ...]
    actual: Value
    expected: Value
    is_close: bool


def _value(words: bytes, dtype: torch.dtype) -> Value:
    if dtype.is_complex or dtype.is_floating_point:
        real, imaginary = struct.unpack("<dd", words)
        return complex(real, imaginary) if dtype.is_complex else float(real)
    number = int.from_bytes(words[:8], "little", signed=dtype.is_signed)
    return bool(number) if dtype == torch.bool else number


def _unravel(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    index = []
    for size in reversed(shape):
        position, rest = divmod(position, size)
        index.append(rest)
    return tuple(reversed(index))


@dataclass(frozen=True, repr=False)
class Report:
    """Where two tensors differ, and by how much. It is true if they are close everywhere.

    The greatest differences and the smallest tolerances are those of all the pairs of finite
    values, so a NaN hides nothing. An `_at` is the first place with that difference, and None if
    the difference is 0.
    """

    shape: tuple[int, ...]
    actual_dtype: torch.dtype
    expected_dtype: torch.dtype
    tolerance: Tolerance  # As it held for these dtypes.
    mismatches: int  # With the two kinds below.
    nan_mismatches: int
    infinity_mismatches: int
    max_absolute: int | float  # An exact int for two tensors of integers.
    max_absolute_at: Element | None
    max_relative: float
    max_relative_at: Element | None
    max_ulps: int
    max_ulps_at: Element | None
    smallest_atol: float  # That passes beside the tolerance's rtol; inf if there is none.
    smallest_rtol: float  # That passes beside the tolerance's atol; inf if there is none.
    first_mismatches: tuple[Element, ...]  # Up to five, in row-major order.
    bounds: tuple[range, ...]  # In each dimension, the indices between which all mismatches lie.
    _words: bytes
    _inputs: tuple[Tensor, Tensor] | None = field(default=None, compare=False)

    @staticmethod
    def from_tensor(words: Tensor) -> "Report":
        """Reads what `torch.ops.lanewise.compare` gave, perhaps in an exported model."""
        return _read(words, None)

    @property
    def passed(self) -> bool:
        return self.mismatches == 0

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def pattern(self) -> str | None:
        """What the places of the mismatches have in common, if that is unlikely to be chance."""
        return native.pattern_of(self._words) or None

    def plot(self) -> "Figure":
        """Draws where the errors lie and how large they are. It reads the two tensors again."""
        if self._inputs is None:
            raise ValueError("Report.plot: this report has no tensors; only compare() keeps them")
        from lanewise._plot import plot

        return plot(self, *self._inputs)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return native.describe(self._words)

    def __repr__(self) -> str:
        return f"<Report: {self}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_inputs": None}


def _read(tensor: Tensor, inputs: tuple[Tensor, Tensor] | None) -> Report:
    if tensor.dtype != torch.int64 or tensor.shape != (_WORDS.size // 8,):
        raise ValueError(
            f"Report.from_tensor: words must be int64 of shape [{_WORDS.size // 8}], "
            f"but is {tensor.dtype} of shape {list(tensor.shape)}"
        )
    words = tensor.cpu().numpy().tobytes()
    if not native.is_report(words):
        raise ValueError("Report.from_tensor: words is not a result of lanewise::compare")
    values: Iterator[Any] = iter(_WORDS.unpack(words))

    def take(count: int) -> list[Any]:
        return [next(values) for _ in range(count)]

    mismatches, nans, infinities, _, atol_needed, rtol_needed, absolute, relative, ulps = take(9)
    samples = [take(4) for _ in range(8)]
    rule, rtol, atol, max_ulps, equal_nan, *codes, rank = take(8)
    axes = [take(3) for _ in range(rank)]
    shape = tuple(size for size, _, _ in axes)
    left, right = (getattr(torch, native.DTYPES[code]) for code in codes)
    absolute_at, relative_at, ulps_at, *first = (
        Element(_unravel(at, shape), _value(a, left), _value(b, right), bool(is_close))
        if at >= 0
        else None
        for at, is_close, a, b in samples
    )
    if not any(each.is_floating_point or each.is_complex for each in (left, right)):
        ulps = absolute = int(abs(absolute_at.actual - absolute_at.expected)) if absolute_at else 0
    return Report(
        shape=shape,
        actual_dtype=left,
        expected_dtype=right,
        tolerance=Tolerance(
            rule=_RULES[rule], rtol=rtol, atol=atol, max_ulps=max_ulps, equal_nan=bool(equal_nan)
        ),
        mismatches=mismatches,
        nan_mismatches=nans,
        infinity_mismatches=infinities,
        max_absolute=absolute,
        max_absolute_at=absolute_at,
        max_relative=relative,
        max_relative_at=relative_at,
        max_ulps=ulps,
        max_ulps_at=ulps_at,
        smallest_atol=atol_needed,
        smallest_rtol=rtol_needed,
        first_mismatches=tuple(each for each in first if each is not None),
        bounds=tuple(range(begin, end) for _, begin, end in axes) if mismatches else (),
        _words=words,
        _inputs=inputs,
    )


def compare_as_tensor(actual: Tensor, expected: Tensor, tolerance: Tolerance = _DEFAULT) -> Tensor:
    """`compare` for a model that is compiled or exported, or must not wait for a GPU.

    Element 0 of the result is the number of mismatches, and `Report.from_tensor` reads all of it.
    """
    for name, value, kind in (
        ("actual", actual, Tensor),
        ("expected", expected, Tensor),
        ("tolerance", tolerance, Tolerance),
    ):
        if not isinstance(value, kind | torch.fx.Proxy):
            raise TypeError(
                f"lanewise.compare: {name} must be a {kind.__name__}, but is {type(value).__name__}"
            )
    rtol, atol = tolerance.limits_for(actual.dtype, expected.dtype)
    words: Tensor = torch.ops.lanewise.compare.default(
        actual, expected, rtol, atol, tolerance.equal_nan, tolerance.rule, tolerance.max_ulps
    )
    return words


def compare(actual: Tensor, expected: Tensor, tolerance: Tolerance = _DEFAULT) -> Report:
    """Compares two tensors in one pass, with no temporaries. They broadcast, and may differ in dtype.

    The report keeps both tensors alive, for `plot()`.
    """
    words = compare_as_tensor(actual, expected, tolerance)
    return _read(words, (actual.detach(), expected.detach()))
