"""Times reductions, several outputs and chains on views, beside eager ATen and Inductor.

glibc is told to keep its memory, since page faults would otherwise decide the times.
"""

import argparse
import ctypes
from functools import partial

import torch

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from recording import add_json_option, record

LARGE = 2**23
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def distances(x, y):
    return ((x[:, None] - y) ** 2).sum(-1)


def stencil(u):
    middle = u[1:-1, 1:-1]
    return middle + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * middle)


def polynomial(x):
    return 3 * x**2 - 4 * x + 5


def piecewise(x, y):
    positive = torch.where(x < 1, x * x * 0.5, x - 0.5)
    return torch.where(x > 0, positive, torch.where(y > x, y * 0.1, x * 0.2)).clamp(-1, 2) * y


def adamw(p, g, m, v):
    m.lerp_(g, 0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    p.mul_(1 - 1e-5).addcdiv_(m, (v.sqrt() / 0.5).add_(1e-8), value=-1e-3)


def cases():
    """The name, the function and its inputs."""
    a, b = torch.randn(2, LARGE)
    yield "(a != b).sum()", lambda a, b: (a != b).sum(), [a, b]
    yield "((a - b)**2).mean()", lambda a, b: ((a - b) ** 2).mean(), [a, b]
    yield "(a - b).abs().amax()", lambda a, b: (a - b).abs().amax(), [a, b]
    for features, points in (3, 1000), (64, 400):
        yield f"distances, {features} features", distances, list(torch.randn(2, points, features))
    rows = torch.randn(2, 2000, 768)
    yield "(x * y).sum(0)", lambda x, y: (x * y).sum(0), list(rows)
    yield "x.pow(2).mean(-1)", lambda x: x.pow(2).mean(-1), [rows[0]]
    yield "AdamW step", adamw, list(torch.rand(4, 2**21))
    yield "five-point stencil", stencil, [torch.randn(512, 512)]
    for dtype in torch.float16, torch.bfloat16:
        yield f"polynomial, {str(dtype).removeprefix('torch.')}", polynomial, [a.to(dtype)]
    yield "piecewise, with where", piecewise, [a[: 2**15], b[: 2**15]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--no-inductor", action="store_true")
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    add_json_option(parser)
    options = parser.parse_args()
    for setting in M_TRIM_THRESHOLD, M_MMAP_THRESHOLD:
        ctypes.CDLL(None).mallopt(setting, 2**30)
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print(format_facts(), "\nEach peer's time over ours.", sep="\n")
    peers = ["eager", "Inductor", "allclose"]
    row = "{:<26}{:>10}" + "{:>10}" * len(peers)
    print(row.format("", "ours us", *peers))
    rows = []
    for name, function, inputs in cases():
        if options.only not in name:
            continue
        torch.compiler.reset()
        sides = {
            "ours": torch.compile(function, backend="lanewise", dynamic=False),
            "eager": function,
        }
        if not options.no_inductor:
            sides["Inductor"] = torch.compile(function, dynamic=False)
        calls = {side: partial(call, *inputs) for side, call in sides.items()}
        if len(inputs) == 2 and inputs[0].numel() == LARGE:
            calls["allclose"] = partial(lanewise.allclose, inputs[0], inputs[0].clone())
        results = {side: call() for side, call in calls.items()}
        torch.testing.assert_close(results["ours"], results["eager"], rtol=1e-2, atol=1e-3)
        times = best_times(calls, 1, "cpu")
        rows.append({"name": name, "seconds": times})
        ratios = [f"{times[peer] / times['ours']:.2f}" if peer in times else "" for peer in peers]
        print(row.format(name, f"{times['ours'] * 1e6:.1f}", *ratios), flush=True)
    record(rows, options.json)


if __name__ == "__main__":
    main()
