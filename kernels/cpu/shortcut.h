// Ops that come to less than their loop does: a fill, a copy or a reciprocal.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/device.h"

namespace lanewise::detail {

// By its row, since a square is pow with the row of mul.
inline bool may_have_shortcut(const Step& step) {
  const auto row = static_cast<Op>(step.config.row);
  return row == Op::pow || row == Op::isnan || row == Op::isinf || row == Op::isfinite;
}

// Rewrites the call of an op as a cheaper one with the same results, if there is one.
void take_shortcut(const KernelTable& table, Step& step, Views& views, IterationSpace& space);

}  // namespace lanewise::detail
