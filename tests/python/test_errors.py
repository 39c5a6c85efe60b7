"""Bad input raises an error that names its cause, leaves `out` alone, and harms no later call."""

import math
import re
import warnings

import pytest
import torch

from support import DIVISIONS, INTEGERS, assert_same, op_named, ops

REALS, INTS = torch.ones(2, 3), torch.ones(2, 3, dtype=torch.int32)
BOOLS = REALS.bool()


def without_storage():
    tensor = torch.ones(8)[2:]
    tensor.untyped_storage().resize_(0)
    return tensor


def quietly(build):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return build()


TANGLED = torch.ones([2] * 17, dtype=torch.uint8)
HUGE = torch.ones(1).expand(2**40)
Refused = NotImplementedError

BAD_CALLS = [
    (
        "add",
        REALS,
        torch.ones(4),
        {},
        RuntimeError,
        "self [2, 3] and other [4] do not broadcast: sizes 3 and 4 differ at dimension 1",
    ),
    ("rsub", REALS, torch.ones(4), {}, RuntimeError, "self [2, 3] and other [4]"),
    ("allclose", REALS, torch.ones(4), {}, RuntimeError, "do not broadcast"),
    ("sub", BOOLS, INTS, {}, Refused, "not defined for bool, and self is bool and other is int32"),
    ("remainder", BOOLS, BOOLS, {}, Refused, "not defined for bool"),
    ("mul", INTS.to(torch.uint64), INTS, {}, Refused, "self (uint64) and other (int32)"),
    ("lt", REALS, REALS.cfloat(), {}, Refused, "other has dtype complex64"),
    ("fmod", REALS, 1j, {}, Refused, "other has dtype complex128"),
    (
        "add",
        REALS.half(),
        1j,
        {},
        Refused,
        "other is complex beside float16, which gives complex32",
    ),
    ("add", REALS, REALS, {"alpha": 2j}, RuntimeError, "alpha is the complex 0+2j"),
    ("isclose", REALS.to(torch.float8_e5m2fnuz), REALS, {}, Refused, "dtype float8_e5m2fnuz"),
    ("hypot", INTS, INTS, {}, Refused, "not defined for integers, and self is int32"),
    ("bitwise_or", INTS, 0.5, {}, Refused, "not defined for floats, and self is int32 and other"),
    ("bitwise_left_shift", BOOLS, BOOLS, {}, Refused, "not defined for bool"),
    ("pow", INTS, -2, {}, RuntimeError, "self is int32 and exponent is -2"),
    (
        "copy",
        REALS[0],
        REALS,
        {},
        RuntimeError,
        "src [2, 3] does not broadcast to the shape of self",
    ),
    ("dist", INTS, INTS, {}, Refused, "not defined for integers"),
    ("dist", REALS[:0], 1, {"p": -1}, RuntimeError, "p is -1, which has no value for the empty"),
    ("lt", REALS.to(torch.float8_e5m2), REALS, {}, Refused, "self has dtype float8_e5m2"),
    (
        "add",
        INTS,
        INTS,
        {"alpha": 0.5},
        RuntimeError,
        "alpha is the float 0.5, but the result is int32",
    ),
    ("add", INTS, INTS, {"alpha": True}, RuntimeError, "alpha is the bool 1"),
    ("add", REALS, REALS, {"alpha": 1e60}, RuntimeError, "alpha 1e+60 overflows float32"),
    ("div", REALS, REALS, {"rounding_mode": "up"}, RuntimeError, "but found 'up'"),
    (
        "isclose",
        REALS,
        REALS,
        {"rtol": -1},
        RuntimeError,
        "rtol must be greater than or equal to zero, but is -1",
    ),
    (
        "allclose",
        REALS,
        REALS,
        {"atol": math.nan},
        RuntimeError,
        "atol must be greater than or equal to zero, but is nan",
    ),
    ("mul", REALS.to_sparse(), REALS, {}, Refused, "self is a sparse tensor"),
    ("eq", REALS, quietly(REALS.to_sparse_csr), {}, Refused, "other is a sparse tensor"),
    (
        "add",
        quietly(lambda: torch.quantize_per_tensor(REALS, 0.1, 0, torch.quint8)),
        REALS,
        {},
        Refused,
        "self is a quantized tensor",
    ),
    (
        "add",
        quietly(lambda: torch.nested.nested_tensor([REALS, REALS])),
        REALS,
        {},
        Refused,
        "self is a nested tensor",
    ),
    ("add", 0, 1, {}, RuntimeError, "self needs 32 bytes, but its storage has 0"),
    ("add", HUGE[:, None], HUGE, {}, RuntimeError, "element count overflows"),
    ("equal", TANGLED, TANGLED.permute(*range(16, -1, -1)), {}, RuntimeError, "limit of 16"),
]


@pytest.mark.parametrize("index", range(len(BAD_CALLS)), ids=[call[-1] for call in BAD_CALLS])
def test_bad_input(index):
    name, a, b, options, error, text = BAD_CALLS[index]
    a = a if torch.is_tensor(a) else without_storage()
    out = torch.tensor([True]) if name in ("allclose", "equal") else torch.tensor([1.0])
    for extra in ({}, {"out": out}):
        with pytest.raises(error, match=f"lanewise::{name}: .*{re.escape(text)}"):
            op_named(name)(a, b, **options, **extra)
    assert out.tolist() == [1]
    assert ops.add(REALS, REALS).tolist() == [[2] * 3] * 2


