"""Exports a model, and lowers it to ExecuTorch with Lanewise's ops in place of ATen's."""

from collections.abc import Sequence
from typing import Any

import torch

from lanewise._fusion.tracing import VerdictsAsTensors
from lanewise.export._rewriting import use_lanewise_ops


def edge_pass(*, fuse: bool = False) -> Any:
    """The rewriting of `to_executorch`, as a pass for `EdgeProgramManager.transform`.

    Run it last, after the partitioners and the passes of other backends: it takes what they left.
    """
    from lanewise.export._pass import LanewisePass

    return LanewisePass(fuse)


@torch.no_grad()
def to_executorch(
    model: torch.nn.Module,
    example_inputs: Sequence[Any] | torch.Tensor,
    *,
    dynamic_shapes: Any = None,
    partitioner: Sequence[Any] | None = None,
    config: Any = None,
    fuse: bool = False,
    transform_passes: Any = None,
    compile_config: Any = None,
) -> Any:
    """The model as an `ExecutorchProgramManager`, whose `save(path)` writes the .pte file.

    Every op that Lanewise covers becomes a `lanewise::` op, and `allclose` and `equal` give a 0-dim
    tensor. `dynamic_shapes` is as for `torch.export.export`. The delegates of a list of
    partitioners have the first pick of the ops. `config` is an `ExecutorchBackendConfig`. With
    `fuse`, each chain of the ops that are left becomes one op, as in `lanewise.optimize`.
    Reductions, softmax and batch norm then run on Lanewise too. `transform_passes` and
    `compile_config` are as for `to_edge_transform_and_lower`, and those passes see ATen's ops.
    """
    from executorch.exir import to_edge_transform_and_lower

    inputs = (example_inputs,) if torch.is_tensor(example_inputs) else tuple(example_inputs)
    with VerdictsAsTensors():
        program = torch.export.export(model, inputs, dynamic_shapes=dynamic_shapes, strict=False)
    if not (partitioner or transform_passes or compile_config):
        # Before ExecuTorch takes ops such as isclose apart, and puts casts before mixed dtypes. An
        # empty table only removes mutation.
        program = program.run_decompositions({})
        use_lanewise_ops(program.graph_module)
    edge = to_edge_transform_and_lower(
        program, transform_passes, list(partitioner or []), compile_config=compile_config
    )
    # Again, for what the other backends left and the decompositions brought.
    return edge.transform([edge_pass(fuse=fuse)]).to_executorch(config)
