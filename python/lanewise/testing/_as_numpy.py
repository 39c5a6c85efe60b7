"""Which things `numpy.testing` holds against each other: any that have the same values."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lanewise._tolerance import Tolerance
from lanewise.testing._convert import (
    as_numpy,
    as_tensor,
    has_torch_dtype,
    is_number,
    is_sequence,
    packed,
    plain,
)
from lanewise.testing._dense import is_ready
from lanewise.testing._failure import Failure, unlike
from lanewise.testing._masks import filled, is_masked, mask_failure, with_mask_of
from lanewise.testing._nesting import failures, object_failure
from lanewise.testing._numbers import is_wide, number_failure
from lanewise.testing._options import Options
from lanewise.testing._others import are_alike, array_failure
from lanewise.testing._tensors import component_failure, tensor_failure

__tracebackhide__ = True

_ARRAYS = (Tensor, np.ndarray)


def failures_as_numpy(
    actual: Any, desired: Any, tolerance: Tolerance, strict: bool = False
) -> Iterator[Failure]:
    # NumPy's `strict` is about the arguments themselves, and not about arrays in containers.
    strict = strict and (_is_array(actual) or _is_array(desired))
    return _Comparison(tolerance, broadcasts=not strict, checks_dtype=strict).of(actual, desired)


class _Comparison(NamedTuple):
    tolerance: Tolerance
    broadcasts: bool  # Whether a scalar stands for every element.
    checks_dtype: bool

    def of(self, a: Any, b: Any) -> Iterator[Failure]:
        return failures(a, b, self._judge, scalars=(bytes,))

    def _judge(self, a: Any, b: Any) -> Iterator[Failure | None]:
        if _are_ordinary(a, b):
            yield tensor_failure(a, b, Options(self.tolerance, check_dtype=self.checks_dtype))
        elif _is_array(a) or _is_array(b) or _is_list_and_number(a, b) or _is_list_and_number(b, a):
            x, y = _as_array(a), _as_array(b)
            if x is not None and y is not None:
                yield self._array_failure(x, y)
            else:
                yield from self._row_failures(a if x is None else x, b if y is None else y)
        elif _fits_a_double(a) and _fits_a_double(b):
            yield number_failure(a, b, Options(self.tolerance))
        elif not are_alike(a, b, self.tolerance.atol):
            yield object_failure(a, b)

    def _row_failures(self, a: Any, b: Any) -> Iterator[Failure]:
        """For an array and a list that makes no array, such as one of tensors."""
        array, items = (b, a) if is_sequence(a) else (a, b)
        if not (array.ndim or self.broadcasts):
            return iter([object_failure(a, b)])
        rows = list(array) if array.ndim else [array] * len(items)
        inner = self._replace(broadcasts=not array.ndim)
        return inner.of(rows, items) if array is a else inner.of(items, rows)

    def _array_failure(self, a: Any, b: Any) -> Failure | None:
        options = Options(self.tolerance, check_dtype=self.checks_dtype)
        nested = [isinstance(each, Tensor) and each.is_nested for each in (a, b)]
        if all(nested):
            return component_failure(a, b, options)
        if any(nested):
            return unlike("Kinds of tensor", *("nested" if each else "plain" for each in nested))
        if a.shape != b.shape and ((a.ndim and b.ndim) or not self.broadcasts):
            return unlike("Shapes", list(a.shape), list(b.shape))
        if self.checks_dtype and _dtype(a) != _dtype(b):
            return unlike("Dtypes", _dtype(a), _dtype(b))
        if is_masked(a) or is_masked(b):
            a, b = as_numpy(a), as_numpy(b)
            a, b = with_mask_of(a, b), with_mask_of(b, a)
            if failure := mask_failure(a, b):
                return failure
            a, b = filled(a), filled(b)
        if not self.checks_dtype:
            a, b = _narrowed(a), _narrowed(b)
        if all(isinstance(each, Tensor) or has_torch_dtype(each) for each in (a, b)):
            x, y = as_tensor(a), as_tensor(b)
            x, y = (plain(each) if each.is_quantized or each.is_mkldnn else each for each in (x, y))
            return tensor_failure(_stretched(x, y), _stretched(y, x), options)
        if any(isinstance(each, Tensor) and each.is_meta for each in (a, b)):
            return object_failure(a, b)
        a, b = np.broadcast_arrays(as_numpy(a), as_numpy(b))
        if a.dtype.kind in "OT" or b.dtype.kind in "OT":
            return self._element_failure(a, b)
        return array_failure(a, b, self.tolerance.atol)

    def _element_failure(self, a: NDArray[Any], b: NDArray[Any]) -> Failure | None:
        """The first failure in two arrays of objects, each of which may be anything."""
        inner = self._replace(broadcasts=False, checks_dtype=False)
        for index, (x, y) in enumerate(zip(_objects(a), _objects(b), strict=True)):
            if type(x) is type(y) and type(x) in (str, int, float) and x == y:
                continue
            if failure := next(inner.of(x, y), None):
                position = list(map(int, np.unravel_index(index, a.shape)))
                return failure.under(str(position)) if position else failure
        return None


def _are_ordinary(a: Any, b: Any) -> bool:
    """Whether they are tensors that need no conversion."""
    if type(a) is not Tensor or type(b) is not Tensor:
        return False
    return not (a.is_nested or b.is_nested) and is_ready(a) and is_ready(b) and a.shape == b.shape


def _is_array(x: object) -> bool:
    """A scalar that has `__array__`, such as a quantity with a unit, is left to its own `==`."""
    return isinstance(x, _ARRAYS) or (hasattr(type(x), "__array__") and getattr(x, "ndim", 1) != 0)


def _is_list(x: object) -> bool:
    return is_sequence(x) and not isinstance(x, bytes)


def _is_list_and_number(a: object, b: object) -> bool:
    return _is_list(a) and is_number(b)


def _fits_a_double(x: object) -> bool:
    return is_number(x) and not isinstance(x, np.longdouble | np.clongdouble)


def _as_array(x: Any) -> Tensor | NDArray[Any] | None:
    if isinstance(x, Tensor | np.ma.MaskedArray):
        return x
    return packed(x) if _is_list(x) else np.asarray(x)


def _objects(x: NDArray[Any]) -> Iterator[Any]:
    return x.flat if x.dtype.kind in "OT" else (each.item() for each in x.flat)


def _narrowed(x: Any) -> Any:
    """An integer that no dtype holds as a float, if that is exact, so that the kernels take it."""
    if isinstance(x, np.ndarray) and x.dtype == object and not x.ndim:
        value = x.item()
        if is_wide(value) and abs(value) <= sys.float_info.max and float(value) == value:
            return x.astype(float)
    return x


def _dtype(x: Tensor | NDArray[Any]) -> object:
    """torch's, where NumPy's means the same."""
    if isinstance(x, np.ndarray) and has_torch_dtype(x) and x.dtype.isnative:
        return as_tensor(np.empty(0, x.dtype)).dtype
    return x.dtype if isinstance(x, Tensor) else str(x.dtype)


def _stretched(x: Tensor, other: Tensor) -> Tensor:
    if x.ndim or not other.ndim:
        return x
    return (x if x.is_meta else plain(x).to(other.device)).expand(other.shape)
