// Allocates and resizes outputs, with the strides that ATen would give them.
#pragma once

#include <ATen/core/Tensor.h>

namespace lanewise::torch_adapter {

// The inputs of a call in ATen's order of precedence. Null stands for a scalar.
struct Inputs {
  const at::Tensor* first;
  const at::Tensor* second;
  at::ScalarType common;  // The dtype that ATen would convert them to.
};

at::Tensor new_output(Inputs inputs, at::IntArrayRef shape, at::ScalarType type, at::Device device);

// `out` has another shape. Warns unless it was empty.
void resize_output(Inputs inputs, at::IntArrayRef shape, const at::Tensor& out);

}  // namespace lanewise::torch_adapter
