"""Programs that end in a reduction or have several outputs, as torch ops."""

import itertools
import math

import pytest
import torch

import lanewise
from support import DEVICE, FLOATS, assert_same

fused, fused_multi = torch.ops.lanewise.fused, torch.ops.lanewise.fused_multi
NAMES = ["sum", "mean", "amax", "amin", "any", "all"]
DIMS = [(), (0,), (-1,), (1,), (0, 2), (-2, -1)]
MOMENTUM = "2 float32; mul x2 0x1p-1; add t0 x1; sub x0 t1; out t2 t1"


def program_for(name, dims, keepdim=False, steps="", operand="x0"):
    return " ".join([f"2 float32; {steps}{name}", operand, *map(str, dims), *["keepdim"] * keepdim])


def reduced_by_aten(name, x, dims, keepdim):
    return getattr(torch, name)(x, dims or tuple(range(x.ndim)), keepdim)


@pytest.mark.every_path
@pytest.mark.parametrize("name", NAMES)
def test_values_dtypes_shapes_and_strides_are_atens(name):
    integers = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64]
    dtypes = FLOATS if name == "mean" else [*FLOATS, *integers]
    for dtype, dims, keepdim in itertools.product(dtypes, DIMS, (False, True)):
        # Small whole numbers, and counts that are powers of two, leave nothing to round.
        x = torch.randint(-2, 3, (32, 4, 2)).to(dtype).permute(1, 2, 0)
        expected = reduced_by_aten(name, x, dims, keepdim)
        for device in DEVICE, "meta":
            actual = fused([x.to(device)], program_for(name, dims, keepdim))
            assert (actual.dtype, actual.stride()) == (expected.dtype, expected.stride())
        assert_same(fused([x.to(DEVICE)], program_for(name, dims, keepdim)).cpu(), expected)


@pytest.mark.parametrize("name", NAMES)
def test_empty_and_0_dim_tensors_give_what_they_do_in_aten(name):
    cases = [((3, 0), (0,)), ((3, 0), (1,)), ((0,), ()), ((), ()), ((), (0,)), ((), (-1,))]
    for shape, dims in cases:
        x, program = torch.full(shape, 2.0), program_for(name, dims)
        if name in ("amax", "amin") and (shape, dims) in cases[1:3]:
            with pytest.raises(RuntimeError, match=rf"step 0 \({name}\): dim . is empty"):
                fused([x.to(DEVICE)], program)
        else:
            assert_same(fused([x.to(DEVICE)], program).cpu(), reduced_by_aten(name, x, dims, False))


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_sum_is_no_less_accurate_than_atens_with_any_threads(dtype):
    x = (torch.randn(700, 301, dtype=torch.double).exp() - 1.6).to(dtype)
    threads = torch.get_num_threads()
    for dims in (), (0,), (1,):
        rows = x.view(1, -1) if not dims else x.movedim(dims[0], -1)
        exact = torch.tensor([math.fsum(row) for row in rows.tolist()], dtype=torch.double)
        results = []
        for count in 1, 3, threads:
            torch.set_num_threads(count)
            results.append(fused([x], program_for("sum", dims)))
        assert all(torch.equal(each, results[0]) for each in results)
        assert ((results[0] - exact).abs() <= (x.sum(dims) - exact).abs()).all()


def test_several_outputs_are_new_or_inputs():
    p, g, v = torch.randn(3, 5, 67)
    expected = [p - (v * 0.5 + g), v * 0.5 + g]
    inputs = [x.to(DEVICE, copy=True) for x in (p, g, v)]
    results = fused_multi(inputs, MOMENTUM)
    assert fused_multi.out(inputs, MOMENTUM, out=inputs[::2]) is None
    assert [x._version for x in inputs] == [1, 0, 1]
    for actual, right in zip(results + inputs[::2], expected * 2, strict=True):
        assert_same(actual.cpu(), right)


