"""`@lanewise.fuse`: the bits of the unfused ops, what it may read, derivatives, and tracing."""

import collections
import functools
import math
import operator
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import lanewise
from lanewise import fuse
from support import (
    APPROXIMATE,
    ARITHMETIC,
    ATEN_DTYPES,
    BITS,
    COMPARISONS,
    DEVICE,
    DTYPES,
    FLOATS,
    LOGICAL,
    Formula,
    assert_same,
    edges,
    op_named,
    run_python,
)

cpu_only = pytest.mark.cpu_only


def programs(function, *args):
    return [chain.program for chain in lanewise.explain(function, *args).chains]


def polynomial(x):
    return 3 * x**2 - 4 * x + 5


@cpu_only
def test_a_formula_is_one_program():
    fused, x = fuse(polynomial), torch.randn(67)
    assert programs(fused, x) == ["2 float32; pow x0 2; mul t0 3; mul x0 4; sub t1 t2; add t3 5"]
    for given in (x, x.half(), x.long(), x[0], torch.nn.Parameter(x), x[:0]):
        assert_same(fused(given), polynomial(given))
    assert (fused.__name__, fused(2)) == ("polynomial", 9)


SIGNATURES = [(name, 2) for name in (*ARITHMETIC, *COMPARISONS, *BITS, *LOGICAL, *APPROXIMATE)]
SIGNATURES += [("copysign", 2), ("isclose", 2), *[("cast", 1)] * 4]
SIGNATURES += [(name, 3) for name in ("where", "masked_fill", "clamp", "lerp", "affine")]
SIGNATURES += [("addcmul", 3), ("addcdiv", 3)]
NUMBERS = [True, 0, 1, 2, -3, 300, 2**40, -0.0, 0.1, -2.5, 1e30]


def unfused(name, operands, options):
    if name == "cast":
        like = torch.empty(operands[0].shape, dtype=options["dtype"])
        return lanewise.copy(like, operands[0])
    return op_named(name, lanewise)(*operands, **options)


def random_tree(rng, inputs, length):
    """Steps of (name, operands, options), where a 1-tuple is an earlier value; and their result."""
    values, steps = list(inputs), []
    while len(steps) < length:
        name, count = rng.choice(SIGNATURES)
        picks = [(len(values) - 1,)] + [
            rng.choice(NUMBERS) if rng.random() < 0.3 else (rng.randrange(len(values)),)
            for _ in range(count - 1)
        ]
        rng.shuffle(picks)
        options = {"dtype": rng.choice([x.dtype for x in inputs])} if name == "cast" else {}
        if name in ("add", "sub", "rsub", "addcmul", "addcdiv") and rng.random() < 0.3:
            options = {"value" if count == 3 else "alpha": rng.choice(NUMBERS)}
        operands = [values[x[0]] if isinstance(x, tuple) else x for x in picks]
        # The sign of a computed NaN depends on the device.
        if name == "copysign" and torch.as_tensor(operands[1]).isnan().any():
            continue
        try:
            result = unfused(name, operands, options)
        except (RuntimeError, TypeError):
            continue
        # A chain of nothing but bools or NaN would hide a wrong rounding.
        if (result.dtype != torch.bool and not result.isnan().all()) or rng.random() < 0.3:
            values.append(result)
            steps.append((name, picks, options))
    return steps, values[-1]


def formula_of(steps):
    def formula(*values):
        for name, picks, options in steps:
            operands = [values[x[0]] if isinstance(x, tuple) else x for x in picks]
            function = torch.Tensor.to if name == "cast" else op_named(name, lanewise)
            values += (function(*operands, **options),)
        return values[-1]

    return formula


