"""compare's figures against exact fractions, NumPy and the cases that other tools get wrong."""

import math
import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import torch

import lanewise
from lanewise import Report, Tolerance
from support import COMPLEX, DEVICE, DTYPES, FLOAT8, FLOATS, all_pairs, edges, ops

LARGEST = Fraction(torch.finfo(torch.float64).max)


def compare(actual, expected, tolerance=None):
    tolerance = tolerance or Tolerance()
    if DEVICE == "cpu":
        return lanewise.compare(actual, expected, tolerance)
    limits = tolerance.limits_for(actual.dtype, expected.dtype)
    rest = tolerance.equal_nan, tolerance.rule, tolerance.max_ulps
    return Report.from_tensor(ops.compare.default(actual, expected, *limits, *rest))


def rounded(x):
    return math.inf if x > LARGEST * (1 + Fraction(1, 2**54)) else float(min(x, LARGEST))


def steps_from_zero(x, info):
    """To the nearest value, in a format whose exponent has no top. An int goes through double."""
    if info is None:
        return x
    size, least = abs(Fraction(float(x))), Fraction(info.smallest_normal)
    octaves = max(math.frexp(size)[1] - math.frexp(least)[1], 0) if size else 0
    eps = Fraction(info.eps)
    steps = round(size / (least * 2**octaves * eps)) + octaves * int(1 / eps)
    return -steps if x < 0 else steps


def format_of(*dtypes):
    floats = [torch.finfo(dtype) for dtype in dtypes if dtype.is_floating_point]
    return max(floats, key=lambda info: info.eps, default=None)


def values_of(dtype):
    if dtype in FLOAT8:
        return torch.arange(0, 256, 9, dtype=torch.uint8).view(dtype)
    values = edges(dtype)
    return (
        values.view(torch.uint8)
        .view(len(values), -1)[:: 1 + len(values) // 18]
        .clone()
        .view(dtype)[:, 0]
    )


@pytest.mark.parametrize("first", [*DTYPES, *FLOAT8], ids=str)
def test_every_figure_of_every_pair_of_dtypes(first):
    for second in [*DTYPES, *FLOAT8]:
        column, row = values_of(first)[:, None], values_of(second)
        info = format_of(first, second)
        pairs = list(product(column[:, 0].tolist(), row.tolist()))
        finite = {i: p for i, p in enumerate(pairs) if all(map(math.isfinite, p))}
        gaps = {i: abs(Fraction(a) - Fraction(b)) for i, (a, b) in finite.items()}
        ulps = {
            i: abs(steps_from_zero(a, info) - steps_from_zero(b, info))
            for i, (a, b) in finite.items()
        }
        nans = [i for i, pair in enumerate(pairs) if any(x != x for x in pair)]
        infinite = [
            i for i, (a, b) in enumerate(pairs) if i not in finite and i not in nans and a != b
        ]
        wrong = sorted([*nans, *infinite, *(i for i in finite if ulps[i] > 2)])

        report = compare(column, row, Tolerance.ulps(2))
        assert (report.mismatches, report.count) == (len(wrong), len(pairs)), second
        assert (report.nan_mismatches, report.infinity_mismatches) == (len(nans), len(infinite))
        assert [x.position for x in report.first_mismatches] == [
            divmod(i, len(row)) for i in wrong[:5]
        ]
        gap = max(gaps.values())
        assert report.max_absolute == (rounded(gap) if info else gap), second
        at = report.max_absolute_at
        assert rounded(abs(Fraction(at.actual) - Fraction(at.expected))) == rounded(gap)
        assert (at.actual, at.expected) == pairs[at.position[0] * len(row) + at.position[1]]
        assert report.max_ulps == max(ulps.values()), second
        assert report.max_ulps_at.position == divmod(max(ulps, key=ulps.get), len(row))


@pytest.mark.every_path
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_figures_of_noisy_data_against_numpy(dtype):
    expected = torch.randn(37, 5, 301, dtype=torch.float64)
    actual = (expected * (1 + 1e-3 * torch.randn_like(expected))).to(dtype).permute(2, 0, 1)
    expected = expected.to(dtype).permute(2, 0, 1)
    report = compare(actual, expected, Tolerance.asymmetric(rtol=3e-3, atol=1e-4))
    a, b = actual.double().numpy(), expected.double().numpy()
    gap = abs(a - b)
    wrong = np.argwhere(~np.isclose(a, b, rtol=3e-3, atol=1e-4))
    assert report.mismatches == len(wrong) > 5
    assert [x.position for x in report.first_mismatches] == list(map(tuple, wrong[:5]))
    assert report.bounds == tuple(map(range, wrong.min(0), wrong.max(0) + 1))
    bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[dtype.itemsize]
    ulps = abs(actual.view(bits).numpy().astype(np.int64) - expected.view(bits).numpy())
    for name, all_of_them in {"absolute": gap, "relative": gap / abs(b), "ulps": ulps}.items():
        assert getattr(report, f"max_{name}") == all_of_them.max()
        position = getattr(report, f"max_{name}_at").position
        assert position == np.unravel_index(all_of_them.argmax(), a.shape)
    assert report.smallest_atol == pytest.approx((gap - 3e-3 * abs(b)).max(), rel=1e-12)
    assert report.smallest_rtol == pytest.approx(((gap - 1e-4) / abs(b)).max(), rel=1e-12)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.uint64, *FLOATS], ids=str)
