// The broadcast planner: it reduces a call to the fewest dimensions that describe it.
#pragma once

#include "detail/view.h"
#include "kernels/core/fail.h"

namespace lanewise::detail {

// The tensors of a call, in the order in which they decide the order of dimensions. A slot that the
// op does not use holds a default View.
enum Slot : uint8_t { kOut, kLeft, kRight, kThird, kSlotCount };

// The first output of a fused program, its inputs, and then its other outputs.
constexpr int kFusedSlots = kIsCompact ? 9 : 17;

template <int kTensors>
using ViewsOf = View[kTensors];
using Views = ViewsOf<kSlotCount>;
using FusedViews = ViewsOf<kFusedSlots>;

inline constexpr Slot kSlots[] = {kOut, kLeft, kRight, kThird};

// A range of them.
struct Slots {
  const Slot* begin() const { return kSlots + first; }
  const Slot* end() const { return kSlots + last + 1; }

  int first, last;
};

template <int kTensors>
struct DimOf {
  Index size;
  Index stride[kTensors];  // In bytes; 0 where the tensor is stretched.
};

template <int kTensors>
struct IterationSpaceOf {
  // Before merging. Dimensions of size 1 are dropped, so 64 would overflow the element count. A
  // microcontroller saves stack, and merges whenever it is full.
  // The inputs of a program have at most kMaxRank.
  static constexpr int kCapacity = kTensors == kFusedSlots            ? kMaxRank
                                   : kIsCompact && sizeof(Index) == 4 ? kMaxRank + 1
                                                                      : 4 * kMaxRank;

  Index count;                      // Elements. When it is 0, nothing else is set.
  int rank;                         // At most kMaxRank; 0 for a single element.
  DimOf<kTensors> dims[kCapacity];  // Innermost first, each of size 2 or more.
};

using Dim = DimOf<kSlotCount>;
using IterationSpace = IterationSpaceOf<kSlotCount>;
using FusedSpace = IterationSpaceOf<kFusedSlots>;

// The size of dimension `back`, counted from the last; 1 where the shape has run out.
LANEWISE_INLINE_UNLESS_COMPACT int64_t size_from_back(const Shape& shape, int back) {
  return back < shape.rank ? shape.sizes[shape.rank - 1 - back] : 1;
}

inline bool is_empty(Shape shape) {
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.sizes[d] == 0) return true;
  }
  return false;
}

// Up to three shapes that are broadcast against each other. Those left out are 0-dim.
struct Broadcast {
  // Whether they broadcast, to a shape whose element count fits in an Index.
  [[nodiscard]] bool check(const char* const* names, Status& status) const;

  LANEWISE_INLINE_UNLESS_COMPACT int rank() const {
    return larger(larger(shapes[0].rank, shapes[1].rank), shapes[2].rank);
  }
  bool is_empty() const {
    return detail::is_empty(shapes[0]) || detail::is_empty(shapes[1]) ||
           detail::is_empty(shapes[2]);
  }

  // The size of dimension `back` of the result, for shapes that passed the check.
  LANEWISE_INLINE_UNLESS_COMPACT int64_t size(int back) const {
    for (const Shape& shape : shapes) {
      if (const int64_t own = size_from_back(shape, back); own != 1) return own;
    }
    return 1;
  }

  Shape shapes[3];
};

enum class Visit : uint8_t {
  distinct,   // Leaves out the dimensions along which a reduction would only meet the same values.
  every,      // Every element, in the order that suits memory.
  row_major,  // Every element, in the order of their indices.
  numbered,   // As `every`, and the strides of kThird count row-major positions. Not if compact.
  reducing,   // As `every`, for a program whose output is stretched where it reduces.
};

// Lines up the tensors, whose inputs broadcast to `whole`. allclose and its kin pass a 0-dim
// output.
template <int kTensors>
[[nodiscard]] bool make_space(const ViewsOf<kTensors>& views, const Broadcast& whole, Visit visit,
                              IterationSpaceOf<kTensors>& space, Status& status);

// Moves the dimensions along which the output is stretched inside the others, or else outside them.
// Returns how many values each element of the output has.
Index group_reduced_dimensions(FusedSpace& space, bool inside);

}  // namespace lanewise::detail
