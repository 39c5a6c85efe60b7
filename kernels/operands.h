// An op's operands, in the order in which its caller passes them.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

constexpr int kMaxOperands = 3;

struct OperandList {
  constexpr int count() const { return names[1] == nullptr ? 1 : names[2] == nullptr ? 2 : 3; }

  const char* names[kMaxOperands];
  Slot slots[kMaxOperands] = {kLeft, kRight, kThird};  // kOut for one that no loop reads.
  int8_t mask = -1;  // The operand, if any, that is a bool and takes no part in promotion.
};

namespace operands {
inline constexpr OperandList single{{"self"}};
inline constexpr OperandList pair{{"self", "other"}};
inline constexpr OperandList swapped{{"self", "other"}, {kRight, kLeft}};
inline constexpr OperandList power{{"self", "exponent"}};
inline constexpr OperandList where{{"condition", "self", "other"}, {kLeft, kRight, kThird}, 0};
inline constexpr OperandList masked_fill{{"self", "mask", "value"}, {kThird, kLeft, kRight}, 1};
inline constexpr OperandList clamp{{"self", "min", "max"}};
inline constexpr OperandList clamp_min{{"self", "min"}};
inline constexpr OperandList clamp_max{{"self", "max"}};
inline constexpr OperandList lerp{{"self", "end", "weight"}};
inline constexpr OperandList product{{"self", "tensor1", "tensor2"}};
inline constexpr OperandList affine{{"self", "mul", "add"}};
inline constexpr OperandList quantized{{"self", "scale", "zero_point"}};
inline constexpr OperandList copy{{"self", "src"}, {kOut, kLeft}};
inline constexpr OperandList scatter{{"self", "mask", "source"}, {kRight, kLeft, kOut}, 1};
}  // namespace operands

}  // namespace lanewise::detail
