"""lanewise::compare as an op: its out form, its errors, and under torch's transforms."""

import pytest
import torch

import lanewise
from lanewise import Report, Tolerance
from support import needs_torchscript, ops

A = torch.arange(12.0).view(3, 4)
B = A + torch.eye(3, 4)


class SelfCheck(torch.nn.Module):
    def forward(self, a, b):
        words = lanewise.compare_as_tensor(a * 1, b, Tolerance.balanced().with_atol("single", 0.5))
        return words, words[0] == 0


def test_out_is_resized_or_strided_or_an_input():
    words = ops.compare.default(A, B)
    assert ops.compare.out(A, B, out=torch.empty(0, dtype=torch.int64)).equal(words)
    own = words.clone()
    assert ops.compare.out(own, words + 1, out=own).equal(ops.compare.default(words, words + 1))


@pytest.mark.real_gpu
def test_a_strided_out():
    out = torch.zeros(226, dtype=torch.int64)
    ops.compare.out(A, B, out=out[::2])
    assert out[::2].equal(ops.compare.default(A, B))
    assert not out[1::2].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((A, torch.ones(5)), r"actual \[3, 4\] and expected \[5\] do not broadcast"),
        ((A, B, -1.0), "rtol must be greater than or equal to zero, but is -1"),
        ((A, B, 2.0, 0.0, False, "symmetric"), "a symmetric rtol must be at most 1, but is 2"),
        ((A, B, 0.0, 0.0, False, "ulps", -3), "ulps must be .*, but is -3"),
        ((A, B, 0.0, 0.0, False, "ulp\n"), r"expected rule to be one of .*, but found 'ulp\?'"),
        ((A, B.to(torch.float8_e5m2fnuz)), "expected has dtype float8_e5m2fnuz"),
        ((A.to_sparse(), B), "actual is a sparse tensor"),
    ],
)
def test_a_fault_is_named_and_leaves_out_alone(arguments, message):
    out = torch.full((113,), 7)
    with pytest.raises(RuntimeError, match=f"lanewise::compare: {message}"):
        ops.compare.out(*arguments, out=out)
    assert (out == 7).all()


def test_out_must_be_int64_and_inputs_must_be_tensors():
    with pytest.raises(RuntimeError, match="compare: out must be int64, but is float32"):
        ops.compare.out(A, B, out=torch.empty(113))
    with pytest.raises(TypeError, match="compare: expected must be a Tensor, but is float"):
        lanewise.compare(A, 1.0)


@pytest.mark.cuda
def test_on_a_gpu_a_0_dim_input_may_be_on_the_cpu():
    zero = torch.zeros(())
    assert lanewise.compare(A.cuda(), zero) == lanewise.compare(A, zero)
    with pytest.raises(RuntimeError, match="actual is on cuda:0 and expected .* is on cpu"):
        lanewise.compare(A.cuda(), B)


@pytest.mark.cuda
@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int64, torch.complex128])
def test_a_large_report_on_a_gpu_is_that_of_the_cpu(dtype):
    expected = torch.randn(31, 257, 1031) * 1000
    actual = (expected * (1 + 1e-2 * torch.randn_like(expected))).to(dtype).permute(2, 0, 1)
    expected = expected.to(dtype).permute(2, 0, 1)
    for tolerance in Tolerance.asymmetric(rtol=0.04), Tolerance.balanced(), Tolerance.ulps(3):
        on_gpu = lanewise.compare(actual.cuda(), expected.cuda(), tolerance)
        assert on_gpu == lanewise.compare(actual, expected, tolerance)


@pytest.mark.cpu_only
class TestInTorch:
    def test_opcheck(self):
        out = torch.empty(113, dtype=torch.int64)
        torch.library.opcheck(torch.ops.lanewise.compare.default, (A, B, 0.1, 0.1, True, "ulps", 2))
        torch.library.opcheck(torch.ops.lanewise.compare.out, (A, B), {"out": out})

    def test_lazy_signs_gradients_and_transforms(self):
        z = torch.tensor([1 + 2j])
        assert lanewise.compare(z.conj(), torch.tensor([1 - 2j]))
        assert lanewise.compare(A.clone().requires_grad_(), B).mismatches == 3
        seen = []
        torch.func.grad(lambda x: (seen.append(lanewise.compare(x, B)), x.sum())[1])(A)
        assert seen == [lanewise.compare(A, B)]
        assert torch.vmap(lanewise.compare_as_tensor)(A, B)[:, 0].tolist() == [1, 1, 1]

    def test_the_broadcast_policy(self):
        with lanewise.broadcasting("strict"), pytest.raises(RuntimeError, match="compare: actual"):
            lanewise.compare(A, B[0])

    def test_export_and_compile_with_any_size(self):
        rows = {0: torch.export.Dim("rows")}
        exported = torch.export.export(SelfCheck(), (A, B), dynamic_shapes=(rows, rows)).module()
        compiled = torch.compile(SelfCheck(), backend="aot_eager", fullgraph=True, dynamic=True)
        for model in exported, compiled:
            words, passed = model(A[:2], B[:2])
            assert (Report.from_tensor(words).mismatches, passed) == (2, False)
            assert model(A, A + 0.25)[1]

    @needs_torchscript
    def test_torchscript(self):
        def check(a, b):
            return torch.ops.lanewise.compare(a, b, rule="ulps", ulps=1)

        assert Report.from_tensor(torch.jit.script(check)(A, B)).tolerance == Tolerance.ulps(1)
