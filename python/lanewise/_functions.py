"""The ops as functions, with the arguments that torch's functions of the same names have.

Operands broadcast, and one typed `Operand` may be a number. `out` is resized and returned.
"""

import torch
from torch import Tensor

from lanewise._call import Number, Operand, call, script_as, script_as_its_op


@script_as_its_op
def add(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input + alpha * other`, with one rounding."""
    return call("add", out, input, other, alpha)


@script_as_its_op
def sub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input - alpha * other`, with one rounding."""
    return call("sub", out, input, other, alpha)


@script_as_its_op
def rsub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`other - alpha * input`, with one rounding."""
    return call("rsub", out, input, other, alpha)


@script_as_its_op
def mul(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * other`."""
    return call("mul", out, input, other)


@script_as_its_op
def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """`input / other`, or that rounded towards zero ("trunc") or down ("floor")."""
    if rounding_mode is None:
        return call("div", out, input, other)
    return call("div", out, input, other, rounding_mode)


@script_as_its_op
def floor_divide(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input // other`."""
    return call("floor_divide", out, input, other)


@script_as_its_op
def remainder(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input % other`, exactly. It has the sign of `other`."""
    return call("remainder", out, input, other)


@script_as_its_op
def fmod(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """C's remainder, exactly. It has the sign of `input`."""
    return call("fmod", out, input, other)


@script_as_its_op
def maximum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The larger value. NaN wins, and +0 is larger than -0."""
    return call("maximum", out, input, other)


@script_as_its_op
def minimum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The smaller value. NaN wins, and -0 is smaller than +0."""
    return call("minimum", out, input, other)


@script_as_its_op
def fmax(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Like `maximum`, but a number wins over NaN."""
    return call("fmax", out, input, other)


@script_as_its_op
def fmin(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Like `minimum`, but a number wins over NaN."""
    return call("fmin", out, input, other)


@script_as_its_op
def absdiff(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`|input - other|`, which never wraps for unsigned types."""
    return call("absdiff", out, input, other)


@script_as_its_op
def eq(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input == other`. Integers compare by their true values."""
    return call("eq", out, input, other)


@script_as_its_op
def ne(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input != other`. Integers compare by their true values."""
    return call("ne", out, input, other)


@script_as_its_op
def lt(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input < other`. Integers compare by their true values."""
    return call("lt", out, input, other)


@script_as_its_op
def le(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input <= other`. Integers compare by their true values."""
    return call("le", out, input, other)


@script_as_its_op
def gt(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input > other`. Integers compare by their true values."""
    return call("gt", out, input, other)


@script_as_its_op
def ge(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >= other`. Integers compare by their true values."""
    return call("ge", out, input, other)


@script_as_its_op
def isclose(
    input: Operand,
    other: Operand,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Where `|input - other| <= atol + rtol * |other|`. The dtypes may differ."""
    return call("isclose", out, input, other, rtol, atol, equal_nan)


@script_as_its_op
def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ** exponent`, within 2 ULP for floats."""
    return call("pow", out, input, exponent)


@script_as_its_op
def atan2(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The angle of the point with y = `input` and x = `other`, within 2 ULP."""
    return call("atan2", out, input, other)


@script_as_its_op
def hypot(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`sqrt(input**2 + other**2)`, within 2 ULP and with no overflow on the way."""
    return call("hypot", out, input, other)


@script_as_its_op
def copysign(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of `input` with the sign of `other`."""
    return call("copysign", out, input, other)


@script_as_its_op
def bitwise_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input & other`."""
    return call("bitwise_and", out, input, other)


@script_as_its_op
def bitwise_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input | other`."""
    return call("bitwise_or", out, input, other)


@script_as_its_op
def bitwise_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ^ other`."""
    return call("bitwise_xor", out, input, other)


@script_as_its_op
def bitwise_left_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input << other`. A negative or too large count shifts every bit out."""
    return call("bitwise_left_shift", out, input, other)


@script_as_its_op
def bitwise_right_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >> other`. A negative or too large count shifts every bit out."""
    return call("bitwise_right_shift", out, input, other)


@script_as_its_op
def logical_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where both are nonzero."""
    return call("logical_and", out, input, other)


@script_as_its_op
def logical_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where either is nonzero."""
    return call("logical_or", out, input, other)


@script_as_its_op
def logical_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where exactly one is nonzero."""
    return call("logical_xor", out, input, other)


@script_as_its_op
def where(
    condition: Tensor, input: Operand, other: Operand, *, out: Tensor | None = None
) -> Tensor:
    """`input` where `condition` is true, and `other` elsewhere."""
    return call("where", out, condition, input, other)


@script_as_its_op
def masked_fill(
    input: Tensor, mask: Tensor, value: Operand, *, out: Tensor | None = None
) -> Tensor:
    """`value`, a number or a 0-dim tensor, where `mask` is true, and `input` elsewhere."""
    return call("masked_fill", out, input, mask, value)


@script_as_its_op
def clamp(
    input: Tensor,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`input` raised to `min` and then lowered to `max`. Either may be None."""
    return call("clamp", out, input, min, max)


@script_as_its_op
def lerp(input: Tensor, end: Tensor, weight: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input + weight * (end - input)`, which is exact at the weights 0 and 1."""
    return call("lerp", out, input, end, weight)


@script_as_its_op
def addcmul(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Tensor | None = None
) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return call("addcmul", out, input, tensor1, tensor2, value)


@script_as_its_op
def addcdiv(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Tensor | None = None
) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return call("addcdiv", out, input, tensor1, tensor2, value)


@script_as_its_op
def affine(input: Tensor, mul: Operand, add: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * mul + add` in one pass, with one rounding."""
    return call("affine", out, input, mul, add)


@script_as_its_op
def copy(
    input: Tensor, src: Operand, non_blocking: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """`src`, broadcast to the shape of `input` and cast to its dtype."""
    return call("copy", out, input, src, non_blocking)


@script_as_its_op
def masked_scatter(
    input: Tensor, mask: Tensor, source: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """`input`, with the elements of `source` in turn where `mask` is true."""
    return call("masked_scatter", out, input, mask, source)


@script_as_its_op
def dist(input: Operand, other: Operand, p: float = 2, *, out: Tensor | None = None) -> Tensor:
    """The p-norm of `input - other`, summed in double."""
    return call("dist", out, input, other, p)


def _verdict(result: Tensor) -> bool:
    """An exported graph cannot hold a `bool` that depends on data, so there it stays a tensor."""
    return result if torch.compiler.is_exporting() else bool(result)  # type: ignore[return-value]


def _scripted_allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> bool:
    return bool(torch.ops.lanewise.allclose(input, other, rtol, atol, equal_nan))


def _scripted_equal(input: Tensor, other: Tensor) -> bool:
    return bool(torch.ops.lanewise.equal(input, other))


@script_as(_scripted_allclose)
def allclose(
    input: Operand,
    other: Operand,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere. For a tensor, call `torch.ops.lanewise.allclose`."""
    return _verdict(call("allclose", None, input, other, rtol, atol, equal_nan))


@script_as(_scripted_equal)
def equal(input: Operand, other: Operand) -> bool:
    """Whether shapes and values are equal. For a tensor, call `torch.ops.lanewise.equal`."""
    return _verdict(call("equal", None, input, other))
