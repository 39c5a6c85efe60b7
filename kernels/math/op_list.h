// The op table. The Op enum, the CPU loops, the CUDA kernels, the checks and the torch schemas all
// follow from these rows. Append new rows, since an op's place is its value in the enum.
//
//   functor   the scalar definition, in this folder
//   family    how dtypes are promoted and what the result is (Family, in table.h)
//   flags     what else is special (Flag, in table.h)
//   overloads which of ATen's naming patterns its torch overloads follow
#pragma once

// clang-format off
#define LANEWISE_FOR_EACH_OP(X)                                                                  \
  /* name         functor             family         flags                          overloads */ \
  X(add,          Add,                arithmetic,    kAlpha,                        tensor)      \
  X(sub,          Subtract,           arithmetic,    kAlpha | kSubtracts,           tensor)      \
  X(rsub,         Subtract,           arithmetic,    kAlpha | kSubtracts | kSwaps,  tensor_out)  \
  X(mul,          Multiply,           arithmetic,    kPlain,                        tensor)      \
  X(div,          Divide,             true_division, kPlain,                        tensor)      \
  X(trunc_divide, TruncDivide,        arithmetic,    kDivides,                      none)        \
  X(floor_divide, FloorDivide,        arithmetic,    kDivides,                      unnamed)     \
  X(remainder,    Remainder,          arithmetic,    kDivides,                      tensor_out)  \
  X(fmod,         Fmod,               arithmetic,    kDivides,                      tensor_out)  \
  X(maximum,      Maximum,            arithmetic,    kPlain,                        unnamed)     \
  X(minimum,      Minimum,            arithmetic,    kPlain,                        unnamed)     \
  X(fmax,         MaximumNumber,      arithmetic,    kPlain,                        unnamed)     \
  X(fmin,         MinimumNumber,      arithmetic,    kPlain,                        unnamed)     \
  X(absdiff,      AbsoluteDifference, arithmetic,    kPlain,                        tensor)      \
  X(eq,           Equal,              comparison,    kPlain,                        tensor_out)  \
  X(ne,           NotEqual,           comparison,    kPlain,                        tensor_out)  \
  X(lt,           Less,               comparison,    kPlain,                        tensor_out)  \
  X(le,           LessEqual,          comparison,    kPlain,                        tensor_out)  \
  X(gt,           Less,               comparison,    kSwaps,                        tensor_out)  \
  X(ge,           LessEqual,          comparison,    kSwaps,                        tensor_out)  \
  X(isclose,      IsClose,            closeness,     kPlain,                        unnamed)     \
  X(allclose,     IsClose,            closeness,     kReduces,                      tensor)      \
  X(equal,        Equal,              comparison,    kReduces | kSameShape,         tensor)
// clang-format on

namespace lanewise {

enum class Op : unsigned char {
#define LANEWISE_ENUMERATOR(name, ...) name,
  LANEWISE_FOR_EACH_OP(LANEWISE_ENUMERATOR)
#undef LANEWISE_ENUMERATOR
};

}  // namespace lanewise
