// The names of each op's overloads, which are ATen's. torch and ExecuTorch both register these.
#pragma once

#include <initializer_list>

#include "kernels/op_info.h"

namespace lanewise::detail {

// The overload names for one mix of tensors and scalars. Null stands for no such form.
struct Variant {
  const char* kinds = nullptr;
  const char* functional = nullptr;
  const char* out = nullptr;
  const char* in_place = nullptr;
};

struct Variants {
  constexpr Variants(std::initializer_list<Variant> list = {}) {
    for (const Variant& variant : list) all[count++] = variant;
  }

  Variant all[4];
  int count = 0;
};

// The op table's `overloads` column. Called without an overload, torch tries them in this order. A
// tensor that meets a Scalar argument is printed into an error that nobody sees, so those with more
// tensors go first.
namespace overload_styles {

constexpr Variant kRight{"TS", "Scalar", "Scalar_out", "Scalar"};
constexpr Variant kLeft{"ST", "Scalar_Tensor", "Scalar_Tensor_out"};
constexpr Variant kOnlyRight{"TS", "Scalar", "Scalar_out"};
constexpr Variant kTensorOut{"TT", "Tensor", "Tensor_out", "Tensor"};

constexpr Variants none{};
constexpr Variants unary{{"T", "", "out", ""}};
constexpr Variants predicate{{"T", "", "out"}};
constexpr Variants standard{{"TT", "Tensor", "out", "Tensor"}, kRight, kLeft};
constexpr Variants tensor_out{kTensorOut, kRight, kLeft};
constexpr Variants unnamed{{"TT", "", "out", ""}, kRight, kLeft};
constexpr Variants no_in_place{{"TT", "", "out"}, kOnlyRight, kLeft};
constexpr Variants verdict{{"TT", "Tensor", "out"}, kOnlyRight, kLeft};
constexpr Variants shift{
    kTensorOut, {"TS", "Tensor_Scalar", "Tensor_Scalar_out", "Tensor_Scalar"}, kLeft};
constexpr Variants three_tensors{{"TTT", "", "out", ""}};
constexpr Variants last_scalar{{"TTT", "Tensor", "Tensor_out", "Tensor"},
                               {"TTS", "Scalar", "Scalar_out", "Scalar"}};

constexpr Variants rsub{{"TT", "Tensor", "Tensor_out"}, kOnlyRight, kLeft};
constexpr Variants floor_divide{{"TT", "", "out", "Tensor"}, kRight, kLeft};
constexpr Variants pow{{"TT", "Tensor_Tensor", "Tensor_Tensor_out", "Tensor"},
                       {"TS", "Tensor_Scalar", "Tensor_Scalar_out", "Scalar"},
                       {"ST", "Scalar", "Scalar_out"}};
constexpr Variants copy{{"TT", "", "out", ""}, kRight};
constexpr Variants where{{"TTT", "self", "self_out"},
                         {"TTS", "ScalarOther", "ScalarOther_out"},
                         {"TST", "ScalarSelf", "ScalarSelf_out"},
                         {"TSS", "Scalar", "Scalar_out"}};
constexpr Variants clamp{{"Ttt", "Tensor", "Tensor_out", "Tensor"}, {"Tss", "", "out", ""}};
constexpr Variants bound{kTensorOut, {"TS", "", "out", ""}};
constexpr Variants affine{{"TTT", "Tensor", "out", "Tensor"},
                          {"TTS", "Tensor_Scalar", "Tensor_Scalar_out", "Tensor_Scalar"},
                          {"TST", "Scalar_Tensor", "Scalar_Tensor_out", "Scalar_Tensor"},
                          {"TSS", "Scalar", "Scalar_out", "Scalar"}};
constexpr Variants quantized{{"TTT", "Tensor", "out"},
                             {"TTS", "Tensor_Scalar", "Tensor_Scalar_out"},
                             {"TST", "Scalar_Tensor", "Scalar_Tensor_out"},
                             {"TSS", "Scalar", "Scalar_out"}};

}  // namespace overload_styles

constexpr Variants variants_of(Op op) {
#define LANEWISE_STYLE(name, functor, kind, arity, family, domain, flags, operands, options, \
                       overloads, ...)                                                       \
  overload_styles::overloads,
  constexpr Variants kAll[] = {LANEWISE_FOR_EACH_OP(LANEWISE_STYLE)};
#undef LANEWISE_STYLE
  return kAll[static_cast<int>(op)];
}

// Beside each of div's variants is one that takes a rounding mode.
inline constexpr Variant kDivWithMode[] = {{"TT", "Tensor_mode", "out_mode", "Tensor_mode"},
                                           {"TS", "Scalar_mode", "Scalar_mode_out", "Scalar_mode"},
                                           {"ST", "Scalar_Tensor_mode", "Scalar_Tensor_mode_out"}};

}  // namespace lanewise::detail
