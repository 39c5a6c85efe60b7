"""Draws a report: a map of where the errors lie, and a histogram of their sizes.

An error's size is a multiple of the tolerance at its place, so that 1 divides close from not close.
Where the tolerance is zero throughout, it is the difference itself. Sizes are kept as their log10.
"""

import io
import math
import sys
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lanewise._report import Report, compare
from lanewise._tolerance import Tolerance, _coarser

try:
    from matplotlib.axes import Axes
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize, TwoSlopeNorm
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import FuncFormatter, MaxNLocator
except ImportError as error:
    raise ImportError("Report.plot needs matplotlib: pip install matplotlib") from error

Array: TypeAlias = NDArray[Any]

_CHUNK = 1 << 18
_CELLS = 128  # At most, on a side: few enough that each has pixels of its own.
_MOST_RINGED = 24
_DECADES = 640  # Either side of 1: room for any ratio of two doubles.
_BINS = 8  # In a decade.
_EQUAL, _CLOSE, _WRONG, _NAN, _INFINITY = "#f4f4f4", "#8db9dc", "#e2492f", "#111111", "#b026d9"
_BLUES = ["#dfebf5", _CLOSE]
_REDS = ["#fdb04a", _WRONG, "#7a0614"]


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been used."""
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def _chunks(a: Tensor, b: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Two tensors of one shape, as flat pieces on the CPU, in row-major order."""
    if a.numel() <= _CHUNK:
        yield a.cpu().flatten(), b.cpu().flatten()
    elif step := _CHUNK // a[0].numel():
        for at in range(0, len(a), step):
            yield from _chunks(a[at : at + step], b[at : at + step])
    else:
        for at in range(len(a)):
            yield from _chunks(a[at], b[at])


def _doubles(x: Tensor) -> tuple[Array, Array | int]:
    """Two terms whose sum is exactly x, which one double is not for a 64-bit integer."""
    if x.dtype in (torch.int64, torch.uint64):
        whole = x.numpy(force=True)
        low = np.where(np.abs(whole) < 2**53, 0, whole % 2048)
        return (whole - low).astype(np.float64), low.astype(np.float64)
    return x.to(torch.complex128 if x.is_complex() else torch.float64).numpy(force=True), 0


def _ulps(a: Array, b: Array, info: torch.finfo) -> Array:
    """Each value is rounded to that format, whose steps go on past its largest number."""
    if np.iscomplexobj(a) or np.iscomplexobj(b):
        parts: Array = np.maximum(_ulps(a.real, b.real, info), _ulps(a.imag, b.imag, info))
        return parts
    bits, least = round(-math.log2(info.eps)), math.frexp(info.smallest_normal)[1]

    def ordinal(x: Array) -> Array:
        exponent = np.frexp(np.maximum(np.abs(x), info.smallest_normal))[1]
        steps = np.rint(np.ldexp(np.abs(x), bits + 1 - exponent)).astype(np.int64)
        steps += (exponent - least).astype(np.int64) << bits
        return np.asarray(np.where(x < 0, -steps, steps))

    x, y = ordinal(a), ordinal(b)
    return np.asarray((np.maximum(x, y) - np.minimum(x, y)).view(np.uint64), np.float64)


def _is_zero(tolerance: Tolerance) -> bool:
    return not (tolerance.rtol or tolerance.atol or tolerance.max_ulps)


def _measure(a: Tensor, b: Tensor, tolerance: Tolerance) -> tuple[Array, Array, Array]:
    """The sizes, which are -inf for no error, and the NaN and the infinity mismatches."""
    (x, x_low), (y, y_low) = _doubles(a), _doubles(b)
    finite = np.isfinite(x) & np.isfinite(y)
    has_nan = np.isnan(x) | np.isnan(y)
    nans = has_nan & ~(np.isnan(x) & np.isnan(y) & tolerance.equal_nan)
    infinities = ~finite & ~has_nan & (x != y)
    errors = np.abs((x - y) + (x_low - y_low))
    x, y = x + x_low, y + y_low
    allowed: Array | float
    if tolerance.rule == "ulps":
        info = _coarser(a.dtype, b.dtype)
        errors, allowed = _ulps(x, y, info) if info else errors, float(tolerance.max_ulps)
    elif tolerance.rule == "symmetric":  # fmax, because 0 × infinity must allow nothing.
        allowed = np.fmax(tolerance.atol, tolerance.rtol * np.maximum(np.abs(x), np.abs(y)))
    else:
        allowed = tolerance.atol + np.fmax(0, tolerance.rtol * np.abs(y))
    sizes = np.log10(np.minimum(errors, sys.float_info.max))
    if not _is_zero(tolerance):
        sizes -= np.log10(np.minimum(allowed, sys.float_info.max))
    return np.where(finite & (errors > 0), sizes, -np.inf), nans, infinities


