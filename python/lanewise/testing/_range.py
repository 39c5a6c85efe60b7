"""Whether values lie between two bounds, and a description of those that do not."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.masked import MaskedTensor

from lanewise._functions import allclose, eq, gt, le, logical_and, lt, where
from lanewise._library import MAX_RANK
from lanewise._report import Element, Report, compare
from lanewise.testing._convert import as_numpy, as_tensor, is_sequence, packed, plain
from lanewise.testing._failure import Failure
from lanewise.testing._masks import is_masked
from lanewise.testing._numbers import is_wide, shown
from lanewise.testing._options import EXACT

__tracebackhide__ = True

_BLOCK = 2**17  # Elements checked at a time, which bounds the temporaries.


def range_failures(actual: Any, low: Any, high: Any) -> Iterator[Failure]:
    if _are_numbers(low, high):
        _check_order(low <= high)
    items: Iterable[tuple[Any, Any]] = ()
    if isinstance(actual, Mapping):
        items = actual.items()
    elif isinstance(actual, Tensor) and actual.is_nested:
        items = enumerate(actual.unbind())
    elif isinstance(actual, list | tuple | range) and (whole := packed(actual)) is not None:
        yield from range_failures(whole, low, high)
    elif is_sequence(actual):
        items = enumerate(actual)
    elif _are_numbers(actual, low, high):
        if not low <= actual <= high:
            yield Failure(f"A number is outside {_name(low, high)}", shown(actual))
    elif not (x := _data(actual)).is_meta:
        masks = [np.ma.getmaskarray(as_numpy(e)) for e in (actual, low, high) if is_masked(e)]
        yield from _tensor_failures(plain(x), low, high, masks)
    for key, item in items:
        for failure in range_failures(item, low, high):
            yield failure.under(f"[{key!r}]")


def _data(x: Any) -> Tensor:
    return x.get_data() if isinstance(x, MaskedTensor) else as_tensor(x)


def _are_numbers(*values: object) -> bool:
    return all(isinstance(each, int | float) for each in values)


def _name(low: Any, high: Any) -> str:
    return f"[{shown(low)}, {shown(high)}]" if _are_numbers(low, high) else "the range"


def _check_order(holds: bool) -> None:
    if not holds:
        raise ValueError("assert_within_range: low must be at most high, and neither may be NaN")


def _bound(given: Any, x: Tensor, inwards: float) -> Tensor:
    if is_wide(given):  # The nearest float inside admits the same values.
        near = float(max(-sys.float_info.max, min(given, sys.float_info.max)))
        is_inside = near >= given if inwards > 0 else near <= given
        bound = as_tensor(near if is_inside else math.nextafter(near, inwards))
    else:
        whole = packed(given) if is_sequence(given) else _data(given)
        if whole is None:
            raise TypeError("assert_within_range: a list of bounds must make one exact tensor")
        bound = plain(as_tensor(whole))
    if type(given) is float and x.is_floating_point():
        # Rounded as in `x <= 0.1`, but never to zero or to infinity.
        info = torch.finfo(x.dtype)
        if info.smallest_normal <= abs(given) <= info.max:
            bound = bound.to(x.dtype)
    bound = _ordered(bound).to(x.device)
    try:
        return bound.expand(x.shape)
    except RuntimeError:
        raise ValueError(
            f"assert_within_range: a bound of shape {list(bound.shape)} does not broadcast to "
            f"{list(x.shape)}"
        ) from None


def _ordered(x: Tensor) -> Tensor:
    """In a dtype that `le` takes."""
    if x.is_complex():
        raise TypeError("assert_within_range: complex numbers have no order")
    return x.float() if x.is_floating_point() and x.itemsize == 1 else x


def _blocks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    x = tensors[0]
    if x.numel() <= _BLOCK:
        yield tensors
        return
    outermost = max((dim for dim in range(x.ndim) if x.shape[dim] > 1), key=x.stride)
    count = math.ceil(x.numel() / _BLOCK)
    for parts in zip(*(each.chunk(count, outermost) for each in tensors), strict=True):
        yield from _blocks(*parts)


def _inside(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    x = _ordered(x)
    mask = le(low, x)
    return logical_and(mask, le(x, high), out=mask)


def _tensor_failures(
    x: Tensor, given_low: Any, given_high: Any, masks: list[NDArray[np.bool_]]
) -> Iterator[Failure]:
    low, high = _bound(given_low, x, math.inf), _bound(given_high, x, -math.inf)
    for mask in masks:  # 0 <= 0 <= 0 holds.
        hidden = as_tensor(mask).to(x.device)
        x, low, high = (where(hidden, False, each) for each in (_ordered(x), low, high))
    is_number = x.ndim == 0
    if is_number or x.ndim > MAX_RANK:  # `le` would round a 0-dim bound.
        x, low, high = x.flatten(), low.flatten(), high.flatten()
    if all(allclose(_inside(*block), True, 0, 0) for block in _blocks(x, low, high)):
        return
    if not _are_numbers(given_low, given_high):
        _check_order(allclose(le(low, high), True, 0, 0))
    name = _name(given_low, given_high)
    if is_number:
        yield Failure(f"A number is outside {name}", str(x.item()))
    else:
        yield Failure(f"Values are outside {name}", _describe(x, low, high))


def _where_not(mask: Tensor, value: bool) -> Report:
    return compare(mask, as_tensor(value).to(mask.device), EXACT)


def _beyond(x: Tensor, bound: Tensor, mask: Tensor, infinity: float) -> tuple[int, Element | None]:
    """How many are past one bound, and the furthest."""
    report = compare(where(mask, x, False), where(mask, bound, False), EXACT)
    worst = report.max_absolute_at
    if report.infinity_mismatches:
        worst = (*_where_not(eq(x, infinity), False).first_mismatches, *report.first_mismatches)[0]
    return report.mismatches, worst


def _describe(x: Tensor, low: Tensor, high: Tensor) -> str:
    def value(of: Tensor, at: Element) -> str:
        number = of[at.position].item()
        is_narrow = of.is_floating_point() and of.dtype != torch.float64
        return str(np.float32(number) if is_narrow else number)

    def place(at: Element) -> str:
        return f"{list(at.position)} {value(x, at)}"

    dtype, x = str(x.dtype).removeprefix("torch."), _ordered(x)
    outside = _where_not(_inside(x, low, high), True)
    rows, nans = {"pattern": outside.pattern}, outside.mismatches
    for side, bound, mask, sign, infinity in (
        ("below", low, lt(x, low), "<", -math.inf),
        ("above", high, gt(x, high), ">", math.inf),
    ):
        count, worst = _beyond(x, bound, mask, infinity)
        rows[side] = worst and f"{count}, the worst at {place(worst)} {sign} {value(bound, worst)}"
        nans -= count
    rows["NaN"] = str(nans) if nans else None
    rows["first"] = ", ".join(map(place, outside.first_mismatches))
    total = f"{outside.mismatches} of {outside.count} outside in {dtype} {list(x.shape)}"
    return total + "".join(f"\n  {label:<8}{text}" for label, text in rows.items() if text)
