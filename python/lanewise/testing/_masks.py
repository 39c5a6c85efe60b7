"""Masked arrays and tensors. The masks must agree, and the data beneath them does not count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.masked import MaskedTensor

from lanewise.testing._convert import as_tensor
from lanewise.testing._dense import dense_failure
from lanewise.testing._failure import Failure
from lanewise.testing._options import EXACT
from lanewise.testing._others import array_failure

__tracebackhide__ = True


def is_masked(x: object) -> bool:
    return isinstance(x, (np.ma.MaskedArray, MaskedTensor))


def with_mask_of(x: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    """`x` in a form to be held against `other`. A scalar stands for every unmasked element."""
    if other.dtype == object:
        x = x.astype(object)  # So that the two are filled with the same zero.
    if x.ndim or not other.ndim:
        return x
    mask = np.ma.getmaskarray(x if is_masked(x) else other)
    if mask.dtype.names != x.dtype.names:  # A record has a mask for each field.
        return np.broadcast_to(x, other.shape)
    return np.ma.array(np.broadcast_to(x, other.shape), mask=np.broadcast_to(mask, other.shape))


def mask_failure(actual: NDArray[Any], expected: NDArray[Any]) -> Failure | None:
    """For two arrays of one shape. A plain array has nothing masked."""
    a, b = np.ma.getmaskarray(actual), np.ma.getmaskarray(expected)
    if a.dtype.names or b.dtype.names:  # Each field has a mask.
        failure = array_failure(a, b, 0)
        return failure and failure._replace(headline="Masks are not equal")
    return dense_failure("Masks", as_tensor(a), as_tensor(b), EXACT)


def filled(x: NDArray[Any]) -> NDArray[Any]:
    """With zeros in the masked places."""
    zero: Any = np.zeros((), x.dtype)
    return np.asarray(np.ma.filled(x, zero))
