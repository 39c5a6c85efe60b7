"""Builds the tensor that a pickle describes, and checks what it says against the storage."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lanewise._diff.pickles import Call
from lanewise._diff.torch_save import Storage
from lanewise._private import rebuild_quantized

_CONSTANTS = {
    str(value): value
    for value in vars(torch).values()
    if type(value) in (torch.dtype, torch.layout, torch.qscheme)
}
_PER_BYTE = {"torch.quint4x2": 2, "torch.quint2x4": 4}


def is_tensor(value: object) -> bool:
    return isinstance(value, Storage) or (isinstance(value, Call) and value.name in _BUILDERS)


def build_tensor(value: Any) -> Tensor:
    """A storage becomes a tensor of one dimension."""
    if isinstance(value, Storage):
        return _flat(value, value.count)
    if not is_tensor(value):
        raise ValueError("a part of the tensor is no tensor")
    return _BUILDERS[value.name](*value.args)


def _sizes(value: Any) -> list[int]:
    return list(value.args[0] if isinstance(value, Call) else value)  # The call is of torch.Size.


def _span(size: list[int], stride: list[int]) -> int:
    """How many elements lie from the first to the last."""
    if min((*size, *stride), default=0) < 0:
        raise ValueError(f"its size is {size} and its stride is {stride}")
    return 0 if 0 in size else 1 + sum((n - 1) * s for n, s in zip(size, stride, strict=True))


def _elements(storage: Storage, dtype: torch.dtype, first: int, count: int) -> Tensor:
    if not count:
        return torch.empty(0, dtype=dtype)
    word = np.dtype(f"u{dtype.itemsize // (2 if dtype.is_complex else 1)}")
    data = storage.read(first * dtype.itemsize, count * dtype.itemsize)
    words = data.view(word.newbyteorder(">" if storage.byteorder == "big" else "<"))
    return torch.frombuffer(np.require(words, word, "A"), dtype=dtype)


def _view(storage: Storage, dtype: torch.dtype, args: Any, flags: Any = None) -> Tensor:
    offset, size, stride = args[0], _sizes(args[1]), _sizes(args[2])
    if str(dtype).startswith("torch.q"):  # Its integers, since the storage has no scale.
        dtype = torch.int32 if dtype.itemsize == 4 else torch.uint8
    x = _elements(storage, dtype, offset, _span(size, stride)).as_strided(size, stride)
    x = x.conj() if flags and flags.get("conj") else x
    return x.neg() if flags and flags.get("neg") else x


def _flat(storage: Storage, count: int) -> Tensor:
    return _view(storage, storage.dtype, (0, [count], [1]))


def _v2(storage: Storage, *args: Any) -> Tensor:
    """The arguments are the offset, size, stride, requires_grad, hooks and flags."""
    return _view(storage, storage.dtype, args, *args[5:])


def _v3(storage: Storage, *args: Any) -> Tensor:
    """As `_v2`, with a dtype before the flags."""
    return _view(storage, _CONSTANTS[args[5].name], args, *args[6:])


def _quantized(storage: Storage, offset: int, size: Any, stride: Any, how: Any, *_: Any) -> Tensor:
    size, stride = _sizes(size), _sizes(stride)
    span = _span(size, stride)
    count = -(-(offset + span) // _PER_BYTE.get(str(storage.dtype), 1)) if span else 0
    if offset < 0:
        raise ValueError(f"its offset is {offset}")
    data = _flat(storage, count).untyped_storage()
    typed = torch.TypedStorage(wrap_storage=data, dtype=storage.dtype)
    scheme, *rest = how
    how = (_CONSTANTS[scheme.name], *(build_tensor(x) if is_tensor(x) else x for x in rest))
    return rebuild_quantized(typed, offset, size, stride, how)


def _sparse(layout_call: Call, parts: Any) -> Tensor:
    layout = _CONSTANTS[layout_call.args[0]]
    if layout == torch.sparse_coo:
        indices, values = map(build_tensor, parts[:2])
        is_coalesced = parts[3] if len(parts) > 3 else None
        return torch.sparse_coo_tensor(
            indices, values, _sizes(parts[2]), check_invariants=True, is_coalesced=is_coalesced
        )
    compressed, plain, values = (build_tensor(each).contiguous() for each in parts[:3])
    return torch.sparse_compressed_tensor(
        compressed, plain, values, _sizes(parts[3]), layout=layout, check_invariants=True
    )


def _meta(dtype: Any, size: Any, *_: Any) -> Tensor:
    return torch.empty(_sizes(size), dtype=_CONSTANTS[dtype.name], device="meta")


_BUILDERS: dict[str, Callable[..., Tensor]] = {
    "torch._utils._rebuild_tensor": _v2,
    "torch._utils._rebuild_tensor_v2": _v2,
    "torch._utils._rebuild_tensor_v3": _v3,
    "torch._utils._rebuild_qtensor": _quantized,
    "torch._utils._rebuild_sparse_tensor": _sparse,
    "torch._utils._rebuild_meta_tensor_no_storage": _meta,
    # Such a subclass has a shape and a dtype, and keeps its data in its attributes.
    "torch._utils._rebuild_wrapper_subclass": lambda _, *args: _meta(*args),
}
