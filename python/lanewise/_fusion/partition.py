"""Walks an FX graph as if it were running, and lets the native partitioner find its programs."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from torch.fx import Graph, Node

from lanewise._fusion import nodes
from lanewise._fusion.values import QUANTIZATIONS, VERSION_1_INPUTS, VERSION_1_STEPS, Value
from lanewise._library import native
from lanewise._table import OPS

_DTYPES = {f"torch.{name}": i for i, name in enumerate(native.DTYPES)}
_SYMBOLIC_SIZE = 256
_MOST_HEIGHT = 1024  # The partitioner recurses.


class Limits(NamedTuple):
    """Of a program. No step takes 128 bytes, so that of the text is never the first to be met."""

    inputs: int
    steps: int


LIMITS = Limits(16, 64)
COMPACT_LIMITS = Limits(VERSION_1_INPUTS, VERSION_1_STEPS)


class Group(NamedTuple):
    steps: list[Node]  # Each after its operands. Another group may compute one of them too.
    outputs: list[Node]
    ended_by: str
    before: Node | None  # It has to run before this node, or else by the end of the graph.


def _name(node: Node) -> str:
    return "the graph's end" if node.op == "output" else nodes.op_name(node) or node.name


class Partition:
    """`steps` has the value of each node that is a step, and the nodes that it reads."""

    def __init__(
        self,
        graph: Graph,
        steps: Mapping[Node, tuple[Value, list[Node]]],
        kept: Collection[str],
        limits: Limits,
    ) -> None:
        self.steps, self.limits = steps, limits
        self.nodes: list[Node] = list(graph.nodes)
        self.position = {node: i for i, node in enumerate(self.nodes)}
        self.pending: dict[Node, native.Pending] = {}
        self.symbols: dict[str, int] = {}
        # Why a step has to be stored.
        self.needed = {node: "the graph's end" for node in steps if node.name in kept}
        for node in reversed(self.nodes):
            self.needed |= {x: _name(node) for x in self._stored_inputs(node) if x in steps}

    def _stored_inputs(self, node: Node) -> list[Node]:
        """A step needs the tensor whose dtype it casts to, and a scale is checked beforehand."""
        if node not in self.steps:
            return node.all_input_nodes
        value, operands = self.steps[node]
        scales = node.args[1:2] if value.name in QUANTIZATIONS else ()
        return [x for x in node.all_input_nodes if x not in operands or x in scales]

    def _schedule(self) -> list[Node]:
        """A step is recorded as soon as its inputs exist, but never before a mutation."""
        ready, mutation = dict[Node, int](), -1
        for i, node in enumerate(self.nodes):
            if node in self.steps and not self._stored_inputs(node):
                ready[node] = max([mutation, *(ready[x] for x in node.all_input_nodes)])
            else:
                ready[node] = i
                mutation = i if node not in self.steps and nodes.may_mutate(node) else mutation
        return sorted(self.nodes, key=ready.__getitem__)

    def _describe(self, node: Node) -> tuple[int, list[int], int]:
        """Sizes that are not known to be equal stand for different numbers."""
        sizes = [
            size
            if isinstance(size, int) and size > 0
            else self.symbols.setdefault(str(size), _SYMBOLIC_SIZE + len(self.symbols))
            for size in node.meta["val"].shape
        ]
        return self.position[node], sizes, _DTYPES[str(node.meta["val"].dtype)]

    def _record(self, node: Node) -> None:
        value, operands = self.steps[node]
        for x in operands:
            if x not in self.pending:
                self.pending[x] = native.input_node(*self._describe(x))
        parts = value.with_parts()
        position, sizes, dtype = self._describe(node)
        cost = sum(OPS[x.name].cost if x.name in OPS else 1 for x in parts)
        self.pending[node] = native.step_node(
            position,
            sizes,
            dtype,
            [self.pending[x] for x in operands],
            value.is_reduction,
            cost,
            len(parts),
            node in self.needed,
        )

    def _store(self, wanted: Collection[Node], reason: str, before: Node | None) -> Iterator[Group]:
        waiting = [x for x, value in reversed(self.pending.items()) if value.height > 0]
        roots = [x for x in waiting if x in wanted]
        if not roots:
            return
        others = [x for x in waiting if x in self.needed and x not in wanted]
        programs = native.partition(
            [self.pending[x] for x in roots + others], len(roots), *self.limits
        )
        for steps, outputs, ended_by in programs:
            results = [self.nodes[i] for i in outputs]
            ended_by = ended_by or self.needed.get(results[-1], reason)
            yield Group([self.nodes[i] for i in steps], results, ended_by, before)

    def groups(self) -> Iterator[Group]:
        """In the order in which they have to run."""
        schedule = self._schedule()
        last_use = {x: node for node in schedule for x in [node, *node.all_input_nodes]}
        for i, node in enumerate(schedule):
            is_step = node in self.steps
            wanted = self.pending if not is_step and nodes.may_mutate(node) else None
            yield from self._store(wanted or self._stored_inputs(node), _name(node), node)
            if is_step:
                self._record(node)
                if self.pending[node].height > _MOST_HEIGHT:
                    before = next((x for x in schedule[i:] if x not in self.steps), None)
                    yield from self._store([node], "a program's limits", before)
            for x in [node, *node.all_input_nodes]:
                if last_use[x] is node and x not in self.needed:
                    self.pending.pop(x, None)
        yield from self._store(self.needed, "", None)
