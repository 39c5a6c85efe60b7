"""Every overload, with arguments that suit it."""

from dataclasses import dataclass

import torch

import lanewise  # noqa: F401
from support import BITS, COMPARISONS, LOGICAL

ALL_SCHEMAS = [s for s in torch._C._jit_get_all_schemas() if s.name.startswith("lanewise::")]
# Those of the op table.
SCHEMAS = [
    s for s in ALL_SCHEMAS if not s.name.startswith(("lanewise::compare", "lanewise::fused"))
]
OPTIONS = {"alpha": 2, "rounding_mode": "floor", "atol": 4.0, "p": 3, "non_blocking": False}
OPTIONS["approximate"] = "tanh"
LEFT_OUT = {"out", "rtol", "equal_nan", "quant_min", "quant_max", "dtype", "per_token", "out_dtype"}
NOT_OPERANDS = {*LEFT_OUT, *OPTIONS}
WITHOUT_DERIVATIVE = {"isclose", "allclose", "equal", *COMPARISONS, *BITS, *LOGICAL}
WITHOUT_DERIVATIVE |= {"logical_not", "bitwise_not", "isnan", "isinf", "isfinite"}
WITHOUT_DERIVATIVE |= {"quantize", "dequantize"}  # That of the second has its own test.


@dataclass(frozen=True)
class Overload:
    schema: torch.FunctionSchema

    @property
    def name(self):
        return self.schema.name.removeprefix("lanewise::")

    def __str__(self):
        return f"{self.name}.{self.schema.overload_name or 'default'}"

    def of(self, namespace):
        return getattr(getattr(namespace, self.name), self.schema.overload_name or "default")

    @property
    def op(self):
        return self.of(torch.ops.lanewise)

    @property
    def in_place(self):
        return self.name.endswith("_")

    @property
    def has_out(self):
        return self.schema.arguments[-1].name == "out"

    @property
    def is_functional(self):
        return not self.schema.is_mutable

    @property
    def is_differentiable(self):
        return self.name.rstrip("_") not in WITHOUT_DERIVATIVE

    def inputs(self, dtype=torch.float64, shape=(2, 3)):
        """Operands that broadcast, with no two values alike and none near 0; and the options."""
        operands, options = [], {}
        if self.name == "quantize":
            dtype = torch.float32
        for argument in self.schema.arguments:
            name, index = argument.name, len(operands)
            whole = self.name.startswith("bitwise") or name == "zero_point"
            whole |= (self.name, name) == ("dequantize", "self")
            if name in NOT_OPERANDS or argument.kwarg_only:
                if name not in LEFT_OUT:
                    options[name] = OPTIONS.get(name, 3)
            elif "Tensor" not in str(argument.type):
                operands.append([3, 2, 5][index] if whole else [1.625, 1.375, 2.125][index])
            else:
                is_first = index == 0 or not any(map(torch.is_tensor, operands))
                own = (
                    ()
                    if name == "value"
                    else shape
                    if is_first or name == "source"
                    else shape[-index:]
                )
                values = torch.rand(own, dtype=torch.float64) * 2 + 0.7
                is_mask = name in ("condition", "mask")
                integers = (2 * values).to(torch.int8 if "quantize" in self.name else torch.int64)
                operands.append(
                    values > 1.7 if is_mask else integers if whole else values.to(dtype)
                )
        return operands, options

    def arguments(self, dtype=torch.float64, shape=(2, 3)):
        """The same, with an `out` where the overload has one."""
        operands, options = self.inputs(dtype, shape)
        if self.has_out:
            options["out"] = torch.zeros_like(self.functional.op(*operands, **options))
        return operands, options

    @property
    def functional(self):
        def inputs_of(overload):
            return [str(a.type) for a in overload.schema.arguments if a.name != "out"]

        name = self.name.rstrip("_")
        return next(o for o in FUNCTIONAL if o.name == name and inputs_of(o) == inputs_of(self))


OVERLOADS = sorted(map(Overload, SCHEMAS), key=str)
FUNCTIONAL = [overload for overload in OVERLOADS if overload.is_functional]


def cloned(values):
    if isinstance(values, dict):
        return dict(zip(values, cloned(values.values()), strict=True))
    return [x.clone() if torch.is_tensor(x) else x for x in values]
