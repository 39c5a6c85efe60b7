"""Questions about the shapes and strides in a graph, which add no guard to it."""

from collections.abc import Sequence
from contextlib import ExitStack

import torch
from torch import Tensor

from lanewise._private import suggested_memory_format


def _holds(condition: bool | torch.SymBool) -> bool:
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(condition)


def has_same_shape(a: Tensor, b: Tensor) -> bool:
    return a.ndim == b.ndim and all(_holds(x == y) for x, y in zip(a.shape, b.shape, strict=True))


def is_laid_out_like(actual: Tensor, expected: Tensor) -> bool:
    dimensions = zip(expected.shape, actual.stride(), expected.stride(), strict=True)
    same = [(_holds(a == b), _holds(size == 1)) for size, a, b in dimensions]
    return all(stride for stride, _ in same) or (
        all(map(any, same)) and suggested_memory_format(actual) == suggested_memory_format(expected)
    )


def gives_layouts(program: str, inputs: list[Tensor], expected: Sequence[Tensor]) -> bool:
    """Later views may rely on the strides, and convolutions on the memory format."""
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        if mode := getattr(expected[0], "fake_mode", None):
            stack.enter_context(mode)
            if mode.shape_env:
                stack.enter_context(mode.shape_env.suppress_guards())
        try:
            actual = torch.ops.lanewise.fused_multi.default(inputs, program)
            return all(map(is_laid_out_like, actual, expected))
        except RuntimeError:  # A question about a size that depends on data.
            return False
