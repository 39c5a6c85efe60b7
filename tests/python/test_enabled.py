"""`enabled()`: unchanged code runs our kernels, and leaving restores ATen."""

import asyncio
import inspect
import operator
import threading
from concurrent.futures import ThreadPoolExecutor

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


def test_entering_and_leaving_change_no_kernel_and_then_the_dispatcher_skips_ours():
    def tables():
        names = torch._C._dispatch_get_all_op_names()
        return [torch._C._dispatch_dump_table(name) for name in names if name.startswith("aten::")]

    def first_keys():
        """The Python dispatcher notes the key that each call goes to."""
        ops = torch.ops.aten.lt.Scalar, torch.ops.aten.isclose.default
        with torch._dispatch.python.enable_python_dispatcher():
            for op in ops:
                op._dispatch_cache.clear()
                op(BYTES, 1 if op is ops[0] else BYTES)
        return [{key.name for key in op._dispatch_cache} for op in ops]

    before = tables()
    with pytest.raises(KeyError), lanewise.enabled():
        assert is_ours()
        assert tables() == before
        assert "BackendSelect" in first_keys()[0]
        raise KeyError
    assert not is_ours()
    assert tables() == before
    assert first_keys() == [{"AutogradCPU", "CPU"}, {"AutogradCPU"}]


def test_threads_enter_and_leave_while_others_call_torch():
    x, done = torch.arange(8.0), threading.Event()

    def work():
        assert torch.isclose((x + x) * 0.5 - 1, x - 1).all()

    def work_until_done():
        while not done.is_set():
            work()

    @lanewise.enabled()
    def serve(_):
        work()
        assert is_ours()

    with ThreadPoolExecutor(4) as pool:
        bystanders = [pool.submit(work_until_done) for _ in range(2)]
        try:
            for _ in range(1500):
                list(pool.map(serve, range(2)))
        finally:
            done.set()
        for each in bystanders:
            each.result()
    assert not is_ours()


def test_a_generator_has_it_while_it_runs():
    @lanewise.enabled()
    def answers():
        try:
            while (yield is_ours()):
                pass
        except KeyError:
            yield is_ours()
        finally:
            endings.append(is_ours())
        return "the end"

    endings, one, other = [], answers(), answers()
    assert inspect.isgeneratorfunction(answers)
    assert [next(one), one.send(True), one.throw(KeyError)] == [True] * 3
    one.close()
    assert taken() == {"aten::lt.Scalar": 4}
    assert (next(other), is_ours()) == (True, False)
    with pytest.raises(StopIteration, match="the end"):
        other.send(False)
    assert (endings, is_ours()) == ([True, True], False)


def test_a_coroutine_has_it_across_its_awaits():
    @lanewise.enabled()
    async def answer():
        return is_ours(), await asyncio.to_thread(is_ours)

    @lanewise.enabled()
    async def answers():
        for _ in range(2):
            yield await asyncio.to_thread(is_ours)

    async def main():
        return await answer(), is_ours(), [(each, is_ours()) async for each in answers()]

    assert inspect.iscoroutinefunction(answer)
    assert inspect.isasyncgenfunction(answers)
    assert asyncio.run(main()) == ((True, True), False, [(True, False)] * 2)


def test_a_subclass_sees_the_same_parts_of_isclose():
    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen[-1].append(op)
            return op(*args, **(kwargs or {}))

    seen = []
    for mode in torch.enable_grad, torch.inference_mode:
        for scope in torch.enable_grad, lanewise.enabled:
            seen.append([])
            with scope(), mode(), Watch():
                torch.isclose(BYTES, BYTES)
        assert seen[-1] == seen[-2]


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
