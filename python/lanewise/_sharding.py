"""Sharding rules, by which DTensor runs the ops on each rank's part."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from lanewise._functions import absdiff
from lanewise._fusion.values import REDUCTIONS
from lanewise._library import native
from lanewise._private import dtensor_handlers, dtensor_spec_type

DTensorSpec = dtensor_spec_type()
_Rule = tuple[list[Placement], list[Placement | None]]
_Handler = Callable[[Any, Sequence[Any], dict[str, Any]], Any]
# As run_step_by_step writes the end of a program.
_BARE_REDUCTION = re.compile(rf"2 float32; (?:{'|'.join(REDUCTIONS)}) x0((?: -\d+)*)( keepdim)?")


def _replicated(*arguments: Any, **options: Any) -> list[_Rule]:
    return [
        ([Replicate()], [Replicate() if isinstance(x, DTensorSpec) else None for x in arguments])
    ]


def _elementwise(*arguments: Any, **options: Any) -> list[_Rule]:
    """Any dimension of the result may be sharded. An operand that is stretched there is whole."""
    shape = torch.broadcast_shapes(*(x.shape for x in arguments if isinstance(x, DTensorSpec)))

    def placement(x: Any, dim: int) -> Placement | None:
        if not isinstance(x, DTensorSpec):
            return None
        own = dim - (len(shape) - x.ndim)
        return Shard(own) if own >= 0 and x.shape[own] == shape[dim] else Replicate()

    sharded: list[_Rule] = [
        ([Shard(dim)], [placement(x, dim) for x in arguments]) for dim in range(len(shape))
    ]
    return _replicated(*arguments) + sharded


def _on_every_rank(x: Any) -> Any:
    return x.redistribute(placements=[Replicate()] * x.device_mesh.ndim)


def _verdict(op: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Tensor:
    """Each rank judges its own part, and one byte is reduced."""
    operands = list(arguments[:2])
    spread = [x for x in operands if isinstance(x, DTensor)]
    mesh = spread[0].device_mesh
    for name, x in zip(("self", "other"), operands, strict=True):
        if x.device_mesh != mesh if isinstance(x, DTensor) else isinstance(x, Tensor) and x.dim():
            raise RuntimeError(f"{op.name()}: {name} {list(x.shape)} is not a DTensor on {mesh}")
    shapes = [getattr(x, "shape", ()) for x in operands]
    if op.overloadpacket is torch.ops.lanewise.equal and shapes[0] != shapes[1]:
        return DTensor.from_local(torch.tensor(False, device=mesh.device_type), mesh)

    shape = torch.broadcast_shapes(*shapes)
    whole: list[Any] = [x.expand(shape) if isinstance(x, DTensor) else x for x in operands]
    layouts = zip(*(x.placements for x in whole if isinstance(x, DTensor)), strict=True)
    placements = [next((p for p in ours if p.is_shard()), Replicate()) for ours in layouts]
    parts = [
        x.redistribute(mesh, placements).to_local() if isinstance(x, DTensor) else x for x in whole
    ]
    holds = op(*parts, *arguments[2:], **options).to(torch.uint8)
    pending = [Partial("min") if p.is_shard() else p for p in placements]
    verdict: Tensor = _on_every_rank(DTensor.from_local(holds, mesh, pending)).bool()
    return verdict


def _dist(op: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Tensor:
    p = arguments[2] if len(arguments) > 2 else options.get("p", 2)
    norm: Tensor = _on_every_rank(torch.linalg.vector_norm(absdiff(*arguments[:2]), p))
    return norm


def _number_first(op: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Tensor:
    """The engine of torch 2.11 looks for the mesh in an op's first argument."""
    number, x, *rest = arguments
    placements = [Replicate() if p.is_partial() else p for p in x.placements]
    part = op(number, x.redistribute(placements=placements).to_local(), *rest, **options)
    blank = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
    strides = op(number, blank, *rest, **options).stride()
    return DTensor.from_local(part, x.device_mesh, placements, shape=x.shape, stride=strides)


def _reduction(op: Any, x: DTensor, program: str, dims: list[int], keepdim: bool) -> Tensor:
    """The reduced dimensions are gathered, and the others stay sharded."""
    kept = [d for d in range(x.ndim) if dims and d - x.ndim not in dims]
    before, after = list[Placement](), list[Placement]()
    for p in x.placements:
        dim = p.dim if type(p) is Shard and p.dim in kept else None
        before.append(Replicate() if dim is None else p)
        after.append(Replicate() if dim is None else Shard(dim if keepdim else kept.index(dim)))
    part = op([x.redistribute(placements=before).to_local()], program)
    blank = op([torch.empty(x.shape, dtype=x.dtype, device="meta")], program)
    return DTensor.from_local(part, x.device_mesh, after, shape=blank.shape, stride=blank.stride())


def _fused(op: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Tensor:
    inputs, program = arguments
    if bare := _BARE_REDUCTION.fullmatch(program):
        return _reduction(op, inputs[0], program, [*map(int, bare[1].split())], bool(bare[2]))
    op([torch.empty(x.shape, dtype=x.dtype, device="meta") for x in inputs], program)  # Checks it.
    return native.run_step_by_step(inputs, program)[0]


def _through_copy(twin: Any, op: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Tensor:
    options = dict(options)
    out: Tensor = options.pop("out", arguments[0])
    result = twin(*arguments, **options)
    is_verdict = twin.overloadpacket in (torch.ops.lanewise.allclose, torch.ops.lanewise.equal)
    fits = out.numel() == 1 if is_verdict else out.shape == result.shape
    if not (isinstance(out, DTensor) and fits and torch.can_cast(result.dtype, out.dtype)):
        raise RuntimeError(
            f"{op.name()}: out must be a DTensor that holds {result.dtype} {list(result.shape)}, "
            f"but is a {type(out).__name__} of {out.dtype} {list(out.shape)}"
        )
    return out.copy_(result)


def _register() -> None:
    handlers = dtensor_handlers()
    reductions: dict[str, _Handler] = {"allclose": _verdict, "equal": _verdict, "dist": _dist}
    handlers[torch.ops.lanewise.fused.default] = _fused
    handlers[torch.ops.lanewise.fused_multi.default] = lambda op, arguments, options: (
        native.run_step_by_step(*arguments)
    )
    twin = None  # Each out and in-place form follows its functional overload.
    for name, overload, kinds, _, has_out in native.OVERLOADS:
        op = getattr(getattr(torch.ops.lanewise, name), overload or "default")
        if not (has_out or name.endswith("_")):
            twin = op
        if has_out or name == "masked_scatter_":
            handlers[op] = partial(_through_copy, twin)
        elif name in reductions:
            handlers[op] = reductions[name]
        elif kinds == "ST":
            handlers[op] = _number_first
        else:
            register_sharding(op)(_replicated if name == "masked_scatter" else _elementwise)


_register()
