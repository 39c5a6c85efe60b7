"""Times fused formulas beside eager ATen, numexpr and Inductor. Each call allocates its result."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from time import perf_counter

import torch

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from recording import Row, add_json_option, record


def polynomial(x):
    return 3 * x**2 - 4 * x + 5


def scale_rows(x, mean_square, weight):
    return weight * (x / (mean_square + 1e-6).sqrt())


def rotate(x, cos, turned, sin):
    return x * cos + turned * sin


def normalize(pixels, mean, deviation):
    return (pixels / 255 - mean) / deviation


def cases(count: int) -> list[tuple[str, Callable, list[torch.Tensor], str]]:
    """The name, the formula, its inputs, and the same for numexpr."""
    x, heads = torch.randn(count), torch.randn(2, count // 8192, 128, 64)
    rows, pixels = torch.randn(count // 768, 768), torch.randint(256, (count // 3, 3)).byte()
    return [
        ("polynomial", polynomial, [x], "3*a**2 - 4*a + 5"),
        ("polynomial, bfloat16", polynomial, [x.bfloat16()], ""),
        ("RMSNorm's scaling", scale_rows, [rows, torch.rand(len(rows), 1), torch.randn(768)], ""),
        (
            "rotary embedding",
            rotate,
            [heads[0], torch.randn(128, 64), heads[1], torch.randn(128, 64)],
            "a*b + c*d",
        ),
        ("uint8 (N,3) image", normalize, [pixels, torch.rand(3), torch.rand(3) + 1], ""),
    ]


def seconds_of(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--no-inductor", action="store_true")
    add_json_option(parser)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    has_numexpr = args.device == "cpu" and find_spec("numexpr")
    if has_numexpr:
        import numexpr

        numexpr.set_num_threads(args.threads)
    print(format_facts(), "\nEach peer's time over ours, and the first calls in ms.", sep="\n")
    row = "{:<22}{:>10}{:>10}{:>8}{:>9}{:>10}{:>11}{:>16}"
    print(
        row.format(
            "", "elements", "ours us", "eager", "numexpr", "Inductor", "our first", "Inductor first"
        )
    )
    rows: list[Row] = []
    for count in [2**26] if args.device == "cuda" else [2**15, 2**23]:
        with torch.device(args.device):
            chosen = cases(count)
        for name, formula, inputs, text in chosen:
            calls = {
                "ours": partial(lanewise.fuse(formula), *inputs),
                "eager": partial(formula, *inputs),
            }
            if has_numexpr and text:
                arrays = dict(zip("abcd", (x.clone().numpy() for x in inputs), strict=False))
                calls["numexpr"] = partial(numexpr.evaluate, text, arrays)
            if not args.no_inductor:
                torch.compiler.reset()
                calls["Inductor"] = partial(torch.compile(formula, dynamic=False), *inputs)
            first = {peer: seconds_of(call) for peer, call in calls.items()}
            lanewise.testing.assert_close(calls["ours"](), calls["eager"]())
            times = best_times(calls, 1, args.device)
            rows.append({"name": name, "count": count, "seconds": times, "first": first})
            ratios = [
                f"{times[peer] / times['ours']:.2f}" if peer in times else ""
                for peer in ("eager", "numexpr", "Inductor")
            ]
            print(
                row.format(
                    name,
                    count,
                    f"{times['ours'] * 1e6:.1f}",
                    *ratios,
                    f"{first['ours'] * 1e3:.1f}",
                    "" if args.no_inductor else f"{first['Inductor'] * 1e3:.1f}",
                ),
                flush=True,
            )
    record(rows, args.json)


if __name__ == "__main__":
    main()
