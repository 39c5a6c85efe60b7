"""From what users hold to tensors that the kernels read. No value is ever rounded."""

import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, TypeGuard

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.masked import MaskedTensor

from lanewise._library import HAS_CUDA, native

__tracebackhide__ = True

KERNEL_DTYPES = frozenset(getattr(torch, name) for name in native.DTYPES)
PLAIN_TYPES = (Tensor, torch.nn.Parameter)

_NUMBERS = (int, float, complex, np.number, np.bool_)
_NUMPY_DTYPES = frozenset(np.dtype(code).str[1:] for code in "?bBhHiIqQefdFD")


def is_number(x: object) -> bool:
    """NumPy's timedelta64 derives from its integers, but has a unit."""
    return isinstance(x, _NUMBERS) and not isinstance(x, np.timedelta64)


def is_sequence(x: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(x, Sequence) and not isinstance(x, str)


def is_dtensor(x: object) -> bool:
    module = sys.modules.get("torch.distributed.tensor")  # Slow to import, so left to its users.
    return isinstance(x, getattr(module, "DTensor", ()))


def has_torch_dtype(x: NDArray[Any] | np.generic) -> bool:
    return x.dtype.str[1:] in _NUMPY_DTYPES


def _from_numpy(array: NDArray[Any]) -> Tensor:
    if not has_torch_dtype(array):
        raise TypeError(f"lanewise.testing cannot compare NumPy's {array.dtype}")
    if not array.dtype.isnative or any(s < 0 or s % array.itemsize for s in array.strides):
        array = array.astype(array.dtype.newbyteorder("="))
    # torch warns of read-only memory. Nothing writes to this view, so it may pass for writable.
    interface = array.__array_interface__
    interface["data"] = (interface["data"][0], False)
    return torch.from_numpy(np.asarray(SimpleNamespace(__array_interface__=interface, base=array)))


def as_tensor(x: Any) -> Tensor:
    """A view if there can be one. A Python float becomes a float64."""
    if isinstance(x, Tensor):
        return x
    is_on_host = hasattr(type(x), "__array__") and not hasattr(x, "__cuda_array_interface__")
    if is_on_host or isinstance(x, _NUMBERS):
        return _from_numpy(np.asarray(x))
    if isinstance(x, torch.UntypedStorage):
        return torch.empty(0, dtype=torch.uint8, device=x.device).set_(x)
    try:
        return torch.as_tensor(x)
    except (RuntimeError, TypeError, ValueError, LookupError):
        raise TypeError(f"lanewise.testing cannot compare a {type(x).__name__}") from None


def as_numpy(x: Tensor | NDArray[Any]) -> NDArray[Any]:
    """Floats narrower than 32 bits are widened, and a mask is kept."""
    if isinstance(x, np.ndarray):
        return x
    if isinstance(x, MaskedTensor):
        return np.ma.array(as_numpy(x.get_data()), mask=~as_numpy(x.get_mask()))
    x = plain(x).cpu()
    if x.is_complex() and x.itemsize < 8:
        x = x.to(torch.complex64)
    elif x.is_floating_point() and x.itemsize < 4:
        x = x.float()
    return x.numpy(force=True)


def _leaves(x: object) -> Iterator[Any]:
    if isinstance(x, list | tuple | range):
        for item in x:
            yield from _leaves(item)
    else:
        yield x


def packed(items: Sequence[Any]) -> NDArray[Any] | None:
    """Nested lists of scalars as one array, if one holds them exactly."""
    leaves = list(_leaves(items))
    if not all(isinstance(x, (*_NUMBERS, str, bytes, np.generic)) for x in leaves):
        return None
    try:
        array = np.array(items)
    except (ValueError, TypeError, OverflowError):  # They are ragged, or have no common dtype.
        return None
    integers = (int(x) for x in leaves if isinstance(x, int | np.integer))
    is_exact = array.dtype.kind not in "fc" or all(abs(x) <= 2**53 for x in integers)
    return array if is_exact and array.dtype != object else None


def has_kernels(x: Tensor) -> bool:
    return x.is_cpu or (x.is_cuda and HAS_CUDA)


def is_wrapper(x: Tensor) -> bool:
    return type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__


def plain(x: Tensor) -> Tensor:
    """The same values in a dense Tensor of no subclass, on a device that has the kernels."""
    x = x.detach()
    if is_dtensor(x):
        x = x.full_tensor()  # type: ignore[attr-defined]
    if x.is_quantized:
        x = x.dequantize()
    if x.layout != torch.strided:
        x = x.to_dense()
    if is_wrapper(x):  # It may know none of our ops, and its storage need not hold its values.
        values = torch.empty(x.shape, dtype=x.dtype, device=x.device)
        values.copy_(x)
        x = values
    x = x.as_subclass(Tensor)
    return x if has_kernels(x) else x.cpu()
