"""Finds Lanewise's op for a node that calls one of ATen's."""

from typing import Any

import torch
from torch.fx import Node

from lanewise._call import overload_for
from lanewise._private import schema_of

_NAMES = {"__lshift__": "bitwise_left_shift", "__rshift__": "bitwise_right_shift"}
_SYMBOLS = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}


def _stand_in(argument: object) -> object:
    """A value of the same type, dtype and rank, on which an op adds no guard to the graph."""
    value = argument.meta["val"] if isinstance(argument, Node) else argument
    if isinstance(value, torch.Tensor):
        return torch.empty([1] * value.dim(), dtype=value.dtype, device="meta")
    return _SYMBOLS.get(type(value), value)


def twin_of(node: Node) -> tuple[Any, tuple[Any, ...], dict[str, Any]] | None:
    """The Lanewise overload and arguments that give what the node does."""
    schema = schema_of(node.target)
    if schema is None or schema.is_mutable:
        return None
    namespace, _, name = schema.name.partition("::")
    # Later views may rely on the strides of ATen's copy.
    if namespace != "aten" or name == "copy" or not torch.is_tensor(node.meta.get("val")):
        return None
    rest = schema.arguments[len(node.args) :]
    values = [*node.args, *(node.kwargs.get(each.name, each.default_value) for each in rest)]
    stand_ins = [_stand_in(value) for value in values]
    op = overload_for(_NAMES.get(name, name), stand_ins)
    if op is None:
        return None

    keywords = [each.name for each in schema_of(op).arguments if each.kwarg_only]
    count = len(values) - len(keywords)
    try:
        result = op(*stand_ins[:count], **dict(zip(keywords, stand_ins[count:], strict=True)))
    except RuntimeError:  # A dtype that only ATen takes.
        return None
    if result.dtype != node.meta["val"].dtype:
        return None
    return op, tuple(values[:count]), dict(zip(keywords, values[count:], strict=True))
