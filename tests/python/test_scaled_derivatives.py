"""Where a derivative is representable, no intermediate takes it out of range."""

import math
from decimal import Decimal, localcontext

import pytest
import torch
from torch.autograd import forward_ad, gradgradcheck

import lanewise
from support import DEVICE, FLOATS, assert_same

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")
needs_aten = pytest.mark.real_gpu


def gradients(function, *operands):
    variables = [x.to(DEVICE).detach().requires_grad_() for x in operands]
    result = function(*variables)
    ones = torch.ones(result.shape, dtype=result.dtype).to(DEVICE)
    return [g.cpu() for g in torch.autograd.grad(result, variables, ones)]


def tangents(function, *operands):
    found = []
    for i, x in enumerate(operands):
        with forward_ad.dual_level():
            given = [each.to(DEVICE) for each in operands]
            given[i] = forward_ad.make_dual(given[i], torch.ones_like(x).to(DEVICE))
            found.append(forward_ad.unpack_dual(function(*given)).tangent.cpu())
    return found


def scales(dtype):
    """From the least subnormal number to the greatest finite one."""
    info = torch.finfo(dtype)
    middle = [info.max**power for power in (-0.9, -0.56, -0.3, 0, 0.3, 0.56, 0.9)]
    values = [info.tiny * info.eps, info.tiny / 3, info.tiny, *middle, info.max * 0.8, info.max]
    return torch.tensor(values, dtype=torch.float64).to(dtype)


def check(function, derivatives, operands, roundings=4, modes=(gradients, tangents)):
    """Against decimal arithmetic, where the derivative is in range. Returns how often that is."""
    info, count = torch.finfo(operands[0].dtype), 0
    with localcontext(prec=40):
        rows = [
            [Decimal(v) for v in row] for row in zip(*(x.tolist() for x in operands), strict=True)
        ]
        exact = [derivatives(*row) for row in rows]
        for mode in modes:
            found = zip(*(g.tolist() for g in mode(function, *operands)), strict=True)
            for row, actual, expected in zip(rows, found, exact, strict=True):
                for one, right in zip(actual, map(float, expected), strict=True):
                    if abs(right) < info.max * 0.9:
                        count += 1
                        bound = roundings * info.eps * max(abs(right), info.tiny)
                        assert abs(one - right) <= bound, ([*map(float, row)], actual, right)
    return count


def pairs(dtype):
    a, b = torch.cartesian_prod(scales(dtype), scales(dtype)).T
    return a.contiguous(), -b


def test_atan2_of_small_halves():
    x = torch.full((67,), 2.0**-9, dtype=torch.float16)
    for mode in gradients, tangents:
        assert [g.tolist() for g in mode(lanewise.atan2, x, x.clone())] == [[256] * 67, [-256] * 67]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_atan2_at_any_scale(dtype):
    def derivatives(y, x):
        return x / (x * x + y * y), -y / (x * x + y * y)

    y, x = pairs(dtype)
    # A subnormal operand beside a normal one has too few bits left after a division.
    fair = (torch.minimum(y, -x) >= torch.finfo(dtype).tiny) | (y == -x)
    assert check(lanewise.atan2, derivatives, (y[fair], x[fair])) > 300
    for i in range(0, len(y), 7):
        if fair[i]:
            check(
                lanewise.atan2, derivatives, (y[i].repeat(67), x[i].repeat(67)), modes=[gradients]
            )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_hypot_at_any_scale(dtype):
    def derivatives(a, b):
        return [x / (a * a + b * b).sqrt() for x in (a, b)]

    assert check(lanewise.hypot, derivatives, pairs(dtype)) == 4 * 144


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("function", [lanewise.hypot, lanewise.atan2])
def test_the_origin_gives_zero(function, dtype):
    zeros = torch.zeros(67, dtype=dtype)
    for mode in gradients, tangents:
        assert not any(g.any() for g in mode(function, zeros, -zeros))
        assert not mode(lambda x: function(x, 0), zeros)[0].any()


@needs_aten
def test_halves_beside_float32_are_not_squared_as_halves():
    y, x = torch.full((67,), 2.0**-14, dtype=torch.float16), torch.full((67,), 2.0**-14)
    assert [g.tolist() for g in gradients(lanewise.atan2, y, x)] == [[2**13] * 67, [-(2**13)] * 67]


def test_a_number_beside_halves_is_not_narrowed():
    x = torch.tensor([3e4], dtype=torch.float16)
    (by_y,) = gradients(lambda y: lanewise.atan2(y, 1e5), x)
    assert by_y.item() == pytest.approx(1e5 / (1e10 + 9e8), abs=1e-7)
    (by_a,) = gradients(lambda a: lanewise.hypot(a, 1e5), x)
    assert by_a.item() == pytest.approx(3 / 109**0.5, rel=2e-3)


