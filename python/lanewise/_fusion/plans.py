"""The calls of `lanewise::fused` that compute some values, and how they are run.

A plan is made of tuples, strings and numbers, which Dynamo can hold as constants. It works on a
list of slots: the caller's tensors, and then each call's result.
"""

from collections import Counter
from typing import TypeAlias

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from lanewise._fusion.chains import LIMITS, Chain, grow, walk
from lanewise._fusion.values import Input, Value, encode
from lanewise._library import native

Calls: TypeAlias = tuple[tuple[str, tuple[int, ...]], ...]  # A program and its inputs' slots.


def _split(whole: Chain) -> list[Chain]:
    if LIMITS.fit(whole.steps):
        return [whole]
    uses = Counter(operand for step in whole.steps for operand in step.operands)
    chains, taken = [], set[Value]()
    for step in reversed(whole.steps):
        if step not in taken:
            chains.append(grow(step, uses, lambda _: True))
            taken.update(chains[-1].steps)
    return chains[::-1]


def plan(results: list[Value], tensors: list[Tensor], count: int) -> tuple[Calls, list[int]]:
    """The calls, and the slot of each result.

    An input's source is one of the first `count` slots, or a tensor, which is added to `tensors`.
    """
    slots: dict[Value, int] = {}
    chains: list[Chain] = []
    for result in dict.fromkeys(results):
        if isinstance(result, Input):
            inputs: list[Value] = [result]
        else:
            whole = walk(result, lambda x: not isinstance(x, Input))
            chains, inputs = chains + _split(whole), whole.inputs
        for value in inputs:
            assert isinstance(value, Input)
            if isinstance(value.source, int):
                slots[value] = value.source
            elif value not in slots:
                slots[value] = count + len(tensors)
                tensors.append(value.source)
    calls: list[tuple[str, tuple[int, ...]]] = []
    for steps, inputs in chains:
        if steps[-1] not in slots:
            slots[steps[-1]] = count + len(tensors) + len(calls)
            calls.append((encode(steps, inputs), tuple([slots[x] for x in inputs])))
    return tuple(calls), [slots[result] for result in results]


def run(calls: Calls, slots: list[Tensor]) -> None:
    for program, indices in calls:
        inputs = [slots[i] for i in indices]
        if is_dynamo_compiling() or (result := native.fused(program, *inputs)) is NotImplemented:
            result = torch.ops.lanewise.fused.default(inputs, program)
        slots.append(result)


def evaluate(value: Value) -> Tensor:
    """Raises LookupError unless every input has its tensor."""
    inputs = walk(value, lambda x: not isinstance(x, Input)).inputs
    if any(isinstance(x, Input) and isinstance(x.source, int) for x in inputs):
        raise LookupError("the value depends on data")
    slots: list[Tensor] = []
    run(plan([value], slots, 0)[0], slots)
    return slots[-1]
