"""`compare`, and its report. The words that this reads are `lanewise::Report`'s."""

import struct
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, get_args

import torch
from torch import Tensor

from lanewise._library import native
from lanewise._tolerance import Rule, Tolerance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value: TypeAlias = bool | int | float | complex

_WORDS = struct.Struct("<113q")
_ELEMENTS, _TOLERANCE, _DTYPES, _RANK = 9, 57, 62, 64  # The word at which each begins.
_DEFAULT = Tolerance.asymmetric()


class Element(NamedTuple):
    """One place in the broadcast shape, and the two values there."""

    position: tuple[int, ...]
    actual: Value
    expected: Value
    is_close: bool


class Report:
    """Where two tensors differ, and by how much. It is true if they are close everywhere.

    The greatest differences and the smallest tolerances are those of all the pairs of finite
    values, so a NaN hides nothing. An `_at` is the first place with that difference, and None if
    the difference is 0.
    """

    def __init__(self, words: bytes, inputs: tuple[Tensor, Tensor] | None = None, /) -> None:
        """Internal. Reports come from `compare` and `from_tensor`."""
        self._words, self._inputs = words, inputs

    @staticmethod
    def from_tensor(words: Tensor) -> "Report":
        """Reads what `compare_as_tensor` gave, perhaps in an exported model."""
        has_form = words.dtype == torch.int64 and words.shape == (_WORDS.size // 8,)
        if not (has_form and native.is_report(packed := _WORDS.pack(*words.tolist()))):
            raise ValueError(
                f"Report.from_tensor: words ({words.dtype} of shape {list(words.shape)}) "
                "is not a result of lanewise::compare"
            )
        return Report(packed)

    @property
    def passed(self) -> bool:
        """Whether there is no mismatch."""
        return self.mismatches == 0

    @property
    def mismatches(self) -> int:
        """How many elements are not close, including those with a NaN or an infinity."""
        return self._integer(0)

    @property
    def nan_mismatches(self) -> int:
        """How many mismatches have a NaN."""
        return self._integer(1)

    @property
    def infinity_mismatches(self) -> int:
        """How many mismatches have an infinity, and no NaN."""
        return self._integer(2)

    @property
    def count(self) -> int:
        """How many elements were compared."""
        return self._integer(3)

    @property
    def smallest_atol(self) -> float:
        """The smallest atol that would pass, with the same rtol."""
        return self._real(4)

    @property
    def smallest_rtol(self) -> float:
        """The smallest rtol that would pass, with the same atol; inf if none would."""
        return self._real(5)

    @property
    def max_absolute(self) -> int | float:
        """The greatest absolute difference. It is an exact int for two integer tensors."""
        return self.max_ulps if self._has_integers() else self._real(6)

    @property
    def max_relative(self) -> float:
        """The greatest difference, divided by the value that the rule multiplies by rtol."""
        return self._real(7)

    @property
    def max_ulps(self) -> int:
        """The greatest difference in ULPs of the less precise dtype."""
        if self._has_integers() and (at := self.max_ulps_at):
            return int(abs(at.actual - at.expected))  # It may need 65 bits.
        return self._integer(8) % 2**64

    @property
    def max_absolute_at(self) -> Element | None:
        return self._element(0)

    @property
    def max_relative_at(self) -> Element | None:
        return self._element(1)

    @property
    def max_ulps_at(self) -> Element | None:
        return self._element(2)

    @property
    def first_mismatches(self) -> tuple[Element, ...]:
        """The first mismatches in row-major order, up to five."""
        return tuple(filter(None, map(self._element, range(3, 8))))

    @property
    def tolerance(self) -> Tolerance:
        """The tolerance, with the limits that applied to these dtypes."""
        rule, rtol, atol, ulps, equal_nan = self._read("qddqq", _TOLERANCE)
        rule = get_args(Rule)[rule]
        return Tolerance(rule=rule, rtol=rtol, atol=atol, max_ulps=ulps, equal_nan=bool(equal_nan))

    @property
    def actual_dtype(self) -> torch.dtype:
        return self._dtype(0)

    @property
    def expected_dtype(self) -> torch.dtype:
        return self._dtype(1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The broadcast shape of the two tensors."""
        return tuple(size for size, _, _ in self._axes)

    @property
    def bounds(self) -> tuple[range, ...]:
        """For each dimension, a range that holds every mismatch's index, if there are any."""
        return () if self.passed else tuple(range(begin, end) for _, begin, end in self._axes)

    @property
    def pattern(self) -> str | None:
        """What the places of the mismatches have in common, if that is unlikely to be chance."""
        return native.pattern_of(self._words) or None

    def plot(self) -> "Figure":
        """Draws where the errors lie and how large they are. It reads the two tensors again."""
        if self._inputs is None:
            raise ValueError("Report.plot: this report has no tensors; only compare() keeps them")
        from lanewise._plot import plot

        return plot(self, *(x.detach() for x in self._inputs))

    def __bool__(self) -> bool:
        return self.passed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self._words == other._words

    def __str__(self) -> str:
        return native.describe(self._words)

    def __repr__(self) -> str:
        return f"<Report: {self}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"_words": self._words, "_inputs": None, "_axes": self._axes}

    def _read(self, layout: str, word: int) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self._words, 8 * word)

    def _integer(self, word: int) -> int:
        return int(self._read("q", word)[0])

    def _real(self, word: int) -> float:
        return float(self._read("d", word)[0])

    def _dtype(self, side: int) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, native.DTYPES[self._integer(_DTYPES + side)])
        return dtype

    def _has_integers(self) -> bool:
        return not any(x.is_floating_point or x.is_complex for x in map(self._dtype, (0, 1)))

    @cached_property
    def _axes(self) -> list[tuple[int, ...]]:
        """Each dimension's size and range. The words hold 16, and the tensors may have more."""
        axes = [self._read("3q", _RANK + 1 + 3 * d) for d in range(self._integer(_RANK))]
        if self._inputs and (folded := max(x.dim() for x in self._inputs) - len(axes)):
            leading = torch.broadcast_tensors(*self._inputs)[0].shape[: folded + 1]
            axes[:1] = [(size, 0, size) for size in leading]
        return axes

    def _value(self, word: int, dtype: torch.dtype) -> Value:
        if dtype.is_complex:
            return complex(*self._read("dd", word))
        if dtype.is_floating_point:
            return self._real(word)
        number = self._integer(word)
        return (
            bool(number) if dtype == torch.bool else number if dtype.is_signed else number % 2**64
        )

    def _element(self, which: int) -> Element | None:
        word = _ELEMENTS + 6 * which
        rest, is_close = self._read("qq", word)
        if rest < 0:
            return None
        position: list[int] = []
        for size in reversed(self.shape):
            rest, index = divmod(rest, size)
            position.insert(0, index)
        actual, expected = (self._value(word + 2 + 2 * side, self._dtype(side)) for side in (0, 1))
        return Element(tuple(position), actual, expected, bool(is_close))


def _check(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(
            f"lanewise.compare: {name} must be a {kind.__name__}, but is {type(value).__name__}"
        )


def compare_as_tensor(actual: Tensor, expected: Tensor, tolerance: Tolerance = _DEFAULT) -> Tensor:
    """`compare` for a model that is compiled or exported, or must not wait for a GPU.

    Element 0 of the result is the number of mismatches, and `Report.from_tensor` reads all of it.
    """
    _check("actual", actual, Tensor)
    _check("expected", expected, Tensor)
    _check("tolerance", tolerance, Tolerance)
    rtol, atol = tolerance.limits_for(actual.dtype, expected.dtype)
    words: Tensor = torch.ops.lanewise.compare.default(
        actual, expected, rtol, atol, tolerance.equal_nan, tolerance.rule, tolerance.max_ulps
    )
    return words


def compare(actual: Tensor, expected: Tensor, tolerance: Tolerance = _DEFAULT) -> Report:
    """Compares two tensors in one pass, with no temporaries. They broadcast, and dtypes may differ.

    The report keeps both tensors alive, for `plot()`.
    """
    words = compare_as_tensor(actual, expected, tolerance)
    return Report(_WORDS.pack(*words.tolist()), (actual, expected))
