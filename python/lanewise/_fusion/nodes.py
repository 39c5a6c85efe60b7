"""Reads the nodes of an FX graph: which are steps, and which may change a tensor."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from lanewise._fusion.translation import ACTIVATIONS, TABLE, refuse, translate
from lanewise._fusion.values import Input, Value
from lanewise._library import HAS_CUDA, MAX_RANK
from lanewise._private import schema_of

_DEVICES = ("cpu", "meta", "cuda") if HAS_CUDA else ("cpu", "meta")
COPIES = ("aten::_to_copy", "dim_order_ops::_to_dim_order_copy")
_TORCH_MODULES = (
    "torch",
    "torch.nn.functional",
    "torch._C._nn",
    "torch._C._special",
    "torch._ops.aten",
    "torch._ops.lanewise",
)
_WIDE_FLOATS = (torch.float32, torch.float64)
# ATen computes these powers so, which is far cheaper than pow.
POWERS = {0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


def op_name(node: Node) -> str:
    """Such as "aten::add", for an op of ATen's or of the Edge dialect. Otherwise empty."""
    schema = schema_of(node.target) if node.op == "call_function" else None
    return schema.name if schema else ""


def _function_name(node: Node) -> str:
    """The same for the methods, operators and functions in Dynamo's graphs, with no namespace."""
    if node.op == "call_method":
        return str(node.target)
    name, module = (getattr(node.target, key, "") for key in ("__name__", "__module__"))
    if module == "_operator":
        return f"__{name.rstrip('_')}__"
    return name if node.op == "call_function" and module in _TORCH_MODULES else ""


def step_name(node: Node) -> str:
    return op_name(node).partition("::")[2] or _function_name(node)


def in_dialect(op: Any, dialect: Any) -> Any:
    """One of Lanewise's overloads, from `torch.ops` or the Edge dialect's namespaces."""
    name, overload = op.__name__.split(".")
    return getattr(getattr(dialect.lanewise, name), overload)


def is_assertion(node: Node) -> bool:
    """Export puts one before each cast. Those on a chain's own values can go with them."""
    return op_name(node) == "aten::_assert_tensor_metadata"


def may_mutate(node: Node) -> bool:
    if name := op_name(node):
        # These update their running statistics, though their schemas do not say so.
        is_norm = "batch_norm" in name or "instance_norm" in name
        return is_norm or bool(schema_of(node.target).is_mutable)
    if not node.op.startswith("call") or getattr(node.target, "__module__", "") == "math":
        return False
    # Any other function might, and so does an operator such as += on a tensor.
    name = _function_name(node)
    is_operator = getattr(node.target, "__module__", "") == "_operator"
    return not is_operator or name.startswith(("__i", "__set", "__del"))


def is_plain(x: Any) -> bool:
    return (
        type(x).__name__ in ("FakeTensor", "Tensor", "Parameter")
        and x.layout == torch.strided
        and not x.is_nested
        and x.device.type in _DEVICES
        and x.ndim <= MAX_RANK
    )


def _translate(node: Node, args: Any, kwargs: Any, keeps_powers: bool) -> Value:
    name, result = op_name(node), node.meta["val"]
    if name in COPIES:
        return Value("cast", args[0], result.dtype)
    if name in ACTIVATIONS and result.dtype in _WIDE_FLOATS and not result.requires_grad:
        return ACTIVATIONS[name](*args, **kwargs)
    if name == "aten::to":
        parameters = [each.name for each in schema_of(node.target).arguments]
        given = dict(zip(parameters, args, strict=False)) | kwargs
        copies = given.get("copy") or given.get("memory_format") is not None
        return translate("to", [args[0], result.dtype], {"copy": copies})
    if name == "aten::pow" and result.dtype in _WIDE_FLOATS and not keeps_powers:
        base, exponent = args
        if exponent in POWERS and base.dtype == result.dtype:
            return translate(POWERS[exponent], [base], {})
    if (node.op, node.target) == ("call_method", "where") and len(args) > 1:
        args = [args[1], args[0], *args[2:]]  # The method has the condition second.
    if step_name(node) not in TABLE:
        refuse(name)
    return translate(step_name(node), args, kwargs)


def read(node: Node, value_of: Callable[[Node], Any], keeps_powers: bool = False) -> Value | None:
    """What the node computes, if steps can. For a cast that does nothing, that is its operand."""
    name = op_name(node)
    is_in_table = name.partition("::")[0] in ("aten", "lanewise", "") and step_name(node) in TABLE
    is_known = is_in_table or name in (*COPIES, *ACTIVATIONS)
    if not is_known or (name and may_mutate(node)) or node.kwargs.get("pin_memory"):
        return None
    tensors: list[Any] = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
    if not all(is_plain(x) and x.device == tensors[0].device for x in tensors):
        return None
    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), value_of)
    try:
        value = _translate(node, args, dict(kwargs), keeps_powers)
        return value if value.dtype == tensors[0].dtype else None
    except RuntimeError:  # An argument or a dtype that only ATen takes.
        return None


def is_step(node: Node) -> bool:
    return read(node, lambda x: Input(x.meta["val"].dtype, x.meta["val"].ndim)) is not None
