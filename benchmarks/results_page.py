"""Writes the results page, and the README's figures, from the JSON of one run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from string import Template

from lanewise.bench.sweep import FLOOR
from lanewise.bench.workloads import EARLY_EXIT, SIZES
from recording import Row
from results_figures import Run, find, headlines, in_executorch, mean_over_aten, speedup, times

COUNTS = SIZES["small"], SIZES["large"]
ROUTES = "enabled", "fuse", "backend", "Inductor"
ROUTES_HEADER = '`enabled()` | `fuse` | `backend="lanewise"` | Inductor'
EXECUTORCH_SIZES = {"tiny": "64", "small": "32K", "large": "8M"}


def table(header: str, rows: Iterable[Sequence[object]]) -> str:
    """The header is the columns' names with " | " between them."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([f"| {header} |", "|---" * (header.count("|") + 1) + "|", *lines])


def cell(*ratios: float | None) -> str:
    """Speed-ups, in bold where Lanewise is slower."""
    return " / ".join(
        "–" if x is None else f"**{times(x)}**" if x < 0.995 else times(x) for x in ratios
    )


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(row["name"] for row in rows))


def machine(run: Run) -> str:
    return re.sub(r"[\\`*_|<>&\[\]]", r"\\\g<0>", " ".join(run["machine"].split()))


def release(run: Run, package: str) -> str:
    return run["facts"][package].partition("+")[0]


def run_of(run: Run, part: str) -> Run:
    return run["second"] if part in run.get("second", {}).get("parts", ()) else run


def second_run(run: Run) -> str:
    if not (second := run.get("second")):
        return ""
    parts = ", ".join(f"`{name}`" for name in second["parts"])
    how = f"`{second['facts']['cpu path']}` and torch {release(second, 'torch')}"
    return f"| a second run | {parts}: {machine(second)}, with {how}, on {second['date']} |"


def library_table(header: str, rows: list[Row], columns: list[list[float]]) -> str:
    means = ["**geometric mean**", *(cell(geometric_mean(column)) for column in columns)]
    lines = [[row["name"], *map(cell, own)] for row, *own in zip(rows, *columns, strict=True)]
    return table(f"work | {header}", [*lines, means])


def over_eager(rows: list[Row], *routes: str) -> list[list[float]]:
    return [[speedup(row, "eager", route) for row in rows] for route in routes]


def library_code(run: Run) -> str:
    rows = run["library_code"]
    return library_table(ROUTES_HEADER, rows, over_eager(rows, *ROUTES))


def default_heap(run: Run) -> str:
    rows = run["default_heap"]
    columns = over_eager(run["no_cache"], "enabled") + over_eager(rows, *ROUTES)
    return library_table(f"`enabled()`, no cache | {ROUTES_HEADER}", rows, columns)


def without_backward(run: Run, part: str) -> str:
    rows = [row for row in run[part] if not row["has_backward"]]
    ours, theirs = (times(geometric_mean(x)) for x in over_eager(rows, "fuse", "Inductor"))
    return f"`fuse` has a mean of {ours}× and Inductor of {theirs}×"


def executorch_models(run: Run) -> str:
    return table(
        "model | XNNPACK runs | with ExecuTorch's kernels | drop-in | `fuse=True`",
        (
            [
                row["name"],
                row["delegated"],
                duration(row["seconds"]["executorch"]),
                *(cell(speedup(row, "executorch", ours)) for ours in ("drop-in", "fused")),
            ]
            for row in run["executorch_models"]
        ),
    )


def left_to_executorch(run: Run) -> str:
    left = {name.removeprefix("aten::") for row in run["executorch_models"] for name in row["left"]}
    return ", ".join(f"`{name}`" for name in sorted(left))


def models(run: Run) -> str:
    def both(seconds: dict[str, float]) -> str:
        return " / ".join(map(duration, seconds.values()))

    return table(
        "model | calls taken | whole run, ATen / `enabled()` | in those ops, ATen / `enabled()`",
        (
            [r["name"], f"{r['taken']:,}", both(r["seconds"]), both(r["inside"])]
            for r in run["models"]
        ),
    )


