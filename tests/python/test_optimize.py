"""The pass over a graph: `lanewise.optimize`, and the backend of torch.compile."""

import logging
import operator
import random
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim, export

import lanewise
from support import FLOATS, Formula, assert_same, released_fused

pytestmark = pytest.mark.cpu_only

STORED = Path(__file__).with_name("released_fused.pt2")


def optimized(function, *inputs, **options):
    program, report = lanewise.optimize(export(Formula(function), inputs, **options))
    return program.module(), report


def ops_of(report):
    return [" ".join(chain.ops) for chain in report.chains]


def assert_alike(module, function, *inputs):
    """The same results with the same strides, and the same effect on the inputs."""
    ours, theirs = ([x.clone() for x in inputs] for _ in range(2))
    results = [*module(*ours), *ours], [*function(*theirs), *theirs]
    for actual, expected in zip(*results, strict=True):
        assert_same(actual, expected)
        assert actual.squeeze().stride() == expected.squeeze().stride()


def test_a_chain_becomes_one_op_and_the_report_says_so():
    def function(x):
        return (torch.atan(3 * x**2 - 4 * x + 5) * x + 1,)

    x = torch.randn(3, 67)
    original = export(Formula(function), (x,))
    text = str(original)
    program, report = lanewise.optimize(original)
    assert str(original) == text
    assert [str(node.target) for node in program.graph.nodes if node.op == "call_function"] == [
        "lanewise.fused.default",
        "aten.atan.default",
        "lanewise.fused.default",
    ]
    assert str(report).splitlines() == [
        "fused 2 chains: 8 ops before, 3 after",
        "  1 x pow mul mul sub add (at add)",
        "  1 x mul add (at add_1)",
    ]
    assert [chain.ended_by for chain in report.chains] == ["aten::atan", "the graph's end"]
    assert report.chains[1].program == "1 float32; mul x0 x1; add t0 1"
    assert_alike(program.module(), function, x)
    assert lanewise.optimize(program)[1].chains == ()


# ATen's results are exact or correctly rounded for these, and so are ours.
STEPS = [
    operator.add, operator.sub, operator.mul, operator.truediv, torch.clamp_min,
    lambda a, b: torch.where(a > b, a, b),
    lambda a, b: a.masked_fill(a < 0, 2),
    lambda a, b: a.clamp(-3, 4),
    lambda a, b: 2 - a,
    lambda a, b: a * 0.75,
    lambda a, b: -a.abs(),
    lambda a, b: a.float(),
    lambda a, b: a.type_as(b),
]  # fmt: skip
OTHERS = [
    lambda a, b: a.flip(-1),
    lambda a, b: a.abs().amax(-1, keepdim=True),
    lambda a, b: (a > b).sum(0, keepdim=True).float(),
    lambda a, b: a.copy_(a * 0.5 + 1),
    lambda a, b: a.mul_(2),
    lambda a, b: a[..., :1].sub_(1),
]


@pytest.mark.parametrize("decomposes", [False, True])
def test_random_graphs_keep_their_bits(decomposes):
    rng, saved = random.Random(decomposes), 0
    for _ in range(8 if decomposes else 40):
        shapes = rng.choices([(5, 67), (67,), (5, 1)], [3, 1, 1], k=3)
        inputs = tuple(torch.randn(shape).to(rng.choice(FLOATS)) for shape in shapes)
        steps = [
            (rng.choice(OTHERS if rng.random() < 0.15 else STEPS), rng.choice([-1, -1, -2]), at)
            for at in (rng.randrange(3 + i) for i in range(rng.randint(4, 24)))
        ]
        kept = [-1, *rng.sample(range(3 + len(steps)), 2)]

        def function(*values, steps=steps, kept=kept):
            for step, a, b in steps:
                values += (step(values[a], values[b]),)
            return [values[i] for i in kept]

        program = export(Formula(function), tuple(x.clone() for x in inputs))
        program, report = lanewise.optimize(program.run_decompositions() if decomposes else program)
        assert_alike(program.module(), function, *inputs)
        saved += report.ops_before - report.ops_after
    assert saved > 30


def shared(x):
    y = x * 2 + 1
    return y.atan(), y * y - 3


def through_another_op(x):
    y = x * 2 + 1
    return (y.atan() * y - 3,)


def changed_between(x):
    y = x * 2 + 1
    x[0].add_(5)
    return (y * x - 1,)


def many_inputs(x):
    return (sum(x.unbind()),)


def rms_norm(x):
    wide = x.half().float()
    return ((wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).half() * 2,)