@needs_aten
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_pow_whose_power_is_out_of_range(dtype):
    info = torch.finfo(dtype)
    beyond, below = math.log(info.max) + 0.5, math.log(info.tiny) - 3
    cases = [
        (1.25, math.ceil(beyond / math.log(1.25))),  # Its logarithm brings the result back.
        (info.tiny / 64, 2**-7),  # The exponent does that for the power of the base.
        (0.875, 2 * (below / math.log(0.875) // 2) if info.bits > 16 else 96),
        (3, 2),
    ]

    def derivatives(a, b):
        return b * a ** (b - 1), a**b * a.ln()

    operands = torch.tensor(cases, dtype=torch.float64).to(dtype).repeat(17, 1).T.unbind()
    assert check(lanewise.pow, derivatives, operands, roundings=6) >= 2 * 17 * 7
    a, b = (x[1].item() for x in operands)
    by_base = gradients(lambda x: lanewise.pow(x, b), operands[0][1:2])[0]
    assert by_base.item() == pytest.approx(b * a**b / a, rel=6 * info.eps)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_addcdiv_whose_value_brings_it_back(dtype):
    for value in 2.0**-10, 2.0**10:

        def derivatives(b, c, value=Decimal(value)):  # noqa: B008
            return value / c, -value * b / c / c

        def function(b, c, value=value):
            return lanewise.addcdiv(b.detach(), b, c, value=value)

        b, c = pairs(dtype)
        fair = torch.minimum(b, -c) >= torch.finfo(dtype).tiny
        assert check(function, derivatives, (b[fair], c[fair])) > 200


@needs_aten
@pytest.mark.parametrize("p", [2, 3, 1.5])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_dist_whose_result_is_out_of_range(dtype, p):
    info = torch.finfo(dtype)
    for size in info.max, info.tiny * info.eps, 1:
        a = torch.full((64,), size, dtype=dtype)
        by_a, by_b = gradients(lambda a, b: lanewise.dist(a, b, p), a, -a)
        assert by_a.tolist() == pytest.approx([64 ** (1 / p - 1)] * 64, rel=8 * info.eps + 1e-14)
        assert_same(by_b, -by_a)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    "function",
    [
        lanewise.atan2,
        lanewise.hypot,
        lambda b, c: lanewise.addcdiv(b.detach(), b, c, value=0.3),
        pytest.param(lanewise.pow, marks=needs_aten),
        lambda a, b: lanewise.add(lanewise.pow(a, -1.7), b),
    ],
)
def test_an_extreme_neighbour_changes_no_bit(function, dtype):
    a, b = (torch.rand(2, 67) + 0.25).to(dtype)
    ordinary = gradients(function, a, b)
    for extreme in 0, torch.finfo(dtype).max, torch.finfo(dtype).tiny / 4, math.nan:
        a[0] = b[0] = extreme
        for one, other in zip(gradients(function, a, b), ordinary, strict=True):
            assert_same(one[1:], other[1:])


@pytest.mark.cpu_only
class TestOnTheCpu:
    @pytest.mark.parametrize(
        "function",
        [
            lanewise.atan2,
            lanewise.hypot,
            lanewise.pow,
            lambda a, b: lanewise.addcdiv(a, a, b, value=3),
        ],
    )
    def test_second_derivatives_beside_an_extreme_value(self, function):
        def with_neighbour(a, b):
            return function(*(torch.cat([x, x.new_tensor([1e-320])]) for x in (a, b)))[:-1]

        variables = (torch.rand(2, 3, dtype=torch.float64) + 0.5).unbind()
        assert gradgradcheck(with_neighbour, [x.requires_grad_() for x in variables])

    def test_hypot_lets_a_constant_change_before_backward(self):
        x, constant = torch.tensor([3.0, 0], requires_grad=True), torch.tensor([4.0, 0])
        result = lanewise.hypot(x, constant)
        constant.add_(1)
        result.sum().backward()
        assert x.grad.tolist() == pytest.approx([0.6, 0])

    def test_compiled_and_under_transforms(self):
        x = torch.full((3,), 2.0**-9, dtype=torch.float16)

        def angle(y):
            return lanewise.atan2(y, x).sum() + lanewise.hypot(y * 0, x * 0).sum()

        for backend in "aot_eager", "lanewise":
            assert gradients(torch.compile(angle, backend=backend), x)[0].tolist() == [256] * 3
        assert torch.vmap(torch.func.grad(angle))(x.expand(2, 3)).tolist() == [[256] * 3] * 2

    def test_more_dimensions_than_a_program_takes(self):
        a, b = torch.tensor([[3.0], [4.0]]).view(2, *[1] * 18)
        assert [g.item() for g in gradients(lanewise.hypot, a, b)] == pytest.approx([0.6, 0.8])
