// The op table: the one description of each op. The Op enum, the loops, the CUDA kernels, the
// checks, the schemas and the formulas' functions follow from it, and scripts/generate writes the
// rest. Append new rows, since an op's place is its value in the enum.
//
//   name
//   functor    the scalar definition, in kernels/functors
//   kind       what becomes of the functor's results (Kind, in kernels/op_info.h)
//   arity      how many operands are broadcast and read
//   family     how dtypes are promoted and what the result is (Family, in kernels/op_info.h)
//   domain     the kinds of dtype that it computes in (Domain, in kernels/op_info.h)
//   flags      what else is special (Flag, in kernels/op_info.h)
//   operands   their names, and how they reach the functor (kernels/operands.h)
//   options    the arguments after those (kernels/options.h)
//   overloads  their names in torch and ExecuTorch (registration/variants.h)
//   version    the first version of fused programs in which it is a step; 0 for none
//   summary    for its Python function and the manual
#pragma once

// clang-format off
#define LANEWISE_FOR_EACH_OP(X) \
  X(add, Add, map, 2, arithmetic, kReals | kComplex, kPlain, pair, alpha, standard, 1, \
    "`input + alpha * other`, with one rounding.") \
  X(sub, Subtract, map, 2, arithmetic, kNumbers | kComplex, kSubtracts, pair, alpha, standard, 1, \
    "`input - alpha * other`, with one rounding.") \
  X(rsub, Subtract, map, 2, arithmetic, kNumbers | kComplex, kSubtracts, swapped, alpha, rsub, 1, \
    "`other - alpha * input`, with one rounding.") \
  X(mul, Multiply, map, 2, arithmetic, kReals | kComplex, kPlain, pair, none, standard, 1, \
    "`input * other`.") \
  X(div, Divide, map, 2, floating, kFloats | kComplex, kPlain, pair, none, standard, 1, \
    "`input / other`, or that rounded towards zero ('trunc') or down ('floor').") \
  X(trunc_divide, TruncDivide, map, 2, arithmetic, kNumbers, kDivides, pair, none, none, 1, \
    "`div` with the rounding mode 'trunc'.") \
  X(floor_divide, FloorDivide, map, 2, arithmetic, kNumbers, kDivides, pair, none, floor_divide, 1, \
    "`input // other`.") \
  X(remainder, Remainder, map, 2, arithmetic, kNumbers, kDivides, pair, none, tensor_out, 1, \
    "`input % other`, exactly. It has the sign of `other`.") \
  X(fmod, Fmod, map, 2, arithmetic, kNumbers, kDivides, pair, none, tensor_out, 1, \
    "C's remainder, exactly. It has the sign of `input`.") \
  X(maximum, Maximum, map, 2, arithmetic, kReals, kPlain, pair, none, no_in_place, 1, \
    "The larger value. NaN wins, and +0 is larger than -0.") \
  X(minimum, Minimum, map, 2, arithmetic, kReals, kPlain, pair, none, no_in_place, 1, \
    "The smaller value. NaN wins, and -0 is smaller than +0.") \
  X(fmax, MaximumNumber, map, 2, arithmetic, kReals, kPlain, pair, none, no_in_place, 1, \
    "Like `maximum`, but a number wins over NaN.") \
  X(fmin, MinimumNumber, map, 2, arithmetic, kReals, kPlain, pair, none, no_in_place, 1, \
    "Like `minimum`, but a number wins over NaN.") \
  X(absdiff, AbsoluteDifference, map, 2, arithmetic, kReals, kPlain, pair, none, standard, 1, \
    "`abs(input - other)`, which never wraps for unsigned types.") \
  X(eq, Equal, map, 2, comparison, kReals | kComplex, kPlain, pair, none, tensor_out, 1, \
    "`input == other`. Integers compare by their true values.") \
  X(ne, NotEqual, map, 2, comparison, kReals | kComplex, kPlain, pair, none, tensor_out, 1, \
    "`input != other`. Integers compare by their true values.") \
  X(lt, Less, map, 2, comparison, kReals, kPlain, pair, none, tensor_out, 1, \
    "`input < other`. Integers compare by their true values.") \
  X(le, LessEqual, map, 2, comparison, kReals, kPlain, pair, none, tensor_out, 1, \
    "`input <= other`. Integers compare by their true values.") \
  X(gt, Less, map, 2, comparison, kReals, kPlain, swapped, none, tensor_out, 1, \
    "`input > other`. Integers compare by their true values.") \
  X(ge, LessEqual, map, 2, comparison, kReals, kPlain, swapped, none, tensor_out, 1, \
    "`input >= other`. Integers compare by their true values.") \
  X(isclose, IsClose, map, 2, closeness, kAll, kPlain, pair, tolerances, no_in_place, 1, \
    "Where `abs(input - other) <= atol + rtol * abs(other)`. The dtypes may differ.") \
  X(allclose, IsClose, all, 2, closeness, kAll, kPlain, pair, tolerances, verdict, 1, \
    "Whether `isclose` holds everywhere.") \
  X(equal, Equal, all, 2, comparison, kAll, kSameShape, pair, none, verdict, 1, \
    "Whether shapes and values are equal.") \
  X(pow, Power, map, 2, arithmetic, kNumbers, kAutocastsToFloat32, power, none, pow, 1, \
    "`input ** exponent`, within 2 ULP for floats.") \
  X(atan2, Arctangent, map, 2, floating, kFloats, kAutocastsToWidest, pair, none, unnamed, 1, \
    "The angle of the point with y = `input` and x = `other`, within 2 ULP.") \
  X(hypot, Hypotenuse, map, 2, arithmetic, kFloats, kPlain, pair, none, unnamed, 1, \
    "`sqrt(input**2 + other**2)`, within 2 ULP and with no overflow on the way.") \
  X(copysign, CopySign, map, 2, floating, kFloats, kPlain, pair, none, standard, 1, \
    "The magnitude of `input` with the sign of `other`.") \
  X(bitwise_and, And, map, 2, arithmetic, kIntegral, kPlain, pair, none, tensor_out, 1, \
    "The bits that are set in both.") \
  X(bitwise_or, Or, map, 2, arithmetic, kIntegral, kPlain, pair, none, tensor_out, 1, \
    "The bits that are set in either.") \
  X(bitwise_xor, Xor, map, 2, arithmetic, kIntegral, kPlain, pair, none, tensor_out, 1, \
    "The bits that are set in exactly one.") \
  X(bitwise_left_shift, ShiftLeft, map, 2, arithmetic, kIntegers, kPlain, pair, none, shift, 1, \
    "`input << other`. A negative or too large count shifts every bit out.") \
  X(bitwise_right_shift, ShiftRight, map, 2, arithmetic, kIntegers, kPlain, pair, none, shift, 1, \
    "`input >> other`. A negative or too large count shifts every bit out.") \
  X(logical_and, And, map, 2, logical, kBools, kPlain, pair, none, unnamed, 1, \
    "Where both are nonzero.") \
  X(logical_or, Or, map, 2, logical, kBools, kPlain, pair, none, unnamed, 1, \
    "Where either is nonzero.") \
  X(logical_xor, Xor, map, 2, logical, kBools, kPlain, pair, none, unnamed, 1, \
    "Where exactly one is nonzero.") \
  X(where, Select, map, 3, arithmetic, kReals | kComplex, kPlain, where, none, where, 1, \
    "`input` where `condition` is true, and `other` elsewhere.") \
  X(masked_fill, Select, map, 3, assignment, kReals, kPlain, masked_fill, none, last_scalar, 1, \
    "`value`, a number or a 0-dim tensor, where `mask` is true, and `input` elsewhere.") \
  X(clamp, Clamp, map, 3, arithmetic, kNumbers, kPlain, clamp, none, clamp, 1, \
    "`input` raised to `min` and then lowered to `max`. Either may be None.") \
  X(clamp_min, AtLeast, map, 2, arithmetic, kReals, kPlain, clamp_min, none, bound, 1, \
    "`clamp` with only a lower bound.") \
  X(clamp_max, AtMost, map, 2, arithmetic, kReals, kPlain, clamp_max, none, bound, 1, \
    "`clamp` with only an upper bound.") \
  X(lerp, Interpolate, map, 3, arithmetic, kFloats, kPlain, lerp, none, last_scalar, 1, \
    "`input + weight * (end - input)`, which is exact at the weights 0 and 1.") \
  X(addcmul, AddMultiplied, map, 3, arithmetic, kNumbers, kAutocastsToWidest, product, value, three_tensors, 1, \
    "`input + value * tensor1 * tensor2`.") \
  X(addcdiv, AddDivided, map, 3, arithmetic, kFloats, kAutocastsToWidest, product, value, three_tensors, 1, \
    "`input + value * tensor1 / tensor2`.") \
  X(affine, Affine, map, 3, arithmetic, kNumbers, kPlain, affine, none, affine, 1, \
    "`input * mul + add` in one pass, with one rounding.") \
  X(copy, Identity, map, 1, assignment, kReals | kComplex, kPlain, copy, non_blocking, copy, 0, \
    "`src`, broadcast to the shape of `input` and cast to its dtype.") \
  X(masked_scatter, Select, scatter, 2, assignment, kReals, kPlain, scatter, none, three_tensors, 0, \
    "`input`, with the elements of `source` in turn where `mask` is true.") \
  X(dist, AbsoluteDifference, norm, 2, arithmetic, kFloats, kSubtracts | kAutocastsToFloat32, pair, p, no_in_place, 0, \
    "The p-norm of `input - other`, summed in double.") \
  X(neg, Negate, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 1, \
    "`-input`. Integers wrap.") \
  X(abs, Absolute, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 1, \
    "The magnitude of `input`. The least integer of a signed type stays as it is.") \
  X(sqrt, SquareRoot, map, 1, floating, kFloats, kPlain, single, none, unary, 1, \
    "The square root, correctly rounded.") \
  X(exp, Exponential, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 2, \
    "`e ** input`, within 2 ULP.") \
  X(sign, Sign, map, 1, arithmetic, kReals, kPlain, single, none, unary, 2, \
    "-1, 0 or 1. NaN gives 0.") \
  X(square, Square, map, 1, arithmetic, kNumbers, kAutocastsToFloat32, single, none, unary, 1, \
    "`input * input`. Bools give int64.") \
  X(reciprocal, Reciprocal, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 1, \
    "`1 / input`.") \
  X(floor, Floor, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 2, \
    "The greatest whole number that is at most `input`.") \
  X(ceil, Ceiling, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 2, \
    "The least whole number that is at least `input`.") \
  X(round, RoundToEven, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 2, \
    "The nearest whole number, with ties to even.") \
  X(trunc, Truncate, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 2, \
    "`input` without its fraction.") \
  X(relu, Rectify, map, 1, arithmetic, kNumbers, kPlain, single, none, unary, 2, \
    "0 where `input` is negative, and `input` elsewhere.") \
  X(logical_not, IsZero, map, 1, comparison, kReals, kPlain, single, none, unary, 1, \
    "Where `input` is zero.") \
  X(bitwise_not, Complement, map, 1, arithmetic, kIntegral, kPlain, single, none, unary, 1, \
    "`~input`.") \
  X(isnan, IsNan, map, 1, comparison, kReals, kPlain, single, none, predicate, 2, \
    "Where `input` is NaN.") \
  X(isinf, IsInfinite, map, 1, comparison, kReals, kPlain, single, none, predicate, 2, \
    "Where `input` is infinite.") \
  X(isfinite, IsFinite, map, 1, comparison, kReals, kPlain, single, none, predicate, 2, \
    "Where `input` is neither infinite nor NaN.") \
  X(expm1, ExponentialMinusOne, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 2, \
    "`exp(input) - 1`, within 2 ULP.") \
  X(log, Logarithm, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 2, \
    "The natural logarithm, within 2 ULP.") \
  X(log1p, LogarithmOfOnePlus, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 2, \
    "`log(1 + input)`, within 2 ULP.") \
  X(sin, Sine, map, 1, floating, kFloats, kPlain, single, none, unary, 2, \
    "The sine, within 2 ULP for any angle.") \
  X(cos, Cosine, map, 1, floating, kFloats, kPlain, single, none, unary, 2, \
    "The cosine, within 2 ULP for any angle.") \
  X(tanh, HyperbolicTangent, map, 1, floating, kFloats, kPlain, single, none, unary, 2, \
    "The hyperbolic tangent, within 2 ULP.") \
  X(erf, ErrorFunction, map, 1, floating, kFloats, kPlain, single, none, unary, 2, \
    "The error function, within 2 ULP.") \
  X(rsqrt, ReciprocalSquareRoot, map, 1, floating, kFloats, kAutocastsToFloat32, single, none, unary, 2, \
    "`1 / sqrt(input)`, within 2 ULP.") \
  X(sigmoid, Sigmoid, map, 1, floating, kFloats, kPlain, single, none, unary, 2, \
    "`1 / (1 + exp(-input))`, within 4 ULP.") \
  X(silu, Silu, map, 1, arithmetic, kFloats, kPlain, single, none, unary, 2, \
    "`input * sigmoid(input)`, within 4 ULP.") \
  X(gelu, Gelu, map, 1, arithmetic, kFloats, kPlain, single, none, unary, 2, \
    "`input` times the normal distribution function, or its 'tanh' approximation.") \
  X(gelu_tanh, GeluTanh, map, 1, arithmetic, kFloats, kPlain, single, none, none, 2, \
    "`gelu` with the approximation 'tanh'.") \
  X(quantize, Quantize, map, 3, quantization, kFloats, kPlain, quantized, quantizing, quantized, 2, \
    "`round(input * (1 / scale)) + zero_point` within the limits, by default as int8.") \
  X(dequantize, Dequantize, map, 3, quantization, kFloats, kPlain, quantized, out_dtype, quantized, 2, \
    "`(input - zero_point) * scale`, by default as float32.")
// clang-format on

#ifdef __cplusplus
namespace lanewise {

enum class Op : unsigned char {
#define LANEWISE_ENUMERATOR(name, ...) name,
  LANEWISE_FOR_EACH_OP(LANEWISE_ENUMERATOR)
#undef LANEWISE_ENUMERATOR
};

}  // namespace lanewise
#endif
