"""The complex and float8 dtypes."""

import cmath
import math
from fractions import Fraction

import pytest
import torch

from support import ATEN_DTYPES, COMPLEX, FLOAT8, HALVES, all_pairs, assert_same, op_named, ops

pytestmark = pytest.mark.every_path


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_sums_and_products_are_those_of_the_parts(dtype):
    a, b = torch.randn(2, 40, 67, dtype=dtype)
    for x, y in ((a, b), (a, b[0]), (a[:, :1], b), (a[:, :40], b[:, :40].T), (a[:, ::3], b[0, 0])):
        assert_same(ops.add(x, y), torch.complex(x.real + y.real, x.imag + y.imag))
        assert_same(ops.rsub(y, x), torch.complex(x.real - y.real, x.imag - y.imag))
        parts = x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real
        assert_same(ops.mul(x, y), torch.complex(*parts))
        assert_same(ops.where(x.real > 0, x, y), torch.where(x.real > 0, x, y))
    for alpha in (3, 2 - 1j):
        torch.testing.assert_close(ops.sub(a, b, alpha=alpha), torch.sub(a, b, alpha=alpha))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_division_is_accurate_at_any_scale(dtype):
    info = torch.finfo(dtype)
    for scale in (1, info.max / 64, info.tiny * 64):
        a, b = torch.randn(2, 300, dtype=dtype) * scale
        for x, y, quotient in zip(a.tolist(), b.tolist(), ops.div(a, b).tolist(), strict=True):
            p, q, r, s = map(Fraction, (x.real, x.imag, y.real, y.imag))
            exact = complex((p * r + q * s) / (r * r + s * s), (q * r - p * s) / (r * r + s * s))
            assert abs(quotient - exact) <= 2 * info.eps * abs(exact)
    assert_same(ops.div(a, 10), torch.complex(a.real / 10, a.imag / 10))
    assert_same(ops.div(a, 0), a / 0)


@pytest.mark.cpu_only
def test_a_lazily_conjugated_operand_or_out():
    a, b, out = torch.randn(3, 67, dtype=torch.complex64)
    assert_same(ops.add(a.conj(), b), a.conj() + b)
    ops.add(a, b, out=out.conj())
    assert_same(out, (a + b).conj())


@pytest.mark.parametrize("name", ["add", "mul", "eq", "ne"])
def test_promotion_is_atens(name):
    numbers = [2, 0.5, 2 + 0j, 1j]
    tensors = [torch.tensor([1, 0, 2]).to(dtype) for dtype in [*ATEN_DTYPES, *COMPLEX]]
    for a in tensors + [x[2] for x in tensors]:
        for b in tensors + [x[2] for x in tensors] + numbers:
            has_half = any(getattr(x, "dtype", None) in HALVES for x in (a, b))
            if not has_half and torch.result_type(a, b).is_complex:
                assert_same(op_named(name)(a, b), op_named(name, torch)(a, b))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
@pytest.mark.parametrize("equal_nan", [False, True])
def test_closeness_is_by_the_modulus(dtype, equal_nan):
    parts = [0, 1, 1.03, -3, 4, torch.finfo(dtype).max, math.inf, math.nan]
    values = torch.tensor([complex(re, im) for re in parts for im in parts], dtype=dtype)
    a, b = all_pairs(values, values)

    def is_close(x, y):
        if not (cmath.isfinite(x) and cmath.isfinite(y)):
            return x == y or (equal_nan and cmath.isnan(x) and cmath.isnan(y))
        return abs(x / 8 - y / 8) <= 0.01 / 8 + 0.9 * abs(y / 8)

    assert ops.isclose(a, b, 0.9, 0.01, equal_nan).tolist() == list(
        map(is_close, a.tolist(), b.tolist())
    )
    assert ops.allclose(values, values, equal_nan=equal_nan) == equal_nan
    assert ops.equal(values[:5], values[:5].cdouble())
    assert not ops.equal(values[:5], values[:5].real)


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_every_float8_value_is_read_exactly(dtype):
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    for other in (every, every.float(), every.double(), every.bfloat16(), every.float().cfloat()):
        expected = torch.isclose(
            *torch.broadcast_tensors(every.double()[:, None], every.double()), 0, 0, True
        )
        assert_same(ops.isclose(every[:, None], other, 0, 0, True), expected)
    assert ops.equal(every[:100], every[:100].half())
    assert ops.allclose(every[:100], every[:100].float() * 1.01, rtol=0.02)
    assert_same(ops.isclose(every, 1), every.float() == 1)
