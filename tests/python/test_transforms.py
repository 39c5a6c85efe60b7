"""Meta tensors, vmap and autocast."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import lanewise
from catalogue import FUNCTIONAL, OVERLOADS, cloned
from strategies import SHAPES, laid_out
from support import ATEN_DTYPES, assert_same

pytestmark = pytest.mark.cpu_only

NUMERIC = st.sampled_from(ATEN_DTYPES[1:])


def meta(x):
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")


@given(
    st.data(), st.sampled_from(["add", "lt", "rsub", "copy", "affine"]), SHAPES, NUMERIC, NUMERIC
)
def test_meta_and_symbolic_results_have_the_real_layout(data, name, shape, dtype, other_dtype):
    operands = [
        data.draw(laid_out(shape, dtype, name != "copy")),
        data.draw(laid_out(shape, other_dtype)),
    ]
    operands += [data.draw(laid_out(shape, dtype))] if name == "affine" else []
    op = getattr(lanewise, name)
    real, concrete = op(*operands), op(*map(meta, operands))
    assert (concrete.shape, concrete.stride(), concrete.dtype) == (
        real.shape,
        real.stride(),
        real.dtype,
    )

    mode = FakeTensorMode(shape_env=ShapeEnv())
    fakes = [mode.from_tensor(x.detach(), static_shapes=False) for x in operands]
    with mode:
        symbolic = op(*fakes)
    for size, stride, own_size, own_stride in zip(
        real.shape, real.stride(), symbolic.shape, symbolic.stride(), strict=True
    ):
        assert isinstance(own_size, torch.SymInt) == (size > 1)
        assert size == 1 or real.numel() == 0 or own_stride == stride


def test_meta_tensors_get_the_same_errors():
    x = torch.ones(2, 3, device="meta")
    with pytest.raises(RuntimeError, match=r"self \[2, 3\] and other \[2\] do not broadcast"):
        lanewise.add(x, x[:, 0])
    with pytest.raises(NotImplementedError, match="not defined for floats"):
        lanewise.bitwise_and(x, x)
    with pytest.raises(RuntimeError, match="can't be cast"):
        lanewise.add(x, x, out=x.long())
    with pytest.raises(RuntimeError, match="doesn't match the result's shape"):
        lanewise.add_(x[0], x)
    with pytest.raises(RuntimeError, match="other is on cpu"):
        lanewise.add(x, torch.ones(3))
    assert lanewise.add(x, torch.tensor(1), out=x.new_empty(0)).shape == (2, 3)


def test_functionalize_takes_the_forms_that_write():
    def function(x):
        y = x.clone()
        lanewise.add_(y[1:], 1)
        return lanewise.mul(y, 3, out=y)

    assert torch.func.functionalize(function)(torch.ones(3)).tolist() == [3, 6, 6]


def by_sample(function, operands, dims):
    def sample(n):
        return [
            x if dim is None else x.select(dim, n) for x, dim in zip(operands, dims, strict=True)
        ]

    return torch.stack([function(*sample(n)) for n in range(4)])


@pytest.mark.filterwarnings("error")  # torch warns where it has to fall back on a loop.
@pytest.mark.parametrize("overload", [o for o in OVERLOADS if not o.has_out], ids=str)
def test_vmap_over_each_mix_of_operands(overload):
    samples = [overload.inputs()[0] for _ in range(4)]
    options = overload.inputs()[1]

    def function(*operands):
        return overload.op(*cloned(operands), **options)

    for dims in itertools.product(
        *[(None, 0, -1) if torch.is_tensor(x) else (None,) for x in samples[0]]
    ):
        if all(dim is None for dim in (dims[:1] if overload.in_place else dims)):
            continue
        columns = zip(*samples, strict=True)
        operands = [
            xs[0] if dim is None else torch.stack(xs, dim)
            for xs, dim in zip(columns, dims, strict=True)
        ]
        torch.testing.assert_close(
            torch.vmap(function, dims)(*operands), by_sample(function, operands, dims)
        )


@pytest.mark.parametrize("name", ["add", "floor_divide", "maximum", "lt", "eq", "isclose", "pow"])
def test_a_batch_of_0_dim_tensors_promotes_as_one_of_them_does(name):
    op = getattr(lanewise, name)
    for dtype, other in itertools.product(ATEN_DTYPES[1:], repeat=2):
        singles = torch.tensor([1.1, 3, 200.7, 40_000.3], dtype=torch.float64).to(other)
        for x in (torch.tensor([1.1, 3, 100]).to(dtype), torch.tensor(1.1).to(dtype)):
            expected = by_sample(op, (x, singles), (None, 0))
            assert_same(torch.vmap(op, (None, 0))(x, singles), expected)


def test_nested_vmap():
    a, b = torch.randn(5, 3), torch.randn(4, 3)
    pairwise = torch.vmap(
        torch.vmap(lambda x, y: lanewise.dist(lanewise.mul(x, 1), y), (None, 0)), (0, None)
    )
    torch.testing.assert_close(pairwise(a, b), torch.cdist(a, b))
    assert torch.vmap(torch.ops.lanewise.equal)(a, a[:, :2]).tolist() == [False] * 5


ATEN_HAS = [
    o
    for o in FUNCTIONAL
    if o.is_differentiable
    and o.schema.overload_name in getattr(getattr(torch.ops.aten, o.name, None), "_schemas", ())
]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("overload", ATEN_HAS, ids=str)
def test_autocast_gives_atens_dtypes(overload, device):
    operands, options = overload.inputs(torch.float16)
    before = torch.is_autocast_enabled(device)
    with FakeTensorMode():
        fakes = [
            torch.empty(x.shape, dtype=x.dtype, device=device) if torch.is_tensor(x) else x
            for x in operands
        ]
        torch.set_autocast_enabled(
            device, True
        )  # torch.autocast would turn itself off with no GPU.
        try:
            actual, expected = (
                overload.of(n)(*fakes, **options) for n in (torch.ops.lanewise, torch.ops.aten)
            )
        finally:
            torch.set_autocast_enabled(device, before)
    assert actual.dtype == expected.dtype
