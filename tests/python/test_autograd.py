"""Derivatives, against finite differences and against ATen's at ties and zeros."""

import itertools
import math

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import lanewise
from catalogue import FUNCTIONAL, OVERLOADS
from support import DEVICE

pytestmark = [pytest.mark.real_gpu, pytest.mark.filterwarnings("ignore:.*torch.jit.script")]

ops = torch.ops.lanewise
DIFFERENTIABLE = [overload for overload in OVERLOADS if overload.is_differentiable]


def as_function(overload, dtype=torch.float64):
    """Of the operands that can have a gradient, and those."""
    operands, options = overload.arguments()
    operands = [x.to(DEVICE) if torch.is_tensor(x) else x for x in operands]
    places = [i for i, x in enumerate(operands) if torch.is_tensor(x) and x.is_floating_point()]

    def function(*variables):
        given = list(operands)
        for place, variable in zip(places, variables, strict=True):
            given[place] = variable.clone() if overload.in_place else variable
        fresh = {"out": options["out"].to(DEVICE, copy=True)} if overload.has_out else {}
        return overload.op(*given, **options | fresh)

    noise = 1j if dtype.is_complex else 0
    return function, [(operands[i] + noise * operands[i].sin()).requires_grad_() for i in places]


@pytest.mark.parametrize("overload", DIFFERENTIABLE, ids=str)
def test_against_finite_differences(overload):
    function, variables = as_function(overload)
    if variables:
        assert gradcheck(
            function, variables, check_forward_ad=True, check_batched_grad=overload.is_functional
        )
        # torch 2.11 pairs the wrong outputs if the first gradient is a constant, as copy's is.
        is_copy = overload.name.rstrip("_") == "copy"
        assert gradgradcheck(function, variables, check_fwd_over_rev=not is_copy)
    else:
        assert not function().requires_grad


COMPLEX_OPS = {"add", "sub", "rsub", "mul", "div", "where", "copy"}