@pytest.mark.parametrize("rule", ["asymmetric", "symmetric"])
def test_verdicts_at_and_beside_the_boundary_against_fractions(rule, dtype):
    """The rule is evaluated in double. These tolerances are powers of two, so only a size, or the
    difference of two floats, could be rounded; the few such pairs are left out."""
    top = 100 if dtype == torch.int8 else 2**62 if not dtype.is_floating_point else 64
    centres = [0, 8, 32, top, top // 4 * 3]
    values = {c + s * d for c in centres for s in (-1, 1) for d in (0, 1, 2, 3, c // 8, c // 8 + 1)}
    if dtype.is_floating_point:
        values = torch.tensor(sorted(values)).to(dtype)
        values = torch.cat([values, values.nextafter(values + 9), values.nextafter(values - 9)])[
            ::2
        ]
    else:
        values = torch.tensor(sorted(v for v in values if v >= 0 or dtype.is_signed), dtype=dtype)
    values = list(map(Fraction, values.tolist()))

    def is_close(a, b, rtol, atol):
        if rule == "asymmetric":
            return abs(a - b) <= atol + rtol * abs(b)
        return a == b or abs(a - b) < max(atol, rtol * max(abs(a), abs(b)))

    def is_exact(a, b, rtol):
        size = abs(b) if rule == "asymmetric" else max(abs(a), abs(b))
        return all(x == float(x) for x in (rtol * size, (a - b) * dtype.is_floating_point))

    kind = float if dtype.is_floating_point else int
    for rtol, atol in (Fraction(1, 8), 0), (0, 2):
        tolerance = getattr(Tolerance, rule)(rtol=rtol, atol=atol)
        for a in values:
            others = [b for b in values if is_exact(a, b, rtol)]
            verdicts = [is_close(a, b, rtol, atol) for b in others]
            pair = (
                torch.tensor(kind(a), dtype=dtype),
                torch.tensor([*map(kind, others)], dtype=dtype),
            )
            report = compare(*pair, tolerance)
            assert report.mismatches == verdicts.count(False), (a, tolerance)


@pytest.mark.parametrize("rule", ["asymmetric", "symmetric"])
@pytest.mark.parametrize("dtype", [torch.int64, torch.bfloat16, torch.float64, *COMPLEX], ids=str)
def test_each_smallest_tolerance_passes_and_the_double_below_it_fails(dtype, rule):
    expected = (torch.rand(500, dtype=torch.complex128 if dtype.is_complex else None) + 1) * 1e6
    actual, expected = (expected * (1 + torch.randn(500) / 50)).to(dtype), expected.to(dtype)
    make, given = getattr(Tolerance, rule), {"rtol": 1e-3, "atol": 0.1}
    report = compare(actual, expected, make(**given))
    for name, least in ("atol", report.smallest_atol), ("rtol", report.smallest_rtol):
        assert compare(actual, expected, make(**given | {name: least})).passed
        assert not compare(actual, expected, make(**given | {name: math.nextafter(least, 0)}))
    printed = str(report).partition("would pass with ")[2].split()
    assert compare(actual, expected, make(rtol=1e-3, atol=float(printed[1])))
    assert compare(actual, expected, make(rtol=float(printed[4]), atol=0.1))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_numbers_differ_by_their_modulus(dtype):
    parts = torch.tensor([0, 1, -3, math.inf, math.nan], dtype=dtype.to_real())
    a, b = all_pairs(*[torch.complex(*all_pairs(parts, parts))] * 2)
    report = compare(a, b, Tolerance.asymmetric(rtol=0.5, atol=0.5, equal_nan=True))
    assert report.mismatches == (~torch.isclose(a, b, 0.5, 0.5, equal_nan=True)).sum()
    assert report.nan_mismatches == (a.isnan() != b.isnan()).sum()
    assert report.max_absolute == math.hypot(4, 4)
    assert report.max_absolute_at[1:3] == (1 + 1j, -3 - 3j)


@pytest.mark.parametrize("repeats", [1, 67])
@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        ((2**64 - 1, torch.uint64), (0, torch.uint64), 2**64 - 1),
        ((-(2**63), torch.int64), (0, torch.int64), 2**63),
        ((2**63 - 1, torch.int64), (-(2**63), torch.int64), 2**64 - 1),
        ((-(2**63), torch.int64), (2**64 - 1, torch.uint64), 2**64 + 2**63 - 1),
        ((2**62 + 1, torch.int64), (2**62, torch.int64), 1),
        ((3, torch.uint8), (200, torch.uint8), 197),
        ((True, torch.bool), (-128, torch.int8), 129),
    ],
)
def test_the_difference_of_integers_is_exact(a, b, gap, repeats):
    tensors = [torch.tensor([value] * repeats, dtype=dtype) for value, dtype in (a, b)]
    report = compare(*tensors, Tolerance.ulps(0))
    assert (report.max_absolute, report.max_ulps, report.mismatches) == (gap, gap, repeats)
    assert report.max_absolute_at == ((0,), a[0], b[0], False)


def test_integers_whose_differences_round_alike_are_told_apart():
    report = compare(torch.tensor([2**62] * 300 + [2**62 + 1, 2**62]), torch.tensor(0))
    assert (report.max_absolute, report.max_absolute_at.position) == (2**62 + 1, (300,))


def test_a_nan_hides_no_finite_error():
    expected = torch.zeros(67)
    actual = expected.clone()
    actual[3], actual[40], actual[66] = math.nan, 1000, -math.inf
    report = compare(actual, expected)
    assert (report.mismatches, report.nan_mismatches, report.infinity_mismatches) == (3, 1, 1)
    assert (report.max_absolute, report.max_absolute_at.position) == (1000, (40,))
    assert str(report) == (
        "3 of 67 elements differ (4.48%) in float32 [67]; rtol 1e-05, atol 1e-08\n"
        "  with a NaN      1\n"
        "  with infinity   1\n"
        "  max absolute    1000 at [40] 1000 vs 0\n"
        "  max relative    inf at [40] 1000 vs 0\n"
        "  max ULPs        1148846080 at [40] 1000 vs 0\n"
        "  the rest need   atol 1000\n"
        "  mismatches      [3] nan vs 0\n"
        "                  [40] 1000 vs 0\n"
        "                  [66] -inf vs 0"
    )


def test_zeros_of_either_sign_are_no_ulps_apart():
    tiny = torch.tensor([2.0**-149])
    assert compare(torch.tensor([0.0]), torch.tensor([-0.0]), Tolerance.ulps(0)).max_ulps_at is None
    assert compare(tiny, -tiny).max_ulps == 2


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_the_examples_of_the_symmetric_rule(dtype):
    a, near, far = torch.tensor([[3, 5, 6], [3.03, 5, 6], [3.031, 5, 6]], dtype=dtype)
    assert compare(a, near, Tolerance.symmetric(atol=3e-2))
    assert not compare(a, far, Tolerance.symmetric(atol=1e-2))
    assert compare(a, near, Tolerance.permissive())
    assert not compare(a, near, Tolerance.balanced())
    precision = "half" if dtype == torch.float16 else "single"
    assert compare(a, near.double(), Tolerance.balanced().with_rtol(precision, 0.01))
    assert not compare(a, near.double(), Tolerance.balanced().with_atol("double", 1))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_strict_allows_under_64_of_the_smallest_normal_numbers(dtype):
    a = torch.tensor([63, 64, math.nan], dtype=dtype) * torch.finfo(dtype).smallest_normal
    report = compare(a, a * 0, Tolerance.strict())
    assert [x.position for x in report.first_mismatches] == [(1,)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Tolerance.asymmetric(rtol=-1), "rtol must be .*, but is -1"),
        (lambda: Tolerance.balanced().with_atol("half", math.nan), "atol must be .*, but is nan"),
        (lambda: Tolerance.symmetric(rtol=1.5), "at most 1, but is 1.5"),
        (lambda: Tolerance.ulps(-1), "ulps must be .*, but is -1"),
        (lambda: Tolerance.ulps(1).with_rtol("half", 0.1), "has no rtol"),
        (lambda: Tolerance.strict().with_rtol("quad", 0), "but is 'quad'"),
    ],
)
def test_a_bad_tolerance_is_refused_when_it_is_made(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_tolerance_prints_as_the_code_that_makes_it():
    half = Tolerance.strict().with_atol("half", 0.5).with_rtol("double", 0.25)
    for each in Tolerance(), Tolerance.permissive(), Tolerance.ulps(3, equal_nan=True), half:
        assert eval(repr(each)) == each


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    ("place", "pattern"),
    [
        (np.s_[..., -3:], "exactly the last 3 columns (dimension 3): [:, :, :, 67:70]"),
        (np.s_[:, 1], "exactly channel 1 (dimension 1): [:, 1, :, :]"),
        (np.s_[:, :, 7, ::3], "all in row 7 (dimension 2): [:, :, 7, :]"),
        (
            np.s_[:, :, 4:9, 0],
            "exactly rows 4 to 8 (dimension 2) and column 0 (dimension 3): [:, :, 4:9, 0]",
        ),
        (np.s_[0, 0, 0, 0], None),
        (np.s_[...], None),
        (np.s_[[0, 3, 1], [2, 0, 1], [5, 30, 17], [60, 2, 33]], None),
    ],
)
def test_a_pattern_is_named(place, pattern, layout):
    expected = torch.randn(4, 3, 33, 70).contiguous(memory_format=layout)
    actual = expected.clone()
    actual[place] += 1
    assert compare(actual, expected).pattern == pattern


