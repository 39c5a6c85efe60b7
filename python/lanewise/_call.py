"""How the package's functions reach the dispatcher.

Plain tensors and numbers take a direct binding. Whatever may trace or override an op, such as a
tensor subclass, a mode or torch.compile, goes the long way through `torch.ops`.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor

from lanewise._imports import when_imported
from lanewise._integers import is_oversized, oversized_as_floats
from lanewise._library import native
from lanewise._private import optional, register_script_builtin, schema_of
from lanewise._table import MODES, OPS

Number: TypeAlias = bool | int | float | complex | torch.SymInt | torch.SymFloat | torch.SymBool
Operand: TypeAlias = Tensor | Number

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NUMBERS = (bool, int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)

# By the kinds of the operands (Tensor, Scalar or None), the number of options, and whether there is
# an `out`: the overload's name.
_Choices = dict[tuple[str, int, bool], str]


def _tabulate() -> tuple[dict[str, _Choices], dict[str, int]]:
    choices: dict[str, _Choices] = {}
    operand_counts = {}
    for name, overload, kinds, option_count, has_out in native.OVERLOADS:
        operand_counts[name] = len(kinds)
        for given in product(*(kind if kind.isupper() else kind.upper() + "N" for kind in kinds)):
            key = ("".join(given), option_count, has_out)
            choices.setdefault(name, {}).setdefault(key, overload or "default")
    return choices, operand_counts


_CHOICES, _OPERAND_COUNTS = _tabulate()
_KEYWORDS = {op.name: x.name for op in OPS.values() for x in op.options if x.is_keyword_only}
_KEYWORDS |= MODES


def _kind(operand: object) -> str:
    if isinstance(operand, _NUMBERS):
        return "S"
    if isinstance(operand, Tensor) or hasattr(operand, "__torch_function__"):
        return "T"
    return "N" if operand is None else "?"


def overload_for(name: str, arguments: list[Any]) -> Any:
    """The functional overload that takes these operands and options, or None."""
    count = _OPERAND_COUNTS.get(name, 0)
    kinds = "".join([_kind(x) for x in arguments[:count]])
    overload = _CHOICES.get(name, {}).get((kinds, len(arguments) - count, False))
    return overload and getattr(getattr(torch.ops.lanewise, name), overload)


def _option(value: object) -> object:
    """As in torch, a 0-dim tensor may stand for a number that has no gradient."""
    if isinstance(value, Tensor) and value.dim() == 0 and not value.requires_grad:
        return value.item()
    return value


def _bound(x: Tensor, bound: Any) -> Any:
    """A bound of clamp as a tensor, which gives the result that the number would."""
    if not isinstance(bound, _NUMBERS):
        return bound
    is_exact = x.dtype == torch.float64 and isinstance(bound, float)
    return torch.tensor(bound, dtype=torch.float64 if is_exact else None)


def _is_inexact(x: object) -> bool:
    if isinstance(x, Tensor):
        return x.is_floating_point() or x.is_complex()
    return isinstance(x, float | complex | torch.SymFloat)


def _without_oversized(name: str, values: list[Any], count: int) -> list[Any]:
    op = name.rstrip("_")
    if op == "div" and values[count:] not in ([], [None]):
        op = f"{values[count]}_divide"
    beside_floats = any([_is_inexact(x) for x in values[:count]])  # noqa: C419
    overload = None if torch.compiler.is_compiling() else overload_for(name, values)
    names = [each.name for each in schema_of(overload).arguments] if overload else []
    return oversized_as_floats(op, values, names, beside_floats=beside_floats)


def _through_torch_ops(name: str, out: Tensor | None, *arguments: Any) -> Tensor:
    values = [x.item() if isinstance(x, np.generic) else x for x in arguments]
    count = _OPERAND_COUNTS[name]
    kinds = "".join([_kind(x) for x in values[:count]])
    values[count:] = [_option(x) for x in values[count:]]
    if any([is_oversized(x) for x in values]):  # noqa: C419
        values = _without_oversized(name, values, count)
    if name.startswith("clamp") and kinds in ("TTS", "TST"):
        values[1:], kinds = [_bound(values[0], x) for x in values[1:]], "TTT"
    if kinds == "SS" and not name.endswith("_"):
        values[0], kinds = torch.tensor(values[0]), "TS"
    overload = _CHOICES[name].get((kinds, len(values) - count, out is not None))
    if overload is None:
        types = ", ".join([type(x).__name__ for x in values[:count]])
        raise TypeError(f"lanewise.{name}() does not take operands of the types ({types})")

    keywords: dict[str, Any] = {} if out is None else {"out": out}
    if len(values) > count and name.rstrip("_") in _KEYWORDS:
        keywords[_KEYWORDS[name.rstrip("_")]] = values.pop()
    op = getattr(torch.ops.lanewise, name)
    # A proxy of torch.fx may turn out to be a tensor or a number, so that choice has to wait.
    if not any([isinstance(x, torch.fx.Proxy) for x in values]):  # noqa: C419
        op = getattr(op, overload)
    result: Tensor = op(*values, **keywords)
    return result


# It takes an op's name, its `out` or None, and then all its other arguments.
call = native.call


def _show_dynamo_the_long_way() -> None:
    torch.compiler.substitute_in_graph(call, skip_signature_check=True)(_through_torch_ops)


native.set_long_way(_through_torch_ops)
when_imported("torch._dynamo", _show_dynamo_the_long_way)


def script_as_their_ops(functions: Iterable[Callable[..., Any]]) -> None:
    with optional("TorchScript"):
        for function in functions:
            register_script_builtin(function, f"lanewise::{function.__name__}")


def verdict(result: Tensor) -> bool:
    """An exported graph cannot hold a `bool` that depends on data, so there it stays a tensor."""
    return result if torch.compiler.is_exporting() else bool(result)  # type: ignore[return-value]


def script_as(twin: Callable[..., Any]) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        vars(function)["__prepare_scriptable__"] = lambda: twin
        return function

    return decorate
