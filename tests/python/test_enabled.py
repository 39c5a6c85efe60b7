"""`enabled()`: unchanged code runs our kernels, and leaving restores ATen."""

import operator
import threading

import pytest
import torch

import lanewise
from catalogue import OVERLOADS, cloned
from support import ATEN_DTYPES, COMPLEX, assert_same, run_python

pytestmark = pytest.mark.cpu_only

BYTES = torch.tensor([7, 200], dtype=torch.uint8)


def is_ours():
    """ATen narrows 300 to 44."""
    return bool((BYTES < 300)[1])


def taken():
    return {op: calls.taken for op, calls in lanewise.stats().items() if calls.taken}


def aten_twin(overload):
    name = f"aten::{overload.name}.{overload.schema.overload_name}".rstrip(".")
    is_composite = torch._C._dispatch_has_kernel(
        name
    ) and torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")
    return name if torch._C._dispatch_has_kernel(name) and not is_composite else None


@pytest.mark.parametrize(
    "overload", [o for o in OVERLOADS if aten_twin(o) and o.name != "copy"], ids=str
)
def test_each_of_atens_overloads_is_taken(overload):
    operands, options = overload.arguments()
    expected = overload.op(*cloned(operands), **cloned(options))
    with lanewise.enabled():
        actual = overload.of(torch.ops.aten)(*operands, **options)
    assert taken() == {aten_twin(overload): 1}
    assert_same(actual, expected)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "eq",
        "lt",
        "iadd",
        "ilshift",
        "irshift",
    ],
)
def test_pythons_operators_are_taken(name):
    for other in (torch.tensor([2, 1]), 2):
        expected = getattr(operator, name)(torch.tensor([9, 4]), other)
        x = torch.tensor([9, 4])
        with lanewise.enabled():
            actual = getattr(operator, name)(x, other)
        assert sum(taken().values()) == 1
        assert x._version == name.startswith("i")
        assert_same(actual, expected)


@pytest.mark.parametrize("number", [True, 3, 2.5, 1j])
def test_a_number_promotes_as_it_does_in_aten(number):
    for dtype in [*ATEN_DTYPES, *COMPLEX]:
        for x in (torch.ones(3, dtype=dtype), torch.ones((), dtype=dtype)):
            if x.itemsize != 2 or number != 1j:
                with lanewise.enabled():
                    actual = x * number
                assert taken() == {"aten::mul.Tensor": 1}
                assert_same(actual, x * number)


@pytest.mark.parametrize("context", [torch.enable_grad, torch.inference_mode])
def test_the_closeness_ops_are_taken_whole(context):
    with context():
        x = torch.ones(3)
        with lanewise.enabled():
            answers = torch.allclose(x, x), torch.equal(x, x[:2]), torch.isclose(x, x).tolist()
    assert answers == (True, False, [True] * 3)
    assert taken() == {"aten::allclose": 1, "aten::equal": 1, "aten::isclose": 1}


def test_leaving_restores_the_dispatch_table_exactly():
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    before = [torch._C._dispatch_dump_table(name) for name in names]
    with pytest.raises(KeyError), lanewise.enabled():
        assert is_ours()
        raise KeyError
    assert not is_ours()
    assert [torch._C._dispatch_dump_table(name) for name in names] == before


def test_blocks_nest_and_mix_with_enable():
    with lanewise.enabled():
        with lanewise.enabled():
            pass
        assert is_ours()
        lanewise.disable()
        assert not is_ours()
    lanewise.enable()
    try:
        with lanewise.enabled():
            pass
        answers = []
        thread = threading.Thread(target=lambda: answers.append(is_ours()))
        thread.start()
        thread.join()
        assert answers == [True]
    finally:
        lanewise.disable()
    assert not is_ours()


def test_it_gives_no_warning_and_may_be_on_at_exit():
    done = run_python("-W", "error", "-c", "import lanewise; lanewise.enable()")
    assert (done.returncode, done.stderr) == (0, "")


X = torch.tensor([[1.0, 0], [0, 2]])


@pytest.mark.parametrize(
    "op, call",
    [
        ("aten::add.Tensor", lambda: (X.to_sparse() + X.to_sparse()).to_dense()),
        ("aten::pow.Tensor_Scalar", lambda: X.cfloat() ** 2),
        ("aten::copy_", lambda: X.to(torch.float8_e5m2).view(torch.uint8)),
        ("aten::copy_", lambda: (X * 1j).conj().clone()),
        ("aten::copy_", lambda: torch._neg_view(X).clone()),
        (
            "aten::add.Tensor",
            lambda: (t := torch.arange(2.0**17).view([2] * 17)) + t.permute(*range(16, -1, -1)),
        ),
    ],
)
def test_what_we_do_not_cover_is_left_to_aten(op, call):
    with lanewise.enabled():
        actual = call()
    assert lanewise.stats()[op].left >= 1
    assert_same(actual, call())


def test_an_error_is_atens_own():
    with (
        lanewise.enabled(),
        pytest.raises(RuntimeError, match=r"The size of tensor a \(3\) must match"),
    ):
        torch.ones(3) + torch.ones(2)
    assert lanewise.stats()["aten::add.Tensor"] == (0, 1)


@pytest.mark.parametrize("compiles", [False, True])
def test_training_gives_atens_weights(compiles):
    def train():
        torch.manual_seed(1)
        model = torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True).double()
        optimizer = torch.optim.AdamW(model.parameters())
        forward = (
            torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
            if compiles
            else model
        )
        for x in torch.randn(3, 4, 5, 16, dtype=torch.float64):
            optimizer.zero_grad()
            ((forward(x) - x) ** 2).mean().backward()
            optimizer.step()
        return list(model.parameters())

    with lanewise.enabled():
        actual = train()
    assert {"aten::lerp_.Scalar", "aten::addcdiv_", "aten::mul.Tensor"} <= set(taken())
    torch.testing.assert_close(actual, train())


def test_transforms_and_export_still_see_atens_ops():
    class Close(torch.nn.Module):
        def forward(self, x):
            return torch.isclose(x + 1, x * 2)

    x = torch.arange(6.0).view(2, 3)
    with lanewise.enabled():
        program = torch.export.export(Close(), (x,))
        batched, slope = torch.vmap(Close())(x), torch.func.grad(lambda x: (x * x).sum())(x)
    assert "lanewise" not in str(program.graph)
    assert_same(batched, x == 1)
    assert_same(slope, 2 * x)