class _Survey:
    """One pass over the tensors, seen as a matrix whose columns are the last dimension above 1."""

    def __init__(self, report: Report, actual: Tensor, expected: Tensor) -> None:
        self.report = report
        actual, expected = torch.broadcast_tensors(actual, expected)
        self.shape = actual.shape
        self.last = max((at for at, size in enumerate(self.shape) if size > 1), default=0)
        self.columns = math.prod(self.shape[self.last :])
        self.rows = report.count // self.columns
        grid = min(self.rows, _CELLS), min(self.columns, _CELLS)
        self.worst = np.full(grid, -np.inf)
        self.nans, self.infinities = np.zeros(grid, bool), np.zeros(grid, bool)
        self.histogram = np.zeros(2 * _DECADES * _BINS, np.int64)
        self.unbounded = 0  # Errors at places that allow none, such as an expected 0 with no atol.
        start = 0
        for a, b in _chunks(actual, expected):
            with np.errstate(all="ignore"):
                self._add(start, a, b)
            start += len(a)

    def _add(self, start: int, a: Tensor, b: Tensor) -> None:
        def cells(places: Array) -> Array:
            rows, columns = np.divmod(start + places, self.columns)
            height, width = self.worst.shape
            return np.asarray(rows * height // self.rows * width + columns * width // self.columns)

        sizes, nans, infinities = _measure(a, b, self.report.tolerance)
        self.nans.flat[cells(np.flatnonzero(nans))] = True
        self.infinities.flat[cells(np.flatnonzero(infinities))] = True
        places = np.flatnonzero(sizes > -np.inf)
        sizes = sizes[places]
        if not _is_zero(self.report.tolerance) and len(sizes):
            # Rounding decides nothing at the boundary: the kernel says how many are mismatches.
            part = compare(a, b, self.report.tolerance)
            close = len(sizes) - part.mismatches + part.nan_mismatches + part.infinity_mismatches
            order = np.argpartition(sizes, min(max(close, 0), len(sizes) - 1))
            sizes[order[:close]] = np.minimum(sizes[order[:close]], -1e-9)
            sizes[order[close:]] = np.maximum(sizes[order[close:]], 1e-9)
        np.maximum.at(self.worst.reshape(-1), cells(places), sizes)
        bins = np.floor(sizes[sizes < np.inf] * _BINS).astype(np.int64) + _DECADES * _BINS
        self.histogram += np.bincount(bins, minlength=len(self.histogram))
        self.unbounded += len(sizes) - len(bins)

    def decades(self) -> tuple[float, float]:
        """Whole powers of ten around all the sizes, and around the tolerance."""
        used = np.flatnonzero(self.histogram) // _BINS - _DECADES
        if not _is_zero(self.report.tolerance):
            used = np.append(used, [-1, 0])
        return (int(used.min()), int(used.max()) + 1) if len(used) else (0, 1)


def _power(exponent: float, _: object = None) -> str:
    if abs(exponent) <= 3:
        return f"{10.0**exponent:g}"
    return f"1e{exponent:.0f}"


def _unit(tolerance: Tolerance) -> str:
    unit = "difference in ULPs" if tolerance.rule == "ulps" else "|actual − expected|"
    return unit if _is_zero(tolerance) else f"{unit} ÷ tolerance"


def _draw_map(axes: Axes, survey: _Survey) -> None:
    tolerance = survey.report.tolerance
    low, high = survey.decades()
    if _is_zero(tolerance):
        stops, norm, limit = [*zip((0, 0.5, 1), _REDS, strict=True)], Normalize(low, high), -np.inf
    else:
        stops = [*zip((0, 0.5, 0.5, 0.75, 1), _BLUES + _REDS, strict=True)]
        norm, limit = TwoSlopeNorm(0, low, high), 0
    extent = (-0.5, survey.columns - 0.5, survey.rows - 0.5, -0.5)
    show = partial(
        axes.imshow, extent=extent, origin="upper", aspect="auto", interpolation="nearest"
    )
    sizes = np.ma.masked_equal(np.minimum(survey.worst, high), -np.inf)
    image = show(sizes, LinearSegmentedColormap.from_list("sizes", stops), norm)
    kinds = [(survey.worst > limit, _WRONG), (survey.infinities, _INFINITY), (survey.nans, _NAN)]
    for cells, colour in kinds[1:]:
        show(np.ma.masked_equal(cells, False), ListedColormap([colour]))
    cell = np.divide((survey.rows, survey.columns), sizes.shape)
    for ring, (cells, colour) in zip((80, 140, 210), kinds, strict=True):
        if cells.sum() <= _MOST_RINGED and max(sizes.shape) > 40:
            y, x = ((np.argwhere(cells) + 0.5) * cell - 0.5).T
            axes.scatter(x, y, ring, facecolors="none", edgecolors=colour, clip_on=False, zorder=3)
    if sizes.count():
        ticks = MaxNLocator(7, integer=True)
        axes.figure.colorbar(image, ax=axes, ticks=ticks, format=FuncFormatter(_power), pad=0.02)
    axes.set(xlim=extent[:2], ylim=extent[2:], facecolor=_EQUAL)
    axes.spines[:].set_position(("outward", 1))  # The frame must not cover the outermost cells.
    axes.grid(False)
    height, width = map(math.ceil, cell)
    axes.set_title("Where" + f" (the worst of each {height:,} × {width:,})" * (height * width > 1))
    _label_map(axes, survey)


def _label_map(axes: Axes, survey: _Survey) -> None:
    def ticks(size: int, most: int) -> list[int]:
        found = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]).tick_values(0, size)
        return [int(tick) for tick in found if 0 <= tick < size]

    leading = survey.shape[: survey.last]
    columns = ticks(survey.columns, 6 if survey.columns < 10**6 else 4)
    axes.set_xticks(columns, [f"{column:,}" for column in columns] if survey.shape else [""])
    axes.set_xlabel(f"dimension {survey.last}" if survey.shape else "")
    if survey.rows == 1:
        axes.set_yticks([])
        return
    # Ticks fall where an outer index steps, so that a wrong batch or channel starts at one.
    rows = [0]
    for depth, size in enumerate(leading):
        if len(rows) < 4:
            step = math.ceil(size / (12 // len(rows)))
            indices = ticks(size, 8) if len(rows) == 1 else range(0, size - step // 2, step)
            rows = [row + at * math.prod(leading[depth + 1 :]) for row in rows for at in indices]
    labels = [", ".join(map(str, np.unravel_index(row, leading))) for row in rows]
    axes.set_yticks(rows, labels)
    axes.set_ylabel("dimension 0" if len(leading) == 1 else f"dimensions 0 to {len(leading) - 1}")


def _draw_histogram(axes: Axes, survey: _Survey) -> None:
    tolerance = survey.report.tolerance
    is_zero = _is_zero(tolerance)
    axes.set_title("How large")
    if not (survey.histogram.any() or survey.unbounded):
        _say(axes, "No finite values differ")
        return
    low, high = survey.decades()
    merged = 2 ** max(0, math.ceil(math.log2((high - low) * _BINS / 64)))
    used = np.flatnonzero(survey.histogram)
    bars, inverse = np.unique((used - _DECADES * _BINS) // merged, return_inverse=True)
    counts, width = np.bincount(inverse, survey.histogram[used]), merged / _BINS
    colours = [_WRONG if is_zero or bar >= 0 else _CLOSE for bar in bars]
    axes.bar(bars * width, counts, width, align="edge", color=colours)
    ticks = [t for t in MaxNLocator(6, integer=True).tick_values(low, high) if low <= t <= high]
    labels = [_power(tick) for tick in ticks]
    margin = (high - low) / 40
    if survey.unbounded:
        high += 8 * margin
        axes.bar(high - margin, survey.unbounded, 2 * margin, color=_REDS[-1])
        ticks, labels = [*ticks, high - margin], [*labels, "∞"]
    if not is_zero:
        axes.axvline(0, color="#444444", linestyle="--", linewidth=1)
    axes.set_xticks(ticks, labels)
    axes.set(xlabel=_unit(tolerance), ylabel="elements", yscale="log")
    axes.set(xlim=(low - margin, high + margin), ylim=(0.5, 2 * max(*counts, survey.unbounded, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: _power(math.log10(count))))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="gray", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _draw_legend(figure: Figure, survey: _Survey) -> None:
    report = survey.report
    wrong = report.mismatches - report.nan_mismatches - report.infinity_mismatches
    close = int(survey.histogram.sum()) + survey.unbounded - wrong
    kinds = [
        (report.count - report.mismatches - close, "equal", _EQUAL),
        (close, "close", _CLOSE),
        (wrong, "not close", _WRONG),
        (report.nan_mismatches, "NaN", _NAN),
        (report.infinity_mismatches, "infinite", _INFINITY),
    ]
    patches = [
        Patch(facecolor=colour, edgecolor="gray", linewidth=0.5, label=f"{count:,} {name}")
        for count, name, colour in kinds
        if count
    ]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(patches), frameon=False)


def plot(report: Report, actual: Tensor, expected: Tensor) -> Figure:
    figure = _Figure(figsize=(10, 4.6), layout="constrained")
    dtypes = dict.fromkeys(str(each.dtype).removeprefix("torch.") for each in (actual, expected))
    verdict = f"Mismatches: {report.mismatches:,} of {report.count:,}"
    lines = [
        f"{verdict}; {report.pattern}" if report.pattern else verdict,
        f"{' vs '.join(dtypes)} {list(report.shape)}, {report.tolerance}",
    ]
    figure.suptitle(
        "\n".join(textwrap.fill(line, 110) for line in lines), fontsize=11, parse_math=False
    )
    if report.count == 0:
        _say(figure.subplots(), "No elements")
        return figure
    survey = _Survey(report, actual, expected)
    where, sizes = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_map(where, survey)
    _draw_histogram(sizes, survey)
    _draw_legend(figure, survey)
    for axes in where, sizes:
        axes.title.set_fontsize(10)
    return figure