@pytest.mark.parametrize(
    "name, operands, error, text",
    [
        ("where", (INTS, REALS, REALS), RuntimeError, "condition must be bool, but is int32"),
        ("where", (BOOLS, REALS, torch.ones(4)), RuntimeError, "condition [2, 3] and other [4]"),
        (
            "where",
            (BOOLS, INTS, 2**40),
            RuntimeError,
            "other 1099511627776 cannot be converted to int32",
        ),
        (
            "masked_fill",
            (REALS.half(), BOOLS, -1e9),
            RuntimeError,
            "value -1e+09 cannot be converted to float16",
        ),
        (
            "masked_fill",
            (INTS, BOOLS, math.inf),
            RuntimeError,
            "value inf cannot be converted to int32",
        ),
        (
            "masked_fill",
            (REALS, BOOLS, REALS),
            RuntimeError,
            "value must be 0-dimensional, but has 2",
        ),
        (
            "masked_scatter",
            (REALS, BOOLS, INTS),
            RuntimeError,
            "source must have the dtype of self, float32",
        ),
        ("clamp", (REALS, None, None), RuntimeError, "At least one of 'min' or 'max'"),
        ("clamp", (REALS, None, torch.ones(4)), RuntimeError, "self [2, 3] and max [4]"),
        ("lerp", (REALS, REALS.double(), 0.5), RuntimeError, "end must have the dtype of self"),
        ("lerp", (INTS, INTS, 1), Refused, "not defined for integers"),
        ("addcdiv", (REALS, INTS, INTS), RuntimeError, "tensor1 is int32 and tensor2 is int32"),
        ("affine", (REALS, 1, 1j), Refused, "add has dtype complex128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_to_an_op_of_three_operands(name, operands, error, text):
    out = torch.tensor([1.0])
    for extra in ({}, {"out": out}):
        with pytest.raises(error, match=f"lanewise::{name}: .*{re.escape(text)}"):
            op_named(name)(*operands, **extra)
    assert out.tolist() == [1]


@pytest.mark.cpu_only
def test_a_short_source_leaves_self_untouched():
    x = torch.zeros(2, 3)
    with pytest.raises(RuntimeError, match=r"mask is true in 6 places, but source \[5\]"):
        ops.masked_scatter_(x, BOOLS[0], torch.ones(5))
    assert not x.any()


@pytest.mark.parametrize(
    "name, out, text",
    [
        ("div", INTS.clone(), "result type float32 can't be cast to the type of out, int32"),
        ("add", BOOLS.clone(), "result type int32 can't be cast to the type of out, bool"),
        ("add", REALS.to(torch.float8_e5m2), "out has dtype float8_e5m2"),
        ("copy", REALS.clone(), "out must be int32, but is float32"),
        ("add", torch.ones(3).expand(2, 3), "out overlaps itself"),
        ("add", torch.ones(4).as_strided((2, 3), (1, 1)), "share memory at strides [1, 1]"),
        ("equal", torch.ones(1), "out must be bool, but is float32"),
        ("allclose", BOOLS.clone(), "out must have one element, but has shape [2, 3]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_out(name, out, text):
    before = out.clone()
    with pytest.raises(RuntimeError, match=f"lanewise::{name}: .*{re.escape(text)}"):
        op_named(name)(INTS * 5, INTS, out=out)
    assert torch.equal(out.float(), before.float())


def test_an_input_that_is_also_out_never_stretches():
    x = torch.ones(3)
    with pytest.raises(RuntimeError, match=r"out is also self.*\[3\].*\[2, 3\]"):
        ops.add(x, REALS, out=x)
    with pytest.raises(RuntimeError, match=r"lanewise::mul_: .*\[3\].*\[2, 3\]"):
        ops.mul_(x, REALS)
    assert x.tolist() == [1, 1, 1]


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", DIVISIONS)
def test_integer_division_by_zero_leaves_out_untouched(name, dtype):
    divisor = torch.full((300, 400), 2)
    divisor[-1, -1] = 0
    divisor = divisor.to(dtype)
    x = torch.full((300, 400), 7).to(dtype)
    for other in (divisor, divisor.T.contiguous().T, divisor[:, -1:], divisor[-1, -1], 0, False):
        with pytest.raises(RuntimeError, match="ZeroDivisionError.*other"):
            op_named(name)(x, other, out=x)
    assert (x.long() == 7).all()
    assert op_named(name)(x[:0], 0).shape == (0, 400)


@pytest.mark.cpu_only
@pytest.mark.parametrize("shape", [(3, 4), (9, 70), (300, 400)], ids=str)
@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.int32, torch.int64], ids=str)
def test_a_zero_divisor_is_found_anywhere_and_only_in_the_tensor(dtype, shape):
    x = torch.full(shape, 7, dtype=torch.int32)
    for where in ((0, 0), (1, -1), (-1, -1)):
        divisor = torch.zeros(shape[0], 2 * shape[1] + 1, dtype=dtype)[:, 1::2].fill_(1)
        assert_same(ops.floor_divide(x, divisor), x // divisor)
        divisor[where] = 0
        for other in (divisor, divisor.contiguous(), divisor.T.contiguous().T):
            for out in ({}, {"out": torch.empty(0, dtype=torch.int64)}):
                with pytest.raises(RuntimeError, match=r"remainder: Zero.*other \(.*holds a 0"):
                    ops.remainder(x, other, **out)


def test_a_result_too_large_to_allocate():
    with pytest.raises(RuntimeError, match="allocate"):
        ops.add(torch.ones(1).expand(2**58), 1)
