"""The ops as functions, with the arguments that torch's functions of the same names have.

Operands broadcast, and one typed `Operand` may be a number. `out` is resized and returned. A name
that ends in an underscore overwrites `input`, which never stretches, and returns it.
"""

# Generated from the op table by scripts/generate.py. Do not edit.
# fmt: off
# ruff: noqa: E501

import torch
from torch import Tensor

from lanewise._call import Number, Operand, call, script_as, script_as_their_ops, verdict

__all__ = [
    "abs", "abs_", "absdiff", "absdiff_", "add", "add_", "addcdiv", "addcdiv_", "addcmul",
    "addcmul_", "affine", "affine_", "allclose", "atan2", "atan2_", "bitwise_and", "bitwise_and_",
    "bitwise_left_shift", "bitwise_left_shift_", "bitwise_not", "bitwise_not_", "bitwise_or",
    "bitwise_or_", "bitwise_right_shift", "bitwise_right_shift_", "bitwise_xor", "bitwise_xor_",
    "ceil", "ceil_", "clamp", "clamp_", "clamp_max", "clamp_max_", "clamp_min", "clamp_min_",
    "copy", "copy_", "copysign", "copysign_", "cos", "cos_", "dequantize", "dist", "div", "div_",
    "eq", "eq_", "equal", "erf", "erf_", "exp", "exp_", "expm1", "expm1_", "floor", "floor_",
    "floor_divide", "floor_divide_", "fmax", "fmin", "fmod", "fmod_", "ge", "ge_", "gelu", "gelu_",
    "gt", "gt_", "hypot", "hypot_", "isclose", "isfinite", "isinf", "isnan", "le", "le_", "lerp",
    "lerp_", "log", "log1p", "log1p_", "log_", "logical_and", "logical_and_", "logical_not",
    "logical_not_", "logical_or", "logical_or_", "logical_xor", "logical_xor_", "lt", "lt_",
    "masked_fill", "masked_fill_", "masked_scatter", "masked_scatter_", "maximum", "minimum", "mul",
    "mul_", "ne", "ne_", "neg", "neg_", "pow", "pow_", "quantize", "reciprocal", "reciprocal_",
    "relu", "relu_", "remainder", "remainder_", "round", "round_", "rsqrt", "rsqrt_", "rsub",
    "sigmoid", "sigmoid_", "sign", "sign_", "silu", "silu_", "sin", "sin_", "sqrt", "sqrt_",
    "square", "square_", "sub", "sub_", "tanh", "tanh_", "trunc", "trunc_", "where",
]


def add(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input + alpha * other`, with one rounding."""
    return call("add", out, input, other, alpha)


def add_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`add`, in place."""
    return call("add_", None, input, other, alpha)


def sub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input - alpha * other`, with one rounding."""
    return call("sub", out, input, other, alpha)


def sub_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`sub`, in place."""
    return call("sub_", None, input, other, alpha)


def rsub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`other - alpha * input`, with one rounding."""
    return call("rsub", out, input, other, alpha)


def mul(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * other`."""
    return call("mul", out, input, other)


def mul_(input: Tensor, other: Operand) -> Tensor:
    """`mul`, in place."""
    return call("mul_", None, input, other)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None) -> Tensor:
    """`input / other`, or that rounded towards zero ('trunc') or down ('floor')."""
    if rounding_mode is None:
        return call("div", out, input, other)
    return call("div", out, input, other, rounding_mode)


def div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`div`, in place."""
    if rounding_mode is None:
        return call("div_", None, input, other)
    return call("div_", None, input, other, rounding_mode)


def floor_divide(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input // other`."""
    return call("floor_divide", out, input, other)


def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    """`floor_divide`, in place."""
    return call("floor_divide_", None, input, other)


