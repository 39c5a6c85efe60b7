// Runs one op on torch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "lanewise.h"

namespace lanewise::torch_adapter {

// A tensor or a scalar argument.
struct Input {
  Input(const at::Tensor& value) : tensor(&value) {}
  Input(const at::Scalar& value) : scalar(&value) {}

  const at::Tensor* tensor = nullptr;
  const at::Scalar* scalar = nullptr;
};

struct Request {
  const char* name;  // As the user called it.
  Op op;
  Options options{};
};

at::Tensor invoke(Request request, Input self, Input other);
void invoke_out(Request request, Input self, Input other, const at::Tensor& out);

}  // namespace lanewise::torch_adapter
