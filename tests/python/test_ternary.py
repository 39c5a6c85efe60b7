"""The ops of three operands, copy and the masked ops."""

import itertools
import math
from fractions import Fraction

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from oracles import wrapped
from strategies import SHAPES, laid_out
from support import (
    ATEN_DTYPES,
    COMPLEX,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    assert_same,
    edge_values,
    edges,
    op_named,
    ops,
)

pytestmark = pytest.mark.every_path

EXACT = {
    "clamp": lambda x, low, high: min(max(x, low), high),
    "addcmul": lambda a, b, c: a + b * c,
    "affine": lambda x, mul, add: x * mul + add,
}


def triples(dtype):
    values = edge_values(dtype)
    picks = torch.randint(len(values), (3, 5000)).tolist()
    return [torch.tensor([values[i] for i in row], dtype=dtype) for row in picks]


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", EXACT)
def test_integers_wrap_only_in_the_result(name, dtype):
    operands = triples(dtype)
    expected = wrapped(list(map(EXACT[name], *(x.tolist() for x in operands))), dtype)
    assert_same(op_named(name)(*operands), expected, *operands)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_the_bounds_of_clamp_keep_their_true_values(dtype):
    x = edges(dtype).repeat(5)
    bounds = [-(2**63), -300, -1, 5, 300, 2**40, 2**63, 2**64 - 1]
    for low, high in itertools.product(bounds, bounds):
        expected = wrapped([min(max(value, low), high) for value in x.tolist()], dtype)
        assert_same(ops.clamp(x, low, high), expected, x, low, high)
        singles = [
            torch.tensor(b, dtype=torch.uint64 if b >= 2**63 else torch.int64) for b in (low, high)
        ]
        assert_same(ops.clamp(x, *singles), expected, x, low, high)
    for bound in bounds:
        assert_same(ops.clamp(x, bound), wrapped([max(v, bound) for v in x.tolist()], dtype))
        assert_same(ops.clamp(x, None, bound), wrapped([min(v, bound) for v in x.tolist()], dtype))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_clamp_of_floats_is_atens(dtype):
    x = edges(dtype).repeat(3)
    for low, high in itertools.product([None, -0.0, 0.0, 0.5, 3, -math.inf, math.nan], repeat=2):
        if (low, high) != (None, None):
            expected = x * math.nan if math.nan in (low, high) else torch.clamp(x, low, high)
            assert_same(ops.clamp(x, low, high), expected, x, low, high)
    operands = triples(dtype)
    expected = torch.clamp(*operands) + 0  # The sign of its zeros depends on their position.
    assert_same(ops.clamp(*operands) + 0, expected, *operands)


def fused(a, b, c):
    """For finite tensors of at most 32 bits: a * b + c, rounded once to float32."""
    exact = [
        Fraction(x) * Fraction(y) + Fraction(z)
        for x, y, z in zip(*(t.tolist() for t in (a, b, c)), strict=True)
    ]
    return torch.tensor([float(value) for value in exact], dtype=torch.float64).float()


@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
def test_the_roundings_of_floats(dtype):
    operands = torch.randn(3, 999).to(dtype)
    a, b, c = operands.float()
    assert_same(ops.affine(*operands), fused(a, b, c).to(dtype))
    assert_same(ops.addcmul(*operands, value=0.3), fused(0.3 * b, c, a).to(dtype))
    assert_same(ops.addcdiv(*operands, value=0.3), (a + 0.3 * b / c).to(dtype))
    near = c.abs() < 0.5
    assert_same(ops.lerp(*operands), fused(c - (~near).float(), b - a, a.where(near, b)).to(dtype))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_single_value_beside_16_bit_floats_stays_float32(dtype):
    rows = torch.randn(3, 67).to(dtype)
    for places in itertools.product([False, True], repeat=3):
        if not all(places):
            operands = [torch.tensor(0.1 * (i + 1)) if places[i] else rows[i] for i in range(3)]
            expected = fused(*(x.float().expand(67) for x in operands)).to(dtype)
            assert_same(ops.affine(*operands), expected)


