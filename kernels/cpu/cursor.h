// Walks a plan in its order, in runs along the innermost dimension.
#pragma once

#include "kernels/core/plan.h"

namespace lanewise::detail {

class Cursor {
 public:
  Cursor(const Plan& plan, const Views& views, Index position) : plan_(plan) {
    for (int slot = 0; slot < kSlotCount; ++slot) {
      at[slot] = static_cast<char*>(const_cast<void*>(views[slot].data));
    }
    for (int d = 0; d < plan.rank; position /= plan.dims[d++].size) {
      index_[d] = 0;
      move(d, position % plan.dims[d].size);
    }
  }

  Index run() const { return plan_.rank == 0 ? 1 : plan_.dims[0].size - index_[0]; }
  Index stride(Slot slot) const { return plan_.rank == 0 ? 0 : plan_.dims[0].stride[slot]; }

  // By at most a run. Past the end it starts again.
  void advance(Index count) {
    for (int d = 0; d < plan_.rank; ++d, count = 1) {
      if (index_[d] + count < plan_.dims[d].size) return move(d, count);
      move(d, -index_[d]);
    }
  }

  char* at[kSlotCount];

 private:
  void move(int d, Index by) {
    index_[d] += by;
    for (int slot = 0; slot < kSlotCount; ++slot) at[slot] += by * plan_.dims[d].stride[slot];
  }

  const Plan& plan_;
  Index index_[kMaxRank];
};

}  // namespace lanewise::detail
