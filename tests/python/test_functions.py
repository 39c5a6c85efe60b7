"""`lanewise.add` and its siblings."""

import inspect

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import lanewise
from catalogue import OVERLOADS, cloned
from support import assert_same

pytestmark = pytest.mark.cpu_only


class Watch(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.seen.append(function)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "overload",
    [o for o in OVERLOADS if not (o.has_out and o.name in ("allclose", "equal"))],
    ids=str,
)
def test_both_ways_reach_each_overload(overload):
    function = getattr(lanewise, overload.name)
    operands, options = overload.arguments()
    expected = overload.op(*cloned(operands), **cloned(options))
    fresh = cloned(operands), cloned(options)
    with Watch() as watch:
        long_way = function(*fresh[0], **fresh[1])
    assert overload.op in watch.seen
    direct = function(*operands, **options)
    for actual in (direct, long_way):
        assert_same(torch.as_tensor(actual), expected)
    if not overload.is_functional:
        assert direct is options.get("out", operands[0])


def test_the_public_names_are_the_ops_and_the_settings():
    settings = {
        "BroadcastWarning",
        "Report",
        "Tolerance",
        "broadcasting",
        "cache_info",
        "cmake_prefix_path",
        "compare",
        "compare_as_tensor",
        "configure_cache",
        "disable",
        "empty_cache",
        "enable",
        "enabled",
        "explain",
        "fuse",
        "optimize",
        "stats",
    }
    assert set(lanewise.__all__) == {overload.name for overload in OVERLOADS} | settings
    for name in set(lanewise.__all__) - settings:
        function = getattr(lanewise, name)
        assert function.__doc__
        assert set(function.__annotations__) == {*inspect.signature(function).parameters, "return"}


def test_numbers_of_every_kind_on_either_side():
    x = torch.tensor([1, 2], dtype=torch.int8)
    for number in (True, 3, 2.5, 1j, np.float32(2.5), np.float64(2.5), np.int64(3)):
        assert_same(lanewise.mul(x, number), torch.mul(x, number))
        assert_same(lanewise.mul(number, x), torch.mul(x, number))
    assert_same(lanewise.add(1, 2.5), torch.add(1, 2.5))
    assert lanewise.lt(x, 2**64 - 1).all()
    assert lanewise.allclose(x, 1, atol=1) is True
    assert lanewise.equal(x, 1) is False


def test_a_0_dim_tensor_may_stand_where_torch_takes_a_number():
    two = torch.tensor(2)
    for x in (torch.arange(5), torch.arange(5.0).double()):
        assert_same(lanewise.add(x, x, alpha=two), torch.add(x, x, alpha=two))
        assert_same(lanewise.clamp(x, 0.1, two), torch.clamp(x, 0.1, two))


def test_a_subclass_stays_one():
    class Tagged(torch.Tensor):
        pass

    assert type(lanewise.add(torch.ones(2).as_subclass(Tagged), 1)) is Tagged
    assert type(lanewise.add(torch.nn.Parameter(torch.ones(2)), 1)) is torch.Tensor


@pytest.mark.parametrize(
    "call, error, text",
    [
        (lambda x: lanewise.add(x, "1"), TypeError, r"lanewise.add\(\) .*\(Tensor, str\)"),
        (lambda x: lanewise.add(x, None), TypeError, r"\(Tensor, NoneType\)"),
        (lambda x: lanewise.add(x, [1]), TypeError, r"\(Tensor, list\)"),
        (lambda x: lanewise.add_(1, x), TypeError, r"lanewise.add_\(\) .*\(int, Tensor\)"),
        (lambda x: lanewise.lerp(x, 1, x), TypeError, r"\(Tensor, int, Tensor\)"),
        (lambda x: lanewise.add(x, x, alpha="2"), RuntimeError, "alpha"),
        (lambda x: lanewise.add(x, x, out=3), RuntimeError, "out"),
        (lambda x: lanewise.div(x, x, rounding_mode=1), RuntimeError, "rounding_mode"),
        (lambda x: lanewise.isclose(x, x, rtol=None), RuntimeError, "rtol"),
        (lambda x: lanewise.add(x.int(), 2**64), OverflowError, "lanewise::add: other is"),
        (lambda x: lanewise.add(x, x[:2]), RuntimeError, "lanewise::add: .*do not broadcast"),
        (lambda x: lanewise.sub(x > 0, x), NotImplementedError, "lanewise::sub: .*bool"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        call(torch.ones(3))


def test_a_warning_from_the_op_reaches_python():
    with pytest.warns(UserWarning, match="was resized"):
        lanewise.add(torch.ones(3), 1, out=torch.ones(2))


@pytest.mark.parametrize("route", [lambda f: f, lanewise.fuse], ids=["eager", "fused"])
def test_integers_of_more_than_64_bits(route):
    x, n = torch.full((67,), 0.5), torch.tensor([-(2**63), 0, 2**63 - 1])
    for function, given, expected in [
        (lambda x: lanewise.mul(x, 2**70), x, [2**69] * 67),
        (lambda x: lanewise.div(-(2**70), x), x.double(), [-(2**71)] * 67),
        (lambda x: lanewise.add(x, x, alpha=2**70), x, [2**69] * 67),
        (lambda x: lanewise.clamp(x, 2**70, None), x.bfloat16(), [2**70] * 67),
        (lambda n: lanewise.div(n, 2**70), n, [-(2**-7), 0, 2**-7]),
        (lambda n: lanewise.lt(n, 2**64), n, [True] * 3),
        (lambda n: lanewise.gt(n, -(2**63) - 1), n, [True] * 3),
    ]:
        assert route(function)(given).tolist() == expected
    for function, message in [
        (lambda n: lanewise.mul(n, 2**70), f"mul: (other|a number) is {2**70}, but an integer"),
        (
            lambda n: lanewise.div(n, 2**70, rounding_mode="floor"),
            "floor_divide: .* but an integer",
        ),
        (lambda n: lanewise.lt(n, 10**400), "lt: .* is an integer of 1329 bits"),
    ]:
        with pytest.raises(OverflowError, match=f"lanewise::{message}"):
            route(function)(n)


def test_such_an_integer_in_place_and_compiled():
    assert lanewise.mul_(torch.tensor(0.5), 2**70).item() == 2**69
    compiled = torch.compile(lambda x: lanewise.mul(x, 2**70), backend="eager", fullgraph=True)
    assert compiled(torch.tensor(0.5)).item() == 2**69
