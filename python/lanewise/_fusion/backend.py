"""`torch.compile(backend="lanewise")`: each graph runs as a fused function."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from lanewise._fusion.decorator import call_and_report
from lanewise._fusion.nodes import POWERS, is_plain, op_name
from lanewise._fusion.twins import twin_of
from lanewise._library import native
from lanewise._private import (
    aot_autograd,
    decompositions_of,
    register_dynamo_backend,
    without_dispatch_modes,
)

# torch writes these in elementwise ops.
_DECOMPOSED = """
    binary_cross_entropy_with_logits log_sigmoid_forward log_sigmoid_backward
    hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh_backward
    leaky_relu_backward mse_loss mse_loss_backward sigmoid_backward silu_backward tanh_backward
    threshold_backward
"""


def _pow(x: Tensor, exponent: Any) -> Any:
    is_wide = x.dtype in (torch.float32, torch.float64) and isinstance(exponent, int | float)
    return getattr(x, POWERS[exponent])() if is_wide and exponent in POWERS else NotImplemented


def _hardtanh(x: Tensor, low: float = -1, high: float = 1) -> Any:
    return x.clamp(low, high) if x.is_floating_point() else NotImplemented


def _leaky_relu(x: Tensor, slope: float = 0.01) -> Any:
    is_wide = x.dtype in (torch.float32, torch.float64)
    return torch.where(x > 0, x, x * slope) if is_wide else NotImplemented


@cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    aten = torch.ops.aten
    return decompositions_of([getattr(aten, name) for name in _DECOMPOSED.split()]) | {
        aten.hardtanh.default: _hardtanh,
        aten.leaky_relu.default: _leaky_relu,
        aten.pow.Tensor_Scalar: _pow,
    }


def _is_ordinary(node: Node) -> bool:
    x = node.meta.get("val")
    return not isinstance(x, Tensor) or (is_plain(x) and not (x.is_complex() or x.is_neg()))


def _call_directly(module: GraphModule) -> None:
    """The binding costs less than `torch.ops`, and wraps no number in a tensor."""
    for node in module.graph.nodes:
        if str(node.target) == "prims.fma.default":  # What Dynamo makes of `addcmul_`.
            node.target, node.args = native.call, ("affine", None, *node.args)
        elif (twin := twin_of(node)) and all(map(_is_ordinary, [node, *node.all_input_nodes])):
            op, args, kwargs = twin
            name = op.__name__.partition(".")[0]
            node.target, node.args, node.kwargs = (
                native.call,
                (name, None, *args, *kwargs.values()),
                {},
            )
    module.recompile()


def _is_only_updated(node: Node) -> bool:
    """Whether the graph overwrites this input, and neither takes a view of it nor returns it."""
    copies = [x for x in node.users if op_name(x) == "aten::copy_" and x.args[0] is node]
    others = node.users.keys() - copies
    are_steps = all(x.target is native.call or op_name(x) == "aten::copy" for x in others)
    return len(copies) == 1 and not copies[0].users and are_steps and _is_ordinary(node)


class _Runner:
    """Logs the report of its first call."""

    def __init__(self, module: GraphModule, example_inputs: Sequence[Any]) -> None:
        _call_directly(module)
        self.forward, self.is_new = module.forward, True
        inputs = module.graph.find_nodes(op="placeholder")
        self.updated = [i for i, node in enumerate(inputs) if _is_only_updated(node)]
        self._boxed_call = True  # It takes a list.

    def __call__(self, inputs: list[Any]) -> Any:
        # No other input of a functional graph overlaps one that it writes, such as a flat buffer's.
        given = inputs.copy()
        for i in self.updated:
            given[i] = native.as_whole_storage(inputs[i])
        if not self.is_new:
            return native.call_fusing(self.forward, tuple(given), {})
        self.is_new = False
        with without_dispatch_modes():  # torch watches a first call with one.
            result, report = call_and_report(self.forward, tuple(given), {})
        logging.getLogger("lanewise").info("%s", report)
        return result


def backend(
    module: GraphModule, example_inputs: Sequence[Any], **settings: Any
) -> Callable[..., Any]:
    """The settings, such as `mode` and `options`, are Inductor's, and have no effect here."""
    from functorch.compile import min_cut_rematerialization_partition

    # The default partition would save most of a chain's values for backward, and so cut it there.
    compiler = aot_autograd(
        fw_compiler=_Runner,
        partition_fn=min_cut_rematerialization_partition,
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )
    return compiler(module, example_inputs)


def register() -> None:
    register_dynamo_backend(backend, "lanewise")
