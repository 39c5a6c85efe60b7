"""lanewise::fused as an op: its forms, its errors, and under torch's transforms."""

import math

import pytest
import torch

import lanewise
from support import DEVICE, FLOATS, assert_same, needs_torchscript, ops

fused = torch.ops.lanewise.fused
POLYNOMIAL = "1 float32; pow x0 2; mul 3 t0; mul 4 x0; sub t1 t2; add t3 5"
MIX = "1 float32; mul x0 x1; sub t0 x0"
X, ROW = torch.arange(12.0).view(3, 4), torch.tensor([1.0, -2, 3, 0.5])


def on_device(program, *inputs):
    return fused.default([x.to(DEVICE) for x in inputs], program).cpu()


@pytest.mark.every_path
@pytest.mark.parametrize("dtype", [*FLOATS, torch.int8, torch.int64], ids=str)
def test_the_polynomial_has_the_bits_of_aten(dtype):
    x = (torch.randn(67, 301) * 9).to(dtype)
    assert_same(on_device(POLYNOMIAL, x), 3 * x**2 - 4 * x + 5)


@pytest.mark.cpu_only
@pytest.mark.parametrize("x", [X.T, X.view(1, 2, 3, 2).permute(0, 3, 1, 2), X[:, ::2], X[:0]])
def test_strides_are_atens_on_the_cpu_and_on_meta(x):
    result = fused([x], POLYNOMIAL)
    assert result.stride() == fused([x.to("meta")], POLYNOMIAL).stride()
    assert result.squeeze().stride() == (x * 3).squeeze().stride()


def test_out_is_resized_or_an_input_and_its_version_moves():
    x, row = X.to(DEVICE, copy=True), ROW.to(DEVICE)
    out = torch.empty(0, device=DEVICE)
    assert fused.out([x, row], MIX, out=out) is out
    fused.out([x, row], MIX, out=x)
    assert x._version == 1
    for each in out, x:
        assert_same(each.cpu(), X * ROW - X)


@pytest.mark.cpu_only
def test_an_input_that_out_partly_overlaps_is_copied_first():
    x = X.clone()
    fused.out([x, x[:, :1]], MIX, out=x)
    assert_same(x, X * X[:, :1] - X)


def test_a_verdict_keeps_the_shape_of_its_out():
    program, x = "1 float32; add x0 1; allclose t0 x0 0 1 false", X.to(DEVICE)
    assert fused.out([x], program, out=torch.tensor([[False]]).to(DEVICE)).cpu().tolist() == [
        [True]
    ]
    assert on_device("1 float32; add x0 1; equal t0 x1", X, X + 1).item()
    assert not on_device("1 float32; add x0 1; equal t0 x1", X, torch.ones(5)).item()


@pytest.mark.parametrize(
    ("inputs", "program", "message"),
    [
        ([X, ROW[:3]], MIX, r"step 0 \(mul\): self \[3, 4\] and other \[3\] do not broadcast"),
        ([X], MIX, "expected an input that was given at byte 18 of program, but found 'x1'"),
        ([X, X], POLYNOMIAL, r"program never uses inputs\[1\]"),
        ([X], "99 float32; neg x0", "program has version 99"),
        ([X], "1 float32; sin\x1b x0", r"expected the name of a step .* found 'sin\?'"),
        ([], POLYNOMIAL, "takes 1 to 16 inputs, but was given 0"),
        ([X] * 9, POLYNOMIAL, "version 1 takes 1 to 8 inputs, but was given 9"),
        ([X.cfloat()], POLYNOMIAL, r"inputs\[0\] has dtype complex64"),
        ([X.to_sparse()], POLYNOMIAL, r"inputs\[0\] is a sparse tensor"),
        ([X.double()], POLYNOMIAL, "out must be float64, but is float32"),
        ([X.int()], "1 float32; remainder 7 x0; cast t0 float32", "step 0 .*division by zero"),
    ],
)
@pytest.mark.cpu_only
def test_a_fault_is_named_and_leaves_out_alone(inputs, program, message):
    out = torch.full_like(X, 7)
    with pytest.raises(RuntimeError, match=f"lanewise::fused: {message}"):
        fused.out(inputs, program, out=out)
    assert (out == 7).all()


