// Runs an op over rows with the best loop for their strides.
#pragma once

#include "kernels/compact/dense_loops.h"
#include "kernels/compact/loops.h"

namespace lanewise::detail::compact {

// Null unless each operand is aligned, and dense or constant along a row. It may swap the operands
// of an op that commutes.
DenseLoop choose_loop(const DenseLoops& loops, Rows& rows);

// Whether there are so many short rows that run_dense tries to join them.
LANEWISE_ALWAYS_INLINE bool may_join(const Rows& rows) { return rows.rows >= 16 && rows.cols < 64; }

// Returns false, with nothing written, if no dense loop takes these rows. They may change.
bool run_dense(const DenseLoops* loops, Rows& rows);

LANEWISE_ALWAYS_INLINE void run_strided(Loop loop, Rows& rows, const Arguments& arguments) {
  for (; rows.rows > 0; --rows.rows) {
    loop(rows, arguments);
    for (int slot = 0; slot < kSlotCount; ++slot) rows[slot].data += rows[slot].step;
  }
}

}  // namespace lanewise::detail::compact
