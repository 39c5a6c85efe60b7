// Allocates and resizes outputs.
#pragma once

#include <ATen/core/Tensor.h>

namespace lanewise::torch_adapter {

// No strides stand for row-major ones.
at::Tensor new_output(at::IntArrayRef shape, at::IntArrayRef strides, at::ScalarType type,
                      at::Device device);

// `out` has another shape. Warns unless it was empty.
void resize_output(at::IntArrayRef shape, at::IntArrayRef strides, const at::Tensor& out);

}  // namespace lanewise::torch_adapter
