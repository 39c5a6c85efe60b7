"""What each of torch's ops is in steps. A tensor is a `Value` here.

The names and arguments are those of torch's functions, which ATen's ops and Lanewise's share.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import Parameter, Signature
from typing import Any, NoReturn

import numpy as np
import torch

from lanewise._fusion.values import REDUCTIONS, Reduction, Value
from lanewise._integers import is_oversized, oversized_as_floats
from lanewise._table import OPS, OpInfo

_CLAMP_IS_FLAT_AT_ITS_BOUND = torch.__version__ >= "2.14.dev0"  # As relu.


def refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"no step does {what}")


def _number(name: str, x: Any) -> Any:
    if isinstance(x, np.generic):
        x = x.item()
    for kind in (bool, float, int):
        if isinstance(x, kind):
            return kind(x)
    refuse(f"{name} with a {type(x).__name__} in the place of a real number")


def _step(name: str, *operands: Any, options: Sequence[Any] = ()) -> Value:
    arguments = [x if isinstance(x, Value) else _number(name, x) for x in operands]
    arguments += [_number(name, x) for x in options]
    if any(map(is_oversized, arguments)):
        beside_floats = any(
            x.dtype.is_floating_point if isinstance(x, Value) else isinstance(x, float)
            for x in arguments[: len(operands)]
        )
        arguments = oversized_as_floats(name, arguments, (), beside_floats=beside_floats)
    step = Value(name, *arguments)
    if not step.operands:
        refuse(f"{name} of numbers alone")
    return step


def _part(value: Value) -> Value:
    value.is_part = True
    return value


def _from_table(op: OpInfo) -> Callable[..., Value]:
    kind = Parameter.POSITIONAL_OR_KEYWORD
    options = [Parameter(x.name, kind, default=x.default) for x in op.options]
    signature = Signature([*(Parameter(name, kind) for name in op.operands), *options])

    def step(*args: Any, **kwargs: Any) -> Value:
        given = signature.bind(*args, **kwargs).arguments
        values = [_number(op.name, given.get(x.name, x.default)) for x in op.options]
        values = [_AS_TYPE[x.type](v) for x, v in zip(op.options, values, strict=True)]
        are_defaults = repr(values) == repr([x.default for x in op.options])
        return _step(op.name, *map(given.get, op.operands), options=() if are_defaults else values)

    return step


def _extreme(name: str, input: Value, other: Any = None, *rest: Any, **options: Any) -> Value:
    if rest or options or not (other is None or isinstance(other, Value)):
        refuse(f"{name[:3]} along a dimension, which also gives indices")
    return _reduce(f"a{name[:3]}", input) if other is None else _step(name, input, other)


def _reduce(
    name: str, input: Value, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Value:
    dims = [] if dim is None else list(dim) if isinstance(dim, (list, tuple)) else [dim]
    # To any and all, an empty list means no dimension.
    takes_none = name in ("any", "all") and dim is not None and not dims
    if takes_none or any(type(each) is not int for each in dims):
        refuse(f"{name} over the dimensions {dim!r}")
    if dtype not in (None, input.dtype):
        input = _part(Value("cast", input, dtype))
    result = Reduction(name, input, dims, bool(keepdim))
    return result if dtype in (None, result.dtype) else refuse(f"{name} in {dtype}")


def _div(input: Any, other: Any, rounding_mode: str | None = None) -> Value:
    names = {None: "div", "trunc": "trunc_divide", "floor": "floor_divide"}
    if rounding_mode not in names:
        refuse(f"div with the rounding mode {rounding_mode!r}")
    return _step(names[rounding_mode], input, other)


def _clamp(input: Value, min: Any = None, max: Any = None) -> Value:
    if max is None:
        return _step("clamp_min", input, min)
    return _step("clamp_max", input, max) if min is None else _step("clamp", input, min, max)


def _masked_fill(input: Value, mask: Value, value: Any) -> Value:
    if not isinstance(value, Value):
        return _step("masked_fill", input, mask, value)
    if value.ndim > 0:
        refuse("masked_fill with a value that has dimensions")
    return _step("where", mask, _part(Value("cast", value, input.dtype)), input)


def _rsqrt(input: Value) -> Value:
    """Where two steps of version 1 have its bits, they keep a program readable by more releases."""
    root = _part(_step("sqrt", input))
    is_wide = root.dtype in (torch.float32, torch.float64)
    return _step("reciprocal", root) if is_wide else _step("rsqrt", input)


def _relu(input: Value, inplace: bool = False) -> Value:
    if inplace or input.dtype == torch.bool:
        refuse("relu in place" if inplace else "relu of bool")
    return _step("clamp_min", input, 0) if _CLAMP_IS_FLAT_AT_ITS_BOUND else _step("relu", input)


def _silu(input: Value, inplace: bool = False) -> Value:
    return refuse("silu in place") if inplace else _step("silu", input)


def _gelu(input: Value, approximate: str = "none") -> Value:
    if approximate not in ("none", "tanh"):
        refuse(f"gelu with the approximation {approximate!r}")
    return _step("gelu" if approximate == "none" else "gelu_tanh", input)


def _hardtanh(input: Value, min_val: float = -1, max_val: float = 1) -> Value:
    return _step("clamp", input, min_val, max_val)


def _relu6_of_three_more(input: Value) -> Value:
    return _part(_step("clamp", _part(_step("add", input, 3)), 0, 6))


def _leaky_relu(input: Value, negative_slope: float = 0.01) -> Value:
    scaled = _part(_step("mul", input, negative_slope))
    return _step("where", _part(_step("gt", input, 0)), input, scaled)


# ATen's ops that these steps equal in float32 and float64, but for their gradients at the kinks.
ACTIVATIONS: dict[str, Callable[..., Value]] = {
    "aten::hardtanh": _hardtanh,
    "aten::relu6": partial(_hardtanh, min_val=0, max_val=6),
    "aten::hardsigmoid": lambda input: _step("div", _relu6_of_three_more(input), 6),
    "aten::hardswish": lambda x: _step("div", _part(_step("mul", x, _relu6_of_three_more(x))), 6),
    "aten::leaky_relu": _leaky_relu,
}


def _quantize(
    input: Value,
    scale: Any,
    zero_point: Any,
    quant_min: int | None = None,
    quant_max: int | None = None,
    dtype: torch.dtype | None = None,
    per_token: bool = False,
) -> Value:
    whole = torch.iinfo(dtype := dtype or torch.int8)
    low = whole.min if quant_min is None else quant_min
    high = whole.max if quant_max is None else quant_max
    step = _step("quantize", input, scale, zero_point, options=(low, high))
    are_defaults = (low, high, dtype, per_token) == (-128, 127, torch.int8, False)
    return Value(
        step.name,
        *(step.arguments[:3] if are_defaults else (*step.arguments, dtype, bool(per_token))),
    )


def _dequantize(input: Value, scale: Any, zero_point: Any, out_dtype: Any = None) -> Value:
    step = _step("dequantize", input, scale, zero_point)
    return (
        step if out_dtype in (None, torch.float32) else Value(step.name, *step.arguments, out_dtype)
    )


def _cast(input: Value, dtype: torch.dtype) -> Value:
    """As in torch, a tensor that has the dtype already is its own result."""
    return input if input.dtype == dtype else Value("cast", input, dtype)


def _to(input: Value, dtype: Any, non_blocking: bool = False, copy: bool = False) -> Value:
    if isinstance(dtype, Value):
        dtype = dtype.dtype
    if not isinstance(dtype, torch.dtype):
        refuse(f"to({dtype!r}), which is no dtype")
    return Value("cast", input, dtype) if copy else _cast(input, dtype)


_AS_TYPE: dict[str, Callable[[Any], Any]] = {"Scalar": lambda x: x, "float": float, "bool": bool}
_CASTS = {
    "bool": torch.bool, "byte": torch.uint8, "char": torch.int8, "short": torch.int16,
    "int": torch.int32, "long": torch.int64, "half": torch.float16, "bfloat16": torch.bfloat16,
    "float": torch.float32, "double": torch.float64,
}  # fmt: skip
_SYNONYMS = {
    "subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div", "negative": "neg",
    "absolute": "abs", "arctan2": "atan2", "clip": "clamp", "not_equal": "ne", "less": "lt",
    "less_equal": "le", "greater": "gt", "greater_equal": "ge", "fix": "trunc",
    "special_expit": "sigmoid", "special_erf": "erf",
}  # fmt: skip
_OPERATORS = {
    "truediv": "div", "floordiv": "floor_divide", "mod": "remainder", "and": "bitwise_and",
    "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift", "invert": "bitwise_not", "pos": "positive",
    **{name: name for name in ("add", "sub", "mul", "pow", "neg", "abs")},
    **{name: name for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}  # fmt: skip

TABLE: dict[str, Callable[..., Value]] = {
    **{op.name: _from_table(op) for op in OPS.values() if op.version > 0},
    **{name[:3]: partial(_extreme, name) for name in ("maximum", "minimum")},
    **{name: partial(_reduce, name) for name in REDUCTIONS},
    **{name: partial(_cast, dtype=dtype) for name, dtype in _CASTS.items()},
    "div": _div,
    "clamp": _clamp,
    "masked_fill": _masked_fill,
    "rsqrt": _rsqrt,
    "relu": _relu,
    "silu": _silu,
    "gelu": _gelu,
    "quantize": _quantize,
    "dequantize": _dequantize,
    "positive": lambda input: input,
    "to": _to,
    "type": _to,
    "type_as": lambda input, other: _cast(input, other.dtype),
}
TABLE |= {synonym: TABLE[name] for synonym, name in _SYNONYMS.items()}
TABLE |= {f"__{op}__": TABLE[name] for op, name in _OPERATORS.items()}


def translate(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Value:
    """Raises NotImplementedError for a call that no steps can do."""
    try:
        return TABLE[name](*args, **kwargs)
    except TypeError:
        refuse(f"{name} with these arguments")
