"""The pass: replaces each chain of elementwise nodes in an FX graph with one fused op."""

import logging
import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from lanewise._fusion import nodes
from lanewise._fusion.chains import LIMITS, Chain, Limits, grow, parts_of, walk
from lanewise._fusion.groups import Group, Grouping
from lanewise._fusion.layouts import gives_layouts, has_same_shape
from lanewise._fusion.report import FusedChain, FusionReport
from lanewise._fusion.values import Input, Value, encode
from lanewise._fusion.write_back import find_copies
from lanewise._private import is_erased
from lanewise._table import OPS

_COSTLY = {
    "div", "trunc_divide", "floor_divide", "remainder", "fmod", "addcdiv", "reciprocal", "sqrt",
    "rsqrt", "pow", "atan2", "hypot", "isclose",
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


@dataclass(frozen=True)
class Route:
    """What the pass has to know of where a graph comes from, and where it will run."""

    ops: Any = field(default_factory=lambda: torch.ops.lanewise)  # In the graph's dialect.
    kept: Collection[str] = ()  # The names of nodes that must stay.
    limits: Limits = LIMITS
    is_functional: bool = False  # But for copies into its inputs, at the end.
    takes_lone_steps: bool = False  # Those that are no op of Lanewise's: casts and reductions.


class _Pass:
    def __init__(self, module: GraphModule, route: Route) -> None:
        self.graph, self.route = module.graph, route
        self.order = {node: i for i, node in enumerate(self.graph.nodes)}
        self.values: dict[Node, Value] = {}
        # The node that computes a value, and then the casts that only pass it on.
        self.nodes: dict[Value, list[Node]] = defaultdict(list)
        # A step may not move past a mutation.
        self.epochs: dict[Value, int] = {}
        self.uses: Counter[Value] = Counter()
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
        opaque += [node for node in self.values if node.name in route.kept]
        self.needed = {self.values[node] for node in opaque if node in self.values}
        self.uses.update(self.needed)

    def _value_of(self, node: Node) -> Value:
        if node not in self.values:
            self.values[node] = Input(node, node.meta["val"].dtype, node.meta["val"].ndim)
            self.nodes[self.values[node]].append(node)
        return self.values[node]

    def _tensor(self, value: Value) -> Tensor:
        tensor: Tensor = self.nodes[value][0].meta["val"]
        return tensor

    def _has_layouts(self, steps: list[Value], inputs: list[Value], outputs: list[Value]) -> bool:
        tensors = [[self._tensor(x) for x in values] for values in (inputs, outputs)]
        return gives_layouts(encode(steps, inputs, outputs), *tensors)

    def _grow(self, root: Value) -> Chain:
        alone = walk(root, lambda x: x.is_part)
        widest = alone.inputs if root.is_reduction else [root]
        whole = max((_sizes(self._tensor(x)) for x in widest), key=prod)

        def may_join(value: Value) -> bool:
            own = _sizes(self._tensor(value))
            return self.epochs[value] == self.epochs[root] and _is_worth_repeating(
                value, own, whole
            )

        chain = grow(root, self.uses, may_join, self.route.limits)
        is_longer = len(chain.steps) > len(alone.steps)
        return chain if is_longer and self._has_layouts(*chain, [root]) else alone

    def _first_mention(self, value: Value) -> int:
        def is_step_of_it(node: Node) -> bool:
            step = self.values.get(node)
            if step not in self.epochs or self.nodes[step][0] is not node:
                return False
            return any(value in part.operands for part in parts_of(step))

        users = [user for user in self.nodes[value][0].users if not is_step_of_it(user)]
        return min((self.order[user] for user in users), default=len(self.order))

    def _groups(self) -> list[Group]:
        chains, taken = list[Chain](), set[Value]()
        for root in reversed(self.epochs):
            if root not in taken:
                chains.append(self._grow(root))
                taken.update(chains[-1].steps)
        return Grouping(
            self.route.limits,
            {value: self.order[first] for value, (first, *_) in self.nodes.items()},
            self.needed,
            {value: self._first_mention(value) for value in self.epochs},
            lambda a, b: has_same_shape(self._tensor(a), self._tensor(b)),
            lambda a, b: self.epochs[a] == self.epochs[b],
            lambda group: self._has_layouts(group.steps, group.inputs, group.outputs),
        ).merge(chains[::-1])

    def _erase(self, dead: Collection[Node]) -> None:
        for node in sorted(dead, key=self.order.__getitem__, reverse=True):
            for assertion in list(node.users):
                self.graph.erase_node(assertion)
            self.graph.erase_node(node)

    def _call(self, anchor: Node, op: Any, args: tuple[Any, ...], value: Any, **out: Any) -> Node:
        with self.graph.inserting_before(anchor):
            call = self.graph.call_function(op, args, out)
        left_out = ("original_aten", "tensor_meta", "spec")
        call.meta = {key: x for key, x in anchor.meta.items() if key not in left_out}
        call.meta["val"] = value
        return call

    def _give_results(self, results: list[Node], anchor: Node, args: tuple[Any, ...]) -> Node:
        """Each node keeps its name, by which a program's signature may know it."""
        if len(results) == 1:
            call = results[0]
            if call is not anchor:
                anchor.prepend(call)
            call.target, call.args = self.route.ops.fused.default, args
        else:
            values = [node.meta["val"] for node in results]
            call = self._call(anchor, self.route.ops.fused_multi.default, args, values)
            for i, node in reversed(list(enumerate(results))):
                call.append(node)
                node.target, node.args = operator.getitem, (call, i)
        for node in results:
            node.kwargs = {}
            node.meta.pop("original_aten", None)
        return call

    def _write_back(self, copies: list[Node], anchor: Node, args: tuple[Any, ...]) -> Node:
        targets = [copy.all_input_nodes[0] for copy in copies]
        for copy, target in zip(copies, targets, strict=True):
            copy.replace_all_uses_with(target)
            self.graph.erase_node(copy)
        if len(targets) > 1:
            return self._call(anchor, self.route.ops.fused_multi.out, args, None, out=targets)
        value = targets[0].meta["val"]
        return self._call(anchor, self.route.ops.fused.out, args, value, out=targets[0])

    def _fuse(self, group: Group) -> FusedChain | None:
        steps = [step for step in group.steps if not step.is_part]
        members = {node for step in steps for node in self.nodes[step]}
        ops = sorted((self.nodes[step][0] for step in steps), key=self.order.__getitem__)
        results = [self.nodes[x][0] for x in group.outputs]
        anchor = self.nodes[group.anchor][0]
        copies = find_copies(results, members, anchor, self.order, self.route.is_functional)
        is_passed_on = any(len(self.nodes[x]) > 1 for x in group.outputs)
        if is_passed_on or any(x.name in self.route.kept for x in [*results, *(copies or ())]):
            copies = None
        if len(ops) == 1 and not copies:
            is_wanted = self.route.takes_lone_steps and steps[0].name not in OPS
            if not (is_wanted and self._has_layouts(group.steps, group.inputs, group.outputs)):
                return None
        names = tuple(nodes.op_name(node).partition("::")[2] for node in [*ops, *(copies or ())])
        program = encode(group.steps, group.inputs, group.outputs)
        args = [self.nodes[x][0] for x in group.inputs], program
        if copies:
            call = self._write_back(copies, anchor, args)
        else:
            call = self._give_results(results, anchor, args)
            members -= {node for x in group.outputs for node in self.nodes[x]}
        self._erase(members)
        return FusedChain(call.name, names, program)

    def run(self) -> list[FusedChain]:
        chains = [chain for group in reversed(self._groups()) if (chain := self._fuse(group))]
        if chains:
            self._erase_idle_casts()
        return chains[::-1]

    def _erase_idle_casts(self) -> None:
        for _, *casts in self.nodes.values():
            for node in reversed(casts):
                if not (node.users or is_erased(node) or node.name in self.route.kept):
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


def fuse_chains(root: GraphModule, route: Route) -> FusionReport:
    """Rewrites the graph and its branches, and logs the report."""
    before, chains = count_ops(root), []
    for module in dict.fromkeys(_modules(root)):
        chains += _Pass(module, route).run()
        module.recompile()
    report = FusionReport(tuple(chains), before, count_ops(root))
    logging.getLogger("lanewise").info("%s", report)
    return report
