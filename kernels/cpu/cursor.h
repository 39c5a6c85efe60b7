// Walks an iteration space in its order, in runs along the innermost dimension.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

class Cursor {
 public:
  Cursor(const IterationSpace& space, const View* views, Index position) : space_(space) {
    for (int slot = 0; slot < kSlotCount; ++slot) {
      at[slot] = static_cast<char*>(const_cast<void*>(views[slot].data));
    }
    for (int d = 0; d < space.rank; position /= space.dims[d++].size) {
      index_[d] = 0;
      move(d, position % space.dims[d].size);
    }
  }

  Index run() const { return space_.rank == 0 ? 1 : space_.dims[0].size - index_[0]; }
  Index stride(Slot slot) const { return space_.rank == 0 ? 0 : space_.dims[0].stride[slot]; }

  // The same for the runs that follow each other along the second dimension.
  Index runs() const { return space_.rank < 2 ? 1 : space_.dims[1].size - index_[1]; }
  Index step(Slot slot) const { return space_.rank < 2 ? 0 : space_.dims[1].stride[slot]; }

  // Along a dimension, at most to its end. Past the end of the space it starts again.
  void advance(Index count, int d = 0) {
    for (; d < space_.rank; ++d, count = 1) {
      if (index_[d] + count < space_.dims[d].size) return move(d, count);
      move(d, -index_[d]);
    }
  }

  char* at[kSlotCount];

 private:
  void move(int d, Index by) {
    index_[d] += by;
    for (int slot = 0; slot < kSlotCount; ++slot) at[slot] += by * space_.dims[d].stride[slot];
  }

  const IterationSpace& space_;
  Index index_[kMaxRank];
};

}  // namespace lanewise::detail
