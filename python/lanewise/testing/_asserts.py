"""The assertions. Every AssertionError is raised here, in frames that pytest and unittest hide."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from lanewise._tolerance import Tolerance
from lanewise.testing._as_numpy import failures_as_numpy
from lanewise.testing._as_torch import failures_as_torch
from lanewise.testing._failure import Failure, Message, error_for
from lanewise.testing._options import EXACT, Options
from lanewise.testing._range import range_failures
from lanewise.testing._tensors import tensor_failure

__tracebackhide__ = True
__unittest = True


def _raise_any(failures: Iterator[Failure], msg: Message) -> None:
    if first := next(failures, None):
        raise error_for(first, failures, msg)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: Message = None,
    tolerance: Tolerance | None = None,
) -> None:
    """`torch.testing.assert_close`, in one pass and with no rounding in a narrow type.

    It asserts `|actual - expected| <= atol + rtol * |expected|` for tensors, NumPy arrays and
    numbers, in any nesting of sequences and mappings. Give both `rtol` and `atol`, or a
    `tolerance`, or else get torch's defaults for the dtype. `msg` replaces the message, or is a
    function that rewrites it. The error's `report` is a `lanewise.Report` if values differed, and
    otherwise None.
    """
    if tolerance is not None:
        if not isinstance(tolerance, Tolerance):
            raise TypeError(f"assert_close: tolerance must be a Tolerance, but is {tolerance!r}")
        if rtol is not None or atol is not None:
            raise ValueError("assert_close: give either tolerance, or rtol and atol, but not both")
    options = Options(
        tolerance, rtol, atol, equal_nan,
        allow_subclasses, check_device, check_dtype, check_layout, check_stride,
    )  # fmt: skip
    if type(actual) is not Tensor or type(expected) is not Tensor:
        _raise_any(failures_as_torch(actual, expected, options), msg)
    elif failure := tensor_failure(actual, expected, options):
        raise error_for(failure, (), msg)


def assert_equal(actual: Any, desired: Any, *, strict: bool = False, msg: Message = None) -> None:
    """Asserts the same shapes and values, as `numpy.testing.assert_equal` does.

    NaN equals NaN, a single number stands for every element, and types, dtypes and devices may
    differ. With `strict`, if either argument is an array, the two must have one shape and dtype.
    """
    _raise_any(failures_as_numpy(actual, desired, EXACT, strict), msg)


def assert_almost_equal(
    actual: Any, desired: Any, decimal: int = 7, *, msg: Message = None
) -> None:
    """As `assert_equal`, but asserts only `|actual - desired| < 1.5 * 10**-decimal`."""
    tolerance = Tolerance.symmetric(atol=1.5 * 10.0**-decimal)
    _raise_any(failures_as_numpy(actual, desired, tolerance), msg)


def assert_within_range(actual: Any, low: Any, high: Any, *, msg: Message = None) -> None:
    """Asserts `low <= actual <= high` for every value, in any nesting. NaN is outside.

    A bound is a number, or a tensor or array that broadcasts to `actual`.
    """
    _raise_any(range_failures(actual, low, high), msg)
