"""Times Lanewise beside ATen, NumPy and a memory copy, and checks each result against ATen."""

import argparse
import json
import sys
from dataclasses import asdict
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import torch

from lanewise import _library
from lanewise._facts import facts, format_facts
from lanewise.bench.results import HEADER, Result, format_row, measure, summary
from lanewise.bench.sweep import sweep
from lanewise.bench.workloads import QUICK, Workload, gpu_workloads, workloads


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lanewise.bench", description=__doc__)
    parser.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="TEXT",
        help="run only cases whose name and size contain TEXT; repeat it to narrow further",
    )
    parser.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        default="cpu",
        help="cuda has workloads of its own, timed with CUDA events (default: cpu)",
    )
    parser.add_argument("--threads", type=int, default=1, help="for both sides (default: 1)")
    parser.add_argument(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write the results as JSON to FILE, or without one to standard output",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw a .png or .svg chart")
    parser.add_argument(
        "--sweep",
        action="store_true",
        help="run a sample of op x dtype x layout x size, and list the cases under 0.9x ATen",
    )
    parser.add_argument(
        "--sample", type=int, default=1200, metavar="N", help="cases to sweep (default: 1200)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of that sample (default: 0)")
    parser.add_argument(
        "--quick", action="store_true", help="run only a workload for each kernel, and briefly"
    )
    return parser


def _choose(args: argparse.Namespace) -> list[Workload]:
    def keeps(name: str) -> bool:
        return all(text in name for text in args.filter)

    if args.sweep:
        return list(islice(sweep(args.seed, keeps), min(args.sample, sys.maxsize)))
    return [
        workload
        for workload in (gpu_workloads() if args.device == "cuda" else workloads())
        if keeps(f"{workload.name} {workload.size}") and (workload.name in QUICK or not args.quick)
    ]


def _as_json(results: list[Result]) -> str:
    rows = [asdict(result) | {"over_aten": result.over_aten} for result in results]
    return json.dumps({"facts": facts(), "results": rows}, indent=1)


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if not 1 <= args.threads <= 1024:
        parser.error(f"--threads must be from 1 to 1024, but is {args.threads}")
    if args.sample < 1:
        parser.error(f"--sample must be at least 1, but is {args.sample}")
    if args.chart and args.chart.suffix not in (".png", ".svg"):
        parser.error(f"--chart must end in .png or .svg, but is {str(args.chart)!r}")
    if args.chart and not find_spec("matplotlib"):
        parser.error("--chart needs matplotlib: pip install matplotlib")
    for path in filter(None, (args.json, args.chart)):
        if Path(path).is_dir() or not Path(path).parent.is_dir():
            parser.error(f"cannot write a file at {str(path)!r}")
    on_gpu = args.device == "cuda"
    if on_gpu and not _library.HAS_CUDA:
        parser.error(f"--device cuda, but this build's CUDA kernels are {_library.BUILD['cuda']}")
    if on_gpu and not torch.cuda.is_available():
        parser.error("--device cuda, but torch finds no GPU")
    chosen = _choose(args)
    if not chosen:
        parser.error(f"no case matches --filter {args.filter}")

    torch.set_num_threads(args.threads)
    table = sys.stderr if args.json == "-" else sys.stdout
    print(format_facts(), HEADER, sep="\n\n", file=table)
    results = []
    seconds = 0 if args.sweep else 0.2 if args.quick else 1
    for number, workload in enumerate(chosen, 1):
        progress = f"[{number}/{len(chosen)}] {workload.name} {workload.size}"
        if sys.stderr.isatty():
            print(f"{progress:<70}", end="\r", file=sys.stderr)
        elif args.sweep and number % 500 == 0:
            print(progress, file=sys.stderr)
        torch.set_num_threads(workload.threads or args.threads)
        try:
            result = measure(workload, seconds, not args.sweep, args.device)
            if args.sweep and result.verdict:  # The quick look may have met noise.
                result = measure(workload, 0.1, all_peers=False, device=args.device)
        except RuntimeError as error:
            print(f"{workload.name} {workload.size} FAILED: {error}", file=table, flush=True)
            continue
        results.append(result)
        if result.verdict or not args.sweep:
            print(format_row(result), file=table, flush=True)
        if args.json not in (None, "-") and not args.sweep:  # In case the run is cut short.
            Path(args.json).write_text(_as_json(results) + "\n")
    torch.set_num_threads(args.threads)
    if not results:
        return 1
    print(f"{'':<70}\n{summary(results)}", file=table)

    if args.json == "-":
        print(_as_json(results))
    elif args.json:
        Path(args.json).write_text(_as_json(results) + "\n")
    if args.chart:
        from lanewise.bench.chart import draw

        machine = "{gpu}" if on_gpu else "{cpu}, {cpu path}, threads: {threads}"
        title = (machine + ", torch {torch}").format_map(facts())
        draw(results, title, args.chart)
    return 0 if sum(result.right for result in results) == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
