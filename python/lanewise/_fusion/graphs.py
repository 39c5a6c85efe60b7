"""The pass: replaces each chain of elementwise nodes in an FX graph with one `lanewise::fused`."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from lanewise._fusion import nodes
from lanewise._fusion.chains import Chain, grow, parts_of
from lanewise._fusion.report import FusedChain, FusionReport
from lanewise._fusion.values import VERDICTS, Input, Value, encode
from lanewise._private import is_erased, suggested_memory_format
from lanewise._table import OPS

_COSTLY = {
    "div", "trunc_divide", "floor_divide", "remainder", "fmod", "addcdiv", "reciprocal", "sqrt",
    "pow", "atan2", "hypot", "isclose",
}  # fmt: skip
# In elements of a cheap step: one element of a costly step, and a call that fusing saves.
_COSTLY |= {op.name for op in OPS.values() if op.is_costly}
_COSTLY_STEP, _CALL = 32, 32768
_SYMBOLIC_SIZE = 1024
# Those that run their graphs as they are. Others, such as flex_attention, compile them.
_CONTROL_FLOW = {
    "cond", "while_loop", "map_impl", "scan", "invoke_subgraph", "wrap_with_autocast",
    "wrap_with_set_grad_enabled",
}  # fmt: skip


def _sizes(x: Tensor) -> list[int]:
    return [size if isinstance(size, int) else _SYMBOLIC_SIZE for size in x.shape]


def _is_worth_repeating(value: Value, own: list[int], whole: list[int]) -> bool:
    """A step runs for every element of the result, unless it is one row or one column of that."""
    if prod(own[:-1]) == 1 or own[-1] == 1:
        return True
    cost = _COSTLY_STEP if value.name in _COSTLY else 1
    return (prod(whole) - prod(own)) * cost <= _CALL


def _has_layout_of(expected: Tensor, program: str, inputs: list[Tensor]) -> bool:
    """Later views may rely on the strides, and convolutions on the memory format."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true as holds

    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        if mode := getattr(expected, "fake_mode", None):
            stack.enter_context(mode)
            if mode.shape_env:
                stack.enter_context(mode.shape_env.suppress_guards())
        try:
            actual = torch.ops.lanewise.fused.default(inputs, program)
            dimensions = zip(expected.shape, actual.stride(), expected.stride(), strict=True)
            same = [(holds(a == b), holds(size == 1)) for size, a, b in dimensions]
            return all(stride for stride, _ in same) or (
                all(map(any, same))
                and suggested_memory_format(actual) == suggested_memory_format(expected)
            )
        except RuntimeError:  # A question about a size that depends on data.
            return False


class _Pass:
    def __init__(self, module: GraphModule, kept: Collection[str]) -> None:
        self.graph = module.graph
        self.values: dict[Node, Value] = {}
        # The node that computes a value, and then the casts that only pass it on.
        self.nodes: dict[Value, list[Node]] = defaultdict(list)
        # A chain runs where its last node stood, so it may not reach back past a mutation.
        self.epochs: dict[Value, int] = {}
        self.uses: Counter[Value] = Counter()
        self.kept = kept
        epoch, opaque = 0, list[Node]()
        for node in self.graph.nodes:
            value = nodes.read(node, self._value_of)
            if value is None:
                epoch += nodes.may_mutate(node)
                opaque += [] if nodes.is_assertion(node) else node.all_input_nodes
                continue
            if value not in self.nodes:
                self.epochs[value] = epoch
                self.uses.update(x for part in parts_of(value) for x in part.operands)
            # Of a cast's second tensor only the dtype is read, but the node must outlive it.
            if nodes.op_name(node) in ("aten::to", "aten::type_as"):
                opaque += node.all_input_nodes[1:]
            self.values[node] = value
            self.nodes[value].append(node)
        opaque += [node for node in self.values if node.name in kept]
        self.uses.update(self.values[node] for node in opaque if node in self.values)

    def _value_of(self, node: Node) -> Value:
        if node not in self.values:
            self.values[node] = Input(node, node.meta["val"].dtype, node.meta["val"].ndim)
            self.nodes[self.values[node]].append(node)
        return self.values[node]

    def _tensor(self, value: Value) -> Tensor:
        tensor: Tensor = self.nodes[value][0].meta["val"]
        return tensor

    def _grow(self, root: Value) -> Chain:
        widest = root.operands if root.name in VERDICTS else [root]
        whole = max((_sizes(self._tensor(x)) for x in widest), key=prod)

        def may_join(value: Value) -> bool:
            own = _sizes(self._tensor(value))
            return self.epochs[value] == self.epochs[root] and _is_worth_repeating(
                value, own, whole
            )

        return grow(root, self.uses, may_join)

    def _erase(self, node: Node) -> None:
        for assertion in list(node.users):
            self.graph.erase_node(assertion)
        self.graph.erase_node(node)

    def run(self, op: Any) -> list[FusedChain]:
        order = {node: i for i, node in enumerate(self.graph.nodes)}
        chains, taken = [], set[Value]()
        for root in reversed(self.epochs):
            if root in taken:
                continue
            steps, inputs = self._grow(root)
            *inner, _ = members = [step for step in steps if not step.is_part]
            if not inner:
                continue
            program = encode(steps, inputs)
            if not _has_layout_of(self._tensor(root), program, [self._tensor(x) for x in inputs]):
                continue
            taken.update(inner)
            ops = sorted((self.nodes[x][0] for x in members), key=order.__getitem__)
            last = ops[-1]
            names = tuple(nodes.op_name(node).partition("::")[2] for node in ops)
            chains.append(FusedChain(last.name, names, program))

            # The node keeps its name, by which a program's signature may know it.
            last.target, last.kwargs = op, {}
            last.args = [self.nodes[x][0] for x in inputs], program
            last.meta.pop("original_aten", None)
            dead = [node for value in inner for node in self.nodes[value]]
            for node in sorted(dead, key=order.__getitem__, reverse=True):
                self._erase(node)
        if chains:
            self._erase_idle_casts()
        return chains[::-1]

    def _erase_idle_casts(self) -> None:
        for _, *casts in self.nodes.values():
            for node in reversed(casts):
                if not (node.users or is_erased(node) or node.name in self.kept):
                    self.graph.erase_node(node)


def _modules(module: GraphModule) -> Iterator[GraphModule]:
    yield module
    for node in module.graph.find_nodes(op="get_attr"):
        inner = getattr(module, node.target, None)
        users = {getattr(user.target, "__name__", "") for user in node.users}
        if isinstance(inner, GraphModule) and users <= _CONTROL_FLOW:
            yield from _modules(inner)


def count_ops(root: GraphModule) -> int:
    """The calls of ops, in the graph and its branches, but for assertions on metadata."""
    everything = (node for module in set(_modules(root)) for node in module.graph.nodes)
    return sum(bool(nodes.op_name(node)) and not nodes.is_assertion(node) for node in everything)


def fuse_chains(root: GraphModule, op: Any = None, kept: Collection[str] = ()) -> FusionReport:
    """Rewrites the graph and its branches, and logs the report.

    `op` is `lanewise::fused` in the graph's dialect. The nodes named in `kept` stay.
    """
    before, chains = count_ops(root), []
    for module in dict.fromkeys(_modules(root)):
        chains += _Pass(module, kept).run(op or torch.ops.lanewise.fused.default)
        module.recompile()
    report = FusionReport(tuple(chains), before, count_ops(root))
    logging.getLogger("lanewise").info("%s", report)
    return report