def test_a_flat_tail_is_a_pattern_and_chance_seldom_is():
    expected = torch.zeros(50, 7)
    actual = expected.clone()
    actual.view(-1)[-10:] = 1
    assert compare(actual, expected).pattern == "exactly the last 10 elements in row-major order"
    named = [compare((torch.rand(50, 7) < 0.02).float(), expected).pattern for _ in range(200)]
    assert sum(map(bool, named)) < 8


@pytest.mark.cpu_only
def test_the_report_does_not_depend_on_the_threads():
    expected = torch.randint(4, (700, 900)).float().T
    actual = expected + (torch.rand_like(expected) < 1e-4)
    reports = []
    for threads in 1, 2, 5:
        torch.set_num_threads(threads)
        reports.append(compare(actual, expected))
    assert reports[0] == reports[1] == reports[2]
    assert reports[0].mismatches == (actual != expected).sum()


@pytest.mark.cpu_only
def test_positions_index_a_tensor_of_any_rank_and_a_report_pickles():
    expected = torch.zeros([2, 3] + [1] * 16 + [4])
    actual = expected.clone()
    position = (1, 2, *[0] * 16, 3)
    actual[position] = 1
    report = compare(actual, expected)
    for each in report, pickle.loads(pickle.dumps(report)):
        assert (each.shape, each.max_absolute_at.position) == (actual.shape, position)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_one_element_or_none(shape):
    report = compare(torch.ones(shape), torch.ones(()))
    assert (report.passed, report.shape, report.max_absolute, report.bounds) == (True, shape, 0, ())


def test_what_is_no_report_is_refused():
    words = ops.compare.default(torch.ones(9, 2), torch.zeros(2))
    assert Report.from_tensor(words).mismatches == 18
    for bad in words[1:], words.double(), torch.full_like(words, 2**40):
        with pytest.raises(ValueError, match="is not a result of lanewise::compare"):
            Report.from_tensor(bad)
    refused = 0
    for word, value in product(range(len(words)), (-2, -1, 0, 1, 17, 2**62, 2**63 - 1)):
        damaged = words.clone()
        damaged[word] = value
        try:
            report = Report.from_tensor(damaged)
        except ValueError:
            refused += 1
            continue
        assert "differ" in str(report)
        assert len(report.first_mismatches) == 5
    assert refused > 50
