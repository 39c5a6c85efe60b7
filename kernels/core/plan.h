// The broadcast planner: it reduces a call to the fewest dimensions that describe it.
#pragma once

#include "kernels/core/bits.h"
#include "kernels/core/status.h"
#include "kernels/core/view.h"

namespace lanewise::detail {

// The tensors of a call, in the order in which they decide the order of dimensions.
enum Slot : uint8_t { kOut, kLeft, kRight, kSlotCount };

struct Dim {
  Index size;
  Index stride[kSlotCount];  // In bytes; 0 where the tensor is stretched.
};

struct Plan {
  // Before merging. Dimensions of size 1 are dropped, so 64 would overflow the element count.
  static constexpr int kCapacity = 4 * kMaxRank;

  Index count;          // Elements. When it is 0, nothing else is set.
  int rank;             // At most kMaxRank; 0 for a single element.
  Dim dims[kCapacity];  // Innermost first, each of size 2 or more.
};

// The size of dimension `back`, counted from the last; 1 where the shape has run out.
inline int64_t size_from_back(Shape shape, int back) {
  return back < shape.rank ? shape.sizes[shape.rank - 1 - back] : 1;
}

inline bool is_empty(Shape shape) {
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.sizes[d] == 0) return true;
  }
  return false;
}

// Whether the shapes broadcast, to a shape whose element count fits in an Index.
Status check_broadcast(Shape self, Shape other);

// The size of dimension `back` of the broadcast of two shapes that passed check_broadcast.
inline int64_t broadcast_size(Shape self, Shape other, int back) {
  const int64_t size = size_from_back(self, back);
  return size == 1 ? size_from_back(other, back) : size;
}

// Plans the broadcast of the two inputs. A reduction passes a 0-dim `out`, and dimensions along
// which no tensor moves are then left out.
Status make_plan(const View (&views)[kSlotCount], Plan& plan);

}  // namespace lanewise::detail
