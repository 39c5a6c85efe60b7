"""Which programs a running function becomes, and seeded random functions beside eager mode."""

import random

import pytest
import torch

import lanewise
from support import Formula, assert_same

pytestmark = pytest.mark.cpu_only


def chains(function, *inputs):
    report = lanewise.explain(function, *inputs)
    return [f"{' '.join(chain.ops)}: {chain.ended_by}" for chain in report.chains]


def softmax(x):
    e = (x - x.amax(-1, keepdim=True)).exp()
    return e / e.sum(-1, keepdim=True)


def momentum(x, y):
    y.mul_(0.5).add_(1)
    x.sub_(y * 0.25)


def old_value_first(x, y):
    old = x[0] * 2
    x.add_(y)
    return old


END = "the function's end"


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y: ((x + y).T * 2)[1:].sqrt(), [f"add mul sqrt: {END}"]),
        (lambda x, y: (x + y).flatten() * 2, [f"add mul: {END}"]),
        (lambda x, y: (x + y[0]).flatten() * 2, ["add: a view", f"mul: {END}"]),
        (lambda x, y: (z := x + y)[1:] - z[:-1], [f"add add sub: {END}"]),
        (lambda x, y: (z := x**y)[1:] - z[:-1], ["pow: a view", f"sub: {END}"]),
        (lambda x, y: (x.floor(), x.ceil(), y.T.abs()), [f"abs: {END}", f"ceil floor: {END}"]),
        (lambda x, y: torch.cat([x + 1, x * 2]), ["mul cast add cast: a cat"]),
        (lambda x, y: x * (y[0, 0] + 1).sqrt(), ["add sqrt: a broadcast", f"mul: {END}"]),
        (lambda x, y: (x + 1).tan() * 2, ["add: aten::tan", f"mul: {END}"]),
        (lambda x, y: ((d := x - y) * d).sum(-1), ["sub mul sum: a reduction"]),
        (lambda x, y: (x.exp(), x + 1)[1], [f"add: {END}"]),
        (momentum, [f"mul add mul sub: {END}"]),
        (old_value_first, [f"mul: {END}", f"add: {END}"]),
        (
            lambda x, y: softmax(x),
            [
                "amax: a reduction",
                "sub exp: a reduction, beside another use",
                "sum: a reduction",
                f"div: {END}",
            ],
        ),
    ],
)
def test_the_chains_and_what_ends_them(function, expected):
    assert chains(function, torch.rand(640, 640), torch.rand(640, 640)) == expected


def test_the_report_as_text():
    assert str(lanewise.explain(lambda x: (x * 2 + 1).tan() - x, torch.ones(3))).splitlines() == [
        "fused 2 chains: 4 ops before, 3 after",
        "  1 x mul add (ended by aten::tan)",
        "  1 x sub (ended by the function's end)",
    ]


# Each takes two tensors that broadcast. ATen's results are exact or correctly rounded for these.
STEPS = [
    lambda a, b: a + b,
    lambda a, b: a - b * 0.5,
    lambda a, b: (a * b).clamp(-3, 3),
    lambda a, b: a / (b.abs() + 1),
    lambda a, b: torch.where(a > b, a, -b),
    lambda a, b: a.masked_fill(a < 0, 2),
    lambda a, b: (a.double() * 0.3).float(),
    lambda a, b: torch.where(a > 0, torch.ones_like(a), b),
    lambda a, b: a.clone(),
    lambda a, b: a.contiguous(),
]
VIEWS = [
    lambda a, r: a.transpose(r.randrange(a.ndim), -1),
    lambda a, r: a[..., r.randrange(2) :: r.choice([1, 2])],
    lambda a, r: a[: max(len(a) - 1, 1)],
    lambda a, r: a.select(r.randrange(a.ndim), -1),
    lambda a, r: a.unsqueeze(r.randrange(a.ndim + 1)),
    lambda a, r: a.flatten(r.randrange(a.ndim)),
    lambda a, r: a.unflatten(-1, (2, -1)),
    lambda a, r: a[..., :1].expand(a.shape),
    lambda a, r: a.diagonal(),
    lambda a, r: a.unfold(-1, 2, 1),
]
OTHERS = [
    lambda a, b: a.flip(-1),
    lambda a, b: a.cumsum(0),
    lambda a, b: a.amax(-1, keepdim=True),
    lambda a, b: (a > b).sum(0).float(),
    lambda a, b: torch.cat([a, b], -1),
    lambda a, b: torch.stack(torch.broadcast_tensors(a, b), -1),
    lambda a, b: a + 1 if a.amin() > b.amin() else b,
]
MUTATIONS = [
    lambda a, b: a.mul_(0.5),
    lambda a, b: a.add_(b.clone()),
    lambda a, b: a.copy_(b * 2),
    lambda a, b: a.fill_(1.5),
    lambda a, b: a[-1].sub_(1),
    lambda a, b: a.trunc_().cumsum_(-1),
]


