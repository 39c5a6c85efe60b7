"""Which things `numpy.testing` holds against each other: any that have the same values."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from lanewise._tolerance import Tolerance
from lanewise.testing._convert import NUMBERS, as_tensor, is_sequence, packed, plain
from lanewise.testing._failure import Failure
from lanewise.testing._nesting import failures, object_failure
from lanewise.testing._numbers import is_wide, number_failure
from lanewise.testing._options import Options
from lanewise.testing._tensors import component_failure, tensor_failure

__tracebackhide__ = True

_ARRAYS = (Tensor, np.ndarray)


def failures_as_numpy(actual: Any, desired: Any, tolerance: Tolerance) -> Iterator[Failure]:
    return failures(actual, desired, partial(_judge, Options(tolerance)))


def _judge(options: Options, a: Any, b: Any) -> Iterator[Failure | None]:
    x, y = _recast(a, b), _recast(b, a)
    if x is not a or y is not b:
        yield from failures(x, y, partial(_judge, options))
    elif isinstance(a, NUMBERS) and isinstance(b, NUMBERS):
        yield number_failure(a, b, options)
    elif all(isinstance(each, (*_ARRAYS, *NUMBERS)) and not is_wide(each) for each in (a, b)):
        yield _array_failure(as_tensor(a), as_tensor(b), options)
    elif isinstance(a, _ARRAYS) or isinstance(b, _ARRAYS) or not _are_equal(a, b):
        yield object_failure(a, b)


def _are_equal(a: object, b: object) -> bool:
    verdict: object = a == b
    return isinstance(verdict, bool | np.bool_) and bool(verdict)


def _recast(x: Any, other: Any) -> Any:
    """`x` in a form that can be held against `other`, or `x` itself."""
    if isinstance(x, np.ndarray) and x.dtype.kind in "OSU":
        return x.tolist()
    if is_sequence(x) and isinstance(other, (*_ARRAYS, *NUMBERS)):
        whole = packed(x)
        return x if whole is None else whole
    if isinstance(x, _ARRAYS) and x.ndim and is_sequence(other) and packed(other) is None:
        return list(x)
    if is_wide(x) and isinstance(other, _ARRAYS) and abs(x) <= sys.float_info.max:
        return float(x) if float(x) == x else x
    return x


def _array_failure(a: Tensor, b: Tensor, options: Options) -> Failure | None:
    if a.is_nested and b.is_nested:
        return component_failure(a, b, options)
    if not (a.is_nested or b.is_nested):
        a, b = (plain(x) if x.is_quantized or x.is_mkldnn else x for x in (a, b))
        a, b = _stretched(a, b), _stretched(b, a)
    return tensor_failure(a, b, options)


def _stretched(x: Tensor, other: Tensor) -> Tensor:
    if x.ndim or not other.ndim:
        return x
    return (x if x.is_meta else plain(x).to(other.device)).expand(other.shape)
