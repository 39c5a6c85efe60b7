// Which loop runs an op, and the casts around it.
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

  bool operator==(CastPath other) const { return via == other.via && loop == other.loop; }

  DType via;
  DType loop;
};

struct KernelConfig {
  bool casts() const { return row == static_cast<int>(Op::copy); }
  Slots inputs() const { return {kLeft, kOpInfos[row].arity}; }
  Slots tensors() const { return {kOut, kOpInfos[row].arity}; }

  Signature signature() const { return signature(kOpInfos[row].arity); }
  Signature signature(int arity) const {
    return {cast_paths[arity == 3 ? kRight : kLeft].loop, cast_paths[arity].loop};
  }

  int row;  // In kOpInfos.
  CastPath cast_paths[kSlotCount];

  // Whether the host can read the input. Beside tensors on a device, it is then a single value.
  bool on_host[kSlotCount] = {};

  Params params{};
};

}  // namespace lanewise::detail
