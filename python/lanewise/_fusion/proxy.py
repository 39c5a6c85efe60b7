"""Stands in for a tensor while a function is traced, and records what is done to it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from lanewise._fusion.plans import evaluate
from lanewise._fusion.translation import BINARY_OPERATORS, refuse, translate
from lanewise._fusion.values import VERDICTS, Input, Value
from lanewise._private import is_op, wrapper_without_data

_DESCRIPTIONS = {
    "__bool__": "`if`, `and`, `or` or `not` on a tensor; use torch.where, &, | or ~",
    "__getitem__": "indexing",
    "__setitem__": "assignment to an index",
    "__iter__": "iteration over a tensor",
    "__array__": "a NumPy function of a tensor",
}
_inputs: WeakValueDictionary[int, Input] = WeakValueDictionary()


def input_for(tensor: Tensor) -> Input:
    """The same value for the same tensor, so that a program takes it once."""
    return _inputs.setdefault(id(tensor), Input(tensor, tensor.dtype, tensor.ndim))


class Proxy(Tensor):
    """It has no data. It is a Tensor so that `isinstance` says what it would without tracing."""

    value: Value
    grad_mode: bool

    @staticmethod
    def of(value: Value) -> "Proxy":
        proxy: Proxy = wrapper_without_data(Proxy)
        proxy.value, proxy.grad_mode = value, torch.is_grad_enabled()
        return proxy

    def __repr__(self) -> str:  # type: ignore[override]
        return f"<traced {self.value.name}>"

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = func.__name__, kwargs or {}
        if name == "__get__":
            name = getattr(func.__self__, "fget", func.__self__).__name__
        if name in _FACTS:
            return _FACTS[name](args[0].value)
        if func is Tensor.where:  # The method has the condition second.
            input, *rest = args
            args = [rest[0], input, *rest[1:]] if rest else []
            kwargs = kwargs if rest else {"input": input, **kwargs}
        if not is_op(func):
            return call_function(name, *args, **kwargs)
        qualified = str(func).split(".")
        name = qualified[1] if qualified[0] in ("aten", "lanewise") else str(func)
        return Proxy.of(_record(name, args, kwargs))

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return cls.__torch_function__(func, types, args, kwargs)


class Verdict:
    """Stands in for the `bool` of allclose or equal."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return _decide(self.value)

    def __eq__(self, other: object) -> bool:
        return bool(self) == other


def _decide(value: Value) -> bool:
    if value.name not in VERDICTS:
        refuse(_DESCRIPTIONS["__bool__"])
    return bool(evaluate(value))


_FACTS: dict[str, Callable[[Value], object]] = {
    "dtype": lambda value: value.dtype,
    "ndim": lambda value: value.inspect().ndim,
    "dim": lambda value: value.inspect().ndim,
    "is_floating_point": lambda value: value.dtype.is_floating_point,
    "__bool__": _decide,
}


def _unwrap(name: str, x: Any) -> Any:
    if type(x) is Proxy:
        if x.grad_mode != torch.is_grad_enabled():
            refuse(f"{name} under another grad mode than the call's, as in torch.no_grad()")
        return x.value
    if type(x) is Verdict:
        return x.value
    return input_for(x) if isinstance(x, Tensor) else x


def _record(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Value:
    if name in _DESCRIPTIONS:
        refuse(_DESCRIPTIONS[name])
    options = {key: _unwrap(name, x) for key, x in kwargs.items()}
    return translate(name, [_unwrap(name, x) for x in args], options)


def call_function(name: str, /, *args: Any, **kwargs: Any) -> Proxy | Verdict:
    value = _record(name, args, kwargs)
    return Verdict(value) if name in VERDICTS else Proxy.of(value)


def _define_operators() -> None:
    """Tensor's own would make `2 / x` a reciprocal and a product, and `x += 1` a call of add_."""

    def define(operator: str, name: str) -> None:
        symbol = f"{name} in place (__i{operator}__)"
        setattr(Proxy, f"__{operator}__", lambda a, b: call_function(name, a, b))
        setattr(Proxy, f"__r{operator}__", lambda a, b: call_function(name, b, a))
        setattr(Proxy, f"__i{operator}__", lambda a, b: refuse(symbol))

    for operator, name in BINARY_OPERATORS.items():
        define(operator, name)
    for name in ("__iter__", "__getitem__", "__setitem__"):
        setattr(Proxy, name, lambda *_, name=name: refuse(_DESCRIPTIONS[name]))


_define_operators()
