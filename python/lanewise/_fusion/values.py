"""A formula as a graph of values, and its text as a program (docs/programs.md)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch

from lanewise._private import hidden_from_tracers
from lanewise._table import OPS

VERDICTS = tuple(op.name for op in OPS.values() if op.kind == "all")
REDUCTIONS = ("sum", "mean", "amax", "amin", "any", "all")
QUANTIZATIONS = ("quantize", "dequantize")
VERSION_1_INPUTS, VERSION_1_STEPS = 8, 32


class Value:
    """The result of a step, whose arguments are operands and then options."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self.name, self.arguments = name, arguments
        self.operands = [x for x in arguments if isinstance(x, Value)]
        self.is_reduction = name in VERDICTS or name in REDUCTIONS  # It can only end a program.
        self.ndim: int = 0
        for operand in self.operands:
            self.ndim = 0 if self.is_reduction else max(self.ndim, operand.ndim)
        # Whether it is a part of its one user's op, and so may not be cut from it.
        self.is_part = False
        self.known_dtype: torch.dtype | None = None

    def with_parts(self) -> list["Value"]:
        return [*(x for part in self.operands if part.is_part for x in part.with_parts()), self]

    @property
    def dtype(self) -> torch.dtype:
        """Raises what the op would, if it refuses the dtypes."""
        pending = [self]
        while self.known_dtype is None:
            value = pending[-1]
            if unknown := [x for x in value.operands if x.known_dtype is None]:
                pending.append(unknown[0])
                continue
            inputs = list(dict.fromkeys(value.operands))
            kinds = tuple((x.known_dtype, x.ndim > 0) for x in inputs)
            pending.pop().known_dtype = _result_dtype(encode([value], inputs), kinds)
        return self.known_dtype


class Input(Value):
    def __init__(self, dtype: torch.dtype, ndim: int) -> None:
        super().__init__("input")
        self.known_dtype, self.ndim = dtype, ndim


class Reduction(Value):
    """Over those dimensions, or without any over all."""

    def __init__(self, name: str, operand: Value, dims: Sequence[int], keepdim: bool) -> None:
        super().__init__(name, operand, *dims, *["keepdim"] * keepdim)
        self.known_dtype = Value(name, operand).dtype
        if keepdim or dims:
            self.ndim = operand.ndim if keepdim else max(operand.ndim - len(dims), 0)


@lru_cache(maxsize=1024)
def _result_dtype(program: str, kinds: tuple[tuple[torch.dtype, bool], ...]) -> torch.dtype:
    with hidden_from_tracers():
        inputs = [torch.empty([1] * rank, dtype=dtype, device="meta") for dtype, rank in kinds]
        dtype: torch.dtype = torch.ops.lanewise.fused.default(inputs, program).dtype
    return dtype


def _word(constant: object) -> str:
    if isinstance(constant, float):
        return constant.hex()
    return str(constant).lower().removeprefix("torch.")


def encode(steps: Sequence[Value], inputs: Sequence[Value], outputs: Sequence[Value] = ()) -> str:
    """In the lowest version that has all of it. By default the output is the last step's result."""
    names = {value: f"x{i}" for i, value in enumerate(inputs)}
    parts = []
    for i, step in enumerate(steps):
        words = [names[x] if isinstance(x, Value) else _word(x) for x in step.arguments]
        parts.append(" ".join([step.name, *words]))
        names[step] = f"t{i}"
    if len(outputs) > 1:
        parts.append(" ".join(["out", *(names[x] for x in outputs)]))
    is_large = len(inputs) > VERSION_1_INPUTS or len(steps) > VERSION_1_STEPS
    ends_anew = len(outputs) > 1 or steps[-1].name in REDUCTIONS
    versions = [OPS[step.name].version for step in steps if step.name in OPS]
    version = max([2 if is_large or ends_anew else 1, *versions])
    return "; ".join([f"{version} {_word(torch.get_default_dtype())}", *parts])
