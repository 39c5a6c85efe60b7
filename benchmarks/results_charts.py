"""Draws the README's chart and the results page's."""

from dataclasses import fields
from pathlib import Path

from matplotlib.figure import Figure

from lanewise.bench.chart import draw
from lanewise.bench.results import Result
from results_figures import Run, headlines, times


def draw_headlines(run: Run, path: Path) -> None:
    figure = Figure(figsize=(7, 2.9), layout="constrained")
    axes = figure.subplots()
    for host, ratios in headlines(run).items():
        gains = [ratio - 1 for ratio in ratios.values()]
        axes.barh(list(ratios), gains, left=1, label=f"in {host}")
        for name, ratio in ratios.items():
            axes.text(max(ratio, 1), name, f" {times(ratio)}×", verticalalignment="center")
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_xlabel("speed-up on one core")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.legend(loc="upper right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def draw_charts(run: Run, folder: Path) -> None:
    draw_headlines(run, folder / "headlines.png")
    results = [Result(*(row[field.name] for field in fields(Result))) for row in run["ops"]]
    draw(results, "Speed-up over ATen on one thread", folder / "speedups.png")
