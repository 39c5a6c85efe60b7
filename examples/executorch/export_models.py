"""Exports three models. Beside each NAME.pte it saves inputs, and eager mode's result for them."""

import sys
from pathlib import Path

import torch

import lanewise


class CausalMask(torch.nn.Module):
    """Llama's attention scores: a token sees neither later tokens nor padding."""

    def forward(self, scores, attention_mask):
        position = torch.arange(scores.shape[-1])
        hidden = (position[None, :] > position[:, None]) | (attention_mask[:, None, None, :] == 0)
        return (scores * 0.125).masked_fill(hidden, float("-inf"))


class Normalize(torch.nn.Module):
    """From a camera's interleaved bytes to what an ImageNet model takes."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, image):
        return (image / 255 - self.mean) / self.std


class Converged(torch.nn.Module):
    """Whether one more step of Heron's method would leave these square roots as they are."""

    def forward(self, squares, roots):
        return torch.allclose((roots + squares / roots) / 2, roots, rtol=1e-4)


def attention_inputs(length):
    return torch.randn(1, 4, length, length), (torch.arange(length) >= 2).long()[None]


def save(tensor, path):
    """The elements as they lie in memory."""
    path.write_bytes(tensor.permute(tensor.dim_order()).numpy().tobytes())


def export(stem, model, example, trial, dynamic_shapes=None):
    program = lanewise.export.to_executorch(model, example, dynamic_shapes=dynamic_shapes)
    program.save(f"{stem}.pte")
    for index, tensor in enumerate(trial):
        save(tensor, stem.with_suffix(f".in{index}"))
    save(torch.as_tensor(model(*trial)), stem.with_suffix(".eager"))


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    length = torch.export.Dim("length", max=512)
    shapes = {2: length, 3: length}, {1: length}
    export(folder / "mask", CausalMask(), attention_inputs(16), attention_inputs(37), shapes)

    image = torch.randint(256, (1, 224, 224, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    export(folder / "normalize", Normalize(), [image], [image])

    squares = torch.rand(1000) + 1
    export(folder / "converged", Converged(), [squares, squares / 2], [squares, squares.sqrt()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
