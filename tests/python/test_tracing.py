"""TorchScript, torch.compile, torch.export and torch.fx."""

import io

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.export import Dim

import lanewise
from catalogue import OVERLOADS
from support import assert_same, needs_torchscript

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore:.*torch.jit")]


@pytest.mark.parametrize("overload", OVERLOADS, ids=str)
def test_opcheck(overload):
    operands, options = overload.arguments(torch.float32)
    for x in operands[overload.in_place :] if not overload.has_out else ():
        if torch.is_tensor(x) and x.is_floating_point():
            x.requires_grad_()
    assert set(torch.library.opcheck(overload.op, operands, options).values()) == {"SUCCESS"}


class Model(torch.nn.Module):
    """Functions of each kind: numbers on either side, options, out, in place, and reductions."""

    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.linspace(-1, 1, 5))

    def forward(self, x, y):
        h = lanewise.add(x, self.bias, alpha=2)
        h = lanewise.where(lanewise.lt(y, 0.25), lanewise.sub(1, h), lanewise.pow(h, 2))
        lanewise.mul_(h, lanewise.clamp(y, min=-0.5))
        positions = torch.arange(x.size(0))
        steps = torch.empty_like(positions)
        lanewise.div(lanewise.bitwise_xor(5, positions), 2, rounding_mode="floor", out=steps)
        h = lanewise.affine(h, steps.unsqueeze(1), 0.5)
        h = lanewise.masked_fill(lanewise.div(h, x.size(0)), lanewise.isclose(x, y, atol=0.3), -1.0)
        return h, lanewise.dist(h, y, 3), torch.ops.lanewise.allclose(x, y)


def inputs(rows):
    return torch.randn(5, rows).T, torch.randn(rows, 1)


def assert_acts_like_the_model(module, sizes=(3, 7)):
    for rows in sizes:
        given = inputs(rows)
        for actual, expected in zip(module(*given), Model()(*given), strict=True):
            assert_same(actual.detach(), expected.detach())


def ops_in(graph):
    return [str(node.target) for node in graph.nodes if "lanewise" in str(node.target)]


@needs_torchscript
@pytest.mark.parametrize("how", ["script", "trace"])
def test_torchscript_saves_and_loads(how):
    module = torch.jit.script(Model()) if how == "script" else torch.jit.trace(Model(), inputs(4))
    file = io.BytesIO()
    torch.jit.save(module, file)
    loaded = torch.jit.load(io.BytesIO(file.getvalue()))
    assert "ops.lanewise.mul_" in loaded.code
    assert_acts_like_the_model(loaded, (3, 7, 7, 7))  # The later runs are optimized.
    model, given = Model(), inputs(3)
    for each in (model, loaded):
        each(*given)[1].backward()
    assert_same(loaded.bias.grad, model.bias.grad)


@needs_torchscript
def test_allclose_and_equal_give_bools_in_torchscript():
    def both(a: torch.Tensor, b: torch.Tensor) -> tuple[bool, bool]:
        return lanewise.allclose(a, b, atol=0.5), lanewise.equal(a, b)

    assert torch.jit.script(both)(torch.ones(2), torch.ones(2) + 0.1) == (True, False)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compiled_graph_serves_every_size_and_trains(backend):
    torch.compiler.reset()
    counter = CompileCounterWithBackend(backend)
    model, plain = Model(), Model()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=counter)
    assert_acts_like_the_model(compiled, (3,))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_acts_like_the_model(compiled, (7, 12))
    assert len(ops_in(counter.graphs[-1].graph)) == 15
    given = inputs(9)
    for each in (compiled, plain):
        each(*given)[1].backward()
    torch.testing.assert_close(model.bias.grad, plain.bias.grad)


def test_a_compiled_function_writes_to_its_callers_tensors():
    def update(x, out):
        lanewise.addcmul_(x, x, x, value=2)
        return lanewise.maximum(x, 3, out=out)

    x, out = torch.arange(4.0), torch.zeros(4)
    torch.compile(update, fullgraph=True, dynamic=True, backend="aot_eager")(x, out)
    assert (x.tolist(), out.tolist()) == ([0, 3, 10, 21], [3, 3, 10, 21])


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_dynamic_shapes_saves_and_loads(strict):
    rows = Dim("rows", min=2, max=1000)
    program = torch.export.export(
        Model(), inputs(4), dynamic_shapes=({0: rows}, {0: rows}), strict=strict
    )
    for each in (program, program.run_decompositions()):
        file = io.BytesIO()
        torch.export.save(each, file)
        assert_acts_like_the_model(torch.export.load(io.BytesIO(file.getvalue())).module())
        assert len(ops_in(each.graph)) == 15
    assert not [op for op in ops_in(each.graph) if "_." in op or "out" in op]


def test_a_size_that_depends_on_data():
    class Positive(torch.nn.Module):
        def forward(self, x):
            rows = x[lanewise.gt(x[:, 0], 0)]
            return lanewise.lerp(rows, x[0], lanewise.mul(rows, 0.5))

    program = torch.export.export(Positive(), (torch.randn(9, 3),))
    x = torch.randn(9, 3)
    assert_same(program.module()(x), Positive()(x))


def test_torch_fx_traces_the_functions():
    traced = torch.fx.symbolic_trace(lambda x: lanewise.add(lanewise.sub(1, x), x.size(0), alpha=2))
    assert len(ops_in(traced.graph)) == 2
    assert traced(torch.ones(3)).tolist() == [6, 6, 6]
