"""The pass: replaces each chain of elementwise nodes in an FX graph with one fused op."""

import logging
import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from lanewise._fusion import nodes
from lanewise._fusion.layouts import gives_layouts
from lanewise._fusion.partition import LIMITS, Group, Limits, Partition
from lanewise._fusion.quantized import left_to_backends, take_quantization
from lanewise._fusion.report import FusedChain, FusionReport
from lanewise._fusion.values import Input, Value, encode
from lanewise._fusion.views import move_views_to_inputs
from lanewise._fusion.write_back import find_copies
from lanewise._private import is_erased

# Those that run their graphs as they are. Others, such as flex_attention, compile them.
_CONTROL_FLOW = {
    "cond", "while_loop", "map_impl", "scan", "invoke_subgraph", "wrap_with_autocast",
    "wrap_with_set_grad_enabled",
}  # fmt: skip


@dataclass(frozen=True)
class Route:
    """What the pass has to know of where a graph comes from, and where it will run."""

    dialect: Any = field(default_factory=lambda: torch.ops)  # The namespaces of the graph's ops.
    kept: Collection[str] = ()  # The names of nodes that must stay.
    limits: Limits = LIMITS
    takes_alone: Callable[[str], bool] = lambda name: False  # Whether one such step is a chain.
    region: Collection[Node] | None = None  # The nodes of a fused function, and no others.


