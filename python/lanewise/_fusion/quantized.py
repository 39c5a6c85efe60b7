"""Turns the quantize and dequantize ops of a PT2E graph into Lanewise's, where they can be steps.

A backend finds a quantized convolution by the dequantize ops before it and the quantize op after
it, perhaps behind an activation. So those stay, around every op that is no step.
"""

import re
from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Graph, Node

from lanewise._call import overload_for
from lanewise._fusion import nodes
from lanewise._fusion.layouts import has_order_of, is_laid_out_like
from lanewise._private import schema_of

_NAME = re.compile(
    r"(?:quantized_decomposed|cortex_m)::((?:de)?quantize)_per_(tensor|channel|token)"
)
_FUSED_BY_BACKENDS = ("aten::relu", "aten::relu6", "aten::hardtanh", "aten::clamp")


def _is(op: str, node: Any) -> bool:
    found = _NAME.fullmatch(nodes.op_name(node))
    return found is not None and found[1] == op


def left_to_backends(graph: Graph) -> set[Node]:
    """The ops on dequantized values that are no steps, with the activation and quantize after."""
    left: set[Node] = set()
    if not any(_is("dequantize", node) for node in graph.nodes):
        return left
    for node in graph.nodes:
        sources = node.all_input_nodes
        follows = any(x in left and not _is("quantize", x) for x in sources)
        if node.op != "call_function" or nodes.is_assertion(node):
            continue
        if _is("quantize", node):
            stays = follows and sources[0] in left
        elif nodes.op_name(node) in _FUSED_BY_BACKENDS:
            stays = follows and all(_is("quantize", user) for user in node.users)
        else:
            reads_one = follows or any(_is("dequantize", x) for x in sources)
            stays = reads_one and not _is("dequantize", node) and not nodes.is_step(node)
        if stays:
            left.add(node)
    return left


def _take(node: Node, dialect: Any) -> None:
    """Leaves the node as it is if Lanewise refuses its arguments."""
    name, _, granularity = nodes.op_name(node).partition("::")[2].split("_")
    arguments: Any = node.args
    x, scale, zero_point, *rest = arguments
    result = node.meta["val"]
    shape: list[int] | None = None if granularity == "token" else []
    if granularity == "channel":
        axis = rest.pop(0)
        shape = [-1, *[1] * (result.ndim - 1 - axis % result.ndim)]
    options = [*rest[:3], granularity == "token"] if name == "quantize" else [result.dtype]
    operands = [x, scale, 0 if zero_point is None else zero_point]
    values: list[Any] = [
        each.meta["val"] if isinstance(each, Node) else each for each in (*operands, *options)
    ]
    reshaped = [i for i in (1, 2) if shape is not None and torch.is_tensor(values[i])]
    if not nodes.is_plain(values[0]) or any(isinstance(each, Node) for each in options):
        return
    try:
        for i in reshaped:
            values[i] = values[i].view(shape)
        op = overload_for(name, values)
        own = op(*values)
    except RuntimeError:
        return
    # With one channel the memory format is a matter of taste, which only other ops can mind.
    feeds_steps = all(_is("quantize", user) or nodes.is_step(user) for user in node.users)
    if not (has_order_of if feeds_steps else is_laid_out_like)(own, result):
        return
    node.meta["val"] = own.new_empty(own.shape) if feeds_steps and own.is_contiguous() else own
    view = dialect.aten.view.default if dialect is torch.ops else dialect.aten.view_copy.default
    for i in reshaped:
        with node.graph.inserting_before(node):
            operands[i] = made = node.graph.call_function(view, (operands[i], shape))
        made.meta = {key: each for key, each in node.meta.items() if key != "tensor_meta"}
        made.meta["val"] = values[i]
    node.target, node.args, node.kwargs = nodes.in_dialect(op, dialect), (*operands, *options), {}


def take_quantization(graph: Graph, dialect: Any, kept: Collection[str] = ()) -> None:
    """Each step gets a dequantize op of its own, so that no float has to wait in memory."""
    left = left_to_backends(graph)
    mutates = any(nodes.op_name(node) and schema_of(node.target).is_mutable for node in graph.nodes)
    for node in [node for node in graph.nodes if _is("dequantize", node)]:
        users = [user for user in node.users if not nodes.is_assertion(user)]
        readers = [user for user in users if user not in left and user.op != "output"]
        if not left.isdisjoint(users) or (not readers and node.args[0] in left):
            left.add(node)
        for reader in readers:
            with graph.inserting_before(node if mutates else reader):
                own = graph.node_copy(node)
            reader.replace_input_with(node, own)
            _take(own, dialect)
        if users and readers == users and node.name not in kept:
            for each in *node.users, node:  # With the assertions on it.
                graph.erase_node(each)
        elif node not in left:
            _take(node, dialect)
    for node in [node for node in graph.nodes if _is("quantize", node) and node not in left]:
        if left.isdisjoint(node.users) or nodes.is_step(node.args[0]):
            _take(node, dialect)
