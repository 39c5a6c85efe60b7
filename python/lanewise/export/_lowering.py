"""Exports a model, and lowers it to ExecuTorch with Lanewise's ops in place of ATen's."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule
from torch.overrides import TorchFunctionMode

from lanewise.export._numbers import fold_casts_of_numbers, keep_negative_zeros
from lanewise.export._rewriting import use_fused_ops, use_lanewise_ops


class _VerdictsAsTensors(TorchFunctionMode):
    """torch's allclose and equal give a `bool`, which no graph can hold."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in (torch.allclose, torch.Tensor.allclose, torch.equal, torch.Tensor.equal):
            args = args or [kwargs.pop("input")]
            func = getattr(torch.ops.lanewise, func.__name__).Tensor
        return func(*args, **kwargs)


@torch.no_grad()
def to_executorch(
    model: torch.nn.Module,
    example_inputs: Sequence[Any] | torch.Tensor,
    *,
    dynamic_shapes: Any = None,
    partitioner: Sequence[Any] | None = None,
    config: Any = None,
    fuse: bool = False,
) -> Any:
    """The model as an `ExecutorchProgramManager`, whose `save(path)` writes the .pte file.

    Every op that Lanewise covers becomes a `lanewise::` op, and `allclose` and `equal` give a 0-dim
    tensor. `dynamic_shapes` is as for `torch.export.export`. The delegates of a list of
    partitioners have the first pick of the ops. `config` is an `ExecutorchBackendConfig`. With
    `fuse`, each chain of the ops that are left becomes one op, as in `lanewise.optimize`.
    Reductions, softmax and batch norm then run on Lanewise too.
    """
    from executorch.exir import to_edge_transform_and_lower
    from executorch.exir.pass_base import PassResult

    inputs = (example_inputs,) if torch.is_tensor(example_inputs) else tuple(example_inputs)
    with _VerdictsAsTensors():
        program = torch.export.export(model, inputs, dynamic_shapes=dynamic_shapes, strict=False)
    if not partitioner:
        # Before ExecuTorch takes ops such as isclose apart, and puts casts before mixed dtypes. An
        # empty table only removes mutation.
        program = program.run_decompositions({})
        use_lanewise_ops(program.graph_module)
    edge = to_edge_transform_and_lower(program, partitioner=list(partitioner or []))
    fold_casts_of_numbers(edge.exported_program())

    # Again, for what the delegates left and the decompositions brought.
    def rewrite(module: GraphModule) -> Any:
        (use_fused_ops if fuse else use_lanewise_ops)(module)
        return PassResult(module, True)

    edge = edge.transform([rewrite])
    keep_negative_zeros(edge.exported_program())
    return edge.to_executorch(config)