class _Pass:
    def __init__(self, graph: Graph, route: Route, left: Collection[Node]) -> None:
        self.graph, self.route, self.ops = graph, route, route.dialect.lanewise
        self.values: dict[Node, Value] = {}
        self.nodes: dict[Value, Node] = {}
        self.steps: dict[Node, tuple[Value, list[Node]]] = {}
        for node in list(graph.nodes):
            if node not in left and (route.region is None or node in route.region):
                self._read(node)
        self.originals: list[Node] = list(graph.nodes)
        self.position = {node: i for i, node in enumerate(self.originals)}
        # For each step that is stored, the position of the node before which it is computed.
        self.stored: dict[Node, int] = {}
        self.calls: dict[int, list[Node]] = defaultdict(list)
        self.copies: list[Node] = []  # Those that a program does itself.
        self.chains: dict[Node, FusedChain] = {}

    def _value_of(self, node: Node) -> Value:
        if node not in self.values:
            self.values[node] = Input(node.meta["val"].dtype, node.meta["val"].ndim)
            self.nodes[self.values[node]] = node
        return self.values[node]

    def _read(self, node: Node) -> None:
        if nodes.is_assertion(node) and node.args[0] in self.steps:
            self.graph.erase_node(node)
        elif value := nodes.read(node, self._value_of, self.route.region is not None):
            if value not in self.nodes:
                self.values[node], self.nodes[value] = value, node
                reads = [x for part in value.with_parts() for x in part.operands if not x.is_part]
                self.steps[node] = value, [self.nodes[x] for x in reads]
            elif node.name not in self.route.kept and all(x.op != "output" for x in node.users):
                node.replace_all_uses_with(self.nodes[value])  # A cast that does nothing.
                self.graph.erase_node(node)

    def _walk(self, outputs: list[Node], members: Collection[Node]) -> tuple[set[Node], list[Node]]:
        """The members behind the outputs, and their inputs as the formula reads.

        The first input has most say in the strides.
        """
        seen, inputs, waiting = set[Node](), dict[Node, None](), outputs[::-1]
        while waiting:
            node = waiting.pop()
            if node not in members or node in self.stored:
                inputs[node] = None
            elif node not in seen:
                seen.add(node)
                waiting += self.steps[node][1][::-1]
        return seen, list(inputs)

    def _call(self, like: Node, op: Any, args: tuple[Any, ...], value: Any, **out: Any) -> Node:
        with self.graph.inserting_before(like):
            call = self.graph.call_function(op, args, out)
        left_out = ("original_aten", "tensor_meta", "spec")
        call.meta = {key: x for key, x in like.meta.items() if key not in left_out}
        call.meta["val"] = value
        return call

    def _give_results(self, results: list[Node], args: tuple[Any, ...]) -> list[Node]:
        """Each node keeps its name, by which a program's signature may know it."""
        calls = []
        if len(results) > 1:
            values = [node.meta["val"] for node in results]
            calls = [self._call(results[-1], self.ops.fused_multi.default, args, values)]
        for i, node in enumerate(results):
            node.op, node.kwargs = "call_function", {}
            node.target = operator.getitem if calls else self.ops.fused.default
            node.args = (calls[0], i) if calls else args
            node.meta.pop("original_aten", None)
        return calls + results

    def _write_back(self, copies: list[Node], args: tuple[Any, ...]) -> Node:
        targets = [copy.all_input_nodes[0] for copy in copies]
        first = min(copies, key=self.position.__getitem__)
        if len(targets) > 1:
            call = self._call(first, self.ops.fused_multi.out, args, None, out=targets)
        else:
            call = self._call(first, self.ops.fused.out, args, first.meta["val"], out=targets[0])
        self.copies += copies
        self.calls[self.position[first]].append(call)
        return call

    def _place(self, calls: list[Node], group: Group, inputs: list[Node]) -> None:
        """Where its last step stood, as far as its inputs and its readers allow."""
        end = max(self.position[x] for x in group.steps)
        end = min(end, self.position[group.before] if group.before else end)
        end = max([end, *(self.stored.get(x, self.position[x] + 1) for x in inputs)])
        self.calls[end] += calls
        self.stored |= dict.fromkeys(group.outputs, end)

    def _emit(self, group: Group, may_write_back: bool = False) -> None:
        members, inputs = self._walk(group.outputs, group.steps)
        group = group._replace(steps=[x for x in group.steps if x in members])
        steps = [part for node in group.steps for part in self.values[node].with_parts()]
        program = encode(steps, *([self.values[x] for x in xs] for xs in (inputs, group.outputs)))
        names = [nodes.step_name(x) for x in sorted(members, key=self.position.__getitem__)]
        copies = find_copies(group) if may_write_back else None
        if any(x.name in self.route.kept for x in [*group.outputs, *(copies or ())]):
            copies = None
        if copies:
            call = self._write_back(copies, (inputs, program))
            names += ["copy_"] * len(copies)
        elif (len(members) > 1 or self.route.takes_alone(steps[-1].name)) and gives_layouts(
            program, *([x.meta["val"] for x in xs] for xs in (inputs, group.outputs))
        ):
            call, *_ = calls = self._give_results(group.outputs, (inputs, program))
            self._place(calls, group, inputs)
        else:
            return self._split(group)
        self.chains[call] = FusedChain(call.name, tuple(names), program, group.ended_by)

    def _split(self, group: Group) -> None:
        """Into its outputs, or else into its last step and the rest."""
        last = group.steps[-1]
        parts = group.outputs if len(group.outputs) > 1 else self.steps[last][1]
        for node in group.steps:
            if node in parts and node not in self.stored:
                self._emit(group._replace(outputs=[node], ended_by="the strides of a result"))
        if len(group.outputs) == 1 and len(group.steps) > 1:
            self._emit(group)
        elif len(group.outputs) == 1:
            self._place([last], group, last.all_input_nodes)

    def run(self) -> list[FusedChain]:
        groups = list(
            Partition(self.graph, self.steps, self.route.kept, self.route.limits).groups()
        )
        for group, after in zip(groups, [*groups[1:], None], strict=False):
            if outputs := [x for x in group.outputs if x not in self.stored]:
                is_last = after is None or after.before is not group.before
                self._emit(group._replace(outputs=outputs), is_last)
        for copy in self.copies:
            copy.replace_all_uses_with(copy.all_input_nodes[0])
            self.graph.erase_node(copy)
        for node in reversed(self.steps):
            if node not in self.stored:
                self.graph.erase_node(node)
        order: list[Node] = []
        for i, node in enumerate(self.originals):
            order += self.calls[i] + [node] * (node not in self.steps and not is_erased(node))
        for previous, node in pairwise(order):
            if previous.next is not node:
                previous.append(node)
        return [self.chains[node] for node in order if node in self.chains]


def fuse_graph(graph: Graph, route: Route) -> list[FusedChain]:
    left = left_to_backends(graph)
    if route.region is None:
        move_views_to_inputs(graph, left, route.kept)
    return _Pass(graph, route, left).run()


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
        take_quantization(module.graph, route.dialect, route.kept)
        chains += fuse_graph(module.graph, route)
        module.recompile()
    report = FusionReport(tuple(chains), before, count_ops(root))
    logging.getLogger("lanewise").info("%s", report)
    return report
