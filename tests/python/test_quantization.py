"""quantize and dequantize against PyTorch's reference ops, alone and as steps."""

import itertools
import random

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # noqa: F401
import torch.nn.functional as F

import lanewise
from support import DEVICE, Formula, assert_same

REFERENCE = torch.ops.quantized_decomposed
QUANTIZED = [torch.int8, torch.uint8, torch.int16, torch.uint16, torch.int32]
FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def ours(function, *arguments, **options):
    moved = [x.to(DEVICE) if torch.is_tensor(x) else x for x in arguments]
    return function(*moved, **options).cpu()


def limits_of(dtype):
    """The reference clamps in float32, which does not hold the greatest int32."""
    whole = torch.iinfo(dtype)
    return whole.min, min(whole.max, 2**31 - 128)


def near_ties(scale, dtype, shape=(6, 5, 67)):
    """Values at and beside the halves of a step, with some far past the limits."""
    reach = min(limits_of(dtype)[1], 2**26) * 2
    halves = torch.randint(-reach, reach, shape) >> torch.randint(0, 5, shape)
    x = ((halves + 0.5).double() * scale).float()
    x = torch.nextafter(x, x * torch.randint(0, 3, shape))
    x.view(-1)[:4] = torch.tensor([torch.inf, -torch.inf, -0.0, 1e-42])
    return x


def whole_numbers(dtype, shape=(6, 5, 67)):
    return torch.randint(*limits_of(dtype), shape).to(dtype)


@pytest.mark.every_path
@pytest.mark.parametrize("dtype", QUANTIZED, ids=str)
def test_per_tensor(dtype):
    seeded = random.Random(1)
    for round, real in itertools.product(range(8), FLOATS):
        scale = 2.0 ** -seeded.randrange(8) if round < 2 else seeded.uniform(0.001, 2)
        zero_point = seeded.randrange(100)
        low, high = limits_of(dtype) if round % 2 else (3, 111)
        x, q = near_ties(scale, dtype).to(real), whole_numbers(dtype)
        as_tensors = torch.tensor(scale, dtype=torch.float64), torch.tensor(zero_point)
        quantized = REFERENCE.quantize_per_tensor(x, scale, zero_point, low, high, dtype)
        out_dtype = torch.float64 if round == 7 else real
        floats = REFERENCE.dequantize_per_tensor(
            q, scale, zero_point, low, high, dtype, out_dtype=out_dtype
        )
        for numbers in (scale, zero_point), as_tensors:
            assert_same(ours(lanewise.quantize, x, *numbers, low, high, dtype), quantized)
            assert_same(ours(lanewise.dequantize, q, *numbers, out_dtype), floats)


@pytest.mark.every_path
@pytest.mark.parametrize("dtype", [x for x in QUANTIZED if x != torch.uint16], ids=str)
@pytest.mark.parametrize("precision", [torch.float32, torch.float64], ids=str)
def test_per_channel_and_per_token(dtype, precision):
    limits = *limits_of(dtype), dtype
    for axis, real in zip(range(3), FLOATS, strict=True):
        shape = [size if d == axis else 1 for d, size in enumerate((6, 5, 67))]
        scales = (torch.rand(shape, dtype=precision) + 0.01) ** torch.randint(2, shape)
        zero_points, q = torch.randint(100, shape), whole_numbers(dtype)
        x, flat = near_ties(scales, dtype).to(real), (scales.flatten(), zero_points.flatten(), axis)
        expected = REFERENCE.quantize_per_channel(x, *flat, *limits)
        assert_same(ours(lanewise.quantize, x, scales, zero_points, *limits), expected.contiguous())
        for out_dtype in real, torch.float64:
            expected = REFERENCE.dequantize_per_channel(q, *flat, *limits, out_dtype=out_dtype)
            assert_same(
                ours(lanewise.dequantize, q, scales, zero_points, out_dtype), expected.contiguous()
            )

        scales = (torch.rand(6, 5, 1, dtype=precision) + 0.01) ** torch.randint(2, (6, 5, 1))
        tokens, x = (scales, torch.randint(100, (6, 5, 1))), near_ties(scales, dtype).to(real)
        expected = REFERENCE.quantize_per_token(x, *tokens, *limits)
        assert_same(ours(lanewise.quantize, x, *tokens, *limits, per_token=True), expected)
        expected = REFERENCE.dequantize_per_token(q, *tokens, *limits, real)
        assert_same(ours(lanewise.dequantize, q, *tokens, real), expected)