@pytest.mark.cpu_only
class TestInTorch:
    def test_a_fault_in_any_output_leaves_all_alone(self):
        inputs, out = list(torch.ones(3, 4)), torch.zeros(4)
        for outs, message in [
            ([out], "program has 2 outputs, but the call has 1"),
            ([out, out], r"outputs\[0\] and outputs\[1\] share memory"),
            ([out, out.int()], r"outputs\[1\]: out must be float32, but is int32"),
        ]:
            with pytest.raises(RuntimeError, match=f"lanewise::fused: {message}"):
                fused_multi.out(inputs, MOMENTUM, out=outs)
        assert not out.any()
        with pytest.raises(RuntimeError, match="program has 2 outputs, but the call has 1"):
            fused(inputs, MOMENTUM)

    def test_an_input_that_an_output_partly_overlaps_is_copied_first(self):
        x = torch.arange(6.0).view(2, 3)
        fused.out([x], program_for("sum", [0]), out=x[1])
        assert x.tolist() == [[0, 1, 2], [3, 5, 7]]

    @pytest.mark.parametrize("name", NAMES[:4])
    def test_derivatives_and_batches(self, name):
        x, y = (torch.randn(shape, dtype=torch.double) for shape in ((2, 3, 4), (3, 1)))
        for dims, keepdim in ((), False), ((0, -1), False), ((1,), True):
            program = program_for(name, dims, keepdim, "mul x0 x1; ", "t0")

            def ours(x, y, program=program):
                return fused([x, y], program)

            def atens(x, y, dims=dims, keepdim=keepdim):
                return reduced_by_aten(name, x * y, dims, keepdim)

            inputs = [each.clone().requires_grad_() for each in (x, y)]
            checks = {"check_batched_grad": True, "check_batched_forward_grad": True}
            assert torch.autograd.gradcheck(ours, inputs, check_forward_ad=True, **checks)
            assert torch.autograd.gradgradcheck(ours, inputs, fast_mode=True)
            batch = torch.stack([x, x.round(), -x], 1)  # Rounding makes ties.
            for transformed in (
                lambda f, batch=batch: torch.vmap(f, (1, None))(batch, y),
                lambda f, batch=batch: torch.vmap(torch.func.jacrev(f), (1, None))(batch, y),
                lambda f: torch.func.jvp(f, (x.round(), y), (x, y)),
            ):
                torch.testing.assert_close(transformed(ours), transformed(atens))
        bare = torch.vmap(lambda one: fused([one], program_for(name, ())))
        assert_same(bare(x.view(-1)), x.view(-1))

    def test_each_output_has_the_whole_shape_under_autograd_and_vmap(self):
        program = "2 float32; neg x1; mul x0 t0; out t0 t1"
        x, row = torch.randn(2, 3, 4), torch.randn(4, requires_grad=True)
        expected = [-row.expand(2, 3, 4), x * -row]
        torch.testing.assert_close(fused_multi([x, row], program), expected)
        batched = torch.vmap(lambda x: fused_multi([x, row], program))(x)
        torch.testing.assert_close(list(batched), expected)

    @pytest.mark.parametrize("tracks", [False, True])
    def test_opcheck(self, tracks):
        inputs = [torch.randn(3, 4, requires_grad=tracks) for _ in range(3)]
        torch.library.opcheck(fused_multi.default, (inputs, MOMENTUM))
        torch.library.opcheck(fused.default, (inputs[:1], program_for("mean", [-1])))

    def test_fuse_takes_reductions_anywhere(self):
        def function(x, y):
            weights = (x - x.amax(-1, keepdim=True)).exp()
            return weights / weights.sum(-1, keepdim=True), (x != y).sum(), (x.max() > y).all(dim=0)

        x, y = torch.randn(5, 67), torch.randn(67)
        torch.testing.assert_close(lanewise.fuse(function)(x, y), function(x, y))
