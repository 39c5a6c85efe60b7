"""Compares the two values of one key."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lanewise._diff.values import Array, as_array, as_numbers, as_opaque, as_strided, dtype_of
from lanewise._report import Element, compare
from lanewise._tolerance import Tolerance

Status: TypeAlias = Literal["shape", "values", "dtype", "missing", "extra", "same"]

STATUSES: tuple[Status, ...] = get_args(Status)
ABSENT = object()


@dataclass(frozen=True)
class ArraySide:
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class PlainSide:
    value: object


@dataclass(frozen=True)
class Figures:
    """A `Report`'s, without the tensors that it keeps alive. None where there is no distance."""

    count: int
    mismatches: int
    first_mismatches: tuple[Element, ...]
    nan_mismatches: int = 0
    infinity_mismatches: int = 0
    max_absolute: int | float | None = None
    max_absolute_at: Element | None = None
    max_relative: float | None = None
    max_relative_at: Element | None = None
    max_ulps: int | None = None
    max_ulps_at: Element | None = None
    smallest_atol: float | None = None
    smallest_rtol: float | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Entry:
    key: str
    status: Status
    actual: ArraySide | PlainSide | None
    expected: ArraySide | PlainSide | None
    report: Figures | None = None


def entries_of(
    key: str, a: object, b: object, tolerance: Tolerance, ignore_dtype: bool
) -> Iterator[Entry]:
    """One entry, or one for each field of two structured arrays."""
    left, right = _fields(a), _fields(b)
    if left and right:
        for name in left | right:
            # A copy, since a field's strides need not be multiples of its own size.
            a, b = (each[name].copy() if name in each else ABSENT for each in (left, right))
            yield from entries_of(f"{key}.{name}" if key else name, a, b, tolerance, ignore_dtype)
    else:
        status, figures = _judge(a, b, tolerance, ignore_dtype)
        yield Entry(key, status, _side(a), _side(b), figures)


def severity(entry: Entry) -> tuple[int, bool, float]:
    """Greater is worse: by status, then NaN and infinity, then the greatest difference."""
    report = entry.report or Figures(0, 0, ())
    not_finite = report.nan_mismatches + report.infinity_mismatches
    return -STATUSES.index(entry.status), not_finite > 0, report.max_absolute or 0


def _fields(value: object) -> dict[str, NDArray[Any]]:
    if not isinstance(value, np.ndarray):
        return {}
    return {name: value[name] for name in value.dtype.names or ()}


def _side(value: object) -> ArraySide | PlainSide | None:
    if isinstance(value, Tensor | np.ndarray):
        return ArraySide(dtype_of(value), tuple(value.shape))
    return None if value is ABSENT else PlainSide(value)


def _judge(
    a: object, b: object, tolerance: Tolerance, ignore_dtype: bool
) -> tuple[Status, Figures | None]:
    if a is ABSENT or b is ABSENT:
        return "missing" if a is ABSENT else "extra", None
    plain = [not isinstance(each, Tensor | np.ndarray) for each in (a, b)]
    if all(plain) and (a == b or not any(isinstance(each, float | complex) for each in (a, b))):
        return "same" if a == b else "values", None
    left, right = as_array(a), as_array(b)
    if left is None or right is None:
        return "values", None
    if left.shape != right.shape:
        return "shape", None
    same_dtype = dtype_of(left) == dtype_of(right)
    passed: Status = "same" if same_dtype or ignore_dtype or any(plain) else "dtype"
    no_data = [isinstance(each, Tensor) and each.is_meta for each in (left, right)]
    if any(no_data):
        return passed if all(no_data) else "values", None
    x, y = as_numbers(left), as_numbers(right)
    if x is not None and y is not None:
        figures = _compare_numbers(x, y, tolerance)
    elif same_dtype:
        figures = _compare_opaque(left, right, tolerance.equal_nan)
    else:
        return "values" if any(plain) else "dtype", None
    return "values" if figures.mismatches else passed, figures


def _compare_numbers(a: Tensor, b: Tensor, tolerance: Tolerance) -> Figures:
    left, right, places = as_strided(a, b)
    report = compare(left, right, tolerance)
    figures = Figures(**{field.name: getattr(report, field.name) for field in fields(Figures)})
    if places is None:
        return figures

    def placed(element: Element) -> Element:
        first, *rest = element.position
        return element._replace(position=(*places[first].tolist(), *rest))

    return replace(
        figures,
        count=a.numel(),
        first_mismatches=tuple(map(placed, report.first_mismatches)),
        max_absolute_at=report.max_absolute_at and placed(report.max_absolute_at),
        max_relative_at=report.max_relative_at and placed(report.max_relative_at),
        max_ulps_at=report.max_ulps_at and placed(report.max_ulps_at),
        pattern=None,
    )


def _compare_opaque(left: Array, right: Array, equal_nan: bool) -> Figures:
    a, b = as_opaque(left), as_opaque(right)
    # NaT marks a date that is not known, and is no result of arithmetic gone wrong.
    both_nan = (a != a) & (b != b) & (equal_nan or a.dtype.kind in "mM")
    wrong = np.flatnonzero((a != b) & ~both_nan)
    positions = [tuple(map(int, np.unravel_index(at, a.shape))) for at in wrong[:5]]
    first = tuple(Element(at, a[at].item(), b[at].item(), False) for at in positions)
    return Figures(a.size, len(wrong), first)
