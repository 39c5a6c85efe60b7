// What a backend needs to know about a checked call, besides its plan.
#pragma once

#include "kernels/core/plan.h"
#include "kernels/math/table.h"

namespace lanewise::detail {

// An input is converted from its own dtype to `via` and then to `loop`; the output goes the other
// way. Steps between equal dtypes cost nothing.
struct Route {
  DType via;
  DType loop;
};

struct Recipe {
  int row;  // In kRows.
  Route routes[kSlotCount];
  Params params;

  // The input, if any, that is one float32 value beside a loop over 16-bit floats. It has to reach
  // the loop as its constant operand, or it would be rounded.
  Slot wide_constant = kOut;

  // Whether the host can read the input. Beside tensors on a device, it is then a single value.
  bool on_host[kSlotCount] = {};
};

}  // namespace lanewise::detail
