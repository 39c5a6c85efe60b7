"""isclose, allclose and equal."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from oracles import is_close
from support import DTYPES, FLOATS, HALVES, all_pairs, assert_same, edge_values, ops

pytestmark = pytest.mark.every_path

TOLERANCES = [(1e-5, 1e-8), (0, 0), (0, 1), (3, 0), (0.5, 2.0**63), (1e-50, 1e-50), (1e50, 1e300)]


def exactly(x):
    """As floats, unless the dtype has values that no double holds."""
    return (x if x.dtype in (torch.int64, torch.uint64) else x.double()).tolist()


def check(a, b, rtol, atol, equal_nan=False):
    pairs = zip(*(exactly(x) for x in (a, b)), strict=True)
    expected = torch.tensor([is_close(x, y, rtol, atol, equal_nan) for x, y in pairs])
    assert_same(ops.isclose(a, b, rtol, atol, equal_nan), expected, a, b)
    assert_same(ops.allclose(a, b, rtol, atol, equal_nan), expected.all())


@pytest.mark.parametrize("left", DTYPES, ids=str)
def test_edge_values_of_every_pair_of_dtypes(left):
    for right in DTYPES:
        a, b = all_pairs(*(torch.tensor(edge_values(d), dtype=d) for d in (left, right)))
        for index, (rtol, atol) in enumerate(TOLERANCES):
            check(a, b, rtol, atol, equal_nan=index % 2 == 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("rtol, atol", [(1e-5, 1e-8), (0.3, 0), (0, 0.1), (1e-3, 1e-44)])
def test_one_value_at_the_boundary_among_ordinary_ones(dtype, rtol, atol):
    for scale in (1, 1e-3, 1e-40, 1e30):
        b = (torch.randn(40, dtype=torch.float64) * scale).to(dtype)
        edge = (b.double() + atol + rtol * b.double().abs()).to(dtype)
        for index in range(40):
            for towards in (-math.inf, edge[index].item(), math.inf):
                a = b.clone()
                a[index] = edge[index].nextafter(torch.tensor(towards, dtype=dtype))
                check(a, b, rtol, atol)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_all_16_bit_floats_against_numpy_in_double(dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    column = torch.tensor(edge_values(dtype), dtype=dtype)[:, None]
    for a, b in ((every, column), (column, every)):
        expected = np.isclose(a.double().numpy(), b.double().numpy(), 0.01, 0.999, equal_nan=True)
        assert_same(ops.isclose(a, b, 0.01, 0.999, True), torch.from_numpy(expected), a, b)


def test_all_pairs_of_8_bit_values():
    every = torch.arange(256, dtype=torch.uint8)
    for left in (torch.uint8, torch.int8):
        for right in (torch.uint8, torch.int8):
            check(*all_pairs(every.view(left), every.view(right)), 0.1, 2)


def test_float64_has_atens_verdicts():
    b = torch.randn(100_000, dtype=torch.float64)
    a = b + (1e-8 + 1e-5 * b.abs())
    assert 0.1 < torch.isclose(a, b).double().mean() < 0.9
    assert_same(ops.isclose(a, b), torch.isclose(a, b), a, b)


@given(st.integers(-(2**63), 2**63 - 1), st.integers(0, 2**64 - 1), st.integers(-1, 1))
def test_the_difference_of_integers_is_exact(a, b, step):
    atol = float(abs(a - b))
    atol = math.nextafter(atol, max(step, 0) * 1e99) if step else atol
    x, y = torch.tensor([a] * 67), torch.tensor([b] * 67, dtype=torch.uint64)
    assert ops.isclose(x, y, 0, atol).tolist() == [abs(a - b) <= Fraction(atol)] * 67


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_scalar_is_rounded_to_the_tensor_but_a_reference_tensor_is_not(dtype):
    x = torch.full((67,), 0.1, dtype=dtype)
    assert ops.allclose(x, 0.1, 0, 0)
    assert ops.allclose(x, torch.tensor(0.1, dtype=torch.float64), 0, 0) == (dtype == torch.float64)


def test_the_distance_from_a_0_dim_int64_is_exact():
    a = torch.full((67,), -1e-30)
    for five in (torch.tensor(5), torch.tensor([5])):
        assert ops.isclose(a, five, 0, 5).tolist() == [False] * 67
        assert ops.isclose(five, -a, 0, 5).tolist() == [True] * 67


def test_infinite_tolerances_admit_all_finite_values():
    a = torch.tensor([1, 1, math.inf, math.nan]).repeat(17)
    b = torch.tensor([1e-30, 0, 1, 1]).repeat(17)
    assert ops.isclose(a, b, 0, math.inf).tolist() == [True, True, False, False] * 17
    assert ops.isclose(a, b, math.inf, 0).tolist() == [True, False, False, False] * 17
    assert ops.isclose(a, b, math.inf, 1).tolist() == [True, True, False, False] * 17


def test_allclose_broadcasts_and_equal_does_not():
    a, b = torch.ones(2, 3), torch.ones(3)
    assert_same(ops.allclose(a, b), torch.tensor(True))
    assert_same(ops.equal(a, b), torch.tensor(False))
    assert not ops.equal(a, torch.ones(4))
    assert ops.equal(a, a.to(torch.uint16))
    assert ops.equal(torch.tensor(3), 3)
    assert not ops.equal(a, 1)
    assert ops.equal(a[:0], a[:0])
    assert ops.allclose(a[:0], b)


def test_equal_compares_values_and_not_bits():
    nan = torch.full((67,), math.nan)
    assert not ops.equal(nan, nan)
    assert ops.equal(torch.zeros(67), -torch.zeros(67))
    assert not ops.equal(torch.tensor([2**53 + 1]), torch.tensor([2.0**53], dtype=torch.float64))


@pytest.mark.parametrize("op", [ops.allclose, ops.equal], ids=str)
def test_out_of_one_element_keeps_its_shape(op):
    x = torch.ones(5)
    out = torch.zeros(1, 1, dtype=torch.bool)
    assert op(x, x, out=out).tolist() == [[True]]
    assert op(x, x + 1, out=torch.empty(0, dtype=torch.bool)).tolist() is False


def test_a_difference_in_the_first_tile_ends_the_search():
    # 2^46 pairs, which would take hours to walk.
    steps = torch.arange(2.0**23)
    assert not ops.allclose(steps[:, None], steps[None, :])
