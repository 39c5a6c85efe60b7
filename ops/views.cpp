#include "ops/views.h"

#include "kernels/functors/numeric.h"

namespace lanewise::detail {
namespace {

// Whether every byte of the tensor is within an Index of its first, with room to add two such.
bool has_addressable_strides(const View& view) {
  size_t reach = 1;
  for (int d = 0; d < view.shape.rank; ++d) {
    const uint64_t steps = view.shape.sizes[d] - 1;
    if (steps == 0) continue;
    const uint64_t stride = view.strides ? magnitude(view.strides[d]) : reach;
    size_t extra = 0;
    if (stride == 0) continue;
    if ((stride | steps) > SIZE_MAX ||
        __builtin_mul_overflow(static_cast<size_t>(stride), static_cast<size_t>(steps), &extra) ||
        __builtin_add_overflow(reach, extra, &reach)) {
      return false;
    }
  }
  return reach <= size_t{PTRDIFF_MAX / 4} >> __builtin_ctz(size_of(view.dtype));
}

}  // namespace

bool check_shape(const char* argument, const Shape& shape, Status& status) {
  if (shape.rank < 0 || (shape.rank > 0 && shape.sizes == nullptr))
    return fail(status, Code::invalid_argument, "% has rank % but no sizes", argument, shape.rank);
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.sizes[d] >= 0) continue;
    return fail(status, Code::invalid_argument, "% has a negative size in shape %", argument,
                shape);
  }
  return true;
}

bool check_strides(const char* argument, const View& view, Status& status) {
  return has_addressable_strides(view) || is_empty(view.shape) ||
         fail(status, Code::limit_exceeded, "% of shape % spans more memory than can be addressed",
              argument, view.shape);
}

bool check_pointer(const char* argument, const View& view, Status& status) {
  return view.data != nullptr || is_empty(view.shape) ||
         fail(status, Code::invalid_argument, "% has shape % but no data", argument, view.shape);
}

}  // namespace lanewise::detail