@pytest.mark.parametrize(
    "overload",
    [
        o
        for o in FUNCTIONAL
        if o.name in COMPLEX_OPS and "mode" not in str(o) and str(o) != "where.Scalar"
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*Casting complex values")
def test_complex_and_mixed_with_real(overload):
    function, variables = as_function(overload, torch.complex128)
    for mix in itertools.product(
        *[(x, x.detach().real.clone().requires_grad_()) for x in variables]
    ):
        assert gradcheck(function, mix, check_forward_ad=True)
        assert gradgradcheck(function, mix)


def test_a_complex_number_as_alpha_or_operand():
    a, b = torch.randn(2, 3, dtype=torch.complex128, requires_grad=True, device=DEVICE)
    assert gradcheck(
        lambda a, b: ops.sub(ops.mul(a, 1 + 2j), b, alpha=3j), (a, b), check_forward_ad=True
    )


def gradients(function, *values):
    variables = [x.clone().requires_grad_() if torch.is_tensor(x) else x for x in values]
    result = function(*variables)
    wanted = [x for x in variables if torch.is_tensor(x)]
    return torch.autograd.grad(result, wanted, torch.full_like(result, 3), materialize_grads=True)


def grid(count):
    values = torch.tensor([0.0, 1, -1, 2, 0.5, -2.5], dtype=torch.float64, device=DEVICE)
    return torch.cartesian_prod(*[values] * count).reshape(-1, count).T


BINARY = [
    "mul",
    "div",
    "remainder",
    "fmod",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
    "pow",
    "atan2",
    "hypot",
    "copysign",
]


@pytest.mark.parametrize("name", [*BINARY, "clamp", "lerp", "addcmul", "addcdiv"])
def test_ties_and_zeros_are_atens(name):
    values = grid(2 if name in BINARY else 3)
    actual, expected = (gradients(getattr(module, name), *values) for module in (lanewise, torch))
    if name == "hypot":  # ATen gives NaN at the origin.
        expected = tuple(x.masked_fill((values == 0).all(0), 0) for x in expected)
    torch.testing.assert_close(actual, expected, equal_nan=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x, y: m.clamp(x, 0, 1),
        lambda m, x, y: m.clamp(x, 1, 1),
        lambda m, x, y: m.clamp(x, min=0),
        lambda m, x, y: m.clamp(x, max=0),
        lambda m, x, y: m.clamp(x, min=y),
        lambda m, x, y: m.clamp(x, max=y),
        lambda m, x, y: m.pow(x, 0),
        lambda m, x, y: m.pow(x, 0.5),
        lambda m, x, y: m.pow(0, x),
        lambda m, x, y: m.pow(x, y.detach().byte()),
        lambda m, x, y: m.fmax(x, y.where(y != 2, math.nan)),
        lambda m, x, y: m.maximum(x, y.where(y != 2, math.nan)),
        lambda m, x, y: m.div(x, y, rounding_mode="trunc"),
        lambda m, x, y: m.absdiff(x, y) if m is lanewise else (x - y).abs(),
        lambda m, x, y: m.dist(x, x.detach()),
        *[lambda m, x, y, p=p: m.dist(x, y, p) for p in (0.5, 1, 1.5, 2, 3, math.inf, -math.inf)],
    ],
)
def test_more_corners_are_atens(call):
    actual, expected = (
        gradients(lambda x, y, m=m: call(m, x, y), *grid(2)) for m in (lanewise, torch)
    )
    torch.testing.assert_close(actual, expected, equal_nan=True)


def test_floor_divide_has_the_derivative_of_floor_division():
    assert not any(g.any() for g in gradients(lanewise.floor_divide, *grid(2)))


def test_gradients_have_the_shape_and_dtype_of_their_operand():
    a = torch.randn(4, 1, dtype=torch.bfloat16, device=DEVICE)
    b, c = torch.randn(3, device=DEVICE), torch.tensor(2.0, dtype=torch.float64, device=DEVICE)
    torch.testing.assert_close(
        gradients(lanewise.addcmul, a, b, c), gradients(torch.addcmul, a, b, c), rtol=0.01, atol=0
    )


def test_only_what_a_wanted_gradient_needs_is_saved():
    x, constant = torch.ones(3, requires_grad=True, device=DEVICE), torch.ones(3, device=DEVICE)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        lanewise.add(x, x), lanewise.mul(x, 2), lanewise.mul(x, constant)
    assert [t.data_ptr() for t in saved] == [constant.data_ptr()]


def test_saved_tensors_are_checked_and_freed():
    x = torch.ones(3, requires_grad=True, device=DEVICE)
    y = x * 2
    loss = lanewise.mul(y, y).sum()
    loss.backward(retain_graph=True)
    with torch.no_grad():
        lanewise.add_(y, 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    loss = lanewise.mul(x, x).sum()
    loss.backward()
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_in_place_on_a_view_and_on_a_leaf():
    def function(base, other):
        base = base.clone()
        column = base.T[0]
        lanewise.mul_(column, column)
        lanewise.lt_(base[0, 1:], 2)
        lanewise.pow_(base[1:], other)
        return base

    base, other = (
        torch.rand(shape, dtype=torch.float64, device=DEVICE) + 0.5 for shape in ((3, 2), (2,))
    )
    assert gradcheck(
        function, (base.requires_grad_(), other.requires_grad_()), check_forward_ad=True
    )
    before = base.tolist()
    with pytest.raises(RuntimeError, match="leaf Variable"):
        lanewise.add_(base, 1)
    assert base.tolist() == before


def test_a_tangent_shares_no_memory_with_an_operands():
    with forward_ad.dual_level():
        tangent = torch.ones(3, device=DEVICE)
        result = lanewise.add(forward_ad.make_dual(torch.ones(3, device=DEVICE), tangent), 1)
        result.mul_(5)
        assert tangent.tolist() == [1, 1, 1]


def test_the_transforms_of_torch_func_compose():
    def loss(m):
        return lambda x: m.dist(
            m.where(x > 0, m.pow(x, 3), m.atan2(x, x.flip(0))), m.clamp(x, -0.5, 0.5)
        )

    x = torch.randn(4, 5, dtype=torch.float64, device=DEVICE)
    for transform in (torch.func.grad, torch.func.hessian, torch.func.jacfwd):
        actual, expected = (torch.vmap(transform(loss(m)))(x) for m in (lanewise, torch))
        torch.testing.assert_close(actual, expected)


def test_a_sparse_gradient_comes_through():
    weight = torch.ones(4, 2, requires_grad=True, device=DEVICE)
    torch.embedding(
        lanewise.mul(weight, 3), torch.tensor([1], device=DEVICE), sparse=True
    ).sum().backward()
    assert weight.grad[:, 0].tolist() == [0, 3, 0, 0]


def test_a_long_chain_is_freed_without_recursion():
    x = torch.ones(1, requires_grad=True)
    y = x
    for _ in range(200_000):
        y = lanewise.mul(y, x)
    assert y.grad_fn.name() == "lanewise::mul_backward"
    del y
