"""pow, atan2, hypot and dist, against NumPy in wider floats."""

import math

import numpy as np
import pytest
import torch

from support import APPROXIMATE, FLOATS, all_pairs, assert_same, edges, op_named, ops

pytestmark = pytest.mark.every_path

NUMPY = {"pow": np.power, "atan2": np.arctan2, "hypot": np.hypot}


def assert_within_2_ulp(name, actual, a, b):
    wide = [
        torch.as_tensor(x, dtype=torch.float64).expand(actual.shape).numpy().astype(np.longdouble)
        for x in (a, b)
    ]
    with np.errstate(all="ignore"):
        exact = NUMPY[name](*wide)
        # glibc's powl for x87 is wrong for -inf to the power of -2**63.
        exact = np.where(np.isinf(wide[0]), NUMPY[name](*(x.astype(float) for x in wide)), exact)
        rounded = torch.as_tensor(exact.astype(np.float64)).to(actual.dtype)
        info = torch.finfo(actual.dtype)
        ulp = np.exp2(np.floor(np.log2(np.maximum(np.abs(exact), info.tiny)))) * info.eps
        near = torch.as_tensor(np.abs(actual.double().numpy() - exact) <= 2 * ulp)
    is_special = torch.as_tensor((exact == 0) | ~np.isfinite(exact))
    assert_same(torch.where(near & ~is_special, rounded, actual), rounded, a, b)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", APPROXIMATE)
def test_edge_and_random_values(name, dtype):
    for a, b in (all_pairs(edges(dtype), edges(dtype)), (4 * torch.randn(2, 20_000)).to(dtype)):
        for x in (a, a.abs()):
            assert_within_2_ulp(name, op_named(name)(x, b), x, b)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("exponent", [2, 3, 1, 0, 0.5, -0.5, -1, -2, 4, -3, 1.5])
def test_a_number_as_the_exponent(dtype, exponent):
    x = torch.cat([edges(dtype), torch.randn(999).to(dtype)])
    actual = ops.pow(x, exponent)
    assert_within_2_ulp("pow", actual, x, exponent)
    assert_same(ops.pow(x, torch.full_like(x, exponent)), actual)


def test_small_whole_powers_have_atens_bits():
    x = torch.randn(999)
    for exponent in (2, 3, -1):
        assert_same(ops.pow(x, exponent), x**exponent)


@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
def test_an_exact_power_is_exact(dtype):
    pairs = [(x, y) for x in range(2, 200) for y in range(25) if x**y < 2**24]
    pairs += [(2, y) for y in range(-149, 128)]
    x, y = torch.tensor(pairs, dtype=dtype).T
    assert ops.pow(x, y).tolist() == [x**y for x, y in pairs]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("p", [2, 1, 0, 3, 0.5, -1, math.inf, -math.inf])
def test_dist(dtype, p):
    a, b = (torch.randn(70, 1, 31) / 64).to(dtype), (torch.randn(31, 29) / 64 + 0.2).to(dtype).T
    expected = np.linalg.norm((a.double() - b.double()).numpy().ravel(), p)
    rtol = max(torch.finfo(dtype).eps, 1e-13)
    torch.testing.assert_close(
        ops.dist(a, b, p), torch.tensor(expected).to(dtype), rtol=rtol, atol=0
    )
    a[40, 0, 7] = math.nan
    assert ops.dist(a, b, p).isnan() == (p != 0)


def test_dist_counts_every_repeat_and_does_not_overflow_in_float32():
    assert ops.dist(torch.ones(1).expand(10_000), 0).item() == 100
    assert ops.dist(torch.full((4,), 2.0**100), 0).item() == 2.0**101
    assert ops.dist(torch.ones(0), 1).item() == 0
