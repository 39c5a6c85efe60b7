"""`lanewise.fuse` and `lanewise.explain`. The work is done in registration/torch/fusion."""

from collections.abc import Callable
from functools import update_wrapper
from inspect import unwrap
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from torch import Tensor
from torch.compiler import is_dynamo_compiling, is_exporting

from lanewise._fusion.report import FusedChain, FusionReport
from lanewise._fusion.tracing import call_while_tracing
from lanewise._library import native

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

native.set_reflected_division(unwrap(Tensor.__rtruediv__).__code__)


def _check(name: str, function: object) -> None:
    if not callable(function):
        raise TypeError(f"lanewise.{name} takes a function, not a {type(function).__name__}")


def fuse(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes each chain of elementwise ops in a function run in one pass, on Lanewise's kernels.

    The function runs on every call and may do anything. Only its elementwise ops are put off, until
    something needs their values.
    """
    _check("fuse", function)

    def fused(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or is_exporting():
            return call_while_tracing(function, args, kwargs)
        return native.call_fusing(function, args, kwargs)

    if not is_dynamo_compiling():
        update_wrapper(fused, function, updated=["__dict__"] * isinstance(function, FunctionType))
        # Dynamo keeps what it compiled with the code object, and only a few versions with each.
        fused.__code__ = fused.__code__.replace(co_name=fused.__name__)
    return fused


def call_and_report(
    function: Callable[..., _Result], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[_Result, FusionReport]:
    result, programs, deferred, others = native.call_and_log(function, args, kwargs)
    chains = tuple(FusedChain("", tuple(ops), text, reason) for ops, text, reason in programs)
    return result, FusionReport(chains, deferred + others, len(chains) + others)


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> FusionReport:
    """Calls the function as `fuse` does, and reports what was fused and what ended each chain."""
    _check("explain", function)
    return call_and_report(function, args, kwargs)[1]
