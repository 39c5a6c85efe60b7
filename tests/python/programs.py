"""ExecuTorch programs, exported or put together by hand, and a way to run them."""

from dataclasses import dataclass

import pytest
import torch

from catalogue import OVERLOADS
from support import DEVICE, Formula

if DEVICE == "cuda":  # ExecuTorch is slow to import, and loads a CUDA runtime of its own.
    pytest.skip("only for the CPU", allow_module_level=True)
pytest.importorskip("executorch")

from executorch.exir import schema, to_edge  # noqa: E402
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary  # noqa: E402
from executorch.exir.tensor import scalar_type_enum  # noqa: E402
from executorch.runtime import Runtime  # noqa: E402


def stock(function, *inputs, dynamic_shapes=None):
    """A .pte as ExecuTorch alone makes it."""
    exported = torch.export.export(Formula(function), inputs, dynamic_shapes=dynamic_shapes)
    return to_edge(exported).to_executorch().buffer


def load(pte):
    """The forward method, as a function."""
    method = Runtime.get().load_program(pte).load_method("forward")
    return lambda *inputs: method.execute(inputs)


def ops_in(program):
    return {
        f"{op.name}.{op.overload}" for op in program.executorch_program.execution_plan[0].operators
    }


@dataclass
class Input:
    """An argument that the method takes from its caller and uses in place. It may shrink."""

    example: torch.Tensor


@dataclass
class Out:
    """Planned memory for a result, up to the size of the example."""

    example: torch.Tensor
    dynamism: schema.TensorShapeDynamism = schema.TensorShapeDynamism.DYNAMIC_BOUND


def bytes_of(tensor):
    flat = tensor.permute(tensor.dim_order()).contiguous().view(-1)
    return flat.view(torch.uint8).numpy().tobytes()


class _Assembler:
    def __init__(self):
        self.values, self.inputs, self.constants, self.planned = [], [], [schema.Buffer(b"")], 0

    def tensor(self, x, constant=0, place=None, dynamism=schema.TensorShapeDynamism.DYNAMIC_BOUND):
        layout = list(x.shape), list(x.dim_order()), False, 0
        dtype = schema.ScalarType.UINT64 if x.dtype == torch.uint64 else scalar_type_enum(x.dtype)
        return schema.Tensor(dtype, 0, *layout, constant, place, dynamism)

    def value(self, argument):
        match argument:
            case Input(example):
                self.inputs.append(len(self.values))
                return self.tensor(example)
            case Out(example, dynamism):
                place = schema.AllocationDetails(1, self.planned, 0)
                self.planned += example.nbytes // 16 * 16 + 16
                return self.tensor(example, 0, place, dynamism)
            case torch.Tensor():
                self.constants.append(schema.Buffer(bytes_of(argument)))
                static = schema.TensorShapeDynamism.STATIC
                return self.tensor(argument, len(self.constants) - 1, None, static)
            case list():
                return schema.TensorList([self.add(item) for item in argument])
            case None:
                return schema.Null()
        kinds = {bool: schema.Bool, int: schema.Int, float: schema.Double, str: schema.String}
        return kinds.get(type(argument), lambda ready: ready)(argument)

    def add(self, argument):
        value = self.value(argument)  # A list adds its items first.
        self.values.append(schema.EValue(value))
        return len(self.values) - 1


def assemble(*calls):
    """A .pte that makes calls such as ("aten::mul.out", x, y, Out(z)), and returns each last
    argument. A plain tensor is a constant. Unlike an export, this takes any arguments at all."""
    parts, operators, steps, outputs = _Assembler(), [], [], []
    for name, *arguments in calls:
        places = [parts.add(argument) for argument in arguments]
        steps.append(schema.Instruction(schema.KernelCall(len(operators), places + places[-1:])))
        operators.append(schema.Operator(*name.split(".", 1)))
        outputs += places[-1:]
    method = schema.ExecutionPlan(
        "forward", schema.ContainerMetadata("", ""), parts.values, parts.inputs, outputs,
        [schema.Chain(parts.inputs, outputs, steps, None)], operators, [], [0, parts.planned + 16],
    )  # fmt: skip
    program = schema.Program(0, [method], parts.constants, [], [], schema.SubsegmentOffsets(0, []))
    return bytes(serialize_pte_binary(PTEFile(program)))


def call_of(namespace, overload):
    """A call of an out overload for `assemble`, with what ATen gives, or else eager Lanewise."""
    operands, options = overload.arguments(torch.float32, (5, 67))
    out = options.pop("out")
    oracle = overload.of(torch.ops.aten if namespace == "aten" else torch.ops.lanewise)
    rest = overload.schema.arguments[len(operands) : -1]
    arguments = [*operands, *(options.get(each.name, each.default_value) for each in rest)]
    expected = oracle(*operands, **options, out=out.clone())
    return (f"{namespace}::{overload}", *arguments, Out(out)), expected


OUT_OVERLOADS = [overload for overload in OVERLOADS if overload.has_out]


def is_in_aten(overload):
    twins = torch._C._jit_get_schemas_for_operator(f"aten::{overload.name}")
    return overload.schema.overload_name in [twin.overload_name for twin in twins]


def drop_in_calls():
    """A call of every drop-in kernel, with ATen's result."""
    calls = [call_of("aten", overload) for overload in OUT_OVERLOADS if is_in_aten(overload)]
    x, verdict = torch.randn(2, 3, 4, 5) * 9, torch.zeros(1, dtype=torch.bool)
    whole, last = x.int(), x.half().contiguous(memory_format=torch.channels_last)
    return calls + [
        (("aten::allclose.out", x, x + 1e-3, 0.0, 1e-2, False, False, Out(verdict)), ~verdict),
        (("aten::_to_copy.out", x, False, None, Out(whole)), whole),
        (("dim_order_ops::_to_dim_order_copy.out", x, False, None, Out(last)), last),
    ]


def decomposed_calls():
    """A call of each of quantized_decomposed's kernels, with the reference's result."""
    x = (torch.randn(2, 3, 4, 67) * 9).contiguous(memory_format=torch.channels_last)
    q = x.to(torch.int8)

    def numbers(*shape):
        return torch.rand(shape, dtype=torch.float64) / 3 + 0.01, torch.randint(-9, 9, shape)

    for name, overload, given in [
        ("tensor", "out", (0.1, 3)),
        ("tensor", "Tensor_out", numbers(1)),
        ("channel", "out", (*numbers(3), -3)),
        ("channel", "out", (numbers(4)[0].float(), None, 2)),
        ("token", "out", numbers(2, 3, 4, 1)),
    ]:
        for op, first, last in ("quantize", x, []), ("dequantize", q, [torch.float32]):
            if op == "quantize" and given[1] is None:
                continue
            packet = getattr(torch.ops.quantized_decomposed, f"{op}_per_{name}")
            reference = packet.tensor if overload == "Tensor_out" else packet.default
            arguments = first, *given, -100, 127
            result = reference(*arguments, torch.int8, *last * (name == "token"))
            dtypes = [int(scalar_type_enum(dtype)) for dtype in (torch.int8, *last)]
            kernel = f"quantized_decomposed::{op}_per_{name}.{overload}"
            yield (kernel, *arguments, *dtypes, Out(result)), result
