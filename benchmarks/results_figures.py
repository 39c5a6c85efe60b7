"""The speed-ups that follow from a run's times, for the results page and its charts."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

from lanewise.bench.workloads import EARLY_EXIT, SIZES
from recording import Row

Run = dict[str, Any]


def find(rows: Iterable[Row], **wanted: object) -> Row | None:
    return next((row for row in rows if wanted.items() <= row.items()), None)


def speedup(row: Row | None, peer: str, ours: str = "lanewise") -> float | None:
    """None where the case was not run, or the peer has no time for it."""
    if row is None or peer not in row["seconds"]:
        return None
    return row["seconds"][peer] / row["seconds"][ours]


def mean_over_aten(run: Run) -> float:
    return geometric_mean(row["over_aten"] for row in run["ops"] if row["name"] != EARLY_EXIT)


def in_executorch(run: Run, peer: str, sizes: Iterable[str], ours: str) -> list[float]:
    """The speed-ups over the "portable" or "optimized" kernels, or over "xnnpack"."""
    rows = [row for row in run["executorch_kernels"] if row["size"] in sizes]
    if peer != "xnnpack":
        rows, peer = [row for row in rows if row["peer"] == peer], "executorch"
    return [ratio for row in rows if (ratio := speedup(row, peer, ours))]


def headlines(run: Run) -> dict[str, dict[str, float]]:
    """By host: whole programs first, and then single calls."""
    large = SIZES["large"]

    def op(name: str) -> float:
        return find(run["ops"], name=name, size="large")["over_aten"]

    def kernels(peer: str) -> float:
        return geometric_mean(in_executorch(run, peer, ["small", "large"], "drop-in"))

    llama = find(run["executorch_models"], name="Llama")
    resnet = find(run["models"], name="resnet18")
    polynomial = find(run["fusion"], name="polynomial", count=large)
    closeness = find(run["closeness"], name="equal", count=large)
    return {
        "PyTorch": {
            "resnet18, whole model": speedup(resnet, "ATen", "Lanewise"),
            "float32 add": op("float32 add"),
            "mean of the op benchmark": mean_over_aten(run),
            "where": op("where"),
            "fused polynomial": speedup(polynomial, "eager", "ours"),
            "assert_close": speedup(closeness, "torch", "ours"),
        },
        "ExecuTorch": {
            "Llama with XNNPACK, no new export": speedup(llama, "executorch", "drop-in"),
            "Llama with XNNPACK, fused": speedup(llama, "executorch", "fused"),
            "mean over XNNPACK's kernels": kernels("xnnpack"),
            "mean over its optimized kernels": kernels("optimized"),
            "mean over its portable kernels": kernels("portable"),
        },
    }


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1.095 else 1 if ratio < 9.95 else 0}f}"
