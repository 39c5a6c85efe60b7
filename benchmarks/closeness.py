"""Times lanewise.testing.assert_close beside torch's, and measures the memory that each takes."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from recording import Row, add_json_option, record

Assertion = Callable[[torch.Tensor, torch.Tensor], None]


def with_a_few_errors(x: torch.Tensor) -> torch.Tensor:
    x.view(-1)[torch.randint(x.numel(), (5,))] += 1
    return x


def noisy(x: torch.Tensor) -> torch.Tensor:
    return x * (1 + torch.rand_like(x) * torch.finfo(x.dtype).eps)


# How `actual` is made from `expected`.
CASES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "equal": torch.clone,
    "rounding errors": noisy,
    "a few differ": lambda x: with_a_few_errors(x.clone()),
    "rounding errors, and a few differ": lambda x: with_a_few_errors(noisy(x)),
    "all differ": lambda x: x + 1,
}


def passes(assertion: Assertion, actual: torch.Tensor, expected: torch.Tensor) -> bool:
    try:
        assertion(actual, expected)
    except AssertionError:
        return False
    return True


def extra_mebibytes(call: Callable[[], object], device: str) -> float:
    """The peak during the call, above what was held before it."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        call()
        return (torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()) / 2**20

    def kibibytes(name: str) -> int:
        return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = kibibytes("VmRSS")
    call()
    return (kibibytes("VmHWM") - before) / 2**10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float64"], default="float32")
    parser.add_argument("--threads", type=int, default=1)
    add_json_option(parser)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    print(format_facts(), end="\n\n")
    row = "{:<34}{:>10}{:>11}{:>11}{:>8}{:>12}{:>11}{:>10}"
    print(
        row.format(
            "", "elements", "torch us", "ours us", "ratio", "compare us", "torch MiB", "ours MiB"
        )
    )
    rows: list[Row] = []
    for count in 8, 2**15, 2**26 if args.device == "cuda" else 2**23:
        expected = torch.randn(count, dtype=getattr(torch, args.dtype), device=args.device)
        for name, make in CASES.items():
            actual = make(expected)
            calls = {
                "torch": partial(passes, torch.testing.assert_close, actual, expected),
                "ours": partial(passes, lanewise.testing.assert_close, actual, expected),
            }
            assert calls["torch"]() == calls["ours"]() == ("differ" not in name)
            memory = {side: extra_mebibytes(call, args.device) for side, call in calls.items()}
            tolerance = lanewise.Tolerance.asymmetric(
                rtol=2 * torch.finfo(actual.dtype).eps, atol=1e-5
            )
            report = partial(lanewise.compare, actual, expected, tolerance)
            # Each of these waits for the GPU, so the host's clock times them.
            seconds = best_times(calls | {"compare": report}, 0.3, "cpu")
            rows.append({"name": name, "count": count, "seconds": seconds, "mebibytes": memory})
            theirs, ours, alone = seconds.values()
            times = [f"{x:.1f}" for x in (theirs * 1e6, ours * 1e6, theirs / ours, alone * 1e6)]
            sizes = [f"{x:.2f}" for x in memory.values()]
            print(row.format(name, count, *times, *sizes), flush=True)
    record(rows, args.json)


if __name__ == "__main__":
    main()
