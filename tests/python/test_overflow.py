"""An intermediate that is out of range does not spoil a result that is in range."""

import math
import random
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest
import torch

import lanewise
from support import COMPLEX, DEVICE, FLOATS, assert_same, ops

pytestmark = pytest.mark.every_path

WIDE = [torch.bfloat16, torch.float32, torch.float64]


def top(dtype):
    """The greatest power of two."""
    return 2.0 ** (math.frexp(torch.finfo(dtype).max)[1] - 1)


def sizes(dtype, count, seed, low=-1.0):
    """Of both signs, with exponents from `low` times the greatest up to that, and many near it."""
    rng, most = random.Random(seed), math.frexp(top(dtype))[1]
    exponents = [
        rng.choice([most - rng.randint(0, 2), rng.randint(int(low * most), most)])
        for _ in range(count)
    ]
    values = [math.ldexp(rng.choice([-1, 1]) * rng.uniform(0.5, 0.99), e) for e in exponents]
    return torch.tensor(values, dtype=torch.float64).to(dtype)


def assert_near(actual, exact, slack, dtype):
    """Within some roundings of the terms' sizes. Returns whether the exact value is in range."""
    info = torch.finfo(dtype)
    error = 4 * Fraction(info.eps) * slack + 4 * Fraction(info.tiny) * Fraction(info.eps)
    if abs(exact) + error >= info.max:
        return False
    assert math.isfinite(actual), (actual, float(exact))
    assert abs(Fraction(actual) - exact) <= error, (actual, float(exact))
    return True


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("count", [1, 3, 67, 600])
def test_each_form_of_call_at_each_position(dtype, count):
    big = top(dtype)
    cases = [
        ("lerp", (-big, big, 0.25), {}, -big / 2),
        ("lerp", (big, -big, 0.75), {}, -big / 2),
        ("lerp", (-big, big, 0), {}, -big),
        ("addcmul", (0, big, 2**-4), {"value": 4}, big / 4),
        ("addcmul", (1, big, 0), {"value": big}, 1),
        ("addcmul", (0, big, 1 / big / 2), {"value": big}, big / 2),
        ("addcdiv", (0, big, 16), {"value": 4}, big / 4),
        ("addcdiv", (-1.5 * big, big, 0.5), {"value": 1}, big / 2),
    ]
    for name, values, options, result in cases:
        op = getattr(ops, name)
        for place in 0, count // 2, max(count - 9, 0), count - 1, slice(None):
            operands = [torch.full((count,), x, dtype=dtype) for x in (3, 2**-20, 2**-20)]
            expected = op(*operands, **options)
            for x, value in zip(operands, values, strict=True):
                x[place] = value
            expected[place] = result
            assert_same(op(*operands, **options), expected)
            program = " ".join(
                [f"1 float32; {name} x0 x1 x2", *map(float.hex, map(float, options.values()))]
            )
            fused = torch.ops.lanewise.fused([x.to(DEVICE) for x in operands], program)
            assert_same(fused.cpu(), expected)
            assert_same(getattr(ops, name + "_")(*operands, **options), expected)
    ends = torch.full((2, count), big, dtype=dtype)
    assert ops.lerp(-ends[0], ends[1], 0.25).tolist() == [-big / 2] * count


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_three_operands_against_fractions(dtype):
    a, b, c = (sizes(dtype, 1500, seed) for seed in range(3))
    weight, inverse = (
        torch.rand(1500).to(dtype),
        (1 / c.double()).clamp(-top(dtype), top(dtype)).to(dtype),
    )
    value = 3 * 2**40
    results = [
        ops.lerp(a, b, weight),
        ops.addcmul(a, b, inverse, value=value),
        ops.addcdiv(a, b, c, value=value),
    ]
    in_range = 0
    for row in zip(*(x.tolist() for x in (*results, a, b, c, weight, inverse)), strict=True):
        x, y, z, w, r = map(Fraction, row[3:])
        for actual, term in zip(row, (w * (y - x), value * y * r, value * y / z), strict=False):
            in_range += assert_near(actual, x + term, abs(x) + abs(term), dtype)
    assert in_range > 2500