def run(steps, inputs):
    """A step replaces one of the values, so that the others die at random times."""
    values = [*inputs, *inputs]
    for step, a, b, seed, to in steps:
        values[to] = step(values[a], random.Random(seed) if step in VIEWS else values[b])
    return values[::2]


def random_steps(rng, make_inputs, length, mutations):
    steps = []
    while len(steps) < length:
        kind = rng.choices([STEPS, VIEWS, OTHERS, MUTATIONS], [6, 3, 1, mutations])[0]
        last = steps[-1][-1] if steps else 0
        a, b, to = rng.choice([last, last, rng.randrange(6)]), rng.randrange(6), rng.randrange(6)
        longer = [*steps, (rng.choice(kind), a, b, rng.random(), to)]
        try:
            results = run([*longer, (STEPS[0], to, to, 0, 0)], make_inputs())
        except (RuntimeError, IndexError, ValueError, TypeError):
            continue
        if 0 < results[0].numel() < 50_000 and results[0].ndim < 6:
            steps = longer
    return steps


def random_case(seed, most_steps, mutations=2):
    rng = random.Random(seed)
    shapes = rng.choices([(6, 6, 6), (6, 6), (6, 1), (6,), (), (72, 72)], [3, 3, 1, 1, 1, 2], k=3)
    shapes[0] = shapes[0] or (6, 6)

    def make_inputs():
        generator = torch.Generator().manual_seed(seed)
        inputs = [torch.randn(shape, generator=generator) for shape in shapes]
        return [*inputs[:2], inputs[0].transpose(0, -1) if seed % 4 == 0 else inputs[2]]

    steps = random_steps(rng, make_inputs, rng.randint(3, most_steps), mutations)
    return (lambda *inputs: run(steps, inputs)), make_inputs


def assert_alike(ours, function, make_inputs):
    inputs = make_inputs(), make_inputs()
    actual, expected = [*ours(*inputs[0]), *inputs[0]], [*function(*inputs[1]), *inputs[1]]
    for one, other in zip(actual, expected, strict=True):
        assert_same(one + 0, other + 0)  # ATen's amax may give either zero.
        assert one.squeeze().stride() == other.squeeze().stride()
    return actual, expected


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_random_functions(first):
    for seed in range(first, first + 200):
        function, make_inputs = random_case(seed, 40)
        both = assert_alike(lanewise.fuse(function), function, make_inputs)
        aliases = [[a.untyped_storage() is b.untyped_storage() for a in x for b in x] for x in both]
        assert aliases[0] == aliases[1]


def test_gradients_of_random_functions():
    def gradients(function, make_inputs):
        leaves = [x.clone().requires_grad_() for x in make_inputs()]
        results = function(*(x * 1 for x in leaves))
        loss = sum((x * x.detach().sin()).sum() for x in [*results, *leaves])
        return torch.autograd.grad(loss, leaves)

    compared = 0
    for seed in range(150):
        function, make_inputs = random_case(seed, 20)
        try:
            expected = gradients(function, make_inputs)
        except RuntimeError:  # It overwrites what backward needs.
            with pytest.raises(RuntimeError):
                gradients(lanewise.fuse(function), make_inputs)
            continue
        torch.testing.assert_close(gradients(lanewise.fuse(function), make_inputs), expected)
        inside = lanewise.fuse(gradients)(function, make_inputs)
        torch.testing.assert_close(inside, expected, rtol=1e-4, atol=1e-4)
        compared += 1
    assert compared > 75


@pytest.mark.parametrize("mutations", [0, 1])
def test_random_functions_as_exported_programs(mutations):
    saved = 0
    for seed in range(1, 60, 2):
        function, make_inputs = random_case(seed, 20, mutations)
        try:
            program = torch.export.export(Formula(function), tuple(make_inputs()))
        except Exception:  # It branches on a value.
            continue
        program, report = lanewise.optimize(program)
        assert_alike(program.module(), function, make_inputs)
        saved += report.ops_before - report.ops_after
    assert saved > 50


def test_random_functions_through_the_backend():
    for seed in range(1, 17, 2):
        torch.compiler.reset()
        function, make_inputs = random_case(seed, 20, mutations=0)
        assert_alike(torch.compile(function, backend="lanewise"), function, make_inputs)
