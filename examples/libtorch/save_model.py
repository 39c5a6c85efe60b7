"""Scripts a model that calls Lanewise, and saves it. Usage: save_model.py MODEL.pt"""

import sys

import torch

import lanewise


class Normalise(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mean = torch.nn.Buffer(torch.tensor([124.0, 116.0, 104.0]))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return lanewise.clamp(lanewise.div(lanewise.sub(pixels, self.mean), 64), -1.5, 1.5)


torch.jit.script(Normalise()).save(sys.argv[1])
