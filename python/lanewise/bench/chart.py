"""Draws the speed-ups as a bar chart. Needs matplotlib."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from lanewise.bench.results import Result, comparable


def draw(results: Sequence[Result], title: str, path: Path) -> None:
    results = comparable(results)
    names = list(dict.fromkeys(result.name for result in results))
    sizes = list(dict.fromkeys(result.size for result in results))
    figure = Figure(figsize=(8, 1.5 + 0.11 * len(names) * len(sizes)), layout="constrained")
    axes = figure.subplots()
    height = 0.84 / max(len(sizes), 1)
    for index, size in enumerate(sizes):
        shown = [result for result in results if result.size == size]
        places = [names.index(r.name) + (index + 0.5) * height - 0.42 for r in shown]
        bars = axes.barh(places, [r.over_aten - 1 for r in shown], height, left=1, label=size)
        axes.bar_label(bars, [f"{r.over_aten:.1f}" for r in shown], padding=2, fontsize=7)
    axes.set_xscale("log")
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_xlabel("ATen's time over Lanewise's")
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.legend(loc="upper right")
    figure.suptitle(title, fontsize=10, parse_math=False)
    figure.savefig(path, dpi=110)
