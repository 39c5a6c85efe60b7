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

// Called without an overload, torch tries them in this order. A tensor that meets a Scalar argument
// is printed into an error that nobody sees, so those with more tensors go first.
constexpr Variants variants_of(Op op) {
  const Variant right{"TS", "Scalar", "Scalar_out", "Scalar"};
  const Variant left{"ST", "Scalar_Tensor", "Scalar_Tensor_out"};
  const Variant only_right{"TS", "Scalar", "Scalar_out"};
  const Variant tensor_out{"TT", "Tensor", "Tensor_out", "Tensor"};
  switch (op) {
    case Op::trunc_divide:
    case Op::clamp_min:
    case Op::clamp_max:
      return {};
    case Op::rsub:
      return {{"TT", "Tensor", "Tensor_out"}, only_right, left};
    case Op::floor_divide:
      return {{"TT", "", "out", "Tensor"}, right, left};
    case Op::maximum:
    case Op::minimum:
    case Op::fmax:
    case Op::fmin:
    case Op::isclose:
    case Op::dist:
      return {{"TT", "", "out"}, only_right, left};
    case Op::allclose:
    case Op::equal:
      return {{"TT", "Tensor", "out"}, only_right, left};
    case Op::atan2:
    case Op::hypot:
    case Op::logical_and:
    case Op::logical_or:
    case Op::logical_xor:
      return {{"TT", "", "out", ""}, right, left};
    case Op::remainder:
    case Op::fmod:
    case Op::bitwise_and:
    case Op::bitwise_or:
    case Op::bitwise_xor:
      return {tensor_out, right, left};
    case Op::bitwise_left_shift:
    case Op::bitwise_right_shift:
      return {tensor_out, {"TS", "Tensor_Scalar", "Tensor_Scalar_out", "Tensor_Scalar"}, left};
    case Op::pow:
      return {{"TT", "Tensor_Tensor", "Tensor_Tensor_out", "Tensor"},
              {"TS", "Tensor_Scalar", "Tensor_Scalar_out", "Scalar"},
              {"ST", "Scalar", "Scalar_out"}};
    case Op::copy:
      return {{"TT", "", "out", ""}, right};
    case Op::where:
      return {{"TTT", "self", "self_out"},
              {"TTS", "ScalarOther", "ScalarOther_out"},
              {"TST", "ScalarSelf", "ScalarSelf_out"},
              {"TSS", "Scalar", "Scalar_out"}};
    case Op::masked_fill:
    case Op::lerp:
      return {{"TTT", "Tensor", "Tensor_out", "Tensor"}, {"TTS", "Scalar", "Scalar_out", "Scalar"}};
    case Op::clamp:
      return {{"Ttt", "Tensor", "Tensor_out", "Tensor"}, {"Tss", "", "out", ""}};
    case Op::affine:
      return {{"TTT", "Tensor", "out", "Tensor"},
              {"TTS", "Tensor_Scalar", "Tensor_Scalar_out", "Tensor_Scalar"},
              {"TST", "Scalar_Tensor", "Scalar_Tensor_out", "Scalar_Tensor"},
              {"TSS", "Scalar", "Scalar_out", "Scalar"}};
    default:
      break;
  }
  const OpInfo& row = info_of(op);
  if (row.operands.count() == 3) return {{"TTT", "", "out", ""}};
  if (row.family == Family::comparison) return {tensor_out, right, left};
  return {{"TT", "Tensor", "out", "Tensor"}, right, left};
}

// Beside each of div's variants is one that takes a rounding mode.
inline constexpr Variant kDivWithMode[] = {{"TT", "Tensor_mode", "out_mode", "Tensor_mode"},
                                           {"TS", "Scalar_mode", "Scalar_mode_out", "Scalar_mode"},
                                           {"ST", "Scalar_Tensor_mode", "Scalar_Tensor_mode_out"}};

}  // namespace lanewise::detail
