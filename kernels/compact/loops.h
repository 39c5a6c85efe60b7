// The loops of the compact build: one for each functor and dtype, which takes any strides.
#pragma once

#include <optional>

#include "kernels/kernel_config.h"

namespace lanewise::detail::compact {

// Elements at equal distances, in bytes.
struct StridedRow {
  char* data;
  Index stride;
};

using StridedRows = StridedRow[kSlotCount];

struct Arguments {
  const Params& params;

  // Made once for a call, since its constructor works in double.
  std::optional<IsClose> is_close;
};

// The count is at least 1. A loop for 16-bit floats reads and writes float32, unless it selects.
using Loop = void (*)(const StridedRows& lines, Index count, const Arguments& arguments);
Loop loop_for(int row, Signature signature);

// Both lines may be the same.
using Convert = void (*)(const StridedRow& to, const StridedRow& from, Index count);
Convert converter_for(DType from, DType to);

}  // namespace lanewise::detail::compact
