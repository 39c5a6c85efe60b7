"""The verdicts of `lanewise.testing` at the boundary, against torch, NumPy and exact arithmetic."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
import torch

from lanewise import Tolerance
from lanewise.testing import assert_almost_equal, assert_close, assert_equal, assert_within_range
from support import DEVICE, DTYPES, FLOAT8, FLOATS, INTEGERS, edge_values


def passes(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except AssertionError:
        return False
    return True


def tensor(values, dtype=None):
    return torch.tensor(values, dtype=dtype).to(DEVICE)


def among_ones(value, dtype, at):
    return tensor([1] * at + [value] + [1] * (66 - at), dtype)


def around(value, dtype):
    """The nearest value of that dtype, and one on each side."""
    x = torch.tensor(value, dtype=dtype)
    return [
        x.nextafter(torch.tensor(to, dtype=dtype)).item() for to in (-math.inf, x.item(), math.inf)
    ]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_at_the_boundary_against_exact_arithmetic(dtype):
    draw = random.Random(0)
    for at in range(67):
        # With so few digits, the rule in double is exact.
        rtol, atol = (draw.randrange(8) / 2 ** draw.randrange(3, 12) for _ in range(2))
        b = draw.randrange(-128, 128) / 2 ** draw.randrange(8)
        bound = Fraction(atol) + Fraction(rtol) * abs(Fraction(b))
        for a in around(b + math.copysign(bound, b), dtype):
            x, y = among_ones(a, dtype, at), among_ones(b, dtype, at)
            right = abs(Fraction(a) - Fraction(b)) <= bound
            assert passes(assert_close, x, y, rtol=rtol, atol=atol) == right, (a, b, rtol, atol)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_at_the_boundary_against_torch_and_numpy_in_double(dtype):
    draw, verdicts = random.Random(1), set()
    for at in range(67):
        options = {"rtol": 10 ** draw.uniform(-7, -1), "atol": 10 ** draw.uniform(-7, -1)}
        b = around(draw.gauss(0, 10), dtype)[1]
        for a in around(
            b + draw.choice((-1, 1)) * (options["atol"] + options["rtol"] * abs(b)), dtype
        ):
            x, y = among_ones(a, dtype, at), among_ones(b, dtype, at)
            ours = passes(assert_close, x, y, **options)
            assert ours == passes(assert_close, a, b, **options)
            assert ours == passes(torch.testing.assert_close, np.array(a), np.array(b), **options)
            assert ours == passes(np.testing.assert_allclose, a, b, **options)
            verdicts.add(ours)
    assert verdicts == {False, True}


@pytest.mark.parametrize("left", INTEGERS, ids=str)
def test_integers_of_any_two_dtypes_are_exact(left):
    draw = random.Random(2)
    for right, at in itertools.product([*INTEGERS, torch.float32], range(0, 67, 11)):
        a, b = (draw.choice([x for x in edge_values(d) if math.isfinite(x)]) for d in (left, right))
        x, y, gap = among_ones(a, left, at), among_ones(b, right, at), abs(a - Fraction(b))
        if isinstance(b, float) and left.itemsize < 8:
            gap = abs(a - b)
        for atol in map(abs, around(float(gap), torch.float64)):
            ours = passes(assert_close, x, y, rtol=0, atol=atol, check_dtype=False)
            assert ours == (gap <= atol), (a, b, atol)


@pytest.mark.parametrize("power", [10, 53, 63, 64, 200, 1024, 20000])
def test_python_integers_of_any_size_are_exact(power):
    for b, gap in itertools.product((2**power, -(2**power)), range(-3, 4)):
        assert passes(assert_close, b + gap, b) == passes(assert_equal, b + gap, b) == (gap == 0)
        assert passes(assert_close, b + gap, b, rtol=0, atol=2) == (abs(gap) <= 2)
        assert passes(assert_close, b + gap, b, tolerance=Tolerance.ulps(2)) == (abs(gap) <= 2)
        assert passes(assert_almost_equal, b + gap, b, 0) == (abs(gap) <= 1)
        assert passes(assert_close, b + abs(b) // 4 + gap, b, rtol=0.25, atol=0) == (gap <= 0)
        assert passes(assert_within_range, b + gap, b - 1, b + 2) == (-1 <= gap <= 2)
        if power < 1024:
            exact = {"rtol": 0, "atol": 2, "check_dtype": False}
            for other in float(b), complex(b):
                assert passes(assert_close, b + gap, other, **exact) == (abs(gap) <= 2)
    for other in math.inf, math.nan, 1j:
        assert not passes(assert_close, 2**power, other, check_dtype=False)


@pytest.mark.parametrize(
    "a, left, b, right, rtol, atol, verdict",
    [
        (2**40 + 60000, torch.int64, 2**40, torch.int64, 0, 1, False),
        (1, torch.bfloat16, 0, torch.bfloat16, 0, 0.999, False),
        (0.1, torch.float32, 0, torch.float32, 0, 0.1, False),
        (60000, torch.float16, -60000, torch.float16, 3, 0, True),
        (2**24 + 1, torch.int64, 2**24, torch.float32, 0, 0, False),
        (2**64 - 1, torch.uint64, -1, torch.int64, 0, 0, False),
    ],
)
def test_where_torch_is_inexact(a, left, b, right, rtol, atol, verdict):
    x, y = tensor([a] * 67, left), tensor([b] * 67, right)
    assert passes(assert_close, x, y, rtol=rtol, atol=atol, check_dtype=False) == verdict


def test_a_tolerance_takes_the_place_of_rtol_and_atol():
    x, nan = tensor([1.0, 2]), tensor([math.nan])
    near = tensor([1.0, 2 + 2**-21])
    for tolerance, verdict in [
        (Tolerance.ulps(2), True),
        (Tolerance.ulps(1), False),
        (Tolerance.strict(), False),
        (Tolerance.balanced(), True),
        (Tolerance.strict().with_atol("single", 1e-6), True),
        (Tolerance.asymmetric(rtol=0, atol=0).with_rtol("single", 1e-6), True),
        (Tolerance.asymmetric(rtol=0, atol=0).with_rtol("double", 1e-6), False),
    ]:
        assert passes(assert_close, near, x, tolerance=tolerance) == verdict
        scalars = np.float32(2 + 2**-21), np.float32(2)
        assert passes(assert_close, *scalars, tolerance=tolerance) == verdict
    assert not passes(assert_close, nan, nan, tolerance=Tolerance.ulps(1))
    assert passes(assert_close, nan, nan, tolerance=Tolerance.ulps(1), equal_nan=True)
    assert passes(assert_close, nan, nan, tolerance=Tolerance.balanced())
    with pytest.raises(ValueError, match="not both"):
        assert_close(x, x, tolerance=Tolerance.strict(), atol=0)
    with pytest.raises(TypeError, match="must be a Tolerance"):
        assert_close(x, x, tolerance=1e-3)


def test_a_widened_dtype_keeps_its_own_tolerance():
    a, b = (torch.tensor([x]).to(torch.float8_e4m3fnuz) for x in (1.0, 2.0))
    assert_close(a, b, tolerance=Tolerance.symmetric().with_atol("half", 2))
    with pytest.raises(NotImplementedError, match="ULPs"):
        assert_close(a, b, tolerance=Tolerance.ulps(8))


@pytest.mark.parametrize("decimal", [-2, 0, 1, 3, 7, 12])
def test_almost_equal_at_the_boundary_against_numpy(decimal):
    draw = random.Random(decimal)
    for b in [0.0, *(draw.gauss(0, 1) for _ in range(15))]:
        for a in around(b + draw.choice((-1.5, 1.5)) * 10.0**-decimal, torch.float64):
            theirs = passes(np.testing.assert_almost_equal, np.array([a]), np.array([b]), decimal)
            assert passes(assert_almost_equal, a, b, decimal) == theirs
            assert passes(assert_almost_equal, tensor([a], torch.float64), [b], decimal) == theirs


def test_mixed_kinds_against_numpy():
    items = [1, 1.0, True, 1 + 1e-7, 1 + 2e-7, math.nan, math.inf, np.float32(1), np.array(1)]
    items += [np.ones(2, "i1"), np.ones(3), np.ones((1, 2)), np.array([1, math.nan]), np.ones(0)]
    lists = [[1, 1], (1.0, math.nan), [[1, 1 + 1e-7]], [1, 2], []]
    arrays = [x for x in items if isinstance(x, np.ndarray)]
    for a, b in [*itertools.product(items, items), *itertools.product(arrays, lists)]:
        x = torch.from_numpy(a).to(DEVICE) if isinstance(a, np.ndarray) else a
        a, b64 = np.asarray(a, float), np.asarray(b, float)
        for ours, theirs in [
            (assert_equal, np.testing.assert_equal),
            (assert_almost_equal, np.testing.assert_almost_equal),
        ]:
            assert passes(ours, x, b) == passes(ours, b, x) == passes(theirs, a, b64), (a, b)


def test_equal_takes_any_objects_in_containers_as_numpy_does():
    items = [None, "a", "b", 1, {1}, {"k": "a", "x": np.ones(2)}, {"k": "a", "x": [1, 1]}]
    items += [["a", 2**70], ("a", 2**70), ["a", 2**70 + 1]]
    words = [np.array(["a", "b"]), np.array(["a", "b"], object), ["a", "b"], ["a", "c"]]
    for a, b in [*itertools.product(items, items), *itertools.product(words, words)]:
        assert passes(assert_equal, a, b) == passes(np.testing.assert_equal, a, b), (a, b)


def test_lists_are_never_rounded():
    x = tensor([2.0**63, -1], torch.float64)
    assert passes(assert_equal, x, [2**63, -1])
    assert not passes(assert_equal, x, [2**63 + 1, -1])
    assert not passes(assert_equal, tensor([0.1]), [0.1])
    assert not passes(assert_equal, tensor([[1, 2], [3, 3]]), [[1, 2], [3]])
    assert passes(assert_equal, tensor([[1, 2], [3, 4]]), [tensor([1, 2]), np.array([3, 4])])
    assert passes(assert_equal, tensor([2.0**70]), 2**70)
    assert not passes(assert_equal, tensor([2.0**70]), 2**70 + 1)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_within_range_against_pythons_comparisons(dtype):
    draw = random.Random(3)
    for at in range(67):
        value = draw.choice(edge_values(dtype))
        near = [value, int(value) - 1, int(value) + 1] if math.isfinite(value) else [math.inf]
        low, high = sorted(
            draw.choice([*near, -math.inf, 0.5, 2**64, -(10**400)]) for _ in range(2)
        )
        for x in tensor([value] * (at + 1), dtype), tensor(value, dtype):
            ours = passes(assert_within_range, x, low, high)
            assert ours == (low <= value <= high), (value, low, high)


def test_a_float_bound_is_rounded_as_in_a_comparison_but_not_to_zero_or_infinity():
    for dtype in FLOATS:
        assert_within_range(tensor([0.1, 0.3], dtype), 0.1, 0.3)
    assert not passes(assert_within_range, tensor([0.1]), 0, torch.tensor(0.1, dtype=torch.float64))
    assert not passes(assert_within_range, tensor([0.0], torch.float16), 1e-10, 1)
    assert not passes(assert_within_range, tensor([math.inf], torch.float16), 0, 1e5)


def test_within_range_sees_every_block():
    x = torch.zeros(3, 400, 401)
    assert_within_range(x.to(DEVICE), 0, 0)
    for at in (0, 0, 0), (1, 200, 400), (2, 399, 400):
        y = x.clone()
        y[at] = 1
        assert not passes(assert_within_range, y.to(DEVICE).permute(2, 0, 1), 0, 0)


def test_within_range_takes_containers_and_bounds_that_broadcast():
    x = tensor([[1, 5], [2, 6]])
    assert_within_range({"a": [x, np.array([2, 5]), [[1, 6]]]}, [1, 5], np.array([2, 6]))
    assert not passes(assert_within_range, x, tensor([[1], [3]]), 9)
    assert_within_range([torch.empty(0), torch.empty(2, device="meta"), 0.5, np.float32(1)], 0, 1)
    for dtype in FLOAT8:
        assert_within_range(torch.ones(2).to(dtype), 0.9, 1)
    for low, high in (2, 1), (math.nan, 9), ([1, 2, 3], 9):
        with pytest.raises(ValueError, match="assert_within_range"):
            assert_within_range(x, low, high)
    for bad in torch.ones(2, dtype=torch.complex64), "a", None:
        with pytest.raises(TypeError):
            assert_within_range(bad, 0, 1)


@pytest.mark.cuda
def test_tensors_on_different_devices():
    x = torch.randn(67)
    with pytest.raises(AssertionError, match="Devices differ: actual cuda:0, expected cpu"):
        assert_close(x.cuda(), x)
    assert_close(x.cuda(), x, check_device=False)
    assert not passes(assert_close, x + 1, x.cuda(), check_device=False)
    assert_equal(x.cuda(), x.numpy())
    assert_within_range(x.cuda(), x, 9)
