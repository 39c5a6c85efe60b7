// Which dtype a result has, and in which dtypes the loop reads its operands.
#pragma once

#include <optional>

#include "kernels/math/recipe.h"
#include "lanewise.h"

namespace lanewise::detail {

// torch.result_type, and NumPy's answer where torch has none. Nothing for uint64 with a signed
// integer of the same standing.
std::optional<DType> promote(const Operand& a, const Operand& b, DType default_float);

// These fill in the routes and the wide constant of a recipe whose row and `on_host` are set. They
// read the value of a 0-dim operand on the host, which changes the loop but never the result.
void route_arithmetic(const Operand& left, const Operand& right, DType result, Recipe& recipe);
void route_comparison(const Operand& left, const Operand& right, Recipe& recipe);

}  // namespace lanewise::detail
