// What a backend needs to know about a checked call, besides its iteration space.
#pragma once

#include "kernels/core/iteration_space.h"
#include "kernels/op_info.h"

namespace lanewise::detail {

// An input is converted from its own dtype to `via` and then to `loop`; the output goes the other
// way. Steps between equal dtypes cost nothing.
struct CastPath {
  // Whether the input is one float32 value beside a loop over 16-bit floats. It has to reach the
  // loop as a constant operand, or it would be rounded.
  bool is_wide_constant() const { return via == DType::float32 && is_16_bit_float(loop); }

  DType via;
  DType loop;
};

struct KernelConfig {
  Slots inputs() const { return {kLeft, kOpInfos[row].inputs}; }
  Slots tensors() const { return {kOut, kOpInfos[row].inputs}; }

  Signature signature() const {
    const int inputs = kOpInfos[row].inputs;
    return {cast_paths[inputs == 3 ? kRight : kLeft].loop, cast_paths[inputs].loop};
  }

  int row;  // In kOpInfos.
  CastPath cast_paths[kSlotCount];
  Params params;

  // Whether the host can read the input. Beside tensors on a device, it is then a single value.
  bool on_host[kSlotCount] = {};
};

}  // namespace lanewise::detail
