"""Times a two-layer Llama in ExecuTorch with XNNPACK, on one thread, with and without the drop-in.

Both sides run the same .pte file. It needs transformers and executorch. The weights are random.
"""

import argparse

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings import portable_lib
from transformers import LlamaConfig, LlamaForCausalLM

import lanewise
from executorch_kernels import load
from fused_models import MATRIX_PRODUCTS, Logits
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from recording import Row, add_json_option, record

CONFIG = LlamaConfig(
    hidden_size=288,
    intermediate_size=768,
    num_hidden_layers=2,
    num_attention_heads=6,
    vocab_size=32_000,
)

# By what XNNPACK is given. None is its default.
DELEGATED = {"every op that it has": None, "the matrix products": MATRIX_PRODUCTS}


def measure(model: torch.nn.Module, tokens: torch.Tensor, delegated: str, seconds: float) -> Row:
    program = to_edge_transform_and_lower(
        torch.export.export(model, (tokens,)),
        partitioner=[XnnpackPartitioner(configs=DELEGATED[delegated])],
    ).to_executorch()
    methods = {"executorch": load(program)}
    with lanewise.export.drop_in():
        methods["drop-in"] = load(program)
    for method in methods.values():
        torch.testing.assert_close(method((tokens,))[0], model(tokens), rtol=1e-4, atol=1e-4)
    times = best_times({side: method.execute for side, method in methods.items()}, seconds, "cpu")
    return {"delegated": delegated, "tokens": tokens.numel(), "seconds": times}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=256, help="in tokens")
    parser.add_argument("--seconds", type=float, default=5, help="of timing for each row")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(1)
    portable_lib._unsafe_reset_threadpool(1)
    torch.manual_seed(0)
    print(format_facts(), end="\n\n")
    model = Logits(LlamaForCausalLM(CONFIG))
    tokens = torch.randint(CONFIG.vocab_size, (1, options.length))
    rows = [measure(model, tokens, delegated, options.seconds) for delegated in DELEGATED]
    for row in rows:
        stock, ours = row["seconds"].values()
        print(
            f"XNNPACK has {row['delegated']}: {stock * 1e3:.1f} ms, "
            f"and {ours * 1e3:.1f} ms with the drop-in, {stock / ours:.2f}x"
        )
    record(rows, options.json)


if __name__ == "__main__":
    main()
