// What a backend needs to know about a checked call, besides its plan.
#pragma once

#include "kernels/core/plan.h"
#include "kernels/math/table.h"

namespace lanewise::detail {

// An input is converted from its own dtype to `via` and then to `loop`; the output goes the other
// way. Steps between equal dtypes cost nothing.
struct Route {
  // Whether the input is one float32 value beside a loop over 16-bit floats. It has to reach the
  // loop as a constant operand, or it would be rounded.
  bool is_wide_constant() const { return via == DType::float32 && is_16_bit_float(loop); }

  DType via;
  DType loop;
};

struct Recipe {
  Slots inputs() const { return {kLeft, kRows[row].inputs}; }
  Slots tensors() const { return {kOut, kRows[row].inputs}; }

  Signature signature() const {
    const int inputs = kRows[row].inputs;
    return {routes[inputs == 3 ? kRight : kLeft].loop, routes[inputs].loop};
  }

  int row;  // In kRows.
  Route routes[kSlotCount];
  Params params;

  // Whether the host can read the input. Beside tensors on a device, it is then a single value.
  bool on_host[kSlotCount] = {};
};

}  // namespace lanewise::detail