def test_the_limits_are_by_default_those_of_the_dtype_and_nan_gives_the_lower():
    x = torch.tensor([torch.nan, -torch.inf, 2.5, 3e9] * 9)
    for dtype in QUANTIZED:
        whole = torch.iinfo(dtype)
        assert (
            ours(lanewise.quantize, x, 1, 1, dtype=dtype).tolist()
            == [whole.min, whole.min, 3, whole.max] * 9
        )
    assert ours(lanewise.quantize, x, 1, 1, -7).tolist() == [-7, -7, 3, 127] * 9


def test_a_zero_point_never_wraps():
    q, zero_points = (
        torch.tensor([[100], [-100]], dtype=torch.int8).mT.expand(2, 2),
        torch.tensor([-100, 100], dtype=torch.int8),
    )
    assert ours(lanewise.dequantize, q, torch.ones(2), zero_points).tolist() == [[200, -200]] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0), "scale must be positive and finite, but has 0"),
        ((float("nan"), 0), "scale must be positive and finite, but has nan"),
        ((torch.tensor(torch.inf), 0), "scale must be positive and finite, but has inf"),
        ((1, 0, -129, 5), "quant_min -129 and quant_max 5 must be in order, and within int8"),
        ((1, 0, 6, 5), "quant_min 6 and quant_max 5 must be in order"),
        ((1, 0, -1, None, torch.uint8), "quant_min -1 and quant_max 255 .* within uint8"),
        ((1, 0, None, None, torch.int64), "the result has dtype int64, which is not supported"),
        ((1, 0, None, None, 999), "dtype must be a dtype, but is 999"),
        ((1, 0.5), "zero_point has dtype float64, which is not supported"),
        ((torch.tensor(1).half(), 0), "scale has dtype float16, which is not supported"),
        ((1, 0, None, None, torch.int16), "out must be int16, but is int8"),
    ],
)
def test_bad_arguments_leave_out_untouched(arguments, message):
    out = torch.full([3], 9, dtype=torch.int8).to(DEVICE)
    with pytest.raises(RuntimeError, match=f"lanewise::quantize: {message}"):
        lanewise.quantize(torch.ones(3).to(DEVICE), *arguments, out=out)
    assert out.cpu().tolist() == [9] * 3


def test_a_bad_scale_is_found_wherever_the_host_can_read_it():
    q = torch.ones(2, 3, dtype=torch.int8)
    with pytest.raises(RuntimeError, match="dequantize: scale must be positive .* -2"):
        lanewise.dequantize(q, torch.tensor([[1, 2, 3], [4, 5, -2.0]]).mT.contiguous().mT, 0)
    with pytest.raises(RuntimeError, match=r"step 0 \(dequantize\): scale must be positive"):
        torch.ops.lanewise.fused(
            [q.to(DEVICE), torch.tensor(0.0)], "2 float32; dequantize x0 x1 0; neg t0"
        )


def q(x, scale=0.07, zero_point=-9):
    return REFERENCE.quantize_per_tensor(x, scale, zero_point, -128, 127, torch.int8)


def dq(x, scale=0.043, zero_point=5):
    return REFERENCE.dequantize_per_tensor(x, scale, zero_point, -128, 127, torch.int8)


