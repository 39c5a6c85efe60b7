// The fast path for a call of so few elements that a schedule would cost more than the work. It
// copies each tensor that is strided or broadcast into a dense one of the output's shape. A copy
// within one dtype may be larger. The compact core has no such path.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "ops/promotion.h"

namespace lanewise::detail::fast_path {

constexpr Index kTinyCount = 256;

// Takes what is_plain_call does. It runs the call, or returns false and writes nothing.
bool try_tiny_call(SelectedOp op, const Operands& operands, const MutableView& out,
                   const Options& options, const KernelTable& table);

}  // namespace lanewise::detail::fast_path
