// Translates torch's tensors, scalars and errors to and from the core's.
#pragma once

#include <ATen/core/Tensor.h>

#include "lanewise.h"

namespace lanewise::torch_adapter {

// Names an argument in an error message.
struct Argument {
  const char* op;
  const char* name;
};

// Raises NotImplementedError for a dtype that the op lacks, and otherwise RuntimeError, like ATen.
[[noreturn]] void raise(const char* op, const Status& status);

inline void raise_if_error(const char* op, const Status& status) {
  if (!status.ok()) raise(op, status);
}

DType to_dtype(Argument argument, at::ScalarType type);
at::ScalarType to_scalar_type(DType dtype);
Scalar to_scalar(Argument argument, const at::Scalar& scalar);

// Raises unless it is an ordinary strided CPU or CUDA tensor whose storage holds all its elements.
void check_tensor(Argument argument, const at::Tensor& tensor);

// These refer to the tensor's data and metadata.
Operand to_operand(Argument argument, const at::Tensor& tensor);
MutableView to_mutable_view(const at::Tensor& tensor, DType dtype);

inline Shape to_shape(at::IntArrayRef sizes) {
  return {sizes.data(), static_cast<int>(sizes.size())};
}

}  // namespace lanewise::torch_adapter
