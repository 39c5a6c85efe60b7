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

// For a list of inputs, with no regard to their dtypes. As above, the first gives none for a
// row-major result.
at::DimVector strides_following(at::TensorList inputs, at::IntArrayRef shape);
c10::SymDimVector strides_following(at::TensorList inputs, c10::SymIntArrayRef shape);

// Stretches `shape` to hold an input's sizes. A size that depends on data is taken not to stretch,
// and is checked when the graph runs.
void broadcast_with(Argument input, c10::SymIntArrayRef sizes, c10::SymDimVector& shape);

}  // namespace lanewise::torch_adapter