@pytest.mark.parametrize(
    ("function", "chains"),
    [
        (shared, ["mul add mul sub"]),
        (changed_between, ["mul add", "mul sub"]),
        (many_inputs, [" ".join(["add"] * 16), " ".join(["add"] * 4)]),
        (lambda x: (x.floor(), x.ceil(), x.T.round()), ["floor ceil"]),
        (through_another_op, ["mul add", "mul sub"]),
        (lambda x: ((x > 0).sum(0), x.abs().amax()), ["gt sum", "abs amax"]),
        (lambda x: (x - x.amin(-1, keepdim=True),), []),
        (lambda x: (x + 1,), []),
        (lambda x: (((x + 1).t() * 2)[1:].abs(),), ["add mul abs"]),
        (lambda x: ((y := (x - x[0]).abs())[:, 0] * y[:, 1],), ["sub abs sub abs mul"]),
        (lambda x: ((y := x * 2 + 1)[1:] - y[:-1],), ["mul add"]),
        (lambda x: ((x + x[0]).flatten() * 2,), []),
        (lambda x: ((x.cfloat() * 2 + 1).abs(),), []),
        (lambda x: (torch.ops.lanewise.allclose(x * 2 + 1, x),), ["mul add allclose"]),
    ],
)
def test_where_a_chain_ends(function, chains):
    x = torch.randn(20, 7)
    module, report = optimized(function, x.clone())
    assert ops_of(report) == chains
    assert_alike(module, function, x)


def test_casts_and_a_root_are_steps():
    x = torch.randn(12, 7)
    module, report = optimized(rms_norm, x)
    assert ops_of(report) == ["to to pow mean", "to to add rsqrt mul to mul"]
    torch.testing.assert_close(module(x), rms_norm(x))


def test_a_result_that_is_copied_back_is_written_in_place():
    def function(x, y):
        return (x.copy_(x * 0.5 + y).atan(),)

    x, y = torch.randn(2, 5, 67)
    module, report = optimized(function, x.clone(), y)
    assert ops_of(report) == ["mul add copy_"]
    assert_alike(module, function, x, y)


def momentum(p, g, v):
    v.mul_(0.5).add_(g)
    p.sub_(v * 0.25)
    return ()


def adaptive(p, g, v):
    v.mul_(0.5).addcmul_(g, g.sign(), value=0.5)
    p.addcdiv_(g, v.abs().add_(1), value=-0.25)
    return ()


def reads_an_old_view(p, g, v):
    old = v.flip(-1).T
    row = v[0] * g[0].atan()
    momentum(p, g, v)
    return old, row


def returns_the_update(p, g, v):
    new = v * 0.5 + g
    v.copy_(new)
    return (new,)


@pytest.mark.parametrize(
    ("function", "passes"),
    [(momentum, 1), (adaptive, 1), (reads_an_old_view, 2), (returns_the_update, 1)],
)
def test_the_backend_updates_inputs_in_one_pass(function, passes, caplog):
    inputs = torch.randn(3, 5, 67).unbind()
    with caplog.at_level(logging.INFO, "lanewise"):
        assert_alike(torch.compile(function, backend="lanewise", fullgraph=True), function, *inputs)
    (report,) = (record.args[0] for record in caplog.records if record.name == "lanewise")
    assert len(report.chains) == passes
    assert "aten::copy_" not in str(report)


def test_the_backend_updates_rows_of_one_buffer_in_one_pass(caplog):
    torch.compiler.reset()
    ours = torch.randn(3, 5, 67)
    theirs, compiled = ours.clone(), torch.compile(adaptive, backend="lanewise", fullgraph=True)
    with caplog.at_level(logging.INFO, "lanewise"):
        for route in compiled, compiled, lanewise.fuse(lambda *x: (compiled(*x), ours.mul_(1))):
            version = ours._version
            route(*ours)
            adaptive(*theirs)
            assert_same(ours, theirs)
            assert ours._version > version
    report = next(record.args[0] for record in caplog.records if record.name == "lanewise")
    assert len(report.chains) == 1


def test_a_small_operand_is_not_computed_again_for_each_element():
    inputs = torch.randn(32, 64, 64), torch.randn(64, 64), torch.randn(64)
    _, report = optimized(lambda x, plane, row: x * (plane % 3 + 1) + row.sqrt(), *inputs)
    assert ops_of(report) == ["remainder add", "mul sqrt add"]


@pytest.mark.parametrize("order", [(0, 2, 3, 1), (3, 1, 0, 2)])
def test_strides_stay_for_the_views_that_follow(order):
    def function(x, bias, plain):
        return (bias * 2 + x).permute(order).view(-1), plain * (x + 1), (bias + 1) * plain + x

    plain = torch.randn(2, 3, 4, 5)
    x = torch.empty_permuted(plain.shape, order).normal_()
    inputs = x, torch.randn(3, 1, 1), plain
    module, report = optimized(function, *inputs)
    assert report.chains
    assert_alike(module, function, *inputs)


