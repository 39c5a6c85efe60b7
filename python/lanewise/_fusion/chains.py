"""Cuts a graph of values into chains, each of which fits one program.

A chain has one result, and only the chain uses its other values. So chains form no cycle.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from lanewise._fusion.values import VERSION_1_INPUTS, VERSION_1_STEPS, Input, Value

_MOST_WAITING = 6


class Limits(NamedTuple):
    """Of a program. No step takes 128 bytes, so that of the text is never the first to be met."""

    inputs: int
    steps: int

    def fit(self, steps: Sequence[Value], outputs: Sequence[Value] = ()) -> bool:
        """By default the output is the last step's result."""
        if len(steps) > self.steps or any(step.is_reduction for step in steps[:-1]):
            return False
        last_use = {operand: i for i, step in enumerate(steps) for operand in step.operands}
        more_outputs = [x for x in outputs if x is not steps[-1]]
        if len(last_use.keys() - set(steps)) + len(more_outputs) > self.inputs:
            return False
        last_use |= dict.fromkeys(more_outputs, len(steps))
        waiting: list[int] = []
        for i, step in enumerate(steps[:-1]):
            if last_use[step] > i + 1:
                waiting = [end for end in waiting if end > i] + [last_use[step]]
                if len(waiting) > _MOST_WAITING:
                    return False
        return True


LIMITS = Limits(16, 64)
COMPACT_LIMITS = Limits(VERSION_1_INPUTS, VERSION_1_STEPS)


class Chain(NamedTuple):
    steps: list[Value]
    inputs: list[Value]  # As the formula reads, since the first has most say in the strides.


def walk(root: Value, is_step: Callable[[Value], bool]) -> Chain:
    """What the root depends on, with each value after its operands."""
    chain, seen = Chain([], []), {root}
    pending = [(root, iter(root.operands))]
    while pending:
        for operand in pending[-1][1]:
            if operand in seen:
                continue
            seen.add(operand)
            if is_step(operand):
                pending.append((operand, iter(operand.operands)))
                break
            chain.inputs.append(operand)
        else:
            chain.steps.append(pending.pop()[0])
    return chain


def parts_of(value: Value) -> list[Value]:
    return [*(x for part in value.operands if part.is_part for x in parts_of(part)), value]


def grow(
    root: Value,
    uses: Mapping[Value, int],
    may_join: Callable[[Value], bool],
    limits: Limits = LIMITS,
) -> Chain:
    """A chain that ends in the root. `uses` counts how often each value is read, by anything."""
    steps = parts_of(root)
    while True:
        reads: dict[Value, int] = {}
        for step in reversed(steps):
            reads.pop(step, None)
            for operand in step.operands:
                reads[operand] = reads.get(operand, 0) + 1
        free = [x for x, count in reads.items() if not isinstance(x, Input) and count == uses[x]]
        # What joins first runs last. With the shallow operands last, the fewest results wait.
        for value in sorted(free, key=lambda x: x.height):
            if may_join(value) and limits.fit(longer := parts_of(value) + steps):
                steps = longer
                break
        else:
            return Chain(steps, walk(root, set(steps).__contains__).inputs)
