// The aten:: out overloads that Lanewise covers: the op, the overload, and the count
// and types of the arguments before `out`, by their names in unboxed.cpp.
// Generated from the op table by scripts/generate.py. Do not edit.
#pragma once

// clang-format off
#define LANEWISE_FOR_EACH_ATEN_KERNEL(X) \
  X(abs, out, 1, T) \
  X(add, Scalar_out, 3, T, S, S) \
  X(add, out, 3, T, T, S) \
  X(addcdiv, out, 4, T, T, T, S) \
  X(addcmul, out, 4, T, T, T, S) \
  X(allclose, out, 6, T, T, double, double, bool, bool) \
  X(atan2, out, 2, T, T) \
  X(bitwise_and, Scalar_Tensor_out, 2, S, T) \
  X(bitwise_and, Scalar_out, 2, T, S) \
  X(bitwise_and, Tensor_out, 2, T, T) \
  X(bitwise_left_shift, Scalar_Tensor_out, 2, S, T) \
  X(bitwise_left_shift, Tensor_Scalar_out, 2, T, S) \
  X(bitwise_left_shift, Tensor_out, 2, T, T) \
  X(bitwise_not, out, 1, T) \
  X(bitwise_or, Scalar_Tensor_out, 2, S, T) \
  X(bitwise_or, Scalar_out, 2, T, S) \
  X(bitwise_or, Tensor_out, 2, T, T) \
  X(bitwise_right_shift, Scalar_Tensor_out, 2, S, T) \
  X(bitwise_right_shift, Tensor_Scalar_out, 2, T, S) \
  X(bitwise_right_shift, Tensor_out, 2, T, T) \
  X(bitwise_xor, Scalar_Tensor_out, 2, S, T) \
  X(bitwise_xor, Scalar_out, 2, T, S) \
  X(bitwise_xor, Tensor_out, 2, T, T) \
  X(ceil, out, 1, T) \
  X(clamp, Tensor_out, 3, T, MaybeT, MaybeT) \
  X(clamp, out, 3, T, MaybeS, MaybeS) \
  X(clamp_max, Tensor_out, 2, T, T) \
  X(clamp_max, out, 2, T, S) \
  X(clamp_min, Tensor_out, 2, T, T) \
  X(clamp_min, out, 2, T, S) \
  X(copy, out, 3, T, T, bool) \
  X(copysign, Scalar_out, 2, T, S) \
  X(copysign, out, 2, T, T) \
  X(cos, out, 1, T) \
  X(dist, out, 3, T, T, S) \
  X(div, Scalar_mode_out, 3, T, S, Mode) \
  X(div, Scalar_out, 2, T, S) \
  X(div, out, 2, T, T) \
  X(div, out_mode, 3, T, T, Mode) \
  X(eq, Scalar_out, 2, T, S) \
  X(eq, Tensor_out, 2, T, T) \
  X(erf, out, 1, T) \
  X(exp, out, 1, T) \
  X(expm1, out, 1, T) \
  X(floor, out, 1, T) \
  X(floor_divide, Scalar_out, 2, T, S) \
  X(floor_divide, out, 2, T, T) \
  X(fmax, out, 2, T, T) \
  X(fmin, out, 2, T, T) \
  X(fmod, Scalar_out, 2, T, S) \
  X(fmod, Tensor_out, 2, T, T) \
  X(ge, Scalar_out, 2, T, S) \
  X(ge, Tensor_out, 2, T, T) \
  X(gelu, out, 2, T, Text) \
  X(gt, Scalar_out, 2, T, S) \
  X(gt, Tensor_out, 2, T, T) \
  X(hypot, out, 2, T, T) \
  X(isinf, out, 1, T) \
  X(isnan, out, 1, T) \
  X(le, Scalar_out, 2, T, S) \
  X(le, Tensor_out, 2, T, T) \
  X(lerp, Scalar_out, 3, T, T, S) \
  X(lerp, Tensor_out, 3, T, T, T) \
  X(log, out, 1, T) \
  X(log1p, out, 1, T) \
  X(logical_and, out, 2, T, T) \
  X(logical_not, out, 1, T) \
  X(logical_or, out, 2, T, T) \
  X(logical_xor, out, 2, T, T) \
  X(lt, Scalar_out, 2, T, S) \
  X(lt, Tensor_out, 2, T, T) \
  X(masked_fill, Scalar_out, 3, T, T, S) \
  X(masked_fill, Tensor_out, 3, T, T, T) \
  X(masked_scatter, out, 3, T, T, T) \
  X(maximum, out, 2, T, T) \
  X(minimum, out, 2, T, T) \
  X(mul, Scalar_out, 2, T, S) \
  X(mul, out, 2, T, T) \
  X(ne, Scalar_out, 2, T, S) \
  X(ne, Tensor_out, 2, T, T) \
  X(neg, out, 1, T) \
  X(pow, Scalar_out, 2, S, T) \
  X(pow, Tensor_Scalar_out, 2, T, S) \
  X(pow, Tensor_Tensor_out, 2, T, T) \
  X(reciprocal, out, 1, T) \
  X(relu, out, 1, T) \
  X(remainder, Scalar_Tensor_out, 2, S, T) \
  X(remainder, Scalar_out, 2, T, S) \
  X(remainder, Tensor_out, 2, T, T) \
  X(round, out, 1, T) \
  X(rsqrt, out, 1, T) \
  X(rsub, Scalar_out, 3, T, S, S) \
  X(rsub, Tensor_out, 3, T, T, S) \
  X(sigmoid, out, 1, T) \
  X(sign, out, 1, T) \
  X(silu, out, 1, T) \
  X(sin, out, 1, T) \
  X(sqrt, out, 1, T) \
  X(square, out, 1, T) \
  X(sub, Scalar_out, 3, T, S, S) \
  X(sub, out, 3, T, T, S) \
  X(tanh, out, 1, T) \
  X(trunc, out, 1, T) \
  X(where, self_out, 3, T, T, T)
// clang-format on