def test_dynamic_sizes_and_branches():
    def function(x, y):
        branch = torch.cond(x.sum() > 0, lambda t: t * 2 + 1, lambda t: -t / 3, (x,))
        return branch, (x * y - 1) * x.shape[0]

    rows = {0: Dim("rows")}
    module, report = optimized(
        function, torch.randn(4, 7), torch.randn(4, 1), dynamic_shapes=[(rows, rows)]
    )
    assert ops_of(report) == ["mul sub", "mul add", "neg div"]
    for x in (torch.rand(9, 7), -torch.rand(2, 7)):
        assert_alike(module, function, x, torch.randn(len(x), 1))


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(8, 8)
        self.register_buffer("mean", torch.zeros(8))

    def forward(self, input):
        y = self.linear(input)
        self.mean.copy_(self.mean * 0.5 + input[0] * 0.5)
        return (0.5 * y * (1 + torch.tanh(0.8 * (y + 0.04 * y * y * y))) - self.mean).relu()


def gradients(model, x):
    return torch.autograd.grad(model(x).square().sum(), list(model.parameters()))


@pytest.mark.parametrize("decomposes", [False, True])
def test_a_saved_program_has_its_state_and_its_gradients(decomposes, tmp_path):
    model, x = Block(), torch.randn(3, 8)
    program = export(model, (x,))
    program, report = lanewise.optimize(program.run_decompositions() if decomposes else program)
    assert "lanewise.fused" in str(program)
    torch.export.save(program, tmp_path / "block.pt2")
    loaded = torch.export.load(tmp_path / "block.pt2").module()
    torch.testing.assert_close(gradients(loaded, x), gradients(model, x))
    with lanewise.enabled():
        expected = model(x)
    assert_same(loaded(x), expected)
    assert_same(loaded.mean, model.mean)


@pytest.mark.skipif(torch.__version__ < "2.15", reason="torch 2.15 wrote the file")
def test_a_stored_program_still_runs():
    program, inputs = torch.export.load(STORED), (torch.randn(5, 3), torch.tensor([-1, 0, 1]))
    assert "lanewise.fused" in str(program)
    assert_same(program.module()(*inputs), released_fused(*inputs))


def test_only_an_exported_program_is_taken():
    with pytest.raises(TypeError, match="takes what torch.export.export gives, not a Block"):
        lanewise.optimize(Block())


def test_the_backend_fuses_forward_and_backward(caplog):
    model, twin = Block(), Block()
    twin.load_state_dict(model.state_dict())
    compiled = torch.compile(twin, backend="lanewise", fullgraph=True)
    with caplog.at_level(logging.INFO, "lanewise"):
        for rows in (3, 4, 5):
            x = torch.randn(rows, 8)
            torch.testing.assert_close(gradients(compiled, x), gradients(model, x))
        with torch.no_grad():
            with lanewise.enabled():
                expected = model(x)
            assert_same(compiled(x), expected)
    assert_same(twin.mean, model.mean)
    reports = [record.args[0] for record in caplog.records if record.name == "lanewise"]
    assert len(reports) == 5  # Two graphs for a fixed size, two for any, and one for inference.
    assert all(report.ops_after < report.ops_before for report in reports)


@pytest.mark.parametrize(
    "settings", [{"mode": "reduce-overhead"}, {"options": {"max_autotune": 1}}]
)
def test_the_backend_takes_inductors_settings(settings):
    compiled = torch.compile(lambda x: x * 2 + 1, backend="lanewise", fullgraph=True, **settings)
    assert compiled(torch.ones(3)).tolist() == [3] * 3


def test_the_backend_writes_activations_and_losses_as_steps(caplog):
    def loss(x, y):
        for each in F.hardswish, F.hardsigmoid, F.relu6, F.leaky_relu, F.logsigmoid, F.silu:
            x = each(x).tanh() * 4 - y
        errors = F.binary_cross_entropy_with_logits(x, y.sigmoid()), F.mse_loss(x.relu(), y)
        return sum(errors) + (y.abs() ** -0.5).mean()

    inputs = [torch.randn(5, 67, requires_grad=True) for _ in range(2)]
    with caplog.at_level(logging.INFO, "lanewise"):
        values = [f(*inputs) for f in (torch.compile(loss, backend="lanewise"), loss)]
        torch.testing.assert_close(*((x, *torch.autograd.grad(x, inputs)) for x in values))
    reports = [record.args[0] for record in caplog.records if record.name == "lanewise"]
    assert len(reports) == 2 and not any("aten::" in str(report) for report in reports)
