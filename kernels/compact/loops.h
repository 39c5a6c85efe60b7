// The compact core's loops for any strides: one for each functor and dtype.
#pragma once

#include <optional>

#include "kernels/cpu/kernel_table.h"
#include "kernels/kernel_config.h"

namespace lanewise::detail::compact {

// Elements at equal distances, in bytes.
struct StridedRow {
  char* data;
  Index stride;
};

LANEWISE_ALWAYS_INLINE StridedRow line_of(const Place& place) { return {place.data, place.stride}; }

struct Arguments {
  const Params& params;

  // Made once for a call, since its constructor works in double.
  std::optional<IsClose> is_close;
};

// It does the first row, which is not empty. A loop for 16-bit floats reads and writes float32,
// unless it selects.
using Loop = void (*)(const Rows& rows, const Arguments& arguments);
Loop loop_for(int row, Signature signature);

// Both lines may be the same.
using Convert = void (*)(const StridedRow& to, const StridedRow& from, Index count);
Convert converter_for(DType from, DType to);

}  // namespace lanewise::detail::compact
