"""Every op on every mix of dtypes, bit for bit."""

import math
from fractions import Fraction

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from oracles import exact, in_floats, promoted, wrapped
from support import (
    ARITHMETIC,
    BITS,
    COMPARISONS,
    DIVISIONS,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    LOGICAL,
    SHIFTS,
    SUBTRACTIONS,
    all_pairs,
    assert_same,
    edges,
    op_named,
    ops,
)

pytestmark = pytest.mark.every_path

FLOAT_OPS = [*ARITHMETIC, *COMPARISONS, "copysign"]
OPS = [*FLOAT_OPS, *BITS, *LOGICAL, "pow"]


def is_single(x):
    return not torch.is_tensor(x) or x.dim() == 0


def numbers(x, count):
    return x.expand(count).tolist() if torch.is_tensor(x) else [x] * count


def as_tensor(x):
    if torch.is_tensor(x):
        return x
    dtype = {float: torch.float64, bool: torch.bool, int: torch.int64}[type(x)]
    return torch.tensor(x, dtype=torch.uint64 if type(x) is int and x >= 2**63 else dtype)


def expected_comparison(name, a, b, count):
    def rounded(x, other):
        is_rounded = not torch.is_tensor(x) or (x.dim() < other.dim() and x.is_floating_point())
        return as_tensor(x).to(other.dtype) if is_rounded and other.is_floating_point() else x

    x, y = rounded(a, as_tensor(b)), rounded(b, a)
    return exact(name, numbers(x, count), numbers(y, count), torch.bool)


def expected_arithmetic(name, a, b, count):
    """None where the op must refuse the dtypes."""
    dtype = promoted(a, b)
    has_bool = torch.bool in (as_tensor(a).dtype, as_tensor(b).dtype)
    if dtype is None or (name in SUBTRACTIONS and has_bool):
        return None
    if name in (*DIVISIONS, *SHIFTS, "pow") and dtype == torch.bool:
        return None
    if name in BITS and dtype.is_floating_point:
        return None
    if name in ("div", "copysign") and not dtype.is_floating_point:
        dtype = torch.float32
    if not dtype.is_floating_point:
        return exact(name, numbers(a, count), numbers(b, count), dtype)
    wide = torch.float32 if dtype in HALVES else dtype
    x, y = (as_tensor(x).to(wide if is_single(x) else dtype).to(wide) for x in (a, b))
    return in_floats(name, x, y).to(dtype)


def check(name, a, b):
    """For 1-D tensors, of which one may be 0-dim, or a Python number on the right."""
    count = max(a.numel(), as_tensor(b).numel())
    has_float = a.is_floating_point() or as_tensor(b).is_floating_point()
    if name == "pow" and (has_float or (not torch.is_tensor(b) and b < 0)):
        return  # See test_math.py and test_errors.py.
    if name in LOGICAL:
        return assert_same(
            op_named(name)(a, b), exact(name, numbers(a, count), numbers(b, count), torch.bool)
        )
    if name in DIVISIONS and not has_float:
        if is_single(b) and as_tensor(b).item() == 0:
            return
        if not is_single(b):
            b = torch.tensor([value or 1 for value in b.tolist()], dtype=b.dtype)
    oracle = expected_comparison if name in COMPARISONS else expected_arithmetic
    expected = oracle(name, a, b, count)
    if expected is None:
        with pytest.raises(NotImplementedError, match="bool|uint64|floats"):
            op_named(name)(a, b)
    else:
        assert_same(op_named(name)(a, b), expected, a, b)


@pytest.mark.parametrize("name", OPS)
def test_edge_values_of_every_pair_of_dtypes(name):
    for left in DTYPES:
        for right in DTYPES:
            check(name, *all_pairs(edges(left), edges(right)))


