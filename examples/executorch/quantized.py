"""Quantizes a small network, and exports it for XNNPACK and for a Cortex-M.

The other backend takes the convolutions. Lanewise takes the gates and the residual sums, from int8
to int8. The Cortex-M passes need the package tosa-tools.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import lanewise


class Block(nn.Module):
    """A residual block with squeeze and excitation, and a spatial gate."""

    def __init__(self, channels):
        super().__init__()
        self.spread = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.mix = nn.Conv2d(channels, channels, 1)
        self.squeeze = nn.Conv2d(channels, channels // 4, 1)
        self.excite = nn.Conv2d(channels // 4, channels, 1)
        self.attend = nn.Conv2d(channels, 1, 1)

    def forward(self, x):
        y = self.mix(self.spread(x).relu())
        y = y * self.excite(self.squeeze(y.mean((2, 3), keepdim=True)).relu()).sigmoid()
        return (x + y * self.attend(y).sigmoid()).relu()


class Network(nn.Sequential):
    def __init__(self, channels):
        super().__init__(Block(channels), Block(channels))


def quantize(model, inputs, quantizer=None):
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack

    int8 = xnnpack.get_symmetric_quantization_config(is_per_channel=True)
    graph = torch.export.export(model.eval(), inputs).module(check_guards=False)
    observed = prepare_pt2e(graph, quantizer or xnnpack.XNNPACKQuantizer().set_global(int8))
    observed(*inputs)
    return convert_pt2e(observed)


def for_xnnpack(quantized, inputs):
    from executorch.backends.xnnpack.partition.config import ConvolutionConfig
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    convolutions = XnnpackPartitioner([ConvolutionConfig])
    return lanewise.export.to_executorch(quantized, inputs, partitioner=[convolutions], fuse=True)


def for_cortex_m(quantized, inputs):
    from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
    from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager

    return lanewise.export.to_executorch(
        quantized,
        inputs,
        transform_passes=CortexMPassManager(),
        compile_config=cortex_m_edge_compile_config(),
        fuse=True,
    )


def main(folder):
    from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer

    model = Network(16)
    inputs = (torch.randn(1, 16, 24, 24),)
    folder.mkdir(parents=True, exist_ok=True)
    for_xnnpack(quantize(model, inputs), inputs).save(str(folder / "xnnpack.pte"))
    inputs = (inputs[0].contiguous(memory_format=torch.channels_last),)  # As CMSIS-NN needs it.
    quantized = quantize(model, inputs, CortexMQuantizer())
    for_cortex_m(quantized, inputs).save(str(folder / "cortex_m.pte"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
