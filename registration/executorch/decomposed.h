// The quantize and dequantize ops of the namespace quantized_decomposed, as calls of Lanewise's.
#pragma once

#include "registration/executorch/request.h"

// The op, what a scale is for, and the overload.
#define LANEWISE_FOR_EACH_DECOMPOSED_KERNEL(X) \
  X(quantize, per_tensor, out)                 \
  X(quantize, per_tensor, Tensor_out)          \
  X(quantize, per_channel, out)                \
  X(quantize, per_token, out)                  \
  X(dequantize, per_tensor, out)               \
  X(dequantize, per_tensor, Tensor_out)        \
  X(dequantize, per_channel, out)              \
  X(dequantize, per_token, out)

namespace lanewise::et {

class DecomposedRequest : public Request {
 public:
  using Request::Request;

  // The result has the dtype of `out`.
  [[nodiscard]] bool read(KernelKind form, Arguments arguments, DType out);

 private:
  bool reshape(int index, Shape shape);

  int64_t sizes_[kMostDimensions];  // Of the scales and zero points, against the input.
};

// Whether ExecuTorch's kernel takes a dtype on the stack that Lanewise's does not. It aborts on
// others.
bool has_dtype_of_executorch(Op op, Arguments stack);

}  // namespace lanewise::et