@pytest.mark.parametrize("name", OPS)
def test_scalars_and_0_dim_tensors_keep_their_value(name):
    scalars = [True, 0, 3, -1, -7, 200, -129, 70_000, 2**32 + 5, -(2**63), 2**63, 2**64 - 1]
    scalars += [0.1, -2.5, 70_000.0, 1_700_000_000.5, 1e300, math.inf, math.nan]
    singles = [as_tensor(scalar) for scalar in scalars]
    singles += [edges(dtype)[-2] for dtype in DTYPES]
    for dtype in DTYPES:
        tensor = edges(dtype).repeat(1 + 67 // len(edges(dtype)))
        for scalar in scalars:
            check(name, tensor, scalar)
        for single in singles:
            check(name, tensor, single)
            check(name, single, tensor)


@pytest.mark.parametrize("name", OPS)
def test_all_pairs_of_8_bit_values(name):
    every = torch.arange(256, dtype=torch.uint8)
    for left in (torch.uint8, torch.int8):
        for right in (torch.uint8, torch.int8):
            check(name, *all_pairs(every.view(left), every.view(right)))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("name", FLOAT_OPS)
def test_all_16_bit_floats_against_edge_values(name, dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    column = edges(dtype)[:, None]
    for a, b in ((every, column), (column, every)):
        expected = in_floats(name, a.float(), b.float())
        expected = expected if name in COMPARISONS else expected.to(dtype)
        assert_same(op_named(name)(a, b), expected, a, b)
        dense = [x.contiguous() for x in torch.broadcast_tensors(a, b)]
        assert_same(op_named(name)(*dense), expected, a, b)


def random_bits(count, dtype):
    """Floats of any exponent, or integers of any length and sign."""
    bits = torch.randint(0, 256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)
    if dtype.is_floating_point:
        return bits
    lengths = torch.randint(0, 8 * dtype.itemsize, (count,)).tolist()
    return torch.tensor([v >> n for v, n in zip(bits.tolist(), lengths, strict=True)], dtype=dtype)


@pytest.mark.parametrize("dtype", [*INTEGERS[2:], torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_of_random_bits(name, dtype):
    a, b = random_bits(20_000, dtype), random_bits(20_000, dtype)
    check(name, a, b)
    for divisor in [*edges(dtype), *b[:30]]:
        check(name, torch.cat([a[:200], edges(dtype)]), divisor)


@pytest.mark.parametrize("dtype", [torch.int32, torch.uint32, torch.int64], ids=str)
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_beside_exact_multiples(name, dtype):
    limit = min(torch.iinfo(dtype).max, 2**51 - 1)
    b = (2 ** (torch.rand(30_000, dtype=torch.float64) * math.log2(limit / 2))).long()
    a = torch.randint(2, limit, b.shape) // b * b + torch.randint(-1, 2, b.shape)
    if dtype.is_signed:
        a, b = (x * (torch.randint(0, 2, x.shape) * 2 - 1) for x in (a, b))
    check(name, a.to(dtype), b.to(dtype))


@given(st.data(), st.sampled_from(OPS), st.sampled_from(DTYPES), st.sampled_from(DTYPES))
def test_generated_values(data, name, left, right):
    def draw(dtype):
        if dtype.is_floating_point:
            values = st.floats(width=64 if dtype == torch.float64 else 32)
        elif dtype == torch.bool:
            values = st.booleans()
        else:
            values = st.integers(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
        return torch.tensor(data.draw(st.lists(values, min_size=1, max_size=9)), dtype=dtype)

    check(name, *all_pairs(draw(left), draw(right)))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("alpha", [0, -1, 3, 300, -(2**40) - 1])
def test_integer_alpha_wraps_only_the_result(dtype, alpha):
    a, b = all_pairs(edges(dtype), edges(dtype))
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    assert_same(ops.add(a, b, alpha=alpha), wrapped([x + alpha * y for x, y in pairs], dtype))
    assert_same(ops.sub(a, b, alpha=alpha), wrapped([x - alpha * y for x, y in pairs], dtype))
    assert_same(ops.rsub(a, b, alpha=alpha), wrapped([y - alpha * x for x, y in pairs], dtype))


@pytest.mark.parametrize("alpha", [False, True, 0, 256])
def test_bool_alpha(alpha):
    a, b = all_pairs(edges(torch.bool), edges(torch.bool))
    assert_same(ops.add(a, b, alpha=alpha), a | (b & bool(alpha)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_alpha_is_one_fused_multiply_add(dtype):
    # With a = -alpha * b rounded, the exact result is the product's rounding error, and it is
    # representable. Two roundings would give 0.
    alpha = 1.375 + 2**-7
    b = (torch.rand(67, dtype=torch.float64) + 1).to(dtype)
    a = (b.double() * -alpha).to(dtype)
    errors = [
        float(Fraction(x) + Fraction(alpha) * Fraction(y))
        for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    expected = torch.tensor(errors, dtype=dtype)
    assert expected.any()
    assert_same(ops.add(a, b, alpha=alpha), expected)
    assert_same(ops.sub(a, b, alpha=-alpha), expected)
    assert_same(ops.rsub(b, a, alpha=-alpha), expected)


def test_any_nonzero_byte_is_true():
    odd = torch.tensor([0, 1, 2, 255], dtype=torch.uint8).repeat(67)
    assert ops.equal(odd.view(torch.bool), odd != 0)
    assert_same(ops.mul(odd.view(torch.bool), 3), (odd != 0) * 3)


@pytest.mark.parametrize("default", FLOATS, ids=str)
def test_the_default_dtype_is_obeyed(default):
    torch.set_default_dtype(default)
    x = torch.arange(1, 68)
    assert_same(ops.div(x, x.flip(0)), x / x.flip(0))
    assert_same(ops.mul(x, 0.5), x * 0.5)
    assert_same(ops.add(torch.tensor(-70_000), 70_000.5), torch.tensor(0.5))


def test_remainder_of_a_scalar_by_a_tensor():
    x = torch.tensor([3, -3, 100], dtype=torch.int8)
    assert ops.remainder(1000, x).tolist() == [1, -2, 0]
    assert_same(ops.remainder(2.5, x), torch.remainder(2.5, x))
