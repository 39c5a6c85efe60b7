// The commonest calls, which need neither the general checks nor a schedule: a small elementwise op
// on dense tensors of one dtype. An operand has the output's shape, or is a row, a column or a
// number, and shares all of its memory with the output or none. A small dense cast is one too, and
// so is a tiny tensor that is promoted to the float32 or float64 beside it.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "ops/promotion.h"

namespace lanewise::detail {

// Takes any arguments. It runs the call, or returns false and leaves that to the general path.
bool try_fast_path(Op op, const Operands& operands, const MutableView& out, const Options& options,
                   const KernelTable& table);

}  // namespace lanewise::detail
