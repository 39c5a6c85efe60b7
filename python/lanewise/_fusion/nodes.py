"""Reads the nodes of an FX graph: which are steps, and which may change a tensor."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from lanewise._fusion.translation import TABLE, translate
from lanewise._fusion.values import Value
from lanewise._library import HAS_CUDA, MAX_RANK
from lanewise._private import schema_of

_DEVICES = ("cpu", "meta", "cuda") if HAS_CUDA else ("cpu", "meta")
COPIES = ("aten::_to_copy", "dim_order_ops::_to_dim_order_copy")
_FMA = "prims::fma"  # What Dynamo makes of `addcmul_` and `addcdiv_`.
# ATen computes these powers so, which is far cheaper than pow.
_POWERS = {0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


def op_name(node: Node) -> str:
    """Such as "aten::add", for an op of ATen's or of the Edge dialect. Otherwise empty."""
    schema = schema_of(node.target) if node.op == "call_function" else None
    return schema.name if schema else ""


def is_assertion(node: Node) -> bool:
    """Export puts one before each cast. Those on a chain's own values can go with them."""
    return op_name(node) == "aten::_assert_tensor_metadata"


def may_mutate(node: Node) -> bool:
    if name := op_name(node):
        # These update their running statistics, though their schemas do not say so.
        is_norm = "batch_norm" in name or "instance_norm" in name
        return is_norm or bool(schema_of(node.target).is_mutable)
    is_arithmetic = getattr(node.target, "__module__", "") in ("_operator", "math")
    return node.op.startswith("call") and not is_arithmetic


def is_plain(x: Any) -> bool:
    return (
        type(x).__name__ in ("FakeTensor", "Tensor", "Parameter")
        and x.layout == torch.strided
        and not x.is_nested
        and x.device.type in _DEVICES
        and x.ndim <= MAX_RANK
    )


def _translate(node: Node, args: Any, kwargs: Any) -> Value:
    name, result = op_name(node), node.meta["val"]
    if name in COPIES:
        return Value("cast", args[0], result.dtype)
    if name == _FMA:
        return translate("affine", args, kwargs)
    if name == "aten::to":
        parameters = [each.name for each in schema_of(node.target).arguments]
        given = dict(zip(parameters, args, strict=False)) | kwargs
        copies = given.get("copy") or given.get("memory_format") is not None
        return translate("to", [args[0], result.dtype], {"copy": copies})
    if name == "aten::pow" and result.dtype in (torch.float32, torch.float64):
        base, exponent = args
        if exponent in _POWERS and base.dtype == result.dtype:
            return translate(_POWERS[exponent], [base], {})
    return translate(name.partition("::")[2], args, kwargs)


def read(node: Node, value_of: Callable[[Node], Any]) -> Value | None:
    """What the node computes, if steps can. For a cast that does nothing, that is its operand."""
    namespace, _, name = op_name(node).partition("::")
    is_in_table = namespace in ("aten", "lanewise") and name in TABLE
    is_known = is_in_table or op_name(node) in (*COPIES, _FMA)
    if not is_known or may_mutate(node) or node.kwargs.get("pin_memory"):
        return None
    tensors: list[Any] = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
    if not all(is_plain(x) and x.device == tensors[0].device for x in tensors):
        return None
    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), value_of)
    try:
        value = _translate(node, args, dict(kwargs))
        return value if value.dtype == tensors[0].dtype else None
    except RuntimeError:  # An argument or a dtype that only ATen takes.
        return None
