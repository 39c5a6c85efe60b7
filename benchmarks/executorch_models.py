"""Times three models in ExecuTorch with XNNPACK, on one thread.

The stock export runs on ExecuTorch's kernels and on the drop-in, beside an export with `fuse=True`.
It needs transformers, torchvision and executorch. The weights are random.
"""

import argparse

import torch
from executorch.backends.xnnpack.partition import config
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings import portable_lib
from torchvision.models import mobilenet_v3_small
from transformers import BertConfig, BertModel, LlamaConfig, LlamaForCausalLM

import lanewise
from executorch_kernels import load
from fused_models import MATRIX_PRODUCTS, Logits
from lanewise._facts import format_facts
from lanewise.bench.timing import best_times
from recording import Row, add_json_option, record

# By what XNNPACK is given. None is its default.
DELEGATED = {
    "every op that it has": None,
    "convolutions and matrix products": [config.ConvolutionConfig, *MATRIX_PRODUCTS],
}


class HiddenStates(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model.eval()

    def forward(self, tokens):
        return self.model(tokens).last_hidden_state


def models():
    """The name, the model and its input."""
    sizes = {"hidden_size": 288, "intermediate_size": 768, "num_attention_heads": 6}
    llama = LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=2, vocab_size=32_000))
    yield "Llama", Logits(llama), torch.randint(32_000, (1, 256))
    sizes = {"hidden_size": 256, "intermediate_size": 1024, "num_attention_heads": 4}
    bert = BertModel(BertConfig(**sizes, num_hidden_layers=4), add_pooling_layer=False)
    yield "BERT", HiddenStates(bert), torch.randint(30_000, (1, 128))
    mobilenet, images = mobilenet_v3_small(), torch.randn(2, 3, 224, 224)
    for _ in range(30):  # Its activations vanish until its batch norms have seen some data.
        mobilenet(images)
    yield "mobilenet_v3_small", mobilenet.eval(), images[:1]


def measure(model: torch.nn.Module, x: torch.Tensor, delegated: str, seconds: float) -> Row:
    def partitioner():
        return [XnnpackPartitioner(configs=DELEGATED[delegated])]

    exported = torch.export.export(model, (x,))
    stock = to_edge_transform_and_lower(exported, partitioner=partitioner()).to_executorch()
    fused = lanewise.export.to_executorch(model, x, partitioner=partitioner(), fuse=True)
    methods = {"executorch": load(stock)}
    with lanewise.export.drop_in():
        methods["drop-in"] = load(stock)
    methods["fused"] = load(fused)
    for method in methods.values():
        torch.testing.assert_close(method((x,))[0], model(x), rtol=1e-4, atol=1e-4)
    times = best_times({side: method.execute for side, method in methods.items()}, seconds, "cpu")
    operators = fused.executorch_program.execution_plan[0].operators
    left = sorted({op.name for op in operators if not op.name.startswith("lanewise::")})
    return {"delegated": delegated, "seconds": times, "left": left}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of timing for each row")
    parser.add_argument("--only", default="", help="a part of the names of the models to run")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(1)
    portable_lib._unsafe_reset_threadpool(1)
    torch.manual_seed(0)
    print(format_facts(), end="\n\n")
    rows = []
    for name, model, x in models():
        for delegated in DELEGATED if options.only in name else ():
            rows.append(row := {"name": name} | measure(model, x, delegated, options.seconds))
            times = [f"{side} {time * 1e3:.1f} ms" for side, time in row["seconds"].items()]
            print(f"{name}, XNNPACK has {delegated}: {', '.join(times)}")
            print(f"  left to ExecuTorch with fuse=True: {' '.join(row['left'])}", flush=True)
    record(rows, options.json)


if __name__ == "__main__":
    main()
