// ExecuTorch's tensors as the core's views.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

#include "lanewise.h"

namespace lanewise::et {

using executorch::aten::Tensor;

// A call keeps the shapes of four tensors on the stack.
#ifdef LANEWISE_COMPACT
constexpr int kMostDimensions = 8;
#else
constexpr int kMostDimensions = kMaxRank;
#endif

// A view, with its sizes and strides widened from ExecuTorch's 32 bits.
class TensorView {
 public:
  TensorView() = default;
  TensorView(const TensorView&) = delete;

  // `argument` names the tensor in an error.
  [[nodiscard]] bool read(const char* argument, const Tensor& tensor, Status& status);

  const MutableView& view() const { return view_; }

 private:
  bool read_dim_order(const char* argument, const Tensor& tensor, Status& status);

  MutableView view_;
  int64_t sizes_[kMostDimensions];
  int64_t strides_[kMostDimensions];
};

// From the number of a ScalarType.
[[nodiscard]] bool read_dtype(const char* argument, int64_t type, DType& dtype, Status& status);

// False if the tensor's rank, or the memory planned for it, does not allow that shape.
bool resize(Tensor& tensor, Shape shape);

}  // namespace lanewise::et
