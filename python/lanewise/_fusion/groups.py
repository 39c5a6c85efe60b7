"""Merges chains that share memory traffic into groups, each of which is one program."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from lanewise._fusion.chains import Chain, Limits
from lanewise._fusion.values import Value


@dataclass(eq=False)
class Group:
    steps: list[Value]
    inputs: list[Value]
    outputs: list[Value]
    anchor: Value  # The group runs where this value was computed.


@dataclass
class Grouping:
    """What a graph says about its values. A position counts its nodes."""

    limits: Limits
    position: Mapping[Value, int]
    # The values that something other than a step reads.
    needed: Collection[Value]
    # The first position of such a reader, or of a node that goes away with the value.
    first_mention: Mapping[Value, int]
    # Whether a value has the shape of another, and whether the two may be computed at one time.
    has_shape_of: Callable[[Value, Value], bool]
    are_simultaneous: Callable[[Value, Value], bool]
    has_right_layouts: Callable[[Group], bool]

    def merge(self, chains: Sequence[Chain]) -> list[Group]:
        """Takes a chain for every step of the graph, in the order of their ends."""
        groups = [Group(steps, inputs, steps[-1:], steps[-1]) for steps, inputs in chains]
        self.makers = {group.anchor: group for group in groups}
        self.readers: dict[Value, list[Group]] = defaultdict(list)
        for group in groups:
            for value in group.inputs:
                self.readers[value].append(group)
        for group in groups:
            for value in list(group.inputs):
                group = self._merge_at(value, group)
        return sorted(set(self.makers.values()), key=self._position_of)

    def _position_of(self, group: Group) -> int:
        return self.position[group.anchor]

    def _merge_at(self, value: Value, group: Group) -> Group:
        """With the group that makes the value, or else with the latest other one that reads it."""
        if value not in group.inputs or not self.has_shape_of(value, group.anchor):
            return group
        now = self._position_of(group)
        earlier = [other for other in self.readers[value] if self._position_of(other) < now]
        others = [self.makers.get(value), max(earlier, key=self._position_of, default=None)]
        for other in others:
            if other and (both := self._joined(other, group)):
                self._replace(other, group, both)
                return both
        return group

    def _joined(self, first: Group, second: Group) -> Group | None:
        if not self.has_shape_of(first.anchor, second.anchor) or not self.are_simultaneous(
            first.anchor, second.anchor
        ):
            return None
        inputs = [x for x in dict.fromkeys(first.inputs + second.inputs) if x not in first.outputs]
        readers = {
            x: [other for other in self.readers[x] if other not in (first, second)]
            for x in first.outputs + second.outputs
        }
        outputs = [x for x in readers if readers[x] or x in self.needed or x not in second.inputs]
        steps = first.steps + second.steps
        if steps[-1].is_reduction or not self.limits.fit(steps, outputs):
            return None
        # Between the last of its inputs and the first use of an output, there can be no cycle.
        ready = max(self.position[self.makers[x].anchor if x in self.makers else x] for x in inputs)
        uses = [self._position_of(other) for x in outputs for other in readers[x]]
        uses += [self.first_mention[x] for x in outputs]
        for anchor in second.anchor, first.anchor:
            if ready < self.position[anchor] < min(uses):
                both = Group(steps, inputs, outputs, anchor)
                return both if self.has_right_layouts(both) else None
        return None

    def _replace(self, first: Group, second: Group, both: Group) -> None:
        for group in first, second:
            for value in group.inputs:
                self.readers[value].remove(group)
            for value in group.outputs:
                del self.makers[value]
        for value in both.inputs:
            self.readers[value].append(both)
        self.makers |= dict.fromkeys(both.outputs, both)
