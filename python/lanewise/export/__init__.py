"""From a PyTorch model to ExecuTorch. Nothing here imports `executorch` until it is called."""

from lanewise.export._lowering import edge_pass, to_executorch
from lanewise.export._runtime import drop_in
from lanewise.export._selection import print_build_options

__all__ = ["drop_in", "edge_pass", "print_build_options", "to_executorch"]
