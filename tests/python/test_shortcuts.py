"""Calls that the CPU runs in a cheaper way than their op's loop give that loop's results."""

import pytest
import torch

from support import ATEN_DTYPES, FLOATS, HALVES, assert_same, edge_values, ops


def layouts(dtype):
    """Edge values: few, over several tiles, with a step, sliced, transposed and expanded."""
    values = torch.tensor(edge_values(dtype), dtype=dtype)
    x = values.repeat(60_000 // len(values) + 1)[:60_000].view(300, 200)
    return [values[0], values, x, x[:, ::3], x[:, :5], x.T, values.expand(7, -1)]


@pytest.mark.parametrize("dtype", ATEN_DTYPES[1:], ids=str)
@pytest.mark.parametrize("exponent", [0, 1, 0.0, -0.0, 1.0, -1.0], ids=repr)
def test_pow_to_a_trivial_exponent(exponent, dtype):
    for x in layouts(dtype):
        result = torch.result_type(x, exponent)
        expected = torch.pow(x.to(result), exponent)
        if exponent == -1:
            expected = (1 / x.to(result).double()).to(result)
        assert_same(ops.pow(x, exponent), expected)
        wide = torch.empty(*x.shape, 2, dtype=torch.float64)[..., 0]
        assert_same(ops.pow(x, exponent, out=wide), expected.double())
        if result == dtype:
            assert_same(ops.pow_(x.clone(), exponent), expected)


@pytest.mark.parametrize("base", [-1.0, 0.0, 1.0])
def test_the_base_of_a_square_is_not_taken_for_its_exponent(base):
    assert ops.pow(torch.tensor(base, dtype=torch.float64), 2).item() == base**2


@pytest.mark.parametrize("dtype", [d for d in ATEN_DTYPES if d not in FLOATS], ids=str)
@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite"])
def test_predicates_of_integers(name, dtype):
    for x in layouts(dtype):
        assert_same(getattr(ops, name)(x), getattr(torch, name)(x))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_copysign_of_every_16_bit_float(dtype):
    x = torch.arange(2**16).to(torch.int16).view(dtype)
    signs = x[torch.randperm(len(x), generator=torch.Generator().manual_seed(0))].nan_to_num()
    for other in (signs, -0.0, 1e-30, torch.tensor(-1e-30)):
        assert_same(ops.copysign(x, other), torch.copysign(x.float(), other).to(dtype))
