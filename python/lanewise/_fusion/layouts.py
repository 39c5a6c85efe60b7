"""Questions about the shapes and strides in a graph, which add no guard to it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor

from lanewise._private import suggested_memory_format, without_proxy_tracing


def _holds(condition: bool | torch.SymBool) -> bool:
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(condition)


def has_same_shape(a: Tensor, b: Tensor) -> bool:
    return a.ndim == b.ndim and all(_holds(x == y) for x, y in zip(a.shape, b.shape, strict=True))


def has_order_of(actual: Tensor, expected: Tensor) -> bool:
    """Whether they have the same strides, in the dimensions that are longer than 1."""
    dimensions = zip(expected.shape, actual.stride(), expected.stride(), strict=True)
    return all(_holds(a == b) or _holds(size == 1) for size, a, b in dimensions)


def is_laid_out_like(actual: Tensor, expected: Tensor) -> bool:
    return all(_holds(a == b) for a, b in zip(actual.stride(), expected.stride(), strict=True)) or (
        has_order_of(actual, expected)
        and suggested_memory_format(actual) == suggested_memory_format(expected)
    )


@contextmanager
def computing_on(example: Tensor) -> Iterator[None]:
    """For ops on a graph's example values, which no tracer should see."""
    with ExitStack() as stack:
        stack.enter_context(without_proxy_tracing())
        stack.enter_context(torch.no_grad())
        if mode := getattr(example, "fake_mode", None):
            stack.enter_context(mode)
            if mode.shape_env:
                stack.enter_context(mode.shape_env.suppress_guards())
        yield


def gives_layouts(program: str, inputs: list[Tensor], expected: Sequence[Tensor]) -> bool:
    """Later views may rely on the strides, and convolutions on the memory format."""
    with computing_on(expected[0]):
        try:
            actual = torch.ops.lanewise.fused_multi.default(inputs, program)
            return all(map(has_same_shape, actual, expected)) and all(
                map(is_laid_out_like, actual, expected)
            )
        except RuntimeError:  # A question about a size that depends on data.
            return False
