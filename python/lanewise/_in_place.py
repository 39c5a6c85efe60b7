"""The in-place forms. Each overwrites `input`, which never stretches, and returns it."""

from torch import Tensor

from lanewise._call import Number, Operand, call, script_as_its_op


@script_as_its_op
def add_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`add`, in place."""
    return call("add_", None, input, other, alpha)


@script_as_its_op
def sub_(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`sub`, in place."""
    return call("sub_", None, input, other, alpha)


@script_as_its_op
def mul_(input: Tensor, other: Operand) -> Tensor:
    """`mul`, in place."""
    return call("mul_", None, input, other)


@script_as_its_op
def div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`div`, in place."""
    if rounding_mode is None:
        return call("div_", None, input, other)
    return call("div_", None, input, other, rounding_mode)


@script_as_its_op
def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    """`floor_divide`, in place."""
    return call("floor_divide_", None, input, other)


@script_as_its_op
def remainder_(input: Tensor, other: Operand) -> Tensor:
    """`remainder`, in place."""
    return call("remainder_", None, input, other)


@script_as_its_op
def fmod_(input: Tensor, other: Operand) -> Tensor:
    """`fmod`, in place."""
    return call("fmod_", None, input, other)


@script_as_its_op
def absdiff_(input: Tensor, other: Operand) -> Tensor:
    """`absdiff`, in place."""
    return call("absdiff_", None, input, other)


@script_as_its_op
def eq_(input: Tensor, other: Operand) -> Tensor:
    """`eq`, in place."""
    return call("eq_", None, input, other)


@script_as_its_op
def ne_(input: Tensor, other: Operand) -> Tensor:
    """`ne`, in place."""
    return call("ne_", None, input, other)


@script_as_its_op
def lt_(input: Tensor, other: Operand) -> Tensor:
    """`lt`, in place."""
    return call("lt_", None, input, other)


@script_as_its_op
def le_(input: Tensor, other: Operand) -> Tensor:
    """`le`, in place."""
    return call("le_", None, input, other)


@script_as_its_op
def gt_(input: Tensor, other: Operand) -> Tensor:
    """`gt`, in place."""
    return call("gt_", None, input, other)


@script_as_its_op
def ge_(input: Tensor, other: Operand) -> Tensor:
    """`ge`, in place."""
    return call("ge_", None, input, other)


@script_as_its_op
def pow_(input: Tensor, exponent: Operand) -> Tensor:
    """`pow`, in place."""
    return call("pow_", None, input, exponent)


@script_as_its_op
def atan2_(input: Tensor, other: Operand) -> Tensor:
    """`atan2`, in place."""
    return call("atan2_", None, input, other)


@script_as_its_op
def hypot_(input: Tensor, other: Operand) -> Tensor:
    """`hypot`, in place."""
    return call("hypot_", None, input, other)


@script_as_its_op
def copysign_(input: Tensor, other: Operand) -> Tensor:
    """`copysign`, in place."""
    return call("copysign_", None, input, other)


@script_as_its_op
def bitwise_and_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_and`, in place."""
    return call("bitwise_and_", None, input, other)


@script_as_its_op
def bitwise_or_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_or`, in place."""
    return call("bitwise_or_", None, input, other)


@script_as_its_op
def bitwise_xor_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_xor`, in place."""
    return call("bitwise_xor_", None, input, other)


@script_as_its_op
def bitwise_left_shift_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_left_shift`, in place."""
    return call("bitwise_left_shift_", None, input, other)


@script_as_its_op
def bitwise_right_shift_(input: Tensor, other: Operand) -> Tensor:
    """`bitwise_right_shift`, in place."""
    return call("bitwise_right_shift_", None, input, other)


@script_as_its_op
def logical_and_(input: Tensor, other: Operand) -> Tensor:
    """`logical_and`, in place."""
    return call("logical_and_", None, input, other)


@script_as_its_op
def logical_or_(input: Tensor, other: Operand) -> Tensor:
    """`logical_or`, in place."""
    return call("logical_or_", None, input, other)


@script_as_its_op
def logical_xor_(input: Tensor, other: Operand) -> Tensor:
    """`logical_xor`, in place."""
    return call("logical_xor_", None, input, other)


@script_as_its_op
def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`masked_fill`, in place."""
    return call("masked_fill_", None, input, mask, value)


@script_as_its_op
def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`clamp`, in place."""
    return call("clamp_", None, input, min, max)


@script_as_its_op
def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`lerp`, in place."""
    return call("lerp_", None, input, end, weight)


@script_as_its_op
def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`addcmul`, in place."""
    return call("addcmul_", None, input, tensor1, tensor2, value)


@script_as_its_op
def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`addcdiv`, in place."""
    return call("addcdiv_", None, input, tensor1, tensor2, value)


@script_as_its_op
def affine_(input: Tensor, mul: Operand, add: Operand) -> Tensor:
    """`affine`, in place."""
    return call("affine_", None, input, mul, add)


@script_as_its_op
def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """`copy`, in place."""
    return call("copy_", None, input, src, non_blocking)


@script_as_its_op
def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """`masked_scatter`, in place."""
    return call("masked_scatter_", None, input, mask, source)
