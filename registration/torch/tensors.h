// Translates torch's tensors, scalars and errors to and from the core's.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include "kernels/op_info.h"
#include "lanewise.h"

namespace lanewise::torch_adapter {

#ifdef LANEWISE_WITH_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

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

bool has_dtype(at::ScalarType type);
DType to_dtype(Argument argument, at::ScalarType type);
at::ScalarType to_scalar_type(DType dtype);

// A symbolic number becomes a 1 of its type.
Scalar to_scalar(const c10::IValue& number);

// Whether it is an ordinary strided CPU or CUDA tensor.
bool is_dense(const at::Tensor& tensor);

// Whether it is dense, has one of our dtypes, and its memory holds its values as they are.
bool is_plain(const at::Tensor& x);

// Whether an op on it needs a derivative, in either mode.
bool is_tracked(const at::Tensor& x);

// Raises unless it is dense and its storage holds all its elements.
void check_tensor(Argument argument, const at::Tensor& tensor);

// Raises unless it is on the meta device too, or is a 0-dim tensor on the CPU.
void check_beside_meta(Argument argument, const at::Tensor& tensor);

// These refer to the tensor's data and metadata.
View to_view(Argument argument, const at::Tensor& tensor);
Operand to_operand(Argument argument, const at::Tensor& tensor);
MutableView to_mutable_view(const at::Tensor& tensor, DType dtype);

// What promotion sees of a tensor or a number: a tensor has its rank, but no sizes and no data.
Operand stand_in(Argument argument, const c10::IValue& value);

at::DimVector sizes_of(const detail::Broadcast& broadcast);

// allclose and equal, whose `out` is any tensor of one element.
inline bool gives_verdict(const detail::OpInfo& row) { return row.reduces() && !row.takes_norm(); }

inline Shape to_shape(at::IntArrayRef sizes) {
  return {sizes.data(), static_cast<int>(sizes.size())};
}

}  // namespace lanewise::torch_adapter
