// Bounds on the absolute values of a tensor or a number.
#pragma once

#include <ATen/core/ivalue.h>

#include <limits>

namespace lanewise::torch_adapter {

// By default, nothing is known.
struct Magnitudes {
  double least = 0;                                       // Of the values other than 0.
  double most = std::numeric_limits<double>::infinity();  // Also for a NaN.
  bool has_zero = true;
};

// It does not look where that would wait for a GPU, or put a branch on data into a trace.
Magnitudes magnitudes_of(const c10::IValue& value);

}  // namespace lanewise::torch_adapter
