"""Puts Lanewise's ops in the place of ATen's, in a graph without mutation."""

from typing import Any

import torch
from torch.fx import GraphModule, Node

from lanewise._call import overload_for
from lanewise._fusion.chains import COMPACT_LIMITS
from lanewise._fusion.graphs import Route, fuse_chains
from lanewise._private import schema_of
from lanewise.export._copies import remove_idle_copies
from lanewise.export._decompositions import decompose_formulas

_NAMES = {"__lshift__": "bitwise_left_shift", "__rshift__": "bitwise_right_shift"}
_SYMBOLS = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}


def _stand_in(argument: object) -> object:
    """A value of the same type, dtype and rank, on which an op adds no guard to the graph."""
    value = argument.meta["val"] if isinstance(argument, Node) else argument
    if isinstance(value, torch.Tensor):
        return torch.empty([1] * value.dim(), dtype=value.dtype, device="meta")
    return _SYMBOLS.get(type(value), value)


def _twin(node: Node) -> tuple[Any, tuple[Any, ...], dict[str, Any]] | None:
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


def use_lanewise_ops(root: GraphModule) -> None:
    """Rewrites a graph of ATen or Edge ops, and its branches."""
    from executorch.exir.dialects._ops import ops as dialects
    from executorch.exir.dialects.edge._ops import EdgeOpOverload

    for module in root.modules():
        if not isinstance(module, GraphModule):
            continue
        for node in module.graph.nodes:
            if twin := _twin(node):
                op, node.args, node.kwargs = twin
                if isinstance(node.target, EdgeOpOverload):
                    name, overload = op.__name__.split(".")
                    op = getattr(getattr(dialects.edge.lanewise, name), overload)
                node.target = op
        module.recompile()


def use_fused_ops(root: GraphModule) -> None:
    """Fuses the chains in a graph of Edge ops, and its branches."""
    from executorch.exir.dialects._ops import ops as dialects

    for module in root.modules():
        if isinstance(module, GraphModule):
            remove_idle_copies(module)
            decompose_formulas(module)
    use_lanewise_ops(root)
    # The file may go to a microcontroller.
    route = Route(dialects.edge.lanewise, limits=COMPACT_LIMITS, takes_lone_steps=True)
    fuse_chains(root, route)
