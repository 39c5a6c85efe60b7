"""Shapes, strides, outputs and overlap, against ATen."""

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from strategies import SHAPES, laid_out
from support import ATEN_DTYPES, DTYPES, assert_same, op_named, ops

pytestmark = pytest.mark.every_path

# On small whole numbers ATen is exact for these.
OPS = st.sampled_from(["add", "mul", "rsub", "maximum", "remainder", "lt", "ge", "eq"])
NUMERIC = st.sampled_from(ATEN_DTYPES[1:])


@settings(max_examples=1500)
@given(st.data(), OPS, SHAPES, NUMERIC, st.none() | NUMERIC)
def test_values_and_strides_are_atens(data, name, shape, dtype, other_dtype):
    a = data.draw(laid_out(shape, dtype))
    b = data.draw(laid_out(shape, other_dtype or dtype))
    expected = op_named(name, torch)(a, b)
    results = [op_named(name)(a, b), op_named(name)(a, b, out=expected.new_empty(0))]
    for actual in results:
        assert_same(actual, expected, a, b)
        assert actual.stride() == expected.stride()


@given(st.data(), OPS, SHAPES, NUMERIC)
def test_strides_with_a_scalar_are_atens(data, name, shape, dtype):
    assume(name != "maximum")
    a = data.draw(laid_out(shape, dtype))
    actual, expected = op_named(name)(a, 3), op_named(name, torch)(a, 3)
    assert_same(actual, expected, a)
    assert actual.stride() == expected.stride()


@settings(max_examples=600)
@given(st.data(), OPS, SHAPES, NUMERIC, st.sampled_from(DTYPES))
def test_out_of_any_layout_and_dtype(data, name, shape, dtype, out_dtype):
    a, b = data.draw(laid_out(shape, dtype, False)), data.draw(laid_out(shape, dtype))
    result = op_named(name, torch)(a, b)
    assume(torch.can_cast(result.dtype, out_dtype))
    out = data.draw(laid_out(shape, out_dtype, False))
    strides, expected = out.stride(), out._base.clone()
    expected.as_strided(shape, strides, out.storage_offset()).copy_(result)
    assert op_named(name)(a, b, out=out) is out
    assert out.stride() == strides
    assert_same(out._base, expected)


def test_the_result_wraps_before_it_is_cast_to_out():
    x = torch.tensor([200], dtype=torch.uint8)
    assert ops.add(x, x, out=torch.empty(1)).tolist() == [144]
    assert ops.floor_divide(x, -1, out=torch.empty(1, dtype=torch.int32)).tolist() == [56]


@pytest.mark.parametrize("dtype", ATEN_DTYPES[3:], ids=str)
def test_elements_at_odd_addresses(dtype):
    a, out = (torch.frombuffer(bytearray(2000), dtype=dtype, count=200, offset=n) for n in (1, 3))
    values = torch.arange(200).to(dtype)
    a.view(torch.uint8).copy_(values.view(torch.uint8))
    ops.add(a, a, out=out)
    assert torch.equal(out.view(torch.uint8), (values + values).view(torch.uint8))


@pytest.mark.real_gpu
@given(st.data(), st.sampled_from([(6,), (3, 4), (2, 3, 2)]))
def test_overlap_raises_as_aten_does_or_reads_the_old_values(data, shape):
    def view_of(buffer, strides, offset):
        return buffer.as_strided(shape, strides, offset)

    dense = torch.empty(shape).stride()
    layouts = st.sampled_from(
        [dense, tuple(2 * s for s in dense), torch.empty(shape[::-1]).stride()[::-1]]
    )
    places = [(data.draw(layouts), data.draw(st.integers(0, 13))) for _ in range(3)]
    ours, atens, old = (torch.arange(50.0) for _ in range(3))
    a, b, out = (view_of(ours, *place) for place in places)
    try:
        torch.sub(
            view_of(atens, *places[0]), view_of(atens, *places[1]), out=view_of(atens, *places[2])
        )
    except RuntimeError:
        with pytest.raises(RuntimeError, match="partly overlaps"):
            ops.sub(a, b, out=out)
    else:
        view_of(old, *places[2]).copy_(a - b)
        ops.sub(a, b, out=out)
    assert_same(ours, old)


@pytest.mark.cpu_only
def test_overlap_through_another_storage():
    array = torch.arange(200.0).numpy()
    ops.add(torch.from_numpy(array[:-1]), 0, out=torch.from_numpy(array[1:]))
    assert array.tolist() == [0, *range(199)]


def test_an_out_whose_resize_moves_the_inputs_storage():
    x = torch.arange(1000.0)
    assert_same(ops.add(x, x, out=x[1000:]), torch.arange(1000.0) * 2)


@pytest.mark.cpu_only
def test_a_lazy_clone_as_out_leaves_its_source_alone():
    x = torch.ones(67)
    clone = torch._lazy_clone(x)
    assert ops.add(clone, x, out=clone).tolist() == [2] * 67
    assert x.tolist() == [1] * 67


@pytest.mark.real_gpu
def test_a_lazily_negated_view():
    x = torch.randn(67)
    assert_same(ops.mul(torch._neg_view(x), x), -x * x)


def test_any_rank_that_merges_into_16():
    a = torch.randn([2] * 18 + [1] * 10)
    b = torch.randn([2] * 5 + [1] * 10)
    assert_same(ops.add(a, b), a + b)
    x = torch.randn([2] * 16)
    y = x.permute(*reversed(range(16)))
    assert_same(ops.sub(x, y), x - y)


@pytest.mark.real_gpu
def test_more_than_2_to_the_31_elements():
    column = torch.zeros(2**16 + 1, 1, dtype=torch.uint8)
    column[-1] = 1
    out = ops.add(column, torch.ones(2**15, dtype=torch.uint8))
    assert out[-2:, [0, -1]].tolist() == [[1, 1], [2, 2]]
    assert not ops.allclose(out, 1)
    assert ops.allclose(out[:-1], 1)
