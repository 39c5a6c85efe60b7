"""All that the package takes from torch's private APIs.

Each is looked up where it is used, so one that torch has moved fails only that feature.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch import Tensor


@contextmanager
def optional(feature: str) -> Iterator[None]:
    """For what runs during an import, ours or torch's. A warning could be turned into an error."""
    try:
        yield
    except Exception as error:
        logging.getLogger("lanewise").warning(
            "lanewise does not work with %s in torch %s: %r", feature, torch.__version__, error
        )


def schema_of(op: Any) -> Any:
    """None for anything but an overload."""
    return getattr(op, "_schema", None)


def schemas_named(name: str) -> list[Any]:
    return torch._C._jit_get_schemas_for_operator(name)


def register_script_builtin(function: Callable[..., Any], op: str) -> None:
    from torch.jit._builtins import _register_builtin

    _register_builtin(function, op)


@contextmanager
def hidden_from_tracers() -> Iterator[None]:
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        yield


@contextmanager
def without_proxy_tracing() -> Iterator[None]:
    from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing

    with disable_proxy_modes_tracing(), torch._C.DisableTorchFunction():
        yield


def without_dispatch_modes() -> AbstractContextManager[Any]:
    from torch.utils._python_dispatch import _disable_current_modes

    return _disable_current_modes()


def proxy_tracer() -> Any:
    """That of a non-strict export, or None."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    return getattr(get_proxy_mode(), "tracer", None)


def while_dynamo_traces(function: Callable[[Any], None]) -> None:
    """Dynamo calls the function when it gets here, with the argument of `output_of_dynamo`."""
    torch._dynamo.comptime.comptime(function)


def output_of_dynamo(context: Any) -> Any:
    """It has `graph` and `add_graph_finalizer`."""
    return context._i_will_not_complain_if_bc_breaks_InstructionTranslator().output


def decompositions_of(ops: list[Any]) -> dict[Any, Callable[..., Any]]:
    from torch._decomp import get_decompositions

    return dict(get_decompositions(ops))


def events_of(profiler: Any) -> list[Any]:
    """As they were recorded. `events()` would also build a tree of Python objects."""
    return list(profiler.profiler.kineto_results.events())


def suggested_memory_format(x: Tensor) -> torch.memory_format:
    from torch._prims_common import suggest_memory_format

    return suggest_memory_format(x)


def is_erased(node: torch.fx.Node) -> bool:
    return bool(node._erased)


def aot_autograd(**settings: Any) -> Callable[..., Callable[..., Any]]:
    from torch._dynamo.backends import common

    return common.aot_autograd(**settings)


def register_dynamo_backend(backend: Callable[..., Any], name: str) -> None:
    from torch._dynamo.backends import registry

    # If Dynamo has found the entry point it registers that, and refuses a name that is taken.
    if name not in registry._BACKENDS:
        registry.register_backend(backend, name=name)


def dtensor_spec_type() -> type[Any]:
    from torch.distributed.tensor._dtensor_spec import DTensorSpec

    return DTensorSpec


def dtensor_handlers() -> dict[Any, Any]:
    from torch.distributed.tensor import DTensor

    return DTensor._op_dispatcher._custom_op_handlers


def stored_count(sparse: Tensor) -> int:
    return sparse._nnz()


def rebuild_quantized(storage: Any, offset: int, size: Any, stride: Any, how: Any) -> Tensor:
    x: Tensor = torch._utils._rebuild_qtensor(storage, offset, size, stride, how, False, {})
    return x
