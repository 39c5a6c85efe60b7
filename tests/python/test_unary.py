"""The ops of one operand, against ATen and mpmath."""

import math
from functools import partial

import mpmath as mp
import pytest
import torch
import torch.nn.functional as F

import lanewise
from lanewise._fusion.values import Input, Value, encode
from lanewise._table import OPS
from support import ATEN_DTYPES, FLOATS, HALVES, Formula, assert_same, edges, ops

UNARY = [op.name for op in OPS.values() if len(op.operands) == 1]


def function_of(namespace, name):
    if name == "gelu_tanh":
        return partial(namespace.gelu, approximate="tanh")
    return getattr(namespace, name)


def aten(name, x):
    """oneDNN's gelu, which takes contiguous tensors, overflows where ATen's own does not."""
    if "gelu" in name and x.is_floating_point():
        return function_of(torch.ops.aten, name)(x.double()).to(x.dtype)
    return function_of(torch.ops.aten, name)(x)


@pytest.mark.every_path
@pytest.mark.parametrize("name", UNARY)
def test_edge_values_alone_and_fused(name):
    ours = function_of(ops, name)
    for dtype in ATEN_DTYPES:
        x = edges(dtype).repeat(7, 1).T
        try:
            expected = aten(name, x)
        except (RuntimeError, TypeError):
            with pytest.raises(NotImplementedError, match=r": not defined for \w+, and self is"):
                ours(x)
            continue
        actual = ours(x)
        assert actual.stride() == expected.stride()
        torch.testing.assert_close(actual, expected, equal_nan=True)
        limits = (x.double().abs() > 1e9) & (expected.double().abs() == 1)
        exact = limits | (expected == 0) & (actual == 0)
        assert_same(actual[exact], expected[exact])
        assert_same(ops.fused([x], f"2 float32; {name} x0"), actual)
        assert_same(ours(x[:, 0]), actual[:, 0])
        assert_same(ours(x[::2, 1:]), actual[::2, 1:])


def logistic(x):
    return 1 / (1 + mp.exp(-x))


# Each function, and its bound in ULPs.
EXACT = {name: (getattr(mp, name), 2) for name in ["exp", "expm1", "log", "log1p", "sin", "cos"]}
EXACT |= {
    "tanh": (mp.tanh, 2),
    "erf": (mp.erf, 2),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), 2),
    "sigmoid": (logistic, 4),
    "silu": (lambda x: x * logistic(x), 4),
    "gelu": (lambda x: x * mp.ncdf(x), 2),
    "gelu_tanh": (lambda x: x * logistic(mp.sqrt(8 / mp.pi) * x * (1 + 0.044715 * x * x)), 2),
}


def errors_of(name, x, results):
    """In ULPs of the result, or for gelu of the operand."""
    with mp.workprec(120):
        for value, result in zip(x.tolist(), results.tolist(), strict=True):
            exact = EXACT[name][0](mp.mpf(value))
            yield abs(result - exact) / math.ulp(value if "gelu" in name else float(exact))


@pytest.mark.parametrize("name", EXACT)
def test_float64_against_mpmath(name):
    widths = torch.tensor([[1e-9], [0.7], [2], [7], [40], [709]], dtype=torch.float64)
    x = ((torch.rand(6, 150, dtype=torch.float64) * 2 - 1) * widths).flatten()
    if name in ("log", "log1p", "rsqrt"):
        x = torch.cat([x[x > (-1 if name == "log1p" else 0)], x.exp(), edges(x.dtype)[1:4]])
    if name in ("sin", "cos"):
        # The last is the double that is nearest to a multiple of π/2.
        turns = torch.arange(1, 2**41, 2**34 + 77, dtype=torch.float64) * (math.pi / 2)
        x = torch.cat([x, x[-150:].exp(), turns, x.new_tensor([6381956970095103 * 2.0**797])])
    assert max(errors_of(name, x, function_of(ops, name)(x))) <= EXACT[name][1]


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["gelu", "gelu_tanh"])
def test_gelu_is_no_worse_than_atens(name):
    x = torch.linspace(-8, 8, 200_000)
    exact = function_of(torch.ops.aten, name)(x.double())
    ours, theirs = ((function_of(each, name)(x) - exact).abs() for each in (ops, torch.ops.aten))
    assert ours.max() <= theirs.max()
    assert ours.mean() <= theirs.mean()


