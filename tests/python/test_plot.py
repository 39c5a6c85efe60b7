"""`Report.plot`."""

import io
import math
import sys
import tracemalloc

import numpy as np
import pytest
import torch

from lanewise import Tolerance, compare
from support import COMPLEX, DTYPES, FLOAT8, all_pairs, edges

pytest.importorskip("matplotlib")
from matplotlib.colors import to_rgb  # noqa: E402
from matplotlib.image import imread  # noqa: E402

from lanewise import _plot  # noqa: E402

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("error::RuntimeWarning")]

EXACT = Tolerance.asymmetric(rtol=0, atol=0)
TOLERANCES = [
    EXACT,
    Tolerance.asymmetric(rtol=0.3, atol=0, equal_nan=True),
    Tolerance.asymmetric(rtol=math.inf, atol=1),
    Tolerance.symmetric(rtol=0.3, atol=1.1),
    Tolerance.strict(),
    Tolerance.ulps(0),
    Tolerance.ulps(2),
]


def survey(a, b, tolerance=EXACT):
    return _plot._Survey(compare(a, b, tolerance), a, b)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_single_elements_among_millions_show():
    b = torch.ones(1500, 2000)
    a = b.clone()
    a[300, 1507], a[755, 1007], a[1200, 507], a[10, 10] = 2, math.nan, math.inf, 1 + 1e-6
    figure = compare(a, b).plot()
    assert legend(figure) == ["2,999,996 equal", "1 close", "1 not close", "1 NaN", "1 infinite"]
    pixels = imread(io.BytesIO(figure._repr_png_()))[::-1, :, :3]

    def colour_at(row, column):
        x, y = figure.axes[0].transData.transform((column, row))
        return pixels[int(y), int(x)]

    red, green, blue = colour_at(300, 1507)
    assert red > 3 * max(green, blue)
    for at, colour in ((755, 1007), _plot._NAN), ((1200, 507), _plot._INFINITY):
        assert colour_at(*at) == pytest.approx(to_rgb(colour), abs=0.01)
    assert colour_at(300, 500) == pytest.approx(to_rgb(_plot._EQUAL), abs=0.01)


def test_the_histogram_is_in_multiples_of_the_tolerance():
    a = torch.tensor([0, 0.02, 0.02, 0.02, 300, 300])
    figure = compare(a, torch.tensor(0.0), Tolerance.asymmetric(rtol=0, atol=1)).plot()
    bars = figure.axes[1].patches
    assert [bar.get_height() for bar in bars] == [3, 2]
    for bar, size in zip(bars, (0.02, 300), strict=True):
        assert bar.get_x() <= math.log10(size) < bar.get_x() + bar.get_width()


def values_of(dtype):
    if dtype.is_complex:
        return torch.complex(*all_pairs(*[edges(dtype.to_real())[::4]] * 2))
    return torch.arange(256).byte().view(dtype)[::3] if dtype in FLOAT8 else edges(dtype)


@pytest.mark.parametrize("dtype", [*DTYPES, *COMPLEX, *FLOAT8], ids=str)
def test_the_map_agrees_with_the_report(dtype):
    for other in dtype, torch.float32, torch.int64:
        a, b = values_of(dtype)[:, None], values_of(other)
        for tolerance in TOLERANCES:
            found = survey(a, b, tolerance)
            report = found.report
            limit = -math.inf if _plot._is_zero(report.tolerance) else 0
            wrong = (found.worst > limit) | found.nans | found.infinities
            assert (wrong.sum(), found.nans.sum(), found.infinities.sum()) == (
                report.mismatches,
                report.nan_mismatches,
                report.infinity_mismatches,
            )
            assert all(wrong[each.position] for each in report.first_mismatches)
            if tolerance == Tolerance.ulps(0) and report.max_ulps < 2**64 - 1:
                assert found.worst.max() == pytest.approx(math.log10(report.max_ulps))


def test_the_boundary_is_where_the_rule_puts_it():
    a, b = torch.arange(3), torch.tensor(0)
    assert (survey(a, b, Tolerance.asymmetric(atol=1)).worst > 0).tolist() == [[False, False, True]]
    assert (survey(a, b, Tolerance.symmetric(atol=1)).worst > 0).tolist() == [[False, True, True]]


def test_64_bit_integers_are_exact():
    a, b = (torch.tensor([2**64 - n], dtype=torch.uint64) for n in (1, 101))
    assert survey(a, b).worst.item() == pytest.approx(2)


@pytest.mark.parametrize("shape", [(700,), (3, 250), (250, 3), (2, 3, 1, 5, 40, 1)])
def test_chunks_do_not_change_the_result(monkeypatch, shape):
    a = torch.randn(shape[::-1]).permute(*reversed(range(len(shape))))
    b = torch.randn(shape[-1])
    whole = survey(a, b)
    monkeypatch.setattr(_plot, "_CHUNK", 64)
    parts = survey(a, b)
    assert np.array_equal(whole.worst, parts.worst)
    assert np.array_equal(whole.histogram, parts.histogram)
    assert whole.worst.max() == pytest.approx(math.log10(whole.report.max_absolute))


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(_plot, "_CHUNK", 4096)
    a, b = torch.randn(1000, 1), torch.randn(1000)
    tracemalloc.start()
    try:
        survey(a, b, Tolerance.balanced())
        assert tracemalloc.get_traced_memory()[1] < 2_000_000  # One array of doubles has 8 MB.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("a", "b", "tolerance", "kinds"),
    [
        (torch.tensor(1.0), torch.tensor(2.0), EXACT, ["1 not close"]),
        (torch.ones(2, 3, 4, 5), torch.ones(5), Tolerance(), ["120 equal"]),
        (torch.ones(9, requires_grad=True), torch.tensor(1.001), Tolerance.balanced(), ["9 close"]),
        (torch.full((3, 3), math.nan), torch.ones(1), Tolerance.ulps(1), ["9 NaN"]),
        (torch.ones(4), torch.zeros(4), TOLERANCES[1], ["4 not close"]),
        (torch.tensor([1j]).conj(), torch.tensor([-1j]), EXACT, ["1 equal"]),
        (edges(torch.float64)[1:5], torch.tensor([[0], [1e30]]), EXACT, ["8 not close"]),
        (torch.ones([1] * 18 + [2, 2]), torch.zeros(2), EXACT, ["4 not close"]),
        (torch.ones(0, 3), torch.ones(3), EXACT, None),
    ],
)
def test_it_draws(a, b, tolerance, kinds):
    figure = compare(a, b, tolerance).plot()
    assert (legend(figure) if figure.legends else None) == kinds
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_it_saves_without_pyplot(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    compare(torch.randn(8, 8), torch.zeros(8)).plot().savefig(tmp_path / "errors.svg")
    assert "Mismatches: 64 of 64" in (tmp_path / "errors.svg").read_text()


@pytest.mark.cuda
@pytest.mark.real_gpu
def test_cuda_tensors():
    a, b = torch.randn(700, 600).T, torch.randn(700)
    assert np.array_equal(survey(a.cuda(), b.cuda()).worst, survey(a, b).worst)


def test_without_matplotlib(monkeypatch):
    monkeypatch.delitem(sys.modules, "lanewise._plot")
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        compare(torch.ones(1), torch.ones(1)).plot()
