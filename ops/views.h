// What makes a view usable. Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative. The others count on it.
[[nodiscard]] bool check_shape(const char* argument, const Shape& shape, Status& status);

// Whether the strides are so small that every element can surely be addressed.
inline bool has_small_strides(const View& view) {
  if (kIsCompact || sizeof(Index) < 8 || view.shape.rank > kMaxRank) return false;
  if (view.strides == nullptr) return view.shape.rank == 0;
  uint64_t bits = 0;
  for (int d = 0; d < view.shape.rank; ++d) bits |= view.shape.sizes[d] | view.strides[d];
  return bits >> 26 == 0;
}

// Checks that every element can be addressed.
[[nodiscard]] bool check_strides(const char* argument, const View& view, Status& status);

[[nodiscard]] bool check_pointer(const char* argument, const View& view, Status& status);

[[nodiscard]] inline bool check_memory(const char* argument, const View& view, Status& status) {
  return check_shape(argument, view.shape, status) && check_pointer(argument, view, status) &&
         check_strides(argument, view, status);
}

}  // namespace lanewise::detail
