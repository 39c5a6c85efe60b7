"""Inputs that other libraries are known to get wrong, in a vector body and in a tail."""

from math import inf, nan

import pytest
import torch
from torch import bfloat16, float16, float32, float64, int8, int32, int64, uint8, uint16

from support import assert_same, op_named, ops

pytestmark = pytest.mark.every_path

# Op, dtype, a, b, options, result. A b in a tuple only makes sense as a scalar.
CASES = [
    ("isclose", int64, 2**40 + 60_000, 2**40, {"rtol": 0, "atol": 1}, False),
    ("isclose", int64, 2**60 + 1, 0, {"rtol": 0, "atol": 2.0**60}, False),
    ("isclose", bfloat16, 1, 0, {"rtol": 0, "atol": 0.999}, False),
    ("isclose", float32, 1, 0, {"rtol": 0, "atol": 0.99999999}, False),
    ("isclose", float32, 0.1, 0, {"rtol": 0, "atol": 0.1}, False),
    ("isclose", float16, 60_000, -60_000, {"rtol": 3}, True),
    ("isclose", float32, 3e38, -3e38, {"rtol": 3}, True),
    ("isclose", float64, 1.7e308, -1.7e308, {"rtol": 3}, True),
    ("isclose", float64, 1.7e308, -1.7e308, {"rtol": 1.5}, False),
    ("isclose", float32, inf, inf, {}, True),
    ("isclose", float32, nan, nan, {"equal_nan": True}, True),
    ("lt", uint8, 7, (300,), {}, True),
    ("lt", uint8, 200, (300,), {}, True),
    ("eq", int32, 5, (2**32 + 5,), {}, False),
    ("eq", float32, 0.1, 0.1, {}, True),
    ("gt", int64, 1_700_000_001, (1_700_000_000.5,), {}, True),
    ("floor_divide", int8, 100, (200,), {}, 0),
    ("remainder", int8, 100, (200,), {}, 100),
    ("div:trunc", int32, -(2**31), -1, {}, -(2**31)),
    ("div:trunc", int64, -(2**63), -1, {}, -(2**63)),
    ("remainder", int64, -(2**63), -1, {}, 0),
    ("remainder", int32, -9, 4, {}, 3),
    ("remainder", float64, 0.1, 1, {}, 0.1),
    ("floor_divide", float32, 9, 0.3, {}, 29),
    ("fmod", float32, 2.0**120, 3 * 2.0**-20, {}, 2.0**-20),
    ("floor_divide", bfloat16, 524, 3, {}, 174),
    ("add", float16, -60_000, (70_000.0,), {}, 10_000),
    ("add", bfloat16, 1, 87, {"alpha": 3}, 262),
    ("maximum", float32, 0.0, -0.0, {}, 0.0),
    ("maximum", float32, -0.0, 0.0, {}, 0.0),
    ("div", float32, 9, 10, {}, 0.9),
    ("add", uint16, 40_000, 1, {}, 40_001),
    ("absdiff", uint8, 3, 200, {}, 197),
    ("absdiff", torch.uint64, 0, 2**64 - 1, {}, 2**64 - 1),
]


@pytest.mark.parametrize("count", [1, 67])
@pytest.mark.parametrize("name, dtype, a, b, options, result", CASES, ids=str)
def test_known_fault(name, dtype, a, b, options, result, count):
    x = torch.tensor([a] * count, dtype=dtype)
    others = b if isinstance(b, tuple) else (b, torch.tensor([b] * count, dtype=dtype))
    expected = torch.tensor([result] * count, dtype=torch.bool if type(result) is bool else dtype)
    for other in others:
        assert_same(op_named(name)(x, other, **options), expected)
        assert_same(op_named(name)(x, other, **options, out=torch.empty_like(expected)), expected)
        if name == "isclose":
            assert ops.allclose(x, other, **options).item() is result


@pytest.mark.real_gpu
def test_subtracting_a_column_of_itself_in_place():
    x = torch.tensor([[5, 6, 7], [2, 4, 6]])
    assert ops.sub(x, x[:, :1], out=x).tolist() == [[0, 1, 2], [0, 2, 4]]


def test_an_out_that_is_reused_for_a_larger_result(recwarn, capfd):
    out = ops.sub(torch.ones(1, 2), torch.ones(2, 1), out=torch.empty(0))
    a, b = torch.randn(1, 3), torch.randn(3, 1)
    assert_same(ops.sub(a, b, out=out), a - b)
    # Under torch.ops, torch 2.11 prints a C++ warning instead of passing it to Python.
    assert "was resized" in capfd.readouterr().err + "".join(str(w.message) for w in recwarn)


def test_channels_last_with_contiguous():
    a = torch.randn(3, 4, 5, 5).contiguous(memory_format=torch.channels_last)
    for b in (torch.randn(3, 4, 5, 5), torch.randn(3, 1, 5, 5)):
        assert_same(ops.add(a, b), a + b)
