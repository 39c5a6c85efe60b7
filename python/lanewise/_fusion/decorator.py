"""`lanewise.fuse`.

A call is described by a key, and each key is traced once. A call that no key can describe is traced
every time, on the real objects.
"""

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any, ParamSpec, TypeAlias, TypeVar

import torch
from torch import Tensor, get_default_dtype
from torch.compiler import is_compiling, is_dynamo_compiling

from lanewise._fusion.keys import Key, describe, describe_variables, rebuild
from lanewise._fusion.plans import Calls, plan, run
from lanewise._fusion.proxy import Proxy, Verdict, input_for
from lanewise._fusion.scopes import Scope
from lanewise._fusion.translation import SymbolicNumber, refuse
from lanewise._fusion.values import Input, Value
from lanewise._imports import when_imported
from lanewise._library import native

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
# The calls, the slots of the results, and the form in which those are returned.
_Trace: TypeAlias = tuple[Calls, tuple[int, ...], Key]

_MOST_KEYS = 64


def _form(result: Any, values: list[Value]) -> Key:
    if isinstance(result, (Tensor, Verdict)):
        values.append(result.value if isinstance(result, (Proxy, Verdict)) else input_for(result))
        return "bool" if isinstance(result, Verdict) else "tensor", len(values) - 1
    if type(result) is dict:
        return "dict", tuple(result), *[_form(x, values) for x in result.values()]
    if type(result) in (tuple, list):  # By name, since Dynamo cannot hold a builtin as a constant.
        return type(result).__name__, None, *[_form(x, values) for x in result]
    if isinstance(result, tuple) and hasattr(result, "_make"):
        return "named", type(result), *[_form(x, values) for x in result]
    if result is not None and not isinstance(result, (int, float, str, torch.fx.Proxy)):
        refuse(f"a function that returns a {type(result).__name__}")
    return "constant", result


def _fill(form: Key, results: list[Tensor]) -> Any:
    kind, detail = form[0], form[1]
    if kind == "constant":
        return detail
    if kind == "tensor" or kind == "bool":  # A graph cannot hold a bool that depends on data.
        return results[detail] if kind == "tensor" or is_compiling() else bool(results[detail])
    items = [_fill(x, results) for x in form[2:]]
    if kind == "dict":
        return dict(zip(detail, items, strict=True))
    return detail(*items) if kind == "named" else tuple(items) if kind == "tuple" else items


def _finish(result: Any, tensors: list[Tensor], count: int) -> _Trace:
    values: list[Value] = []
    form = _form(result, values)
    calls, slots = plan(values, tensors, count)
    return calls, tuple(slots), form


def _replay(trace: _Trace, tensors: list[Tensor]) -> Any:
    calls, slots, form = trace
    run(calls, tensors)
    return tensors[slots[0]] if form[0] == "tensor" else _fill(form, [tensors[i] for i in slots])


def _trace_key(fused: Any, key: Key) -> _Trace | tuple[()]:
    """Empty if the function needs the real objects."""
    _, args, kwargs, variables = key
    inputs: list[Input] = []
    try:
        positional = [rebuild(x, inputs) for x in args]
        keywords = {name: rebuild(x, inputs) for name, x in kwargs}
        result = rebuild(("function", fused, *variables), inputs)(*positional, **keywords)
    except (LookupError, AttributeError, TypeError):  # If it is the function's fault, it recurs.
        return ()
    others: list[Tensor] = []
    trace = _finish(result, others, len(inputs))
    return () if others else trace


def _trace_for_dynamo(fused: Any, key: Key) -> _Trace | tuple[()]:
    return _trace_key(fused, key)


def _wrap(x: Any, proxies: list[Proxy]) -> Any:
    if type(x) in (tuple, list):
        return type(x)([_wrap(item, proxies) for item in x])
    if type(x) is Proxy:
        proxies.append(x)
        return x
    return Proxy.of(input_for(x)) if isinstance(x, Tensor) else x


def _trace_and_run(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if is_dynamo_compiling():
        return function(*args, **kwargs)
    outer: list[Proxy] = []
    positional, keywords = _wrap(args, outer), {key: _wrap(x, outer) for key, x in kwargs.items()}
    try:
        result = function(*positional, **keywords)
    except SymbolicNumber:
        return function(*args, **kwargs)
    tensors: list[Tensor] = []
    return result if outer else _replay(_finish(result, tensors, 0), tensors)


def _as_function(target: Callable[..., Any]) -> Any:
    if isinstance(target, FunctionType):
        return target
    if not callable(target):
        raise TypeError(f"lanewise.fuse takes a function, not a {type(target).__name__}")
    return lambda *args, **kwargs: target(*args, **kwargs)


def fuse(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a function of tensors and numbers run in one pass, with the bits of Lanewise's ops.

    It is traced when it is called, and must have no side effects. An operation that cannot be fused
    raises NotImplementedError.
    """
    if is_dynamo_compiling():
        return function
    scope = Scope(_as_function(function))
    positional, keyword, has_variables = scope.positional, scope.keyword, bool(scope.names)
    has_variables |= not scope.is_closed
    traces: dict[Key, _Trace | tuple[()]] = {}
    # By the default dtype and the number of arguments: a program that takes them as they are, if
    # they are tensors, whatever their dtypes.
    shortcuts: dict[tuple[torch.dtype, int], str] = {}

    def learn(key: Key) -> _Trace | tuple[()]:
        inspection = Value.last_inspection
        trace = _trace_key(fused, key)
        if len(traces) >= _MOST_KEYS:
            traces.clear()
        traces[key] = trace
        default, args, kwargs, _ = key
        is_general = inspection is Value.last_inspection and not (kwargs or has_variables)
        if trace and is_general and all(x[0] == "tensor" for x in args):
            match trace:
                case ((program, slots),), _, ("tensor", _) if slots == tuple(range(len(args))):
                    shortcuts[default, len(args)] = program
        return trace

    def fused(*args: Any, **kwargs: Any) -> Any:
        in_dynamo = is_dynamo_compiling()
        if not (in_dynamo or kwargs) and shortcuts:
            program = shortcuts.get((get_default_dtype(), len(args)))
            if program and (result := native.fused(program, *args)) is not NotImplemented:
                return result
        tensors: list[Tensor] = []
        trace: _Trace | tuple[()] | None = ()
        try:
            given, named, variables = [], [], []
            for i, x in enumerate(args):
                given.append(describe(x, positional[i] if i < len(positional) else None, tensors))
            for name, x in kwargs.items():
                named.append((name, describe(x, keyword.get(name), tensors)))
            if has_variables:
                variables = describe_variables(scope, tensors)
        except (LookupError, AttributeError, NameError):
            pass
        else:
            key = get_default_dtype(), tuple(given), tuple(named), tuple(variables)
            trace = _trace_for_dynamo(fused, key) if in_dynamo else traces.get(key)
            if trace is None:
                trace = learn(key)
        return _replay(trace, tensors) if trace else _trace_and_run(function, args, kwargs)

    update_wrapper(fused, function, updated=["__dict__"] * isinstance(function, FunctionType))
    # Dynamo keeps what it compiled with the code object, and only a few versions with each.
    fused.__code__ = fused.__code__.replace(co_name=fused.__name__)
    vars(fused).update(_lanewise_self=fused, _lanewise_scope=scope)
    return fused


when_imported("torch._dynamo", lambda: torch.compiler.assume_constant_result(_trace_for_dynamo))
