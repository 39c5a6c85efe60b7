// Ops that come to less than their loop does: a fill, a copy or a reciprocal.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/device.h"

namespace lanewise::detail {

inline bool may_have_shortcut(Op op) {
  return op == Op::pow || op == Op::isnan || op == Op::isinf || op == Op::isfinite;
}

// Rewrites the call of an op as a cheaper one with the same results, if there is one.
void take_shortcut(const KernelTable& table, Step& step, Views& views, IterationSpace& space);

}  // namespace lanewise::detail