@pytest.mark.parametrize("dtypes", [*([x] for x in FLOATS), FLOATS, DTYPES], ids=str)
def test_random_trees_have_the_bits_of_the_unfused_ops(dtypes):
    rng = random.Random(str(dtypes))
    for length in [*range(1, 13)] * 3 + [40, 70]:
        shapes = rng.choices([(5, 67), (67,), (5, 1), ()], [4, 2, 2, 1], k=rng.randint(1, 10))
        inputs = [(torch.randn(shape) * 9).to(rng.choice(dtypes)) for shape in shapes]
        steps, expected = random_tree(rng, inputs, length)
        assert_same(fuse(formula_of(steps))(*[x.to(DEVICE) for x in inputs]).cpu(), expected)


@cpu_only
@pytest.mark.parametrize(
    "name", ["neg", "abs", "square", "reciprocal", "logical_not", "bitwise_not", "relu"]
)
def test_unary_steps_are_atens(name):
    fused = fuse(lambda x: getattr(x, name)())
    for x in map(edges, ATEN_DTYPES):
        try:
            expected = getattr(x, name)()
        except RuntimeError:
            with pytest.raises(RuntimeError):
                fused(x)
        else:
            assert_same(fused(x), expected, x)


@cpu_only
@np.errstate(all="ignore")
def test_roots_are_numpys():
    for x in (
        torch.cat([edges(d), torch.rand(999, dtype=d)]) for d in (torch.float32, torch.double)
    ):
        root = np.sqrt(x.numpy())
        assert_same(fuse(torch.sqrt)(x), torch.from_numpy(root), x)
        assert_same(fuse(lambda x: x.rsqrt())(x), torch.from_numpy(1 / root), x)


