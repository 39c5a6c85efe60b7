"""Times quantized formulas and a quantized model in ExecuTorch, on one thread.

Each ratio is a peer's time over Lanewise's. "drop-in" runs the very .pte that ExecuTorch's kernels
do, and "fused" one from `lanewise.export.to_executorch(fuse=True)`.
"""

import argparse
import runpy
from pathlib import Path
from statistics import geometric_mean

import executorch.kernels.quantized  # noqa: F401
import torch
from executorch.backends.xnnpack.partition.config import ConvolutionConfig
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.extension.pybindings import portable_lib

import lanewise
from executorch_kernels import Formula, config, load, lower
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from lanewise.export import to_executorch
from recording import add_json_option, record

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/executorch/quantized.py"))
SHAPES = [(1, 96, 14, 14), (1, 24, 56, 56), (1, 64, 112, 112)]


def q(x, scale=0.071, zero_point=-9):
    ops = torch.ops.quantized_decomposed
    return ops.quantize_per_tensor(x, scale, zero_point, -128, 127, torch.int8)


def dq(x, scale=0.043, zero_point=5):
    ops = torch.ops.quantized_decomposed
    return ops.dequantize_per_tensor(x, scale, zero_point, -128, 127, torch.int8)


def formulas(shape):
    """By name, a function from int8 and its inputs."""
    x, y = torch.randint(-128, 128, (2, *shape), dtype=torch.int8)
    channels, pixels = y[:, :, :1, :1].clone(), y[:, :1].clone()
    unit = 1 / 256, -128
    return {
        "residual add": (lambda a, b: q(dq(a) + dq(b, 0.029, -17)), x, y),
        "channel gate": (lambda a, b: q(dq(a) * dq(b, *unit)), x, channels),
        "spatial gate": (lambda a, b: q(dq(a) * dq(b, *unit)), x, pixels),
        "bias": (
            lambda a, b: q(dq(a) + dq(b, 0.011, 0)),
            x.flatten(2).mT.contiguous(),
            channels.flatten(),
        ),
        "gate with a sigmoid": (lambda a, b: q(dq(a) * dq(q(dq(b).sigmoid(), *unit), *unit)), x, y),
        "threshold": (lambda a: dq(a) > 0.5, x),
    }


def plan_of(program):
    return program.executorch_program.execution_plan[0]


def times_of(programs, inputs, expected, most_error, seconds):
    methods = {side: load(program) for side, program in programs.items()}
    with lanewise.export.drop_in():
        methods["drop-in"] = load(programs["executorch"])
    for side, method in methods.items():
        error = (method(inputs)[0].float() - expected.float()).abs().max()
        if error > most_error:
            raise AssertionError(f"{side} differs from the reference by {error}")
    return best_times({side: method.execute for side, method in methods.items()}, seconds, "cpu")


def measure_formula(function, inputs, seconds):
    model = Formula(function)
    programs = {
        "executorch": lower(model, inputs),
        "fused": to_executorch(model, inputs, config=config(), fuse=True),
    }
    delegated = lower(model, inputs, XnnpackPartitioner())
    if not plan_of(delegated).operators:
        programs["xnnpack"] = delegated
    return times_of(programs, inputs, function(*inputs), 1, seconds)


def print_formulas(seconds):
    pairs = [("executorch", "drop-in"), ("executorch", "fused"), ("xnnpack", "fused")]
    print("| formula | shape | fused, us | drop-in | fused | fused over XNNPACK |")
    print("|---|---|---|---|---|---|")
    rows = []
    for shape in SHAPES:
        for name, (function, *inputs) in formulas(shape).items():
            times = measure_formula(function, tuple(inputs), seconds)
            rows.append({"name": name, "shape": shape, "seconds": times})
            cells = [f"{times[a] / times[b]:.2f}" if a in times else "-" for a, b in pairs]
            micros = f"{times['fused'] * 1e6:.1f}"
            print("|", " | ".join([name, str(list(shape)), micros, *cells]), "|", flush=True)
    times = [row["seconds"] for row in rows]
    means = [geometric_mean(t[a] / t[b] for t in times if a in t) for a, b in pairs]
    print("| geometric mean | | |", " | ".join(f"{mean:.2f}" for mean in means), "|\n")
    return rows


def print_model(seconds):
    inputs = (torch.randn(1, 32, 56, 56),)
    model = EXAMPLE["quantize"](EXAMPLE["Network"](32), inputs)
    expected = model(*inputs)
    print("| XNNPACK runs | export | calls of kernels | of delegates | planned bytes | time, us |")
    print("|---|---|---|---|---|---|")
    rows = []
    for name, configs in [("convolutions", [ConvolutionConfig]), ("all that it can", None)]:
        programs = {
            "executorch": lower(model, inputs, XnnpackPartitioner(configs)),
            "fused": to_executorch(
                model, inputs, partitioner=[XnnpackPartitioner(configs)], config=config(), fuse=True
            ),
        }
        times = times_of(programs, inputs, expected, expected.abs().max() / 20, seconds)
        for side, time in sorted(times.items(), key=lambda item: -item[1]):
            plan = plan_of(programs.get(side, programs["executorch"]))
            kinds = [type(step.instr_args).__name__ for step in plan.chains[0].instructions]
            counts = [kinds.count("KernelCall"), kinds.count("DelegateCall")]
            figures = [*counts, sum(plan.non_const_buffer_sizes), round(time * 1e6)]
            rows.append({"name": name, "side": side, "figures": figures})
            print("|", " | ".join([name, side, *(f"{x:,}" for x in figures)]), "|", flush=True)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing for each case")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(1)
    portable_lib._unsafe_reset_threadpool(1)
    print(format_facts(), end="\n\n")
    with torch.no_grad():
        record(print_formulas(options.seconds) + print_model(4 * options.seconds), options.json)


if __name__ == "__main__":
    main()
