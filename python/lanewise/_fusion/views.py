"""Moves a view of a step onto its operands, so that a chain in a graph passes through it."""

from collections.abc import Collection
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from lanewise._fusion import nodes
from lanewise._fusion.layouts import computing_on, has_same_shape, is_laid_out_like
from lanewise._fusion.values import REDUCTIONS, VERDICTS

# The Edge dialect's are copies, but for the first.
_VIEWS = {"view_copy", "view", "reshape", "_unsafe_view", "flatten", "unflatten", "permute", "t"}
_VIEWS |= {"transpose", "squeeze", "unsqueeze", "select", "slice", "narrow"}
_STAY = (*REDUCTIONS, *VERDICTS, "max", "min", "to", "type_as", "quantize", "dequantize")


def _is_view(node: Node) -> bool:
    is_known = nodes.op_name(node).startswith("aten::") and nodes.step_name(node) in _VIEWS
    return is_known and len(node.all_input_nodes) == 1 and node.meta["val"].ndim > 0


def _leads_to_steps(view: Node) -> bool:
    return all(nodes.is_step(x) or (_is_view(x) and _leads_to_steps(x)) for x in view.users)


def _is_worth_moving(step: Node, views: list[Node]) -> bool:
    """Whether the views together have no more elements than the step."""
    if len(views) == 1:
        return True
    counts = [prod(node.meta["val"].shape) for node in (step, *views)]
    return all(isinstance(x, int) for x in counts) and sum(counts[1:]) <= counts[0]


def _call(view: Node, op: Any, args: Any, kwargs: Any, made: list[Node]) -> Node:
    """A new node before the view, with its example value."""
    values, named = torch.fx.map_arg((args, kwargs), lambda x: x.meta["val"])
    value = op(*values, **named)
    with view.graph.inserting_before(view):
        made.append(view.graph.call_function(op, args, kwargs))
    made[-1].meta = {key: x for key, x in view.meta.items() if key not in ("tensor_meta", "spec")}
    made[-1].meta["val"] = value
    return made[-1]


def _step_on_views(step: Node, view: Node, made: list[Node]) -> Node:
    """Raises RuntimeError unless each operand has such a view, with no copy."""
    whole: Tensor = step.meta["val"]
    is_copy = nodes.step_name(view) == "view_copy"

    def view_of(x: Node) -> Node:
        if x.meta["val"].ndim == 0:
            return x
        if not has_same_shape(x.meta["val"], whole):
            if is_copy or not all(isinstance(size, int) for size in whole.shape):
                raise RuntimeError("it cannot be expanded")
            x = _call(view, torch.ops.aten.expand.default, (x, list(whole.shape)), {}, made)
        own = _call(view, view.target, (x, *view.args[1:]), view.kwargs, made)
        before, after = x.meta["val"], own.meta["val"]
        if not (
            before.is_contiguous()
            if is_copy
            else after.untyped_storage() is before.untyped_storage()
        ):
            raise RuntimeError("it would be copied")
        return own

    with computing_on(whole):
        moved = {x: view_of(x) for x in step.all_input_nodes}
        args, kwargs = torch.fx.map_arg((step.args, step.kwargs), moved.__getitem__)
        result = _call(view, step.target, args, kwargs, made)
        if not is_laid_out_like(result.meta["val"], torch.empty_like(view.meta["val"])):
            raise RuntimeError("its readers would give other strides")
    return result


def move_views_to_inputs(graph: Graph, left: Collection[Node], kept: Collection[str]) -> None:
    """Only of steps that nothing else reads, and only in a graph that has no mutation."""
    if any(nodes.may_mutate(node) for node in graph.nodes):
        return
    waiting = [node for node in graph.nodes if nodes.op_name(node) and node.name not in kept]
    while waiting:
        step = waiting.pop()
        views = list(step.users)
        if not views or step in left or nodes.step_name(step) in _STAY:
            continue
        are_free = all(_is_view(x) and x.name not in kept and _leads_to_steps(x) for x in views)
        if not (are_free and nodes.is_step(step) and step.meta["val"].ndim > 0):
            continue
        if not _is_worth_moving(step, views):
            continue
        made: list[Node] = []
        try:
            results = [_step_on_views(step, x, made) for x in views]
        except RuntimeError:
            results = []
        for view, result in zip(views, results, strict=False):
            view.replace_all_uses_with(result)
        for node in [*views, step] if results else reversed(made):
            graph.erase_node(node)
        waiting += results
