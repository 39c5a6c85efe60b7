"""Times whole methods in ExecuTorch's runtime: on its own kernels, on XNNPACK, and on Lanewise's.

Each ratio is a peer's time over Lanewise's. "drop-in" runs the very .pte that ExecuTorch's kernels
do, and "exported" one from `lanewise.export.to_executorch`.
"""

import argparse
import re
from statistics import geometric_mean
from typing import NamedTuple

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.extension.pybindings import portable_lib

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from lanewise.bench.workloads import SIZES
from recording import add_json_option, record

COUNTS = {"tiny": 64, "small": SIZES["small"], "large": SIZES["large"]}

# The package has one CPU library, with optimized kernels of these ops and portable ones of others.
OPTIMIZED = re.compile(r"aten::(add|sub|mul|div|le|where)\.(?!.*mode)")


class Formula(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def cases(count):
    """By name, a function and its inputs, with about `count` elements in the result."""
    side, width = round(count**0.5), min(768, count // 2)
    rows = count // width // 2
    tokens, other = torch.randn(2, rows, width), torch.randn(2, rows, width)
    bias = torch.randn(width)
    edge = round((count / 64) ** 0.5)
    maps, channels = torch.randn(2, 32, edge, edge), torch.randn(1, 32, 1, 1)
    last = maps.contiguous(memory_format=torch.channels_last)
    column, row = torch.randn(side, 1), torch.randn(1, side)
    position, mask = torch.arange(side), other > 0
    pixels = torch.randint(256, (count // 3, 3), dtype=torch.uint8)
    whole = torch.randint(-1000, 1000, tokens.shape, dtype=torch.int32)
    return {
        "[B,T,D] + [B,T,D]": (torch.add, tokens, other),
        "[B,T,D] + [D]": (torch.add, tokens, bias),
        "[B,T,D] * number": (lambda x: x * 0.125, tokens),
        "[B,T,D] / [B,T,1]": (torch.div, tokens, torch.rand(2, rows, 1) + 1),
        "[N,C,H,W] + [1,C,1,1]": (torch.add, maps, channels),
        "the same, channels-last": (torch.add, last, channels),
        "[M,1] + [1,N]": (torch.add, column, row),
        "[H*W,3] - [3]": (torch.sub, pixels.float(), torch.randn(3)),
        "float16 [B,T,D] + [D]": (torch.add, tokens.half(), bias.half()),
        "uint8 * float32": (torch.mul, pixels, torch.randn(3)),
        "float16 + float32": (torch.add, tokens.half(), other),
        "[B,T,D] <= [B,T,D]": (torch.le, tokens, other),
        "int64 [M,1] <= [1,N]": (torch.le, position[:, None], position[None, :]),
        "where": (torch.where, mask, tokens, other),
        "maximum([B,T,D], [D])": (torch.maximum, tokens, bias),
        "minimum([N,C,H,W], [1,C,1,1])": (torch.minimum, maps, channels),
        "[B,T,D] < [B,T,D]": (torch.lt, tokens, other),
        "[B,T,D] > number": (lambda x: x > 0.5, tokens),
        "int64 [M,1] < [1,N]": (torch.lt, position[:, None], position[None, :]),
        "float16 [B,T,D] >= [D]": (torch.ge, tokens.half(), bias.half()),
        "int32 < float32": (torch.lt, whole, other),
        "clamp": (lambda x: x.clamp(-1, 1), tokens),
        "[B,T,D] ** 2": (lambda x: x**2, tokens),
        "int32 // number": (lambda x: x // 7, whole),
        "bool & bool": (torch.bitwise_and, mask, tokens > 0),
    }


def config():
    """Inputs stay where they are, so that no side spends its time on copying them."""
    return ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False))


def lower(model, inputs, *partitioners):
    exported = torch.export.export(model, inputs)
    edge = to_edge_transform_and_lower(exported, partitioner=list(partitioners))
    return edge.to_executorch(config())


def load(program):
    return portable_lib._load_program_from_buffer(program.buffer).load_method("forward")


def gives(method, inputs, expected):
    try:
        (actual,) = method(inputs)
    except RuntimeError:
        return False
    return actual.shape == expected.shape and torch.allclose(actual, expected, 1e-3, 1e-6)


class Row(NamedTuple):
    peer: str
    seconds: dict[str, float]


def measure(function, inputs, seconds):
    model = Formula(function)
    stock, delegated = lower(model, inputs), lower(model, inputs, XnnpackPartitioner())
    methods = {"executorch": load(stock)}
    with lanewise.export.drop_in():
        methods["drop-in"] = load(stock)
    methods["exported"] = load(lanewise.export.to_executorch(model, inputs, config=config()))
    if delegated.executorch_program.execution_plan[0].delegates:
        methods["xnnpack"] = load(delegated)

    # A peer that refuses the case, or gets it wrong, has no time.
    expected = function(*inputs)
    right = {side: method for side, method in methods.items() if gives(method, inputs, expected)}
    if not {"drop-in", "exported"} <= right.keys():
        raise AssertionError("Lanewise differs from eager mode")
    ops = stock.executorch_program.execution_plan[0].operators
    is_optimized = any(OPTIMIZED.match(f"{op.name}.{op.overload}") for op in ops)
    times = best_times({side: method.execute for side, method in right.items()}, seconds, "cpu")
    return Row("optimized" if is_optimized else "portable", times)


def ratio(row, peer, ours):
    return row.seconds[peer] / row.seconds[ours] if peer in row.seconds else None


def print_row(name, size, row):
    pairs = [("executorch", "drop-in"), ("executorch", "exported"), ("xnnpack", "exported")]
    cells = [f"{value:.2f}" if (value := ratio(row, *pair)) else "-" for pair in pairs]
    micros = f"{row.seconds['exported'] * 1e6:.1f}"
    print("|", " | ".join([name, size, micros, row.peer, *cells]), "|", flush=True)


def print_summary(rows):
    for label, peer in [("portable", "executorch"), ("optimized", "executorch"), ("", "xnnpack")]:
        for ours in ("drop-in", "exported"):
            ratios = [ratio(row, peer, ours) for row in rows if label in ("", row.peer)]
            if ratios := list(filter(None, ratios)):
                print(
                    f"{ours} over {label or peer}: geometric mean {geometric_mean(ratios):.2f} of "
                    f"{len(ratios)} cases, least {min(ratios):.2f}"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=COUNTS, help="only this size")
    parser.add_argument("--only", default="", help="only the cases whose names hold this text")
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing for each case")
    parser.add_argument("--threads", type=int, default=1, help="in ExecuTorch's pool")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    portable_lib._unsafe_reset_threadpool(options.threads)

    print(format_facts(), end="\n\n")
    print("| case | size | exported, us | peer | drop-in | exported | exported over XNNPACK |")
    print("|---|---|---|---|---|---|---|")
    rows = {}
    for size in [options.size] if options.size else COUNTS:
        for name, (function, *inputs) in cases(COUNTS[size]).items():
            if options.only in name:
                rows[name, size] = measure(function, tuple(inputs), options.seconds)
                print_row(name, size, rows[name, size])
    for size in dict.fromkeys(size for _, size in rows):
        print(f"\n{size}")
        print_summary([row for key, row in rows.items() if key[1] == size])
    print("The package ships no portable kernel for add, sub, mul, div, le or where.")
    record([{"name": n, "size": s, **row._asdict()} for (n, s), row in rows.items()], options.json)


if __name__ == "__main__":
    main()
