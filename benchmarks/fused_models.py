"""What the fusion pass does to two models, in PyTorch and in ExecuTorch, on one thread.

It needs transformers and executorch, and downloads distilgpt2's weights from Hugging Face.
"""

import argparse
from functools import partial

import torch
from executorch.backends.xnnpack.partition import config
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings import portable_lib
from torch.profiler import ProfilerActivity, profile
from transformers import AutoModelForCausalLM

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from lanewise.export import to_executorch
from recording import add_json_option, record

ROW = "  {:<24}{:>10}{:>6}{:>12}{:>16}"
MATRIX_PRODUCTS = [config.AddmmConfig, config.BMMConfig, config.LinearConfig, config.MMConfig]


class RotaryAndNorm(torch.nn.Module):
    """A Llama layer's RMSNorm and its rotary embedding of 12 heads, with no matrix product."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(768))

    def forward(self, x, cos, sin):
        x = self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        heads = x.view(1, -1, 12, 64)
        turned = torch.cat([-heads[..., 32:], heads[..., :32]], -1)
        return heads * cos + turned * sin


class Logits(torch.nn.Module):
    """Those of the next token, with no cache."""

    def __init__(self, model):
        super().__init__()
        self.model = model.eval()

    def forward(self, tokens):
        return self.model(tokens, use_cache=False, logits_to_keep=1).logits


def models(length):
    angles = torch.outer(torch.arange(length), 1e-4 ** (torch.arange(32) / 32)).repeat(1, 2)
    inputs = torch.randn(1, length, 768), angles.cos()[:, None], angles.sin()[:, None]
    yield "rotary embedding and RMSNorm", RotaryAndNorm(), inputs
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    yield "distilgpt2", Logits(model), (torch.randint(50000, (1, length)),)


def peak_bytes(call):
    """The most that torch's allocator has lent at one time."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as recording:
        call()
    events = [x for x in recording.profiler.kineto_results.events() if x.name() == "[memory]"]
    sizes = [event.nbytes() for event in sorted(events, key=lambda x: x.start_ns())]
    return torch.tensor(sizes).cumsum(0).max().item()


def in_pytorch(model, inputs):
    """By name: a call, its number of ops, and its memory."""
    plain = torch.export.export(model, inputs)
    fused, report = lanewise.optimize(plain)
    print(report)
    sides = {"ATen": (plain, report.ops_before), "optimize": (fused, report.ops_after)}
    for name, (program, ops) in sides.items():
        call = partial(program.module(), *inputs)
        yield name, (call, ops, peak_bytes(call))


def in_executorch(model, inputs):
    # In ExecuTorch's portable kernels the matrix products would hide all else.
    options = {"partitioner": [XnnpackPartitioner(configs=MATRIX_PRODUCTS)]}
    sides = {
        "ExecuTorch's kernels": lambda: to_edge_transform_and_lower(
            torch.export.export(model, inputs), **options
        ).to_executorch(),
        "to_executorch": lambda: to_executorch(model, inputs, **options),
        "with fuse=True": lambda: to_executorch(model, inputs, fuse=True, **options),
    }
    for name, lower in sides.items():
        program = lower()
        plan = program.executorch_program.execution_plan[0]
        method = portable_lib._load_program_from_buffer(program.buffer).load_method("forward")
        ops = len(plan.chains[0].instructions)
        yield name, (lambda run=method: run(inputs)[0], ops, sum(plan.non_const_buffer_sizes))


def measure(sides, memory, expected, seconds):
    times = best_times({name: call for name, (call, _, _) in sides.items()}, seconds, "cpu")
    print(ROW.format("", "ms", "ops", f"{memory} KiB", "from eager mode"))
    for name, (call, ops, size) in sides.items():
        error = lanewise.compare(call(), expected).max_absolute
        print(ROW.format(name, f"{times[name] * 1e3:.3f}", ops, size // 1024, f"{error:.2g}"))
        yield {"side": name, "seconds": times[name], "ops": ops, "bytes": size, "error": error}


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=128, help="in tokens")
    parser.add_argument("--seconds", type=float, default=5, help="of timing for each table")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(1)
    portable_lib._unsafe_reset_threadpool(1)
    torch.manual_seed(0)
    print(format_facts())
    rows = []
    for name, model, inputs in models(options.length):
        print(f"\n{name}")
        for sides, memory in (in_pytorch, "peak"), (in_executorch, "planned"):
            table = measure(dict(sides(model, inputs)), memory, model(*inputs), options.seconds)
            rows += [{"name": name, "memory": memory, **row} for row in table]
    record(rows, options.json)


if __name__ == "__main__":
    main()
