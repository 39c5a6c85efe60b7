// A program that only reduces its one input. It is the step that ends any other reduction under
// autograd or vmap, and so has rules of its own.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/program.h"

namespace lanewise::torch_adapter {

class BareReduction {
 public:
  // `reduced` has a bit for each dimension of an operand of that rank.
  BareReduction(const detail::Ending& ending, unsigned reduced, int64_t rank);

  // Through the dispatcher. The operand may have more leading dimensions.
  at::Tensor operator()(const at::Tensor& x) const;

  // Gives the result its history and its tangent.
  void differentiate(const at::Tensor& x, const at::Tensor& result) const;

  // For an operand that vmap may have batched.
  at::Tensor of_batch(const at::Tensor& x) const;

 private:
  class Backward;

  BareReduction as(detail::Reduction kind, bool keeps_dims) const;
  at::Tensor with_dims_kept(at::Tensor result) const;
  at::Tensor of_samples(const at::Tensor& batch) const;

  detail::Reduction kind_;
  bool keeps_dims_;
  at::DimVector dims_;  // Negative, and the last first. A 0-dim operand has none.
};

}  // namespace lanewise::torch_adapter
