"""Takes apart the Edge ops that are formulas, so that their steps can join other chains."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from lanewise._fusion.nodes import op_name


class _Builder:
    """Adds Edge ops in front of a node."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __call__(self, name: str, *args: Any, **kwargs: Any) -> Node:
        from executorch.exir.dialects._ops import ops as dialects

        op = operator.attrgetter(name)(dialects.edge)
        with self.node.graph.inserting_before(self.node):
            new = self.node.graph.call_function(op, args, kwargs)
        values = torch.fx.map_arg(args, lambda x: x.meta["val"])
        new.meta = self.node.meta | {"val": op(*values, **kwargs)}
        return new

    def cast(self, x: Node, dtype: torch.dtype) -> Node:
        if x.meta["val"].dtype == dtype:
            return x
        return self("dim_order_ops._to_dim_order_copy.default", x, dtype=dtype)

    def widened(self, x: Node) -> Node:
        return self.cast(x, torch.promote_types(x.meta["val"].dtype, torch.float32))


def _softmax(build: _Builder, x: Node, dim: int, half_to_float: bool) -> Node | None:
    value = x.meta["val"]
    if value.ndim == 0 or 0 in (size for size in value.shape if isinstance(size, int)):
        return None
    most = build("aten.amax.default", x, [dim], True)
    shifted = build("aten.sub.Tensor", build.widened(x), build.widened(most))
    weights = build("aten.exp.default", shifted)
    scale = build("aten.reciprocal.default", build("aten.sum.dim_IntList", weights, [dim], True))
    return build.cast(build("aten.mul.Tensor", weights, scale), build.node.meta["val"].dtype)


def _batch_norm(build: _Builder, x: Node, *arguments: Any) -> Node | None:
    if any(user.args[1] != 0 for user in build.node.users):  # The other two results are empty.
        return None
    *parameters, _, epsilon = arguments
    shape = [-1, *[1] * (x.meta["val"].ndim - 2)]
    weight, bias, mean, variance = (
        each and build.widened(build("aten.view_copy.default", each, shape)) for each in parameters
    )
    scale = build("aten.rsqrt.default", build("aten.add.Scalar", variance, epsilon))
    scale = build("aten.mul.Tensor", scale, weight) if weight else scale
    y = build("aten.mul.Tensor", build("aten.sub.Tensor", build.widened(x), mean), scale)
    return build.cast(build("aten.add.Tensor", y, bias) if bias else y, x.meta["val"].dtype)


_FORMULAS: dict[str, Callable[..., Node | None]] = {
    "aten::_softmax": _softmax,
    "aten::_native_batch_norm_legit_no_training": _batch_norm,
}


def decompose_formulas(module: GraphModule) -> None:
    for node in list(module.graph.nodes):
        formula = _FORMULAS.get(op_name(node))
        if formula is None or not node.args[0].meta["val"].is_contiguous():
            continue
        if result := formula(_Builder(node), *node.args):
            for old in [node] if torch.is_tensor(node.meta["val"]) else [*node.users, node]:
                old.replace_all_uses_with(result)
                module.graph.erase_node(old)