def fused_models(run: Run) -> str:
    hosts = {"peak": "PyTorch", "planned": "ExecuTorch"}
    return table(
        "model | host | run as | time | ops | memory, KiB | greatest difference from eager mode",
        (
            [
                row["name"],
                hosts[row["memory"]],
                row["side"],
                duration(row["seconds"]),
                row["ops"],
                f"{row['bytes'] // 1024:,}",
                f"{row['error']:.1g}",
            ]
            for row in run["fused_models"]
        ),
    )


def ops(run: Run) -> str:
    def row_of(name: str) -> list[str]:
        small, large = (find(run["ops"], name=name, size=size) for size in ("small", "large"))
        threaded = find(run["two_threads"], name=name)
        ratios = [speedup(row, "aten") for row in (small, large, threaded)]
        ratios.append(speedup(large, "numpy"))
        return [f"`{name}`", *map(cell, ratios), times(speedup(large, "lanewise", "copy"))]

    return table(
        "op | 32K | 8M | 8M, 2 threads | 8M, over NumPy | 8M, our time over a memory copy's",
        (row_of(r["name"]) for r in run["ops"] if r["size"] == "large" and r["name"] != EARLY_EXIT),
    )


def early_exit(run: Run, size: str) -> str:
    return duration(find(run["ops"], name=EARLY_EXIT, size=size)["seconds"]["lanewise"])


def tiny_ops(run: Run) -> str:
    return table(
        "call on 8 elements | our time | over ATen",
        (
            [f"`{row['name']}`", duration(row["seconds"]["lanewise"]), cell(row["over_aten"])]
            for row in run["ops"]
            if row["size"] == "tiny"
        ),
    )


def sweep_means(run: Run) -> str:
    means = run["sweep"]["means"]
    return table(" | ".join(["elements", *means]), [["geometric mean", *map(cell, means.values())]])


def sweep_ops(run: Run) -> str:
    slow = defaultdict(list)
    for name, size, ratio in run["sweep"]["slow"]:
        op, dtype, layout, form = name.split()
        slow[op].append((ratio, f"{dtype}, `{layout}`, {form}, {size}"))
    return table(
        f"op | geometric mean | lowest | cases under {FLOOR}× | the lowest of those",
        (
            [f"`{op}`", *map(cell, ratios), len(slow[op]), min(slow[op])[1] if slow[op] else ""]
            for op, ratios in run["sweep"]["ops"].items()
        ),
    )


def formulas(run: Run) -> str:
    def row_of(name: str) -> list[str]:
        rows = [find(run["fusion"], name=name, count=count) for count in COUNTS]
        peers = "eager", "numexpr", "Inductor"
        return [
            name,
            " / ".join(duration(row["seconds"]["ours"]) for row in rows),
            *(cell(*(speedup(row, peer, "ours") for row in rows)) for peer in peers),
        ]

    header = "formula | our time | over eager mode | over numexpr | over Inductor"
    return table(header, map(row_of, names(run["fusion"])))


def first_calls(run: Run, side: str) -> str:
    seconds = [row["first"][side] for row in run["fusion"] if row["count"] == SIZES["small"]]
    return f"{duration(min(seconds))} to {duration(max(seconds))}"


def chains(run: Run) -> str:
    peers = "eager", "Inductor", "allclose"
    return table(
        "function | our time | over eager mode | over Inductor | over our `allclose`",
        (
            [
                f"`{row['name']}`" if "(" in row["name"] else row["name"],
                duration(row["seconds"]["ours"]),
                *(cell(speedup(row, peer, "ours")) for peer in peers),
            ]
            for row in run["chains"]
        ),
    )


