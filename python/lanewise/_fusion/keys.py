"""A key says all that a trace depends on, so that the trace can be made from the key alone.

Tensors are in it by dtype and rank only. Dynamo traces `describe`, and so guards what it reads.
"""

import math
import sys
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, SimpleNamespace
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from lanewise import _functions
from lanewise._fusion.proxy import Proxy, call_function
from lanewise._fusion.scopes import Scope, Uses
from lanewise._fusion.translation import TABLE
from lanewise._fusion.values import Input

Key: TypeAlias = tuple[Any, ...]

_MOST_DEPTH = 8
_helpers: WeakKeyDictionary[FunctionType, Scope] = WeakKeyDictionary()
# Lanewise's functions would turn a verdict into a bool, and some numbers into tensors.
_STAND_INS = {name: partial(call_function, name) for name in TABLE if hasattr(_functions, name)}


def scope_of(function: Any) -> Scope:
    # functools.wraps hands the attributes of a fused function on to whatever wraps it.
    if hasattr(function, "_lanewise_self") and function._lanewise_self is function:
        scope: Scope = function._lanewise_scope
        return scope
    if is_dynamo_compiling():
        raise LookupError("Dynamo cannot read bytecode")
    return _helpers.get(function) or _helpers.setdefault(function, Scope(function))


def _is_pure(function: Any) -> bool:
    module = function.__module__
    if module in ("torch", "torch.nn.functional", "lanewise._functions"):
        return function.__name__ in TABLE
    return module in ("math", "_operator")


def describe(value: Any, uses: Uses, tensors: list[Tensor], depth: int = 0) -> Key:
    """Collects the tensors. Raises LookupError for an object that could change unseen."""
    kind = type(value)
    if kind is float or kind is int or kind is bool:
        if is_dynamo_compiling():
            shapes = torch.fx.experimental.symbolic_shapes
            if not shapes.has_static_value(value):
                raise LookupError("a symbolic number")
            value = shapes.guard_scalar(value)
        # The last two tell 1 from 1.0 and True, and 0.0 from -0.0.
        return "constant", value, kind, value == 0 and math.copysign(1, value)
    if isinstance(value, Tensor):
        if kind is Proxy:
            raise LookupError("a trace is under way")
        tensors.append(value)
        return "tensor", value.dtype, value.ndim
    if value is None or kind is str or kind is torch.dtype:
        return "constant", value
    if depth > _MOST_DEPTH:
        raise LookupError("it may contain itself")
    depth += 1
    if uses is not None:
        return "object", *[(x, describe(getattr(value, x), u, tensors, depth)) for x, u in uses]
    if kind is tuple or kind is list:
        return "sequence", kind, *[describe(x, None, tensors, depth) for x in value]
    if kind is dict and all(type(name) is str for name in value):
        return "dict", *[(name, describe(x, None, tensors, depth)) for name, x in value.items()]
    if kind is MethodType and type(value.__func__) is FunctionType:
        uses = (*scope_of(value.__func__).positional, None)[0]
        owner = describe(value.__self__, uses, tensors, depth)
        return "method", describe(value.__func__, None, tensors, depth), owner
    if (kind is FunctionType or kind is BuiltinFunctionType) and _is_pure(value):
        return "constant", value
    if kind is FunctionType:
        return "function", value, *describe_variables(scope_of(value), tensors, depth)
    if isinstance(value, np.generic) and not is_dynamo_compiling():
        return "constant", value, kind, value.tobytes()
    raise LookupError("an object that is used whole")


def describe_variables(scope: Scope, tensors: list[Tensor], depth: int = 0) -> list[Key]:
    if not scope.is_closed:
        raise LookupError("a function with other sources")
    return [describe(x, scope.uses[i], tensors, depth) for i, x in enumerate(scope.read())]


def _stand_in(value: Any) -> Any:
    if value is sys.modules["lanewise"]:
        return SimpleNamespace(**_STAND_INS)
    if isinstance(value, FunctionType) and value.__module__ == _functions.__name__:
        return _STAND_INS[value.__name__]
    return value


def rebuild(key: Key, inputs: list[Input]) -> Any:
    """Something like what was described, with a proxy for each tensor, in the same order."""
    match key:
        case "tensor", dtype, ndim:
            inputs.append(Input(len(inputs), dtype, ndim))
            return Proxy.of(inputs[-1])
        case "object", *items:
            return SimpleNamespace(**{name: rebuild(x, inputs) for name, x in items})
        case "dict", *items:
            return {name: rebuild(x, inputs) for name, x in items}
        case "sequence", kind, *items:
            return kind([rebuild(x, inputs) for x in items])
        case "method", function, owner:
            owner = rebuild(owner, inputs)
            return partial(rebuild(function, inputs), owner)
        case "function", function, *items:
            scope = scope_of(function)
            variables = {name: _stand_in(module) for name, module in scope.modules.items()}
            variables |= {x: rebuild(y, inputs) for x, y in zip(scope.names, items, strict=True)}
            return scope.function_with(variables)
    return _stand_in(key[1])