@pytest.mark.cpu_only
def test_gelu_names_a_wrong_approximation():
    with pytest.raises(RuntimeError, match="gelu: approximate .* none or tanh, but is 'sigmoid'"):
        lanewise.gelu(torch.ones(3), approximate="sigmoid")


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", [*EXACT, "reciprocal"])
def test_derivatives_against_mpmath(name, dtype):
    """Far out too, where the result has reached its limit and the derivative is still normal."""
    points = [0.03125, 0.5, 2.5, 6, 9] + [20, 40] * (dtype != torch.float16)
    if name not in ("log", "log1p", "rsqrt"):
        points += [-x for x in points if x < 3 or "gelu" not in name]
    points = [x for x in points if name != "erf" or abs(x) < 3]
    x = torch.tensor(points, dtype=dtype, requires_grad=True)
    function_of(lanewise, name)(x).sum().backward()
    with mp.workprec(300):
        slopes = [float(mp.diff(EXACT.get(name, [lambda x: 1 / x])[0], p)) for p in points]
    info = torch.finfo(dtype)
    expected = torch.tensor(slopes, dtype=torch.float64).to(dtype)
    rtol = info.eps * (4 if dtype in HALVES else 32)
    torch.testing.assert_close(x.grad, expected, rtol=rtol, atol=info.tiny * info.eps)


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["expm1", "tanh", "sigmoid"])
def test_an_operand_that_aten_does_not_save_may_be_overwritten(name):
    gradients = []
    for library in (lanewise, torch):
        x = torch.linspace(-3, 3, 9, requires_grad=True)
        y = x * 1
        result = getattr(library, name)(y)
        y += 1
        gradients += torch.autograd.grad(result.sum(), x)
    torch.testing.assert_close(*gradients)


@pytest.mark.cpu_only
def test_a_program_has_the_lowest_version_that_serves():
    x = Input(torch.float32, 1)
    assert encode([Value("sqrt", x)], [x]) == "1 float32; sqrt x0"
    assert encode([Value("exp", x)], [x]) == "2 float32; exp x0"
    with pytest.raises(RuntimeError, match="program has version 1, but exp needs version 2"):
        ops.fused([torch.ones(3)], "1 float32; exp x0")


@pytest.mark.cpu_only
def test_activations_join_a_chain_on_every_route():
    def function(x):
        gate = F.silu(x).sigmoid() * F.gelu(x, approximate="tanh") + F.gelu(torch.tanh(x))
        return torch.where(x.isnan(), 0, gate.exp().log1p() + x.sin().floor())

    x = torch.linspace(-5, 5, 67)
    with lanewise.enabled():
        expected = function(x)
    assert lanewise.stats()["aten::gelu"].taken == 2
    assert not any(tally.left for tally in lanewise.stats().values())
    torch.testing.assert_close(expected, function(x))
    assert_same(lanewise.fuse(function)(x), expected)
    program, report = lanewise.optimize(torch.export.export(Formula(function), (x,)))
    assert report.ops_after == 1
    assert_same(program.module()(x), expected)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_fused_rsqrt_rounds_once(dtype):
    x = torch.linspace(0.01, 100, 999, dtype=dtype)
    assert_same(lanewise.fuse(torch.rsqrt)(x), (1 / x.float().sqrt()).to(dtype))


@pytest.mark.cpu_only
def test_the_gradient_of_abs_is_the_sign():
    x = torch.tensor([-math.inf, -2, 0, 3, math.inf], requires_grad=True)
    lanewise.abs(x).sum().backward()
    assert x.grad.tolist() == [-1, -1, 0, 1, 1]