def closeness(run: Run) -> str:
    def row_of(name: str) -> list[str]:
        rows = [find(run["closeness"], name=name, count=count) for count in SIZES.values()]
        memory = " / ".join(f"{size:.2f}" for size in rows[-1]["mebibytes"].values())
        return [name, *(cell(speedup(row, "torch", "ours")) for row in rows), memory]

    header = "the tensors | 8 elements | 32K | 8M | extra MiB at 8M, torch / Lanewise"
    return table(header, map(row_of, names(run["closeness"])))


def executorch_means(run: Run) -> str:
    def row_of(peer: str, label: str, size: str) -> list[object]:
        both = [in_executorch(run, peer, [size], ours) for ours in ("drop-in", "exported")]
        means = [cell(geometric_mean(ratios)) for ratios in both]
        return [label, EXECUTORCH_SIZES[size], len(both[0]), *means, cell(min(map(min, both)))]

    peers = {"portable": "portable kernels", "optimized": "optimized kernels", "xnnpack": "XNNPACK"}
    return table(
        "geometric mean over | elements | cases | drop-in | exported | lowest",
        (row_of(*peer, size) for peer in peers.items() for size in EXECUTORCH_SIZES),
    )


def executorch_cases(run: Run) -> str:
    def row_of(name: str) -> list[str]:
        rows = [find(run["executorch_kernels"], name=name, size=size) for size in EXECUTORCH_SIZES]
        pairs = ("executorch", "drop-in"), ("executorch", "exported"), ("xnnpack", "exported")
        cells = [cell(*(speedup(row, *pair) for row in rows)) for pair in pairs]
        return [f"`{name}`", rows[0]["peer"], *cells]

    header = "case | ExecuTorch's kernel | drop-in | exported | exported, over XNNPACK"
    return table(header, map(row_of, names(run["executorch_kernels"])))


def page(run: Run) -> str:
    facts, sweep = run["facts"], run["sweep"]
    parts = [machine, executorch_models, left_to_executorch, models, fused_models]
    parts += [ops, tiny_ops, sweep_means, sweep_ops, formulas, chains, closeness]
    parts += [executorch_means, executorch_cases, second_run, library_code, default_heap]
    return Template(Path(__file__).with_name("results.md.in").read_text()).substitute(
        {part.__name__: part(run) for part in parts},
        isa=facts["cpu path"],
        aten_isa=facts["ATen's cpu path"],
        torch=release(run, "torch"),
        executorch=release(run, "executorch"),
        compiler=facts["compiler"],
        date=run["date"],
        mean=times(mean_over_aten(run)),
        early_exit_small=early_exit(run, "small"),
        early_exit_large=early_exit(run, "large"),
        sweep_count=f"{sweep['count']:,}",
        slow_count=len(sweep["slow"]),
        floor=FLOOR,
        kept_without_backward=without_backward(run, "library_code"),
        default_without_backward=without_backward(run, "default_heap"),
        first_call=first_calls(run, "ours"),
        first_inductor_call=first_calls(run, "Inductor"),
    )


def readme(run: Run, text: str) -> str:
    """The README, with its figures written again."""
    speedups = headlines(run)["ExecuTorch"]
    other = machine(run_of(run, "library_code"))
    elsewhere = "" if other == machine(run) else f" This table is from {other}."
    caption = f"""
In ExecuTorch with XNNPACK, a two-layer Llama (width 288, 256 tokens) runs
**{times(speedups["Llama with XNNPACK, no new export"])}× faster with no new export**. \
The means are over several sizes, and the other calls are on 8M
elements. Measured on {machine(run)}, with torch {release(run, "torch")}.
Much of the fused polynomial's gain is page faults that it avoids.

This is what unchanged library code gains over eager mode, on one thread and with no page faults
on any side. Only Inductor needs a compiler.{elsewhere}

{library_code(run)}
"""
    part = r"(<!-- BEGIN GENERATED by benchmarks/results.py -->\n).*?(\n<!-- END GENERATED -->)"
    return re.sub(part, lambda match: match[1] + caption + match[2], text, flags=re.DOTALL)
