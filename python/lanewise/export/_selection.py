"""What a selective build must keep to run some programs."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch

from lanewise._library import native
from lanewise._private import schemas_named

_CASTS = ("aten::_to_copy.out", "dim_order_ops::_to_dim_order_copy.out")
_DECOMPOSED = re.compile(
    r"quantized_decomposed::((?:de)?quantize)_per_((tensor|channel|token)\.out|tensor\.Tensor_out)"
)
_ROUNDING = {"trunc": "trunc_divide", "floor": "floor_divide"}
# For an op of a selective build, another whose kernels that registers.
_BRINGS = dict.fromkeys(_ROUNDING.values(), "div") | {"clamp_min": "clamp", "clamp_max": "clamp"}
_BRINGS |= {"gelu_tanh": "gelu", "compare": "isclose", "fused": "copy"}
# A name from the file goes on a command line, so it must be no more than a name.
_NAME = re.compile(r"\w+::\w+(\.\w+)?", re.ASCII)


class _Call(NamedTuple):
    name: str
    arguments: list[Any]  # Meta tensors, lists of them, strings, None, or else values of the file.


def _plain(values: list[Any], index: int) -> Any:
    from executorch.exir import schema
    from executorch.exir.tensor import get_scalar_type

    value = values[index].val
    if isinstance(value, schema.Tensor):
        dtype = get_scalar_type(value.scalar_type)
        return torch.empty([1] * len(value.sizes), dtype=dtype, device="meta")
    if isinstance(value, schema.TensorList):
        return [_plain(values, item) for item in value.items]
    if isinstance(value, schema.String):
        return value.string_val
    return None if isinstance(value, schema.Null) else value


def _calls(data: bytes) -> Iterator[_Call]:
    from executorch.exir import schema
    from executorch.exir._serialize._program import deserialize_pte_binary
    from executorch.runtime import Runtime, Verification

    # Python's reader trusts every length in the file, and the runtime's verifier does not.
    Runtime.get().load_program(data, verification=Verification.InternalConsistency)
    for method in deserialize_pte_binary(data).program.execution_plan:
        for chain in method.chains:
            for step in chain.instructions:
                if not isinstance(step.instr_args, schema.KernelCall):
                    continue
                op = method.operators[step.instr_args.op_index]
                name = f"{op.name}.{op.overload}".removesuffix(".")
                if not _NAME.fullmatch(name):
                    raise ValueError(f"it calls an op named {name!a}")
                yield _Call(name, [_plain(method.values, i) for i in step.instr_args.args])


def _out_overloads(name: str) -> list[str]:
    schemas = schemas_named(f"lanewise::{name}")
    return [each.overload_name for each in schemas if each.arguments[-1].name == "out"]


def _core_op(call: _Call) -> str | None:
    """The value of `lanewise::Op` that runs the call, if Lanewise has a kernel for it."""
    if call.name in _CASTS:
        return "copy"
    if decomposed := _DECOMPOSED.fullmatch(call.name):
        return decomposed[1]
    namespace, _, rest = call.name.partition("::")
    name, _, overload = rest.partition(".")
    is_ours = overload in _out_overloads(name)
    if namespace == "lanewise" and not is_ours:
        raise ValueError(f"it calls {call.name}, which this version of Lanewise does not have")
    if namespace not in ("aten", "lanewise") or not is_ours:
        return None
    if name == "fused_multi":
        return "fused"
    if name == "div" and isinstance(call.arguments[2], str):
        return _ROUNDING[call.arguments[2]]
    if name == "gelu" and call.arguments[1] == "tanh":
        return "gelu_tanh"
    if name == "clamp" and None in call.arguments[1:3]:
        return "clamp_max" if call.arguments[1] is None else "clamp_min"
    return name


def _needs(op: str, call: _Call) -> tuple[set[str], set[str]]:
    """The ops and the dtypes."""
    arguments = call.arguments[0] if op == "fused" else call.arguments
    dtypes = {str(x.dtype).removeprefix("torch.") for x in arguments if torch.is_tensor(x)}
    steps, results = native.needs_of_fused(*call.arguments[:2]) if op == "fused" else ([], [])
    return {op, *steps}, {*dtypes, *results}


def _registry_size(ops: set[str], others: set[str]) -> int:
    """Enough for the other kernels, ExecuTorch's primitives, and all that Lanewise registers."""
    from executorch.runtime import Runtime

    primitives = [
        name for name in Runtime.get().operator_registry.operator_names if "out" not in name
    ]
    names = {*ops, *(_BRINGS[op] for op in ops & _BRINGS.keys())}
    names |= {"fused_multi"} if "fused" in ops else set()
    own = sum(len(_out_overloads(name)) for name in names)
    return len(others) + len(primitives) + 2 * own + len(_CASTS)  # Each may have an aten:: twin.


def print_build_options(*programs: str | PathLike[str] | bytes) -> None:
    """Prints the CMake options of the smallest build that runs these .pte files, one on each line.

    `LANEWISE_OPS` and `LANEWISE_DTYPES` are Lanewise's. `EXECUTORCH_SELECT_OPS_LIST` names the
    kernels that are left for ExecuTorch to supply, and `MAX_KERNEL_NUM` gives its registry room for
    both. An option with nothing to name is left out.
    """
    ops, dtypes, others = set[str](), set[str](), set[str]()
    for program in programs:
        data = program if isinstance(program, bytes) else Path(program).read_bytes()
        try:
            for call in _calls(data):
                if op := _core_op(call):
                    own_ops, own_dtypes = _needs(op, call)
                    ops |= own_ops
                    dtypes |= own_dtypes
                elif not call.name.startswith("executorch_prim::"):
                    others.add(call.name)
        except ImportError:
            raise
        except Exception as error:  # Damage can show anywhere in ExecuTorch's reader.
            where = "the data" if isinstance(program, bytes) else ascii(str(program))
            raise ValueError(f"cannot read {where} as an ExecuTorch program: {error}") from error
    options = {"LANEWISE_OPS": ops, "LANEWISE_DTYPES": dtypes, "EXECUTORCH_SELECT_OPS_LIST": others}
    for option, names in options.items():
        if names:
            print(f"-D{option}={','.join(sorted(names))}")
    print(f"-DMAX_KERNEL_NUM={_registry_size(ops, others)}")
