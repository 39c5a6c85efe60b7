// Runs one op on torch's tensors.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

// Returns the result, or `out`. After an error no tensor's elements have changed.
at::Tensor invoke(const Request& request);

}  // namespace lanewise::torch_adapter
