"""What each of torch's ops is in steps. A tensor is a `Value` here.

The names and arguments are those of torch's functions, which ATen's ops and Lanewise's share.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
import torch

from lanewise._fusion.values import Value
from lanewise._integers import is_oversized, oversized_as_floats

_CLAMP_IS_FLAT_AT_ITS_BOUND = torch.__version__ >= "2.14.dev0"  # As relu.


class SymbolicNumber(NotImplementedError):
    """A program's numbers are in its text, so none can wait until it runs."""


def refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"lanewise.fuse cannot fuse {what}")


def _number(name: str, x: Any) -> Any:
    if isinstance(x, np.generic):
        x = x.item()
    for kind in (bool, float, int):
        if isinstance(x, kind):
            return kind(x)
    if isinstance(x, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        raise SymbolicNumber(name)
    kind_name = "tensor" if isinstance(x, Value) else type(x).__name__
    refuse(f"{name} with a {kind_name} in the place of a real number")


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


def _unless_one(factor: Any) -> list[Any]:
    return [] if type(factor) is int and factor == 1 else [factor]


def _unary(name: str, input: Value) -> Value:
    return _step(name, input)


def _binary(name: str, input: Any, other: Any) -> Value:
    return _step(name, input, other)


def _sum(name: str, input: Any, other: Any, alpha: Any = 1) -> Value:
    return _step(name, input, other, options=_unless_one(alpha))


def _scaled(name: str, input: Value, tensor1: Value, tensor2: Value, value: Any = 1) -> Value:
    return _step(name, input, tensor1, tensor2, options=_unless_one(value))


def _close(
    name: str, input: Any, other: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False
) -> Value:
    tolerances = [float(_number(name, x)) for x in (rtol, atol)]
    return _step(name, input, other, options=[*tolerances, bool(equal_nan)])


def _extreme(name: str, input: Value, other: Any = None, *rest: Any, **options: Any) -> Value:
    if rest or options or not isinstance(other, Value):
        refuse(f"{name[:3]} as a reduction")
    return _step(name, input, other)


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
    root = _part(_step("sqrt", input))
    if root.dtype not in (torch.float32, torch.float64):  # Two steps would round twice.
        refuse(f"rsqrt in {root.dtype}; cast to float32 first")
    return _step("reciprocal", root)


def _relu(input: Value, inplace: bool = False) -> Value:
    if inplace or input.dtype == torch.bool:
        refuse("relu in place" if inplace else "relu of bool")
    clamped = _step("clamp_min", input, 0)
    if _CLAMP_IS_FLAT_AT_ITS_BOUND:
        return clamped
    return _step("mul", _part(clamped), _part(_step("ne", input, 0)))


def _cast(input: Value, dtype: torch.dtype) -> Value:
    """As in torch, a tensor that has the dtype already is its own result."""
    return input if input.dtype == dtype else Value("cast", input, dtype)


def _to(input: Value, dtype: Any, non_blocking: bool = False, copy: bool = False) -> Value:
    if isinstance(dtype, Value):
        dtype = dtype.dtype
    if not isinstance(dtype, torch.dtype):
        refuse(f"to({dtype!r}), which is no dtype")
    return Value("cast", input, dtype) if copy else _cast(input, dtype)


_BINARY = [
    "mul", "floor_divide", "remainder", "fmod", "atan2", "hypot", "copysign", "absdiff", "maximum",
    "minimum", "fmax", "fmin", "eq", "ne", "lt", "le", "gt", "ge", "equal", "bitwise_and",
    "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift", "logical_and",
    "logical_or", "logical_xor",
]  # fmt: skip
_UNARY = ["neg", "abs", "square", "reciprocal", "sqrt", "logical_not", "bitwise_not"]
_CASTS = {
    "bool": torch.bool, "byte": torch.uint8, "char": torch.int8, "short": torch.int16,
    "int": torch.int32, "long": torch.int64, "half": torch.float16, "bfloat16": torch.bfloat16,
    "float": torch.float32, "double": torch.float64,
}  # fmt: skip
_SYNONYMS = {
    "subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div", "negative": "neg",
    "absolute": "abs", "arctan2": "atan2", "clip": "clamp", "not_equal": "ne", "less": "lt",
    "less_equal": "le", "greater": "gt", "greater_equal": "ge",
}  # fmt: skip
BINARY_OPERATORS = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "floordiv": "floor_divide",
    "mod": "remainder", "pow": "pow", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift",
}  # fmt: skip
_OTHER_OPERATORS = {name: name for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs")}
_OTHER_OPERATORS |= {"invert": "bitwise_not", "pos": "positive"}

TABLE: dict[str, Callable[..., Value]] = {
    **{name: partial(_unary, name) for name in _UNARY},
    **{name: partial(_binary, name) for name in _BINARY},
    **{name: partial(_sum, name) for name in ("add", "sub", "rsub")},
    **{name: partial(_scaled, name) for name in ("addcmul", "addcdiv")},
    **{name: partial(_close, name) for name in ("isclose", "allclose")},
    **{name[:3]: partial(_extreme, name) for name in ("maximum", "minimum")},
    **{name: partial(_cast, dtype=dtype) for name, dtype in _CASTS.items()},
    "div": _div,
    "pow": lambda input, exponent: _step("pow", input, exponent),
    "where": lambda condition, input, other: _step("where", condition, input, other),
    "lerp": lambda input, end, weight: _step("lerp", input, end, weight),
    "affine": lambda input, mul, add: _step("affine", input, mul, add),
    "clamp": _clamp,
    "clamp_min": lambda input, min: _clamp(input, min),
    "clamp_max": lambda input, max: _clamp(input, max=max),
    "masked_fill": _masked_fill,
    "rsqrt": _rsqrt,
    "relu": _relu,
    "positive": lambda input: input,
    "to": _to,
    "type": _to,
    "type_as": lambda input, other: _cast(input, other.dtype),
}
TABLE |= {synonym: TABLE[name] for synonym, name in _SYNONYMS.items()}
TABLE |= {f"__{op}__": TABLE[name] for op, name in (BINARY_OPERATORS | _OTHER_OPERATORS).items()}


def translate(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Value:
    """Raises NotImplementedError for a call that no steps can do."""
    if name not in TABLE:
        refuse(f"{name}, which is in place" if name[:-1] in TABLE else name)
    if "out" in kwargs:
        if kwargs["out"] is not None:
            refuse(f"{name} with out=")
        kwargs = {key: x for key, x in kwargs.items() if key != "out"}
    try:
        return TABLE[name](*args, **kwargs)
    except TypeError:
        refuse(f"{name} with the arguments ({', '.join([*('_' * len(args)), *kwargs])})")
