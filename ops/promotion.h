// Which dtype a result has, and in which dtypes the loop reads its operands.
#pragma once

#include <array>

#include "kernels/selected.h"
#include "lanewise.h"

namespace lanewise::detail {

// In the order of the op's OperandList, and then null.
using Operands = std::array<const Operand*, kMaxOperands>;

inline int count_of(const Operands& operands) {
  return operands[1] == nullptr ? 1 : operands[2] == nullptr ? 2 : 3;
}

// torch.result_type, and NumPy's answer where torch has none.
[[nodiscard]] bool promote(SelectedOp op, const Operands& operands, DType default_float,
                           DType& promoted, Status& status);

// Whether an integer dtype holds the integer.
bool fits(Scalar value, DType dtype);

// The value of a number, or of a 0-dim tensor that the host can read.
Scalar value_of(const Operand& operand);

// Fills in the cast paths of a config whose row and `on_host` are set. It reads the value of a
// 0-dim operand on the host, which changes the loop but never the result.
void choose_casts(SelectedOp op, const Operands& operands, DType result, KernelConfig& config);

}  // namespace lanewise::detail