NUMERIC = st.sampled_from(ATEN_DTYPES[1:])


@settings(max_examples=900)
@given(
    st.data(),
    st.sampled_from(["where", "clamp", "addcmul", "masked_fill", "masked_scatter"]),
    SHAPES,
    NUMERIC,
)
def test_values_and_strides_are_atens(data, name, shape, dtype):
    def tensor(dtype=None):
        dtype = dtype or data.draw(st.just(first.dtype) | NUMERIC)
        return data.draw(laid_out(shape, dtype))

    def mask():
        bools = data.draw(laid_out(shape, torch.bool))
        bools.untyped_storage().copy_(
            (torch.rand(bools.untyped_storage().nbytes()) < 0.5).untyped_storage()
        )
        return bools

    first = data.draw(laid_out(shape, dtype))
    has_number = data.draw(st.booleans())
    operands = {
        "where": lambda: (mask(), first, 3 if has_number else tensor()),
        "clamp": lambda: (first, 3, 7) if has_number else (first, tensor(), tensor()),
        "addcmul": lambda: (first, tensor(), tensor()),
        "masked_fill": lambda: (first, mask(), 3),
        "masked_scatter": lambda: (first, mask(), data.draw(laid_out(shape, dtype, False))),
    }[name]()
    assume(name != "masked_scatter" or math.prod(shape) > 0)  # Its source would be too short.
    actual, expected = op_named(name)(*operands), op_named(name, torch)(*operands)
    assert_same(actual, expected)
    assert actual.stride() == expected.stride() or actual.numel() == 0


@pytest.mark.filterwarnings("ignore:.*Casting complex values")
@pytest.mark.parametrize("source", [*DTYPES, *COMPLEX], ids=str)
def test_copy_casts_as_aten_does(source):
    for target in [*DTYPES, *COMPLEX]:
        values = edges(source.to_real()) if source.is_complex else edges(source)
        if values.is_floating_point() and target in INTEGERS:
            info = torch.iinfo(target)
            values = values[
                (values.double() > float(info.min - 1)) & (values.double() < float(info.max))
            ]
        values = torch.complex(values, values.flip(0)) if source.is_complex else values
        values = values.repeat(1 + 67 // len(values))
        blank = torch.zeros(2, len(values), dtype=target)
        assert_same(ops.copy(blank, values), blank.clone().copy_(values))
        assert_same(ops.copy_(blank.clone(), values[1]), blank.clone().copy_(values[1]))


def test_a_float_that_does_not_fit_an_integer_is_the_same_everywhere():
    x = torch.tensor([300.5, -1.5, 3e9, 1e30, -math.inf, math.nan]).repeat(67)
    assert ops.copy(x.byte(), x).tolist() == [44, 255, 0, 0, 0, 0] * 67
    assert ops.copy(x.int(), x).tolist() == [300, -1, *[-(2**31)] * 4] * 67
    assert ops.copy(x.long(), x).tolist() == [300, -1, 3 * 10**9, *[-(2**63)] * 3] * 67


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_copy_within_a_dtype_keeps_every_bit(dtype):
    noise = torch.randint(0, 256, (99, 67, 8), dtype=torch.uint8)
    noise[:, ::2, 1::2] = 0xFF  # NaNs with payloads.
    x = noise.view(dtype).transpose(0, 1)
    assert torch.equal(
        ops.copy_(torch.empty(x.shape, dtype=dtype), x).view(torch.uint8), noise.transpose(0, 1)
    )


def test_masked_scatter_reads_a_source_that_is_also_self_as_it_was():
    x = torch.arange(200.0)
    mask = x % 3 != 0
    assert_same(
        ops.masked_scatter_(x, mask, x),
        torch.arange(200.0).masked_scatter(mask, torch.arange(200.0)),
    )


def test_masked_scatter_on_threads():
    torch.set_num_threads(3)
    x, source = torch.randn(2, 700, 301)
    for mask in (torch.rand(700, 301) < 0.3, torch.rand(700, 1) < 0.5):
        assert_same(ops.masked_scatter(x, mask, source.T), x.masked_scatter(mask, source.T))
