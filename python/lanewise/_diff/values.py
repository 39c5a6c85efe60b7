"""Turns what files hold into what `compare` takes."""

from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lanewise._library import native

Array: TypeAlias = Tensor | NDArray[Any]

_READ_AS = {name: getattr(torch, name) for name in native.DTYPES} | {
    "complex32": torch.complex64,
    "bcomplex32": torch.complex64,
    "float8_e4m3fnuz": torch.float32,
    "float8_e5m2fnuz": torch.float32,
    "float8_e8m0fnu": torch.float32,
}


def dtype_of(array: Array) -> str:
    """The same name in torch and NumPy, with no byte order and no length of strings."""
    if isinstance(array, Tensor):
        return str(array.dtype).removeprefix("torch.")
    if array.dtype.names:
        return "structured"
    return {"U": "str", "S": "bytes"}.get(array.dtype.kind, array.dtype.name)


def as_array(value: object) -> Array | None:
    """A plain number or string becomes a 0-dim array, which is how an .npz file stores it."""
    if isinstance(value, Tensor | np.ndarray):
        return value
    return np.array(value) if isinstance(value, int | float | complex | str | bytes) else None


def as_numbers(array: Array) -> Tensor | None:
    """The same values in a dtype that `compare` takes, or None if there is none."""
    dtype = _READ_AS.get(dtype_of(array))
    if isinstance(array, np.ndarray):
        in_order = array.dtype.newbyteorder("=")
        return None if dtype is None else torch.from_numpy(np.require(array, in_order, "A"))
    if array.is_quantized:
        return array.dequantize()
    return None if dtype is None else array.detach().to(dtype)


def as_opaque(array: Array) -> NDArray[Any]:
    """Elements that are only equal or not: strings, dates, long doubles and packed bits."""
    if isinstance(array, np.ndarray):
        return array
    return array.detach().view(getattr(torch, f"uint{8 * array.itemsize}")).numpy()


def as_strided(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
    """Two strided tensors. Two sparse ones may be far too large for that, so they give their values
    at the places that either one specifies, and the indices of those places."""
    if torch.strided not in (a.layout, b.layout):
        a, b = a.to_sparse_coo().coalesce(), b.to_sparse_coo().coalesce()
        if a.sparse_dim() == b.sparse_dim() > 0:
            sizes = a.shape[: a.sparse_dim()]
            flat = [np.ravel_multi_index(tuple(each.indices().numpy()), sizes) for each in (a, b)]
            places = np.union1d(*flat)
            left, right = (
                each.values().new_zeros(len(places), *a.shape[len(sizes) :]) for each in (a, b)
            )
            left[places.searchsorted(flat[0])] = a.values()
            right[places.searchsorted(flat[1])] = b.values()
            return left, right, torch.from_numpy(np.stack(np.unravel_index(places, sizes), 1))
    return a.to_dense(), b.to_dense(), None
