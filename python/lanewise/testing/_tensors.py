"""Two tensors of any kind: their attributes, and then the values of their plain parts."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.masked import MaskedTensor

from lanewise._private import stored_count
from lanewise._tolerance import Tolerance
from lanewise.testing._convert import is_wrapper
from lanewise.testing._dense import dense_failure, failure_in, is_ready, mismatch
from lanewise.testing._failure import Failure, unlike
from lanewise.testing._options import EXACT, Options

__tracebackhide__ = True

_BY_ROW = ("crow_indices", "col_indices", "values")
_BY_COLUMN = ("ccol_indices", "row_indices", "values")
# The methods that give a layout's parts. Those of COO take an uncoalesced tensor too.
_PARTS = {
    torch.sparse_coo: ("_indices", "_values"),
    torch.sparse_csr: _BY_ROW,
    torch.sparse_bsr: _BY_ROW,
    torch.sparse_csc: _BY_COLUMN,
    torch.sparse_bsc: _BY_COLUMN,
    torch.jagged: ("values",),
}


def tensor_failure(actual: Tensor, expected: Tensor, options: Options) -> Failure | None:
    if actual.is_mkldnn or expected.is_mkldnn:
        raise ValueError("lanewise.testing cannot compare an mkldnn tensor; call to_dense() first")
    tolerance = options.tolerance_for(actual.dtype, expected.dtype)
    if actual.is_nested or expected.is_nested:
        if actual.is_nested != expected.is_nested:
            return unlike("Kinds of tensor", _kind(actual), _kind(expected))
        if torch.strided in (actual.layout, expected.layout):  # Such a one has no shape.
            return component_failure(actual, expected, options)
    if failure := _attribute_failure(actual, expected, options):
        return failure
    if is_ready(actual) and is_ready(expected) and actual.device == expected.device:
        return failure_in("Tensors", mismatch(actual, expected, tolerance))
    if actual.is_meta or expected.is_meta:
        return None
    return next(filter(None, _part_failures(actual, expected, tolerance)), None)


def component_failure(actual: Tensor, expected: Tensor, options: Options) -> Failure | None:
    """For two nested tensors."""
    if options.check_layout and actual.layout != expected.layout:
        return unlike("Layouts", actual.layout, expected.layout)
    if actual.size(0) != expected.size(0):
        return unlike("Lengths", actual.size(0), expected.size(0))
    for index, (a, b) in enumerate(zip(actual.unbind(), expected.unbind(), strict=True)):
        if failure := tensor_failure(a, b, options):
            return failure.under(f"[{index}]")
    return None


def _kind(x: Tensor) -> str:
    return "nested" if x.is_nested else str(x.qscheme()) if x.is_quantized else "plain"


def _attribute_failure(a: Tensor, b: Tensor, options: Options) -> Failure | None:
    if a.shape != b.shape:
        return unlike("Shapes", list(a.shape), list(b.shape))
    if (a.is_quantized or b.is_quantized) and _kind(a) != _kind(b):
        return unlike("Kinds of tensor", _kind(a), _kind(b))
    if options.check_layout and a.layout != b.layout:
        return unlike("Layouts", a.layout, b.layout)
    if options.check_stride and a.layout == b.layout == torch.strided and a.stride() != b.stride():
        return unlike("Strides", list(a.stride()), list(b.stride()))
    if options.check_device and a.device != b.device:
        return unlike("Devices", a.device, b.device)
    if options.check_dtype and a.dtype != b.dtype:
        return unlike("Dtypes", a.dtype, b.dtype)
    return None


def _twins(x: Any) -> list[str]:
    """The attributes of a wrapper that holds several whole tensors, which no one copy can show."""
    names = x.__tensor_flatten__()[0] if is_wrapper(x) and hasattr(x, "__tensor_flatten__") else []
    parts = [getattr(x, name) for name in names]
    are_whole = all(torch.is_tensor(p) and (p.shape, p.dtype) == (x.shape, x.dtype) for p in parts)
    return names if len(names) > 1 and are_whole else []


def _data_and_mask(x: Tensor) -> tuple[Tensor, Tensor]:
    if isinstance(x, MaskedTensor):
        return x.to_tensor(0), x.get_mask()
    return x, torch.ones((), dtype=torch.bool, device=x.device).expand(x.shape)


def _part_failures(a: Any, b: Any, tolerance: Tolerance) -> Iterator[Failure | None]:
    """Only the first failure counts: each step relies on those before it."""
    if isinstance(a, MaskedTensor) or isinstance(b, MaskedTensor):
        (x, left), (y, right) = _data_and_mask(a), _data_and_mask(b)
        yield dense_failure("Masks", left, right, EXACT)
        yield dense_failure("Masked tensors", x, y, tolerance)
    elif a.layout == b.layout and a.layout in _PARTS:
        if not a.is_nested and stored_count(a) != stored_count(b):
            yield unlike("Numbers of stored values", stored_count(a), stored_count(b))
        for method in _PARTS[a.layout]:
            x, y, name = getattr(a, method)(), getattr(b, method)(), method.lstrip("_")
            subject = f"{'Jagged' if a.is_nested else 'Sparse'} {name}"
            if x.shape != y.shape:
                yield unlike(f"Shapes of the {subject.lower()}", list(x.shape), list(y.shape))
            yield dense_failure(subject, x, y, tolerance if name == "values" else EXACT)
    elif names := _twins(a) or _twins(b):
        for name in names:
            x, y = (getattr(each, name) if _twins(each) else each for each in (a, b))
            yield from (f and f.under(f".{name}") for f in _part_failures(x, y, tolerance))
    else:
        yield dense_failure("Dequantized tensors" if a.is_quantized else "Tensors", a, b, tolerance)
