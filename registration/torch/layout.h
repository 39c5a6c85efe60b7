// The strides that ATen would give a result.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

// The shapes of the operands that are broadcast, unless one is symbolic.
std::optional<detail::Broadcast> concrete_shapes(const Request& request);

// None for a row-major result.
at::DimVector result_strides(const Request& request, at::IntArrayRef shape, DType result);

// The same, but for the strides of dimensions of size 1 when some size is symbolic.
c10::SymDimVector symbolic_result_strides(const Request& request, c10::SymIntArrayRef shape,
                                          DType result);

}  // namespace lanewise::torch_adapter
