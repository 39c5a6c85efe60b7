// The op table. The Op enum, the CPU loops, the CUDA kernels, the checks and the torch schemas all
// follow from these rows. Append new rows, since an op's place is its value in the enum.
//
//   name
//   functor   the scalar definition, in this folder
//   family    how dtypes are promoted and what the result is (Family, in table.h)
//   domain    the kinds of dtype that it computes in (Domain, in table.h)
//   flags     what else is special (Flag, in table.h)
//   operands  their names, and how they reach the functor (operands.h)
#pragma once

// clang-format off
#define LANEWISE_FOR_EACH_OP(X)                                                                    \
  X(add, Add, arithmetic, kReals | kComplex, kAlpha, pair)                                         \
  X(sub, Subtract, arithmetic, kNumbers | kComplex, kAlpha | kSubtracts, pair)                     \
  X(rsub, Subtract, arithmetic, kNumbers | kComplex, kAlpha | kSubtracts, swapped)                 \
  X(mul, Multiply, arithmetic, kReals | kComplex, kPlain, pair)                                    \
  X(div, Divide, floating, kFloats | kComplex, kPlain, pair)                                       \
  X(trunc_divide, TruncDivide, arithmetic, kNumbers, kDivides, pair)                               \
  X(floor_divide, FloorDivide, arithmetic, kNumbers, kDivides, pair)                               \
  X(remainder, Remainder, arithmetic, kNumbers, kDivides, pair)                                    \
  X(fmod, Fmod, arithmetic, kNumbers, kDivides, pair)                                              \
  X(maximum, Maximum, arithmetic, kReals, kPlain, pair)                                            \
  X(minimum, Minimum, arithmetic, kReals, kPlain, pair)                                            \
  X(fmax, MaximumNumber, arithmetic, kReals, kPlain, pair)                                         \
  X(fmin, MinimumNumber, arithmetic, kReals, kPlain, pair)                                         \
  X(absdiff, AbsoluteDifference, arithmetic, kReals, kPlain, pair)                                 \
  X(eq, Equal, comparison, kReals | kComplex, kPlain, pair)                                        \
  X(ne, NotEqual, comparison, kReals | kComplex, kPlain, pair)                                     \
  X(lt, Less, comparison, kReals, kPlain, pair)                                                    \
  X(le, LessEqual, comparison, kReals, kPlain, pair)                                               \
  X(gt, Less, comparison, kReals, kPlain, swapped)                                                 \
  X(ge, LessEqual, comparison, kReals, kPlain, swapped)                                            \
  X(isclose, IsClose, closeness, kAll, kPlain, pair)                                               \
  X(allclose, IsClose, closeness, kAll, kReduces, pair)                                            \
  X(equal, Equal, comparison, kAll, kReduces | kSameShape, pair)                                   \
  X(pow, Power, arithmetic, kNumbers, kPlain, power)                                               \
  X(atan2, Arctangent, floating, kFloats, kPlain, pair)                                            \
  X(hypot, Hypotenuse, arithmetic, kFloats, kPlain, pair)                                          \
  X(copysign, CopySign, floating, kFloats, kPlain, pair)                                           \
  X(bitwise_and, And, arithmetic, kIntegral, kPlain, pair)                                         \
  X(bitwise_or, Or, arithmetic, kIntegral, kPlain, pair)                                           \
  X(bitwise_xor, Xor, arithmetic, kIntegral, kPlain, pair)                                         \
  X(bitwise_left_shift, ShiftLeft, arithmetic, kIntegers, kPlain, pair)                            \
  X(bitwise_right_shift, ShiftRight, arithmetic, kIntegers, kPlain, pair)                          \
  X(logical_and, And, logical, kBools, kPlain, pair)                                               \
  X(logical_or, Or, logical, kBools, kPlain, pair)                                                 \
  X(logical_xor, Xor, logical, kBools, kPlain, pair)                                               \
  X(where, Select, arithmetic, kReals | kComplex, kPlain, where)                                   \
  X(masked_fill, Select, assignment, kReals, kPlain, masked_fill)                                  \
  X(clamp, Clamp, arithmetic, kNumbers, kPlain, clamp)                                             \
  X(clamp_min, AtLeast, arithmetic, kReals, kPlain, clamp_min)                                     \
  X(clamp_max, AtMost, arithmetic, kReals, kPlain, clamp_max)                                      \
  X(lerp, Interpolate, arithmetic, kFloats, kPlain, lerp)                                          \
  X(addcmul, AddMultiplied, arithmetic, kNumbers, kValue, product)                                 \
  X(addcdiv, AddDivided, arithmetic, kFloats, kValue, product)                                     \
  X(affine, Affine, arithmetic, kNumbers, kPlain, affine)                                          \
  X(copy, Identity, assignment, kReals | kComplex, kPlain, copy)                                   \
  X(masked_scatter, Select, assignment, kReals, kScatters, scatter)                                \
  X(dist, AbsoluteDifference, arithmetic, kFloats, kReduces | kSubtracts, pair)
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