@pytest.mark.cuda
def test_on_a_gpu_a_0_dim_input_may_be_on_the_cpu():
    assert_same(fused([X.cuda(), torch.tensor(2.0)], MIX).cpu(), X)
    with pytest.raises(RuntimeError, match=r"inputs\[0\] is on cuda:0 and inputs\[1\] .* on cpu"):
        fused([X.cuda(), ROW], MIX)


STEPS = [
    "sqrt x0", "abs x0", "neg x0", "reciprocal x0", "square x0", "cast x0 float16", "rsub x0 3 2",
    "trunc_divide x0 0x1.8p-1", "clamp_min x0 1", "clamp_max 1 x0", "clamp x0 -1 x0",
    "addcmul x0 x0 0x1.999999999999ap-4 3", "affine 3 x0 x0", "gt x0 1; where t0 x0 -inf",
    "lerp x0 x0 2", "cast x0 int32; div t0 7; mul t1 x0",
    "isclose x0 1 0 1 false; masked_fill x0 t0 5",
]  # fmt: skip


@pytest.mark.cpu_only
class TestInTorch:
    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64], ids=str)
    @pytest.mark.parametrize("default", ["float32", "float64"])
    def test_a_gradient_or_a_batch_changes_no_bit(self, default, dtype):
        x = torch.tensor([-math.inf, -3.3, -0.0, 0, 0.7, 2, 1e3, math.inf, math.nan], dtype=dtype)
        for steps in STEPS:
            program = f"1 {default}; {steps}"
            tracked = fused([x.clone().requires_grad_()], program)
            assert tracked.requires_grad, steps
            assert_same(tracked.detach(), fused([x], program), steps)
            batched = torch.vmap(lambda row: fused([row], program))(x.view(3, 3))  # noqa: B023
            assert_same(batched.view(-1), tracked.detach(), steps)

    def test_out_is_differentiable_in_place(self):
        leaf = X.clone().requires_grad_()
        x = leaf * 1
        fused.out([x], POLYNOMIAL, out=x).sum().backward()
        assert_same(leaf.grad, 6 * X - 4)

    @pytest.mark.parametrize("tracks", [False, True])
    def test_opcheck(self, tracks):
        arguments = [X.clone().requires_grad_(tracks), ROW], MIX
        torch.library.opcheck(fused.default, arguments)
        torch.library.opcheck(fused.out, ([X, ROW], MIX), {"out": torch.empty(3, 4)})

    def test_lazy_signs_inference_mode_and_the_policy(self):
        assert_same(fused.out([torch._neg_view(X), ROW], MIX, out=torch.empty(0)), -X * ROW + X)
        with torch.inference_mode():
            assert_same(fused.out([X, ROW], MIX, out=torch.empty(0)), X * ROW - X)
        with (
            lanewise.broadcasting("strict"),
            pytest.raises(RuntimeError, match=r"fused: inputs\[0"),
        ):
            fused([X, ROW], MIX)

    @needs_torchscript
    def test_torchscript(self):
        def negated(x):
            return torch.ops.lanewise.fused([x], "1 float32; neg x0")

        assert_same(torch.jit.script(negated)(X), -X)


def test_a_known_text_is_still_read_for_each_call_s_dtypes_and_shapes():
    text = "1 float32; add x0 x1; mul t0 3"
    x = torch.arange(6.0).view(2, 3)
    for y in (x, x.double(), torch.tensor(2.5).double(), x[0], x.int(), x):
        assert_same(ops.fused([x, y], text), (x + y) * 3)
    with pytest.raises(RuntimeError, match=r"step 0 \(add\): self \[2, 3\] and other \[3, 2\]"):
        ops.fused([x, x.T], text)
    for y, is_equal in ((x, True), (x[None], False), (x, True)):
        assert ops.fused([x, y], "1 float32; equal x0 x1").item() is is_equal
