"""Generated shapes and layouts."""

import math

import torch
from hypothesis import strategies as st

SHAPES = st.lists(st.sampled_from([1, 2, 3, 2, 4, 5, 17, 70, 130, 0]), max_size=5).filter(
    lambda shape: math.prod(size or 1 for size in shape) <= 100_000
)


@st.composite
def laid_out(draw, shape, dtype, stretches=True):
    """Values from 1 to 9, in a permuted, stepped, offset and maybe stretched tensor."""
    own = list(shape)
    if stretches:
        own = [size if draw(st.integers(0, 3)) else 1 for size in shape]
    order = draw(st.permutations(range(len(own))))
    strides, span = [0] * len(own), draw(st.sampled_from([1, 1, 1, 2, 3, 5]))
    for dim in reversed(order):
        strides[dim] = span
        span = span * max(own[dim], 1) + draw(st.sampled_from([0, 0, 0, 1]))
    offset = draw(st.integers(0, 3))
    tensor = torch.randint(1, 10, (span + offset,)).to(dtype).as_strided(own, strides, offset)
    if stretches and draw(st.booleans()):
        return tensor.expand(shape)
    while stretches and tensor.dim() and tensor.shape[0] == 1 and draw(st.booleans()):
        tensor = tensor[0]
    return tensor