SPELLINGS = [
    lambda x, n: (2 - x, x / 3, x // n, 7 % n, 2**n, n << 1, 64 >> n, 5 & n, n | n, n ^ 1),
    lambda x, n: (-x, +x, ~n, abs(x), x < n, 1 <= x, x > 0, x >= n, x == 1, n != 2),  # noqa: SIM300
    lambda x, n: (torch.max(x, n), x.min(other=n), torch.clip(x, max=1), x.clamp_min(n), F.relu(x)),
    lambda x, n: (x.where(n > 2, 0), x.where(condition=n > 2, other=n), torch.where(x > 0, 1, 2.0)),
    lambda x, n: (x.masked_fill(n > 2, -math.inf), x.masked_fill(n > 2, torch.tensor(3))),
    lambda x, n: (x.half(), n.to(x.dtype), n.type_as(x), n.to(x), x.to(dtype=torch.int8), n.bool()),
    lambda x, n: (x.type(torch.double), (x * n).to((n + 1).dtype), x.float(), x.float() + x.ndim),
    lambda x, n: (torch.div(n, 2, rounding_mode="trunc"), torch.sub(input=x, other=n, alpha=2)),
    lambda x, n: (
        torch.multiply(x, n),
        x.greater(n),
        torch.isclose(x, x + 1, atol=1),
        x.lerp(x, 1),
    ),
    lambda x, n: (torch.ops.aten.add.Scalar(x, 1, 2), torch.ops.lanewise.absdiff(x, n)),
    lambda x, n: (np.float64(2) * x, x * np.int32(2), x * torch.finfo(x.dtype).eps, sum([x, n])),
    lambda x, n: (x + 1 if isinstance(x, torch.Tensor) and torch.is_floating_point(x) else n,),
]


@cpu_only
@pytest.mark.parametrize("function", SPELLINGS)
def test_spellings(function):
    x, n = torch.randn(3, 5), torch.arange(1, 6)
    assert programs(function, x, n)
    for one, other in zip(fuse(function)(x, n), function(x, n), strict=True):
        assert_same(one, other)


@cpu_only
def test_a_number_over_a_tensor_is_a_true_division():
    x = torch.randn(99)
    divide, expected = fuse(lambda x: 3 / x), lanewise.div(3, x)
    assert_same(divide(x), expected)
    assert_same(divide(torch.from_numpy(x.clone().numpy())), expected)
    assert_same(torch.vmap(divide)(x), expected)
    assert_same(torch.compile(divide, backend="eager", fullgraph=True)(x), expected)
    assert_same(torch.export.export(Formula(divide), (x,)).module()(x), expected)
    assert_same(fuse(lambda x: x.reciprocal() * 3)(x), 3 / x)


@cpu_only
def test_numbers_that_are_equal_keep_their_types():
    fused, mask = fuse(lambda x, a: x * a), torch.tensor([True, False])
    for number in (1, 1.0, True, 0.0, -0.0, 0, False, math.nan, np.float32(1), np.int8(1)) * 2:
        assert_same(fused(mask, number), lanewise.mul(mask, number))
    assert_same(fused(mask, mask), mask)
    assert_same(fused(mask, 2), mask * 2)


@cpu_only
def test_numbers_may_change_on_every_call():
    fused, x = fuse(lambda x, a: x * math.sqrt(a) if a > 5 else x - a), torch.randn(3)
    for a in [*range(200), 199, 0]:
        assert_same(fused(x, a), fused.__wrapped__(x, a))


@cpu_only
def test_the_default_dtype_and_the_inputs_dtypes_are_not_remembered():
    halve, like, n = fuse(lambda n: n / 2), fuse(lambda x, y: (x + y).type_as(y)), torch.arange(3)
    for dtype in FLOATS:
        torch.set_default_dtype(dtype)
        assert halve(n).dtype == like(n, n.to(dtype)).dtype == dtype


@cpu_only
def test_arguments_of_every_kind():
    def function(x, /, scale=2, *rest, bias=None, terms=(), **others):
        for term in [*rest, *terms, *others.values()]:
            x = x * scale + term
        return x if bias is None else x + bias

    fused, (x, y) = fuse(function), torch.randn(2, 5)
    calls = [((x,), {}), ((x, y, 1, y), {}), ((x, 3, y), {"bias": y}), ((x, 3, y), {"bias": 1})]
    calls += [((x,), {"terms": [y, 2], "scale": 0.5}), ((x,), {"x": y, "z": 4})]
    for args, kwargs in calls * 2:
        assert_same(fused(*args, **kwargs), function(*args, **kwargs))
    with pytest.raises(TypeError, match="missing 1 required"):
        fused()


SCALE = 2


def scaled(x):
    return x * SCALE


@cpu_only
def test_nothing_that_a_function_reads_goes_stale(monkeypatch):
    number, tensor, listed, x = 1, torch.ones(3), [1, torch.ones(3)], torch.randn(3)
    settings, op = collections.UserDict(a=1), torch.add
    functions = [
        lambda x: x + number,
        lambda x: x + tensor * 2,
        lambda x: scaled(x) + 1,
        lambda x: x * listed[0] + listed[1],
        lambda x: x + settings["a"],
        lambda x: x + settings.data["a"],
        lambda x: op(x, 2),
        lambda x, w=tensor: x + w * 2,
        lambda x: sum(x * number for _ in range(2)),
        functools.partial(lambda y, x: x + y * number, tensor),
    ]
    fused = [fuse(each) for each in functions]
    fused += [fuse(lambda x, inner=each: inner(x)) for each in fused]
    fused += [fuse((lambda inner: lambda x: inner(x))(each)) for each in fused[: len(functions)]]
    for turn in range(3):
        for one, plain in zip(fused, functions * 3, strict=True):
            assert_same(one(x), plain(x))
        number, op = number + 1, torch.mul
        tensor = tensor.add_(1) + 1 if turn else tensor.add_(1)
        listed[0] = settings["a"] = number
        monkeypatch.setitem(globals(), "SCALE", number + 5)


@cpu_only
def test_random_numbers_are_drawn_on_each_call():
    x = torch.zeros(3)
    for fused in (fuse(lambda x: x + random.random()), fuse(lambda x: x + torch.rand(3))):
        assert not torch.equal(fused(x), fused(x))


class Norm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.eps = torch.nn.Parameter(torch.randn(5)), 1e-3

    @fuse
    def scale(self, x):
        return self.weight.float() * x

    @fuse
    def forward(self, x, variance):
        return self.scale(x * torch.rsqrt(variance + self.eps))


@cpu_only
@torch.no_grad()
def test_methods():
    one, other, x, variance = Norm(), Norm(), torch.randn(3, 5), torch.rand(3, 1)
    for model, eps in [(one, 0.5), (other, 0.5), (one, 2.0), (one, 0.5)]:
        model.eps = eps
        model.weight.add_(1)
        assert len(programs(model, x, variance)) == 1
        torch.testing.assert_close(model(x, variance), model.weight * x / (variance + eps).sqrt())


@cpu_only
def test_several_results():
    pair = collections.namedtuple("pair", "low high")
    fused = fuse(lambda x: (pair(x - 1, x + 1), {"same": x, "none": None}, [x * 2 + 1, 7]))
    x = torch.randn(3)
    torch.testing.assert_close(torch.compile(fused, backend="eager", fullgraph=True)(x), fused(x))
    bounds, named, listed = fused(x)
    assert (len(programs(fused, x)), named["same"] is x, named["none"], listed[1]) == (
        1,
        True,
        None,
        7,
    )
    assert_same(bounds.high, x + 1)
    assert_same(listed[0], x * 2 + 1)


@cpu_only
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: torch.allclose(a * 2, b, atol=0.1),
        lambda a, b: lanewise.allclose(a * 2, b, 0, 0.1),
        lambda a, b: (a * 2).equal(b),
        lambda a, b: lanewise.equal(a * 2, b),
        lambda a, b: not torch.equal(a * 2, b) and torch.allclose(a * 2, b, atol=0.1),
        lambda a, b: [lanewise][0].equal(a * 2, b),
    ],
)
def test_a_verdict_is_a_bool(function):
    fused, x = fuse(function), torch.randn(67)
    for other in (x * 2, x * 2 + 0.01, x + 9):
        assert fused(x, other) is function(x, other)


