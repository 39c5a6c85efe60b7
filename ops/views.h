// What makes a view usable. Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative. The others count on it.
[[nodiscard]] bool check_shape(const char* argument, const Shape& shape, Status& status);

// Checks that every element can be addressed.
[[nodiscard]] bool check_strides(const char* argument, const View& view, Status& status);

[[nodiscard]] bool check_pointer(const char* argument, const View& view, Status& status);

[[nodiscard]] inline bool check_memory(const char* argument, const View& view, Status& status) {
  return check_shape(argument, view.shape, status) && check_pointer(argument, view, status) &&
         check_strides(argument, view, status);
}

}  // namespace lanewise::detail