def test_float16_beside_a_huge_value():
    x = torch.full((67,), 2.0**15, dtype=torch.float16)
    assert ops.addcmul(x, x, x * 0, value=2.0**120).tolist() == [2**15] * 67
    assert ops.addcdiv(x * 0, x, torch.tensor(2.0**125), value=2.0**120).tolist() == [1024] * 67


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_examples(dtype):
    big, info = top(dtype), torch.finfo(dtype)

    def full(number):
        return torch.full((67,), number, dtype=dtype)

    z = full(complex(big, big))
    assert ops.div(z, z).tolist() == [1] * 67
    assert ops.div(full(big), z).tolist() == [0.5 - 0.5j] * 67
    assert ops.div(z, 1 + 1j).tolist() == [big] * 67
    least = info.tiny * info.eps
    assert ops.div(full((1 + 2j) * least), full((3 + 1j) * least)).tolist()[0] == pytest.approx(
        0.5 + 0.5j
    )
    root = math.sqrt(big / 2) * 2
    assert (
        ops.mul(full(root * (1 + 0.25j)), root * (1 + 0.25j)).tolist()
        == [complex(big * 1.875, big)] * 67
    )
    assert ops.mul(z, z.conj().resolve_conj()).tolist() == [complex(math.inf, 0)] * 67
    assert (
        ops.add(full(big), full(complex(-big / 2, big / 2)), alpha=2 - 2j).tolist()
        == [complex(big, math.inf)] * 67
    )


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_quotients_against_fractions(dtype):
    part = dtype.to_real()
    a, b = (
        torch.complex(sizes(part, 1500, n, -1.15), sizes(part, 1500, n + 1, -1.15)) for n in (0, 2)
    )
    b[::2] = (a * (torch.rand(1500, dtype=dtype) / 2))[::2]
    in_range = 0
    for x, y, actual in zip(a.tolist(), b.tolist(), ops.div(a, b).tolist(), strict=True):
        p, q, r, s = map(Fraction, (x.real, x.imag, y.real, y.imag))
        if r or s:
            re, im = (p * r + q * s) / (r * r + s * s), (q * r - p * s) / (r * r + s * s)
            in_range += assert_near(actual.real, re, max(abs(re), abs(im)), dtype)
            in_range += assert_near(actual.imag, im, max(abs(re), abs(im)), dtype)
    assert in_range > 2000


@pytest.mark.parametrize("p", [2, 3, 1.5, 100, -2, -40])
@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
def test_dist_at_any_scale(dtype, p):
    most = math.log2(top(dtype))
    for count, scale in (3, 0.9), (67, -0.9), (70_001, 0.6), (70_001, -0.6), (67, 0.1):
        x = ((torch.rand(5, dtype=torch.float64) + 0.5) * 2 ** (scale * most)).to(dtype)
        x[1] = 2 ** (-math.copysign(0.95, p) * most)  # Its term is too small to count.
        values = x.repeat(count)
        with localcontext(prec=30):
            exact = (sum(Decimal(v) ** Decimal(p) for v in x.tolist()) * count) ** (1 / Decimal(p))
        rel = max(torch.finfo(dtype).eps, count * 1e-15)
        assert ops.dist(values, 0, p).item() == pytest.approx(float(exact), rel=rel, abs=0)
        for special, result in (math.nan, math.nan), (math.inf if p > 0 else 0,) * 2:
            values[2] = special
            assert_same(ops.dist(values, 0, p), torch.tensor(result, dtype=dtype))
    assert ops.dist(x, x, p).item() == 0


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_zero_remainder_has_the_sign_of_the_divisor(dtype):
    for a, b in (-6.0, 3.0), (6.0, -3.0), (-0.0, 3.0), (0.0, -math.inf), (-top(dtype), 0.5):
        x, expected = (torch.full((67,), v, dtype=dtype) for v in (a, a % b))
        assert_same(lanewise.remainder(x, b), expected)
        assert_same(lanewise.remainder(a, torch.full_like(x, b)), expected)
        assert_same(lanewise.fuse(lambda x, b=b: (x * 1) % b)(x), expected)
