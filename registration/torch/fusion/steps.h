// Turns calls into pending values. Each function gives an undefined tensor for a call that has to
// run now, which includes every call that would raise.
#pragma once

#include "registration/torch/fusion/recording.h"
#include "registration/torch/request.h"

namespace lanewise::torch_adapter::fusion {

Definition cast_to(DType dtype, at::Device device);

at::Tensor defer_op(Recording& recording, const Request& request);

// For a call that has to run now.
void prepare_operands(Recording& recording, const Request& request);

at::Tensor defer_fill(Recording& recording, const at::Tensor& self, const at::Scalar& value);

// No dims stand for all.
at::Tensor defer_reduction(Recording& recording, detail::Reduction kind, const at::Tensor& self,
                           at::IntArrayRef dims, bool keeps_dims,
                           std::optional<at::ScalarType> type);

// amax or amin along a dimension, and the index of each. Those cost nothing unless they are used.
std::pair<at::Tensor, at::Tensor> defer_extreme(Recording& recording, detail::Reduction kind,
                                                const at::Tensor& self, int64_t dim,
                                                bool keeps_dims);

at::Tensor defer_cat(Recording& recording, at::TensorList tensors, int64_t dim);

}  // namespace lanewise::torch_adapter::fusion