@cpu_only
def test_the_ops_verdict_is_a_tensor_that_may_be_used_again():
    fused = fuse(lambda a, b: torch.where(torch.ops.lanewise.equal(a + 1, b), a, b))
    x = torch.randn(5)
    assert_same(fused(x, x + 1), x)
    assert_same(fused(x, x + 2), x + 2)


def many_wait(x):
    terms = [x * i for i in range(1, 12)]
    return functools.reduce(operator.mul, terms) - sum(terms)


@cpu_only
@pytest.mark.parametrize(
    ("function", "inputs", "most"),
    [
        (lambda *xs: sum(xs), 20, 3),
        (lambda x: functools.reduce(lambda y, i: y * x + i, range(800), x).float(), 1, 50),
        (lambda x: sum([x * i for i in range(15)]), 1, 1),
        (many_wait, 1, 14),
    ],
)
def test_a_formula_past_a_limit_is_split(function, inputs, most):
    given = torch.rand(inputs, 9).unbind()
    assert len(programs(function, *given)) <= most
    assert_same(fuse(function)(*given), function(*given))


def smooth(x, y):
    return torch.where(x > y, polynomial(x), -abs(y)) * torch.rsqrt(y.square() + 1) + x.relu() / y


@cpu_only
def test_derivatives():
    fused = fuse(smooth)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in ((2, 3), 3)]
    assert torch.autograd.gradcheck(fused, inputs, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(fused, inputs)
    x, y = (each.detach() for each in inputs)
    for transformed in (
        lambda f: torch.func.jvp(f, (x, y), (x + 1, y + 2)),
        lambda f: torch.vmap(f, (0, None))(x, y),
        lambda f: torch.vmap(torch.func.grad(f))(x[0], y),
    ):
        torch.testing.assert_close(transformed(fused), transformed(smooth))


@cpu_only
@pytest.mark.parametrize("function", [torch.relu, torch.abs])
def test_the_gradient_at_a_corner_is_atens(function):
    x = torch.tensor([-1.0, -0.0, 0.0, 1.0], requires_grad=True)
    actual, expected = (torch.autograd.grad(f(x).sum(), x) for f in (fuse(function), function))
    torch.testing.assert_close(actual, expected)


@cpu_only
def test_a_gradient_reaches_a_parameter():
    model, x = Norm(), torch.randn(5)
    model.scale(x).sum().backward()
    assert_same(model.weight.grad, x)


@cpu_only
def test_only_a_function_is_taken():
    for take in fuse, lanewise.explain:
        with pytest.raises(TypeError, match=f"{take.__name__} takes a function, not a Tensor"):
            take(torch.ones(3))


def targets(graph):
    return [str(node.target) for node in graph.nodes if "." in str(node.target)]


@cpu_only
def test_under_torch_compile():
    graphs, model, offset = [], Norm(), 1

    @fuse
    def inner(x, a):
        return torch.where(x > 0, a - x, offset), lanewise.allclose(x + offset, x, atol=1.5)

    def function(x, variance):
        return inner(model(x, variance), 3)

    def backend(module, inputs):
        graphs.append(targets(module.graph))
        return module

    compiled = torch.compile(function, backend=backend, fullgraph=True)
    for rows in (3, 4, 5):
        inputs = torch.randn(rows, 5), torch.rand(rows, 1)
        (actual, verdict), expected = compiled(*inputs), function(*inputs)
        assert_same(actual, expected[0])
        assert bool(verdict) is expected[1]
        offset = 2
    assert [x for x in graphs[0] if "assert" not in x] == [
        "lanewise.fused_multi.default",  # The model's result is read twice.
        "lanewise.fused.default",
    ]


@cpu_only
def test_torchs_verdicts_are_tensors_in_a_graph():
    fused, x = fuse(lambda a, b: (torch.allclose(a * 2, b), (a * 2).equal(b))), torch.randn(67)
    compiled = torch.compile(fused, backend="eager", fullgraph=True)
    for traced in compiled, torch.export.export(Formula(fused), (x, x + 1)).module():
        assert [bool(each) for each in (*traced(x, x * 2), *traced(x, x + 9))] == [1, 1, 0, 0]


@cpu_only
def test_a_compiled_function_takes_changing_numbers():
    compiled = torch.compile(fuse(lambda x, a: x * a + 1), backend="eager", fullgraph=True)
    x = torch.randn(3)
    for a in range(12):
        assert_same(compiled(x, a), x * a + 1)


@cpu_only
@pytest.mark.parametrize("strict", [False, True])
def test_under_torch_export(strict):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = Norm()

        def forward(self, x, variance):
            return self.norm(x, variance), fused(x, x.shape[0])

    fused, model, rows = fuse(lambda x, a: x * a + 1), Model(), {0: torch.export.Dim("rows")}
    inputs = torch.randn(3, 5), torch.rand(3, 1)
    program = torch.export.export(model, inputs, dynamic_shapes=(rows, rows), strict=strict)
    fused_op = "lanewise.fused.default"  # A symbolic number is no part of a program.
    assert targets(program.graph)[-3:] == [fused_op, "aten.mul.Tensor", fused_op]
    inputs = torch.randn(7, 5), torch.rand(7, 1)
    torch.testing.assert_close(program.module()(*inputs), model(*inputs), rtol=0, atol=0)


@cpu_only
def test_the_first_call_imports_nothing_and_the_backend_waits_for_dynamo():
    code = (
        "import sys, torch, lanewise; before = set(sys.modules)\n"
        "lanewise.fuse(lambda x: (x * 2).rsqrt().to(x.dtype))(torch.ones(3))\n"
        "print(set(sys.modules) - before, 'torch._dynamo' in before)\n"
        "from torch._dynamo import lookup_backend; print(lookup_backend('lanewise').__module__)"
    )
    assert run_python("-c", code).stdout == "set() False\nlanewise._fusion.backend\n"