def optimized(function, *inputs):
    program, report = lanewise.optimize(torch.export.export(Formula(function), inputs))
    return program.module()(*inputs), [chain.ops for chain in report.chains]


@pytest.mark.cpu_only
def test_a_formula_of_any_broadcast_becomes_one_op_with_the_references_bits():
    x, scales, zero_points = (
        whole_numbers(torch.int8, (2, 40, 30, 30)),
        torch.rand(40) + 0.1,
        torch.arange(40),
    )
    one = torch.tensor([0.3], dtype=torch.float64), torch.tensor([4])
    limits = -128, 127, torch.int8
    for function, *others in [
        (lambda a, b: q(dq(a) * dq(b, 1 / 256, -128)), x[:1, :1].clone()),
        (lambda a, b: q(F.relu6(dq(b) - dq(a))), x[:, :, :1, :1].clone()),
        (lambda a, b: dq(q(dq(a) + dq(b))) > 0.5, x.flip(0)),
        (lambda a: q((y := dq(a)) * (y + 3).clamp(0, 6) / 6),),
        (lambda a: q(F.hardswish(dq(a)) + F.hardsigmoid(dq(a, 0.03)) * F.hardtanh(dq(a, 0.01))),),
        (lambda a: F.leaky_relu(F.hardswish(dq(a)), 0.3),),
        (
            lambda a, *c: q(REFERENCE.dequantize_per_channel(a, *c, 1, *limits) * 2),
            scales,
            zero_points,
        ),
        (
            lambda a, *c: REFERENCE.quantize_per_channel(dq(a), *c, -3, *limits),
            scales.double(),
            zero_points,
        ),
        (lambda a, *c: REFERENCE.quantize_per_tensor.tensor(dq(a), *c, *limits), *one),
        (
            lambda a, s: REFERENCE.quantize_per_token(dq(a), s, s.long(), *limits),
            torch.rand(2, 40, 30, 1) * 3 + 0.1,
        ),
    ]:
        actual, chains = optimized(function, x, *others)
        assert_same(actual, function(x, *others))
        assert len(chains) == 1 and "dequantize" in chains[0]


def test_fuse_takes_both_and_keeps_a_computed_scale_apart():
    def requantize(a, scale):
        return lanewise.quantize(
            lanewise.dequantize(a, 0.1, 3) + 1, scale * 2, 9, dtype=torch.uint8
        )

    inputs = whole_numbers(torch.int8), torch.rand(67) + 0.1
    assert_same(ours(lanewise.fuse(requantize), *inputs), requantize(*inputs))


@pytest.mark.cpu_only
def test_the_gradient_of_dequantize_reaches_its_scale_and_zero_point():
    x = whole_numbers(torch.int8, (4, 3))
    leaves = [(torch.rand(3) + 1).requires_grad_() for _ in range(2)]
    expected = torch.autograd.grad(((x - leaves[1]) * leaves[0]).square().sum(), leaves)
    actual = torch.autograd.grad(lanewise.dequantize(x, *leaves).square().sum(), leaves)
    torch.testing.assert_close(actual, expected)
    steps = "2 float32; dequantize x0 x1 0; quantize t0 0x1p-1 1 0 9 uint8 false; mul t1 x1"
    whole = lanewise.quantize(x * leaves[0], 0.5, 1, 0, 9, torch.uint8)
    assert_same(
        torch.ops.lanewise.fused([x, leaves[0]], steps).detach(), (whole * leaves[0]).detach()
    )


@pytest.mark.cpu_only
def test_vmap_rounds_each_sample_as_it_would_alone():
    scales = torch.rand(6, dtype=torch.float64) + 0.01
    x = near_ties(scales[:, None, None], torch.int8)
    expected = torch.stack([q(one, scale.item(), 0) for one, scale in zip(x, scales, strict=True)])
    assert_same(torch.vmap(lambda a, b: lanewise.quantize(a, b, 0))(x, scales), expected)
