// ExecuTorch's tensors as the core's views.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

#include "lanewise.h"

namespace lanewise::et {

using executorch::aten::Tensor;

// A view, with its sizes and strides widened from ExecuTorch's 32 bits.
class TensorView {
 public:
  TensorView() = default;
  TensorView(const TensorView&) = delete;

  // `argument` names the tensor in an error.
  Status read(const char* argument, const Tensor& tensor);

  const MutableView& view() const { return view_; }

 private:
  Status read_dim_order(const char* argument, const Tensor& tensor);

  MutableView view_;
  int64_t sizes_[kMaxRank];
  int64_t strides_[kMaxRank];
};

// False if the tensor's rank, or the memory planned for it, does not allow that shape.
bool resize(Tensor& tensor, Shape shape);

}  // namespace lanewise::et