def remainder(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input % other`, exactly. It has the sign of `other`."""
    return call("remainder", out, input, other)


def remainder_(input: Tensor, other: Operand) -> Tensor:
    """`remainder`, in place."""
    return call("remainder_", None, input, other)


def fmod(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """C's remainder, exactly. It has the sign of `input`."""
    return call("fmod", out, input, other)


def fmod_(input: Tensor, other: Operand) -> Tensor:
    """`fmod`, in place."""
    return call("fmod_", None, input, other)


def maximum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The larger value. NaN wins, and +0 is larger than -0."""
    return call("maximum", out, input, other)


def minimum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The smaller value. NaN wins, and -0 is smaller than +0."""
    return call("minimum", out, input, other)


def fmax(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Like `maximum`, but a number wins over NaN."""
    return call("fmax", out, input, other)


def fmin(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Like `minimum`, but a number wins over NaN."""
    return call("fmin", out, input, other)


def absdiff(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`abs(input - other)`, which never wraps for unsigned types."""
    return call("absdiff", out, input, other)


def absdiff_(input: Tensor, other: Operand) -> Tensor:
    """`absdiff`, in place."""
    return call("absdiff_", None, input, other)


def eq(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input == other`. Integers compare by their true values."""
    return call("eq", out, input, other)


def eq_(input: Tensor, other: Operand) -> Tensor:
    """`eq`, in place."""
    return call("eq_", None, input, other)


def ne(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input != other`. Integers compare by their true values."""
    return call("ne", out, input, other)


def ne_(input: Tensor, other: Operand) -> Tensor:
    """`ne`, in place."""
    return call("ne_", None, input, other)


def lt(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input < other`. Integers compare by their true values."""
    return call("lt", out, input, other)


def lt_(input: Tensor, other: Operand) -> Tensor:
    """`lt`, in place."""
    return call("lt_", None, input, other)


def le(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input <= other`. Integers compare by their true values."""
    return call("le", out, input, other)


def le_(input: Tensor, other: Operand) -> Tensor:
    """`le`, in place."""
    return call("le_", None, input, other)


def gt(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input > other`. Integers compare by their true values."""
    return call("gt", out, input, other)


def gt_(input: Tensor, other: Operand) -> Tensor:
    """`gt`, in place."""
    return call("gt_", None, input, other)


def ge(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >= other`. Integers compare by their true values."""
    return call("ge", out, input, other)


def ge_(input: Tensor, other: Operand) -> Tensor:
    """`ge`, in place."""
    return call("ge_", None, input, other)


def isclose(input: Operand, other: Operand, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Where `abs(input - other) <= atol + rtol * abs(other)`. The dtypes may differ."""
    return call("isclose", out, input, other, rtol, atol, equal_nan)


def _scripted_allclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> bool:
    return bool(torch.ops.lanewise.allclose(input, other, rtol, atol, equal_nan))


@script_as(_scripted_allclose)
def allclose(input: Operand, other: Operand, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. For a tensor, call `torch.ops.lanewise.allclose`."""
    return verdict(call("allclose", None, input, other, rtol, atol, equal_nan))


def _scripted_equal(input: Tensor, other: Tensor) -> bool:
    return bool(torch.ops.lanewise.equal(input, other))


@script_as(_scripted_equal)
def equal(input: Operand, other: Operand) -> bool:
    """Whether shapes and values are equal. For a tensor, call `torch.ops.lanewise.equal`."""
    return verdict(call("equal", None, input, other))


def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ** exponent`, within 2 ULP for floats."""
    return call("pow", out, input, exponent)


def pow_(input: Tensor, exponent: Operand) -> Tensor:
    """`pow`, in place."""
    return call("pow_", None, input, exponent)


def atan2(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The angle of the point with y = `input` and x = `other`, within 2 ULP."""
    return call("atan2", out, input, other)


def atan2_(input: Tensor, other: Operand) -> Tensor:
    """`atan2`, in place."""
    return call("atan2_", None, input, other)


def hypot(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`sqrt(input**2 + other**2)`, within 2 ULP and with no overflow on the way."""
    return call("hypot", out, input, other)


def hypot_(input: Tensor, other: Operand) -> Tensor:
    """`hypot`, in place."""
    return call("hypot_", None, input, other)


def copysign(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of `input` with the sign of `other`."""
    return call("copysign", out, input, other)


def copysign_(input: Tensor, other: Operand) -> Tensor:
    """`copysign`, in place."""
    return call("copysign_", None, input, other)


def bitwise_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The bits that are set in both."""
    return call("bitwise_and", out, input, other)


def bitwise_and_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_and`, in place."""
    return call("bitwise_and_", None, input, other)


def bitwise_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The bits that are set in either."""
    return call("bitwise_or", out, input, other)


def bitwise_or_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_or`, in place."""
    return call("bitwise_or_", None, input, other)


def bitwise_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The bits that are set in exactly one."""
    return call("bitwise_xor", out, input, other)


def bitwise_xor_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_xor`, in place."""
    return call("bitwise_xor_", None, input, other)


def bitwise_left_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input << other`. A negative or too large count shifts every bit out."""
    return call("bitwise_left_shift", out, input, other)


def bitwise_left_shift_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_left_shift`, in place."""
    return call("bitwise_left_shift_", None, input, other)


def bitwise_right_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >> other`. A negative or too large count shifts every bit out."""
    return call("bitwise_right_shift", out, input, other)


def bitwise_right_shift_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_right_shift`, in place."""
    return call("bitwise_right_shift_", None, input, other)


def logical_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where both are nonzero."""
    return call("logical_and", out, input, other)


def logical_and_(input: Tensor, other: Operand) -> Tensor:
    """`logical_and`, in place."""
    return call("logical_and_", None, input, other)


def logical_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where either is nonzero."""
    return call("logical_or", out, input, other)


def logical_or_(input: Tensor, other: Operand) -> Tensor:
    """`logical_or`, in place."""
    return call("logical_or_", None, input, other)


def logical_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Where exactly one is nonzero."""
    return call("logical_xor", out, input, other)


def logical_xor_(input: Tensor, other: Operand) -> Tensor:
    """`logical_xor`, in place."""
    return call("logical_xor_", None, input, other)


def where(condition: Tensor, input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input` where `condition` is true, and `other` elsewhere."""
    return call("where", out, condition, input, other)


def masked_fill(input: Tensor, mask: Tensor, value: Operand, *, out: Tensor | None = None) -> Tensor:
    """`value`, a number or a 0-dim tensor, where `mask` is true, and `input` elsewhere."""
    return call("masked_fill", out, input, mask, value)


def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`masked_fill`, in place."""
    return call("masked_fill_", None, input, mask, value)


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: Tensor | None = None) -> Tensor:
    """`input` raised to `min` and then lowered to `max`. Either may be None."""
    return call("clamp", out, input, min, max)


def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`clamp`, in place."""
    return call("clamp_", None, input, min, max)


def clamp_min(input: Tensor, min: Operand, *, out: Tensor | None = None) -> Tensor:
    """`clamp` with only a lower bound."""
    return call("clamp_min", out, input, min)


def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    """`clamp_min`, in place."""
    return call("clamp_min_", None, input, min)


def clamp_max(input: Tensor, max: Operand, *, out: Tensor | None = None) -> Tensor:
    """`clamp` with only an upper bound."""
    return call("clamp_max", out, input, max)


def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    """`clamp_max`, in place."""
    return call("clamp_max_", None, input, max)


def lerp(input: Tensor, end: Tensor, weight: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input + weight * (end - input)`, which is exact at the weights 0 and 1."""
    return call("lerp", out, input, end, weight)


def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`lerp`, in place."""
    return call("lerp_", None, input, end, weight)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return call("addcmul", out, input, tensor1, tensor2, value)


def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`addcmul`, in place."""
    return call("addcmul_", None, input, tensor1, tensor2, value)


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return call("addcdiv", out, input, tensor1, tensor2, value)


def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`addcdiv`, in place."""
    return call("addcdiv_", None, input, tensor1, tensor2, value)


def affine(input: Tensor, mul: Operand, add: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * mul + add` in one pass, with one rounding."""
    return call("affine", out, input, mul, add)


def affine_(input: Tensor, mul: Operand, add: Operand) -> Tensor:
    """`affine`, in place."""
    return call("affine_", None, input, mul, add)


def copy(input: Tensor, src: Operand, non_blocking: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`src`, broadcast to the shape of `input` and cast to its dtype."""
    return call("copy", out, input, src, non_blocking)


def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """`copy`, in place."""
    return call("copy_", None, input, src, non_blocking)


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input`, with the elements of `source` in turn where `mask` is true."""
    return call("masked_scatter", out, input, mask, source)


def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """`masked_scatter`, in place."""
    return call("masked_scatter_", None, input, mask, source)


def dist(input: Operand, other: Operand, p: float = 2, *, out: Tensor | None = None) -> Tensor:
    """The p-norm of `input - other`, summed in double."""
    return call("dist", out, input, other, p)


def neg(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`-input`. Integers wrap."""
    return call("neg", out, input)


def neg_(input: Tensor) -> Tensor:
    """`neg`, in place."""
    return call("neg_", None, input)


def abs(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of `input`. The least integer of a signed type stays as it is."""
    return call("abs", out, input)


def abs_(input: Tensor) -> Tensor:
    """`abs`, in place."""
    return call("abs_", None, input)


def sqrt(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The square root, correctly rounded."""
    return call("sqrt", out, input)


def sqrt_(input: Tensor) -> Tensor:
    """`sqrt`, in place."""
    return call("sqrt_", None, input)


def exp(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`e ** input`, within 2 ULP."""
    return call("exp", out, input)


def exp_(input: Tensor) -> Tensor:
    """`exp`, in place."""
    return call("exp_", None, input)


def sign(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1. NaN gives 0."""
    return call("sign", out, input)


def sign_(input: Tensor) -> Tensor:
    """`sign`, in place."""
    return call("sign_", None, input)


def square(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input * input`. Bools give int64."""
    return call("square", out, input)


def square_(input: Tensor) -> Tensor:
    """`square`, in place."""
    return call("square_", None, input)


def reciprocal(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / input`."""
    return call("reciprocal", out, input)


def reciprocal_(input: Tensor) -> Tensor:
    """`reciprocal`, in place."""
    return call("reciprocal_", None, input)


def floor(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The greatest whole number that is at most `input`."""
    return call("floor", out, input)


def floor_(input: Tensor) -> Tensor:
    """`floor`, in place."""
    return call("floor_", None, input)


def ceil(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The least whole number that is at least `input`."""
    return call("ceil", out, input)


def ceil_(input: Tensor) -> Tensor:
    """`ceil`, in place."""
    return call("ceil_", None, input)


def round(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The nearest whole number, with ties to even."""
    return call("round", out, input)


def round_(input: Tensor) -> Tensor:
    """`round`, in place."""
    return call("round_", None, input)


def trunc(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input` without its fraction."""
    return call("trunc", out, input)


def trunc_(input: Tensor) -> Tensor:
    """`trunc`, in place."""
    return call("trunc_", None, input)


def relu(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """0 where `input` is negative, and `input` elsewhere."""
    return call("relu", out, input)


def relu_(input: Tensor) -> Tensor:
    """`relu`, in place."""
    return call("relu_", None, input)


def logical_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where `input` is zero."""
    return call("logical_not", out, input)


def logical_not_(input: Tensor) -> Tensor:
    """`logical_not`, in place."""
    return call("logical_not_", None, input)


def bitwise_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`~input`."""
    return call("bitwise_not", out, input)


def bitwise_not_(input: Tensor) -> Tensor:
    """`bitwise_not`, in place."""
    return call("bitwise_not_", None, input)


def isnan(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where `input` is NaN."""
    return call("isnan", out, input)


def isinf(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where `input` is infinite."""
    return call("isinf", out, input)


def isfinite(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where `input` is neither infinite nor NaN."""
    return call("isfinite", out, input)


def expm1(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`exp(input) - 1`, within 2 ULP."""
    return call("expm1", out, input)


def expm1_(input: Tensor) -> Tensor:
    """`expm1`, in place."""
    return call("expm1_", None, input)


def log(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm, within 2 ULP."""
    return call("log", out, input)


def log_(input: Tensor) -> Tensor:
    """`log`, in place."""
    return call("log_", None, input)


def log1p(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + input)`, within 2 ULP."""
    return call("log1p", out, input)


def log1p_(input: Tensor) -> Tensor:
    """`log1p`, in place."""
    return call("log1p_", None, input)


def sin(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The sine, within 2 ULP for any angle."""
    return call("sin", out, input)


def sin_(input: Tensor) -> Tensor:
    """`sin`, in place."""
    return call("sin_", None, input)


def cos(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The cosine, within 2 ULP for any angle."""
    return call("cos", out, input)


def cos_(input: Tensor) -> Tensor:
    """`cos`, in place."""
    return call("cos_", None, input)


def tanh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent, within 2 ULP."""
    return call("tanh", out, input)


def tanh_(input: Tensor) -> Tensor:
    """`tanh`, in place."""
    return call("tanh_", None, input)


def erf(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The error function, within 2 ULP."""
    return call("erf", out, input)


def erf_(input: Tensor) -> Tensor:
    """`erf`, in place."""
    return call("erf_", None, input)


def rsqrt(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / sqrt(input)`, within 2 ULP."""
    return call("rsqrt", out, input)


def rsqrt_(input: Tensor) -> Tensor:
    """`rsqrt`, in place."""
    return call("rsqrt_", None, input)


def sigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-input))`, within 4 ULP."""
    return call("sigmoid", out, input)


def sigmoid_(input: Tensor) -> Tensor:
    """`sigmoid`, in place."""
    return call("sigmoid_", None, input)


def silu(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input * sigmoid(input)`, within 4 ULP."""
    return call("silu", out, input)


def silu_(input: Tensor) -> Tensor:
    """`silu`, in place."""
    return call("silu_", None, input)


def gelu(input: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    """`input` times the normal distribution function, or its 'tanh' approximation."""
    return call("gelu", out, input, approximate)


def gelu_(input: Tensor, *, approximate: str = "none") -> Tensor:
    """`gelu`, in place."""
    return call("gelu_", None, input, approximate)


def quantize(input: Tensor, scale: Operand, zero_point: Operand, quant_min: int | None = None, quant_max: int | None = None, dtype: torch.dtype | None = None, per_token: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`round(input * (1 / scale)) + zero_point` within the limits, by default as int8."""
    return call("quantize", out, input, scale, zero_point, quant_min, quant_max, dtype, per_token)


def dequantize(input: Tensor, scale: Operand, zero_point: Operand, out_dtype: torch.dtype | None = None, *, out: Tensor | None = None) -> Tensor:
    """`(input - zero_point) * scale`, by default as float32."""
    return call("dequantize", out, input, scale, zero_point, out_dtype)


script_as_their_ops([
    add, add_, sub, sub_, rsub, mul, mul_, div, div_, floor_divide, floor_divide_, remainder,
    remainder_, fmod, fmod_, maximum, minimum, fmax, fmin, absdiff, absdiff_, eq, eq_, ne, ne_, lt,
    lt_, le, le_, gt, gt_, ge, ge_, isclose, pow, pow_, atan2, atan2_, hypot, hypot_, copysign,
    copysign_, bitwise_and, bitwise_and_, bitwise_or, bitwise_or_, bitwise_xor, bitwise_xor_,
    bitwise_left_shift, bitwise_left_shift_, bitwise_right_shift, bitwise_right_shift_, logical_and,
    logical_and_, logical_or, logical_or_, logical_xor, logical_xor_, where, masked_fill,
    masked_fill_, clamp, clamp_, clamp_min, clamp_min_, clamp_max, clamp_max_, lerp, lerp_, addcmul,
    addcmul_, addcdiv, addcdiv_, affine, affine_, copy, copy_, masked_scatter, masked_scatter_,
    dist, neg, neg_, abs, abs_, sqrt, sqrt_, exp, exp_, sign, sign_, square, square_, reciprocal,
    reciprocal_, floor, floor_, ceil, ceil_, round, round_, trunc, trunc_, relu, relu_, logical_not,
    logical_not_, bitwise_not, bitwise_not_, isnan, isinf, isfinite, expm1, expm1_, log, log_,
    log1p, log1p_, sin, sin_, cos, cos_, tanh, tanh_, erf, erf_, rsqrt, rsqrt_, sigmoid, sigmoid_,
    silu, silu_, gelu, gelu_, quantize, dequantize,
])
