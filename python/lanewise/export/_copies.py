"""Removes the copies and fills that nothing needs. Each takes a pass, and ends a chain."""

from typing import Any

import torch
from torch.fx import GraphModule, Node

from lanewise._fusion.layouts import has_same_shape
from lanewise._fusion.nodes import op_name
from lanewise._table import OPS

_PERMUTE = "aten::permute_copy"
_MAY_BE_IDLE = ("aten::expand_copy", "aten::view_copy", "dim_order_ops::_clone_dim_order")


def _is_alike(a: Any, b: Any) -> bool:
    return has_same_shape(a, b) and a.dtype == b.dtype and a.is_contiguous() and b.is_contiguous()


def _is_stretched_by(user: Node, fill: Node) -> bool:
    """Whether another operand gives the op the shape and the dtype that the fill does."""
    op = OPS.get(op_name(user).partition("::")[2])
    others = [x for x in user.all_input_nodes if op_name(x) != "aten::full_like"]
    values = [value for x in others if torch.is_tensor(value := x.meta["val"])]
    is_step = op is not None and op.kind == "map" and op.version > 0
    return is_step and any(_is_alike(value, fill.meta["val"]) for value in values)


def _shrink_fill(node: Node) -> None:
    from executorch.exir.dialects._ops import ops as dialects

    value = node.meta["val"]
    if all(_is_stretched_by(user, node) for user in node.users):
        node.target, node.args = dialects.edge.aten.full.default, ([], node.args[1])
        node.kwargs, node.meta["val"] = {"dtype": value.dtype}, value.new_empty(())
        node.meta.pop("tensor_meta", None)


def remove_idle_copies(module: GraphModule) -> None:
    """In a graph of Edge ops, which has no mutation. Two permutations in a row become one."""
    for node in list(module.graph.nodes):
        name = op_name(node)
        if name == "aten::full_like":
            _shrink_fill(node)
        elif name in _MAY_BE_IDLE:
            source, is_output = node.args[0], any(user.op == "output" for user in node.users)
            if _is_alike(source.meta["val"], node.meta["val"]) and not is_output:
                node.replace_all_uses_with(source)
                module.graph.erase_node(node)
        elif name == _PERMUTE == op_name(source := node.args[0]) and len(source.users) == 1:
            inner, first = source.args
            node.args = inner, [first[dim] for dim in node.args[1]]
            module.graph.erase_node(source)
