"""What no tensor holds, masks and `strict` in `lanewise.testing`, against `numpy.testing`."""

import datetime
import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch

from lanewise.testing import assert_almost_equal, assert_close, assert_equal, assert_within_range

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore")]

UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "2D"]
TINY = np.finfo(np.longdouble).eps


def passes(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except AssertionError as error:
        assert str(error)
        return False
    return True


def check_every_pair(items, theirs=np.testing.assert_equal, ours=assert_equal, **options):
    """Where NumPy raises something else it has no verdict, but we must have one."""
    verdicts = set()
    for a, b in itertools.product(items, items):
        verdict = passes(ours, a, b, **options)
        try:
            wanted = passes(theirs, a, b, **options)
        except (TypeError, ValueError, OverflowError):
            continue
        assert verdict == wanted, (a, b)
        verdicts.add(verdict)
    assert verdicts == {False, True}


def message(function, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        function(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "wrap", [lambda x: x, np.array, lambda x: np.full(2, x), lambda x: {"k": [x]}]
)
def test_dates_and_durations_of_every_unit(wrap):
    kinds, counts = (np.timedelta64, np.datetime64), (0, 1, 12, "NaT")
    items = [kind(count, unit) for kind in kinds for count in counts for unit in UNITS]
    check_every_pair([wrap(each) for each in [*items, 1, 1.0]])


def test_dates_beside_lists_and_pythons_own():
    day, year, month = np.datetime64("2024-02-29"), np.timedelta64(1, "Y"), np.timedelta64(1, "M")
    scalars = [day, day.astype("M8[us]"), day.item(), datetime.datetime(2024, 2, 29), year, None]
    scalars += [np.timedelta64(1, "D"), datetime.timedelta(1), np.datetime64("NaT", "D")]
    arrays = [np.array([each] * 2) for each in scalars]
    for scalar in scalars:
        check_every_pair([scalar, *arrays])
    assert passes(assert_equal, day, day.item()) and not passes(assert_equal, day + 1, day.item())
    check_every_pair([[year], [month], [12 * month], np.array([year]), np.array([[month]])])
    assert not passes(assert_almost_equal, year, month)
    for function, rest in (assert_close, [month]), (assert_within_range, [0, 2]):
        with pytest.raises(TypeError, match="timedelta64"):
            function(year, *rest)


def test_strings_bytes_and_objects():
    scalars = ["a", "", b"a", np.str_("a"), np.bytes_(b"a"), 97, None, 2**70, Fraction(97), {97}]
    arrays = [np.array(each) for each in scalars]
    arrays += [np.array([each] * count) for each in scalars for count in (0, 1, 2)]
    arrays += [np.array(["a", "b"], dtype) for dtype in ("U1", ">U9", "S1", object, "T")]
    arrays += [np.array([["a", "a"]]), np.empty((0, 2), object), np.empty(0, "U1")]
    check_every_pair([*scalars, *arrays])
    check_every_pair([*arrays, ["a"], ["a", "a"], [b"a"], [None], [["a", "b"]], [2**70], []])
    check_every_pair([b"a", [97], [b"a"]])


def test_objects_in_arrays_are_compared_as_in_lists():
    a, b = np.empty(3, object), np.empty(3, object)
    a[:], b[:] = [np.ones(2), math.nan, "x"], [torch.ones(2), math.nan, "x"]
    assert_equal(a, b)
    b[0] = torch.tensor([1.0, 2])
    assert message(assert_equal, a, b).startswith("Tensors are not equal at [0]:")
    b[0] = 1
    assert message(assert_equal, a, b) == "Shapes differ at [0]: actual [2], expected []"


def test_long_doubles_are_not_rounded():
    one = np.longdouble(1)
    scalars = [one, one + TINY, np.longdouble("nan"), np.longdouble("inf"), 1, 1.0, math.nan]
    scalars += [np.clongdouble(1), one + TINY * 1j, np.finfo(np.longdouble).max, 1 + 0j]
    arrays = [np.full(67, each) for each in scalars]
    check_every_pair([*scalars, *arrays])
    check_every_pair([*arrays, *([each] * 67 for each in scalars)])
    for decimal in 7, 18, 19:
        theirs = np.testing.assert_almost_equal
        check_every_pair([*scalars, *arrays], theirs, assert_almost_equal, decimal=decimal)
    for dtype in torch.bfloat16, torch.int64, torch.complex32:
        assert_equal(torch.ones(67, dtype=dtype), arrays[0])
        assert not passes(assert_equal, torch.ones(67, dtype=dtype), arrays[1])


def test_other_numbers_are_almost_equal():
    for kind in Decimal, Fraction:
        items = [kind(1), kind("1.00000001"), kind("1.001")]
        items += [np.array([each]) for each in items]
        check_every_pair(items, np.testing.assert_almost_equal, assert_almost_equal)


def test_structured_arrays():
    dtypes = [[("n", "i4"), ("x", "f8")], [("n", "i8"), ("x", ">f4")], [("m", "i4"), ("x", "f8")]]
    dtypes += [[("n", "O"), ("x", "f8", 2)]]
    arrays = [np.array([(1, 2), (3, x)], d) for d in dtypes for x in (4, 5, math.nan)]
    others = [arrays[0].view(np.recarray), arrays[0][0], arrays[1][1], arrays[0][:0], np.ones(2)]
    check_every_pair([*arrays, *others, np.zeros(2, "V3"), np.array([b"a", b"b"], "V3")])
    assert not passes(assert_equal, arrays[0], arrays[6])
    assert "field by field" in message(assert_equal, arrays[2], arrays[2])


class ArrayLike:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype)


@pytest.mark.parametrize("strict", [False, True])
def test_pandas_and_other_array_likes(strict):
    pd = pytest.importorskip("pandas")
    columns = [[1, 2], [1.0, 2], [1, math.nan], ["a", "b"], pd.to_datetime(["2024", None]), []]
    kinds = [pd.Series, pd.Index, pd.Categorical, pd.DataFrame, np.array, ArrayLike]
    items = [kind(column) for kind in kinds for column in columns]
    items += [pd.Series([1, 2], index=[1, 0]), pd.array([1, None], "Int64"), pd.RangeIndex(1, 3)]
    items += [pd.DataFrame({"n": [1], "s": ["a"]}), pd.Series([1, 1]), np.array(1), np.array("a")]
    check_every_pair(items, np.testing.assert_array_equal, strict=strict)


def test_pandas_in_every_assertion():
    pd = pytest.importorskip("pandas")
    series = pd.Series([0.1, 2], index=[1, 0])
    assert_equal({"s": series}, {"s": torch.tensor([0.1, 2], dtype=torch.float64)})
    assert_almost_equal(series, [0.1 + 1e-8, 2])
    assert_close(series, series.reset_index(drop=True))
    assert_within_range(series, [0.1, 2], pd.Index([0.1, 2]))
    assert not passes(assert_within_range, series.to_frame(), 0, 1)
    for dtype, value in ("string", "a"), ("boolean", True), ("datetime64[s, UTC]", "2024"):
        gap, whole = pd.Series([value, None], dtype=dtype), pd.Series([value] * 2, dtype=dtype)
        assert_equal(gap, gap.copy())
        assert " at [1]: " in message(assert_equal, gap, whole)


def test_a_scalar_with_a_unit_keeps_it():
    class Quantity(ArrayLike):
        ndim = 0

        def __init__(self, value, unit):
            self.values, self.unit = value, unit

        def __eq__(self, other):
            return vars(self) == vars(other)

    check_every_pair([Quantity(1, "m"), Quantity(1, "s")])


@pytest.mark.parametrize("strict", [False, True])
def test_strict_and_empty_arrays(strict):
    shapes, dtypes = [(), (0,), (1,), (2,), (0, 2)], ["f4", "f8", ">f8", "i8", "?", "U1", "U2", "O"]
    arrays = [np.ones(shape, dtype) for shape in shapes for dtype in dtypes]
    scalars = [1, 1.0, 42.0, True, np.float32(1), "1", 2**70]
    check_every_pair([*arrays, *scalars], strict=strict)
    check_every_pair([*arrays, [1, 1], [1.0], []], strict=strict)
    check_every_pair([[np.ones(2)], [np.ones(2, "f4")], [np.array(1)], {"k": 1}], strict=strict)
    tensors = [(x, torch.from_numpy(x)) for x in arrays if x.dtype in ("f4", "f8", "i8", "?")]
    others = [(each, each) for each in [*arrays, *scalars, [1, 1]]]
    for (a, x), (b, y) in itertools.product(tensors, tensors + others):
        wanted = passes(np.testing.assert_equal, a, b, strict=strict)
        assert passes(assert_equal, x, y, strict=strict) == wanted, (a, b)


def test_a_tensor_of_any_kind_is_not_another_object():
    x = torch.ones(2)
    for tensor in x, x.bfloat16(), x.to("meta"), x.to_sparse(), torch.nested.nested_tensor([x]):
        for other in None, "a", {"k": 1}, np.timedelta64(2, "s"):
            assert not passes(assert_equal, tensor, other)


def test_a_list_of_tensors_does_not_broadcast():
    assert_equal(torch.ones(2), [torch.tensor(1), torch.tensor(1)])
    assert_equal([torch.ones(2), torch.ones(3)], 1)
    assert not passes(assert_equal, torch.ones(2, 3), [torch.tensor(1), torch.tensor(1)])
    assert not passes(assert_equal, torch.ones(1), [torch.ones(3)])


def masked_tensor(data, mask):
    return torch.masked.masked_tensor(torch.tensor(data), ~torch.tensor(mask, dtype=torch.bool))


@pytest.mark.parametrize("function", [assert_equal, assert_almost_equal, assert_close])
@pytest.mark.parametrize("make", [np.ma.masked_array, masked_tensor])
def test_masks_must_agree_and_hide_their_data(function, make):
    plain = torch.tensor if make is masked_tensor else np.array
    rows = itertools.product([[1.0, 2], [1.0, 3], [1.0, math.inf]], [[0, 0], [0, 1], [1, 1]])
    items = [(make(*row), np.ma.masked_array(*row).tolist()) for row in rows]
    items.append((plain([1.0, 2]), [1, 2]))
    for (a, left), (b, right) in itertools.product(items, items):
        assert passes(function, a, b) == passes(function, [a], [b]) == (left == right), (a, b)
    assert message(function, items[0][0], items[1][0]).startswith("Masks are not equal:\n1 of 2")


@pytest.mark.parametrize("dtype", ["U1", "O", "m8[s]", "g", "i1,f4"])
def test_masked_arrays_of_any_dtype(dtype):
    def masked(data, mask):
        return np.ma.masked_array(np.array(data).astype(dtype), mask)

    assert_equal(masked([1, 2], [0, 1]), masked([1, 3], [0, 1]))
    assert_equal(masked([1, 2], [0, 1]), masked([1], [0]).data[0])
    assert not passes(assert_equal, masked([1, 2], [1, 0]), masked([1, 3], [1, 0]))
    assert "Masks" in message(assert_equal, masked([1, 2], [0, 1]), masked([1, 2], [0, 0]))
    assert not passes(assert_equal, masked([1, 2], [0, 1]), 7)


def test_masked_arrays_beside_scalars_and_lists():
    x = np.ma.masked_array([1, 2], [0, 1])
    for same in 1, [1, np.ma.masked], masked_tensor([1.0, 9], [0, 1]):
        assert passes(assert_equal, x, same) and passes(assert_equal, same, x)
    for other in 2, [1, 2], torch.tensor([1, 2]), np.ma.masked:
        assert not passes(assert_equal, x, other) and not passes(assert_equal, other, x)
    assert_equal(np.ma.masked, np.ma.masked)
    assert not passes(assert_equal, np.ma.masked, 0)


@pytest.mark.parametrize("make", [np.ma.masked_array, masked_tensor])
def test_within_range_skips_masked_elements(make):
    assert_within_range(make([1.5, math.nan, 9], [0, 1, 1]), 1, 2)
    assert_within_range(torch.tensor([[1, 9]] * 2), 1, make([2.0, 0], [0, 1]))
    text = message(assert_within_range, make([3.0, 9], [0, 1]), 1, 2)
    assert "1, the worst at [0] 3.0 > 2" in text
    assert_within_range([np.ma.masked], 1, 2)


def test_messages_show_the_place_and_every_digit():
    a = np.array([["2024-01-01", "NaT", "2024-01-03"]], "M8[D]")
    assert message(assert_equal, {"t": a}, {"t": a[0, 0]}).splitlines() == [
        "Arrays are not equal at ['t']:",
        "2 of 3 elements differ in datetime64[D] [1, 3]",
        f"  [0, 1] {a[0, 1]!r} vs {a[0, 0]!r}",
        f"  [0, 2] {a[0, 2]!r} vs {a[0, 0]!r}",
    ]
    for value in 1 + TINY, np.array([1 + TINY]):
        assert str(1 + TINY) in message(assert_equal, value, 1)
    text = message(assert_equal, torch.empty(0), torch.tensor(42.0), strict=True)
    assert text == "Shapes differ: actual [0], expected []"
