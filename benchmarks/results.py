"""Runs every benchmark, keeps the figures in docs/results.json, and writes the results page.

It also writes the charts and the README's headline figures. Keep the machine otherwise idle.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from statistics import geometric_mean

from lanewise.bench.sweep import FLOOR, SIZES
from recording import Row
from results_charts import draw_charts
from results_figures import Run
from results_page import page, readme

HERE = Path(__file__).parent
ROOT = HERE.parent
FIGURES = ROOT / "docs" / "results.json"

SCRIPTS = ["executorch_models", "models", "fused_models", "fusion", "chains", "closeness"]
SCRIPTS += ["executorch_kernels"]
COMMANDS = {name: [HERE / f"{name}.py"] for name in SCRIPTS} | {
    "library_code": [HERE / "library_code.py", "--keep-heap"],
    "default_heap": [HERE / "library_code.py"],
    "no_cache": [HERE / "library_code.py", "--no-cache", "--routes", "enabled"],
    "ops": ["-m", "lanewise.bench"],
    "two_threads": ["-m", "lanewise.bench", "--threads", "2", "--filter", "large"],
    "sweep": ["-m", "lanewise.bench", "--sweep", "--sample", "6000"],
}


def condensed(sweep: list[Row]) -> Row:
    """The sweep's mean at each size, its mean and lowest for each op, and only its slow cases."""
    by_size: dict[str, list[float]] = {size: [] for size in SIZES}
    by_op = defaultdict(list)
    for row in sweep:
        by_size[row["size"]].append(row["over_aten"])
        by_op[row["name"].split()[0]].append(row["over_aten"])
    return {
        "count": len(sweep),
        "means": {size: geometric_mean(ratios) for size, ratios in by_size.items()},
        "ops": {op: [round(geometric_mean(x), 3), min(x)] for op, x in sorted(by_op.items())},
        "slow": [[r["name"], r["size"], r["over_aten"]] for r in sweep if r["over_aten"] < FLOOR],
    }


def run_parts(machine: str, names: Iterable[str]) -> Run:
    run: Run = {"machine": machine, "date": date.today().isoformat()}
    folder = ROOT / "build" / "results"
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        print(f"\n=== {name}", flush=True)
        path = folder / f"{name}.json"
        subprocess.run([sys.executable, *COMMANDS[name], "--json", path], check=True)
        recorded = json.loads(path.read_text(), parse_float=lambda x: float(f"{float(x):.4g}"))
        run.setdefault("facts", recorded["facts"])
        run[name] = condensed(recorded["results"]) if name == "sweep" else recorded["results"]
    return run


def run_again(machine: str, names: list[str]) -> Run:
    """The stored run, with those parts and any that it has from a second run measured anew."""
    stored = json.loads(FIGURES.read_text())
    parts = list(dict.fromkeys([*stored.get("second", {}).get("parts", []), *names]))
    second = run_parts(machine, parts)
    figures = {name: second.pop(name) for name in parts}
    return stored | figures | {"second": second | {"parts": parts}}


def as_json(run: Run) -> str:
    """With a line for each row."""

    def text(part: object) -> str:
        if isinstance(part, list):
            return "[\n" + ",\n".join(map(json.dumps, part)) + "]"
        return json.dumps(part)

    return "{" + ",\n".join(f'"{name}": {text(part)}' for name, part in run.items()) + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--machine", metavar="TEXT", help="run them, and describe the machine so")
    source.add_argument("--from-json", action="store_true", help="use the figures that are stored")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, help="keep the other stored figures")
    options = parser.parse_args()
    if options.only and options.machine:
        FIGURES.write_text(as_json(run_again(options.machine, options.only)))
    elif options.machine:
        FIGURES.write_text(as_json(run_parts(options.machine, COMMANDS)))
    run = json.loads(FIGURES.read_text())
    (ROOT / "docs" / "results.md").write_text(page(run))
    (ROOT / "README.md").write_text(readme(run, (ROOT / "README.md").read_text()))
    draw_charts(run, ROOT / "docs")


if __name__ == "__main__":
    main()
