#include "registration/torch/reduction.h"

#include <ATen/functorch/PlumbingHelper.h>

// It has to come second, or it makes a name in that header ambiguous.
#include <ATen/LegacyVmapTransforms.h>

#include "registration/torch/fused.h"
#include "registration/torch/node.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {

using detail::Reduction;

// Each value's gradient is that of its result, times its share in that.
class BareReduction::Backward final : public torch::autograd::Node {
 public:
  Backward(BareReduction reduction, const at::Tensor& x, at::Tensor shares)
      : reduction_(std::move(reduction)), sizes_(x.sym_sizes()), shares_(std::move(shares)) {
    add_next_edge(torch::autograd::impl::gradient_edge(x));
  }

  std::string name() const override {
    return c10::str("lanewise::", detail::name_of_reduction(reduction_.kind_), "_backward");
  }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    is_released_ = shares_.defined() || is_released_;
    shares_.reset();
  }

  torch::autograd::variable_list apply(torch::autograd::variable_list&& incoming) override {
    const std::lock_guard lock(mutex_);
    TORCH_CHECK(!is_released_, torch::autograd::ERR_BACKWARD_TWICE);
    if (!incoming[0].defined()) return {at::Tensor()};
    const PolicyPause pause;
    at::Tensor gradient = reduction_.with_dims_kept(incoming[0]);
    if (shares_.defined()) return {call(Op::mul, {gradient, shares_})};
    if (reduction_.kind_ == Reduction::mean) {
      c10::SymInt count = 1;
      for (const int64_t dim : reduction_.dims_) count *= sizes_[sizes_.size() + dim];
      gradient = call(Op::div, {gradient, count});
    }
    return {gradient.expand_symint(sizes_)};
  }

 private:
  BareReduction reduction_;
  c10::SymDimVector sizes_;
  at::Tensor shares_;  // Only of amax and amin.
  bool is_released_ = false;
};

BareReduction::BareReduction(const detail::Ending& ending, unsigned reduced, int64_t rank)
    : kind_(ending.reduction), keeps_dims_(ending.keeps_dims) {
  for (int64_t d = rank - 1; d >= 0; --d) {
    if ((reduced >> d & 1) != 0) dims_.push_back(d - rank);
  }
}

at::Tensor BareReduction::operator()(const at::Tensor& x) const {
  std::string program = c10::str("2 float32; ", detail::name_of_reduction(kind_), " x0");
  for (const int64_t dim : dims_) program.append(" ").append(std::to_string(dim));
  return call_fused(x, keeps_dims_ ? program + " keepdim" : program);
}

BareReduction BareReduction::as(Reduction kind, bool keeps_dims) const {
  BareReduction other = *this;
  other.kind_ = kind;
  other.keeps_dims_ = keeps_dims;
  return other;
}

at::Tensor BareReduction::with_dims_kept(at::Tensor result) const {
  for (const int64_t dim : keeps_dims_ ? at::DimVector() : dims_) result = result.unsqueeze(dim);
  return result;
}

void BareReduction::differentiate(const at::Tensor& x, const at::Tensor& result) const {
  if (!result.is_floating_point()) return;
  const PolicyPause pause;
  at::Tensor shares;
  if (!detail::is_sum(kind_)) {
    // As in ATen, the values that tie share alike.
    const at::Tensor ties = call(Op::eq, {x.detach(), with_dims_kept(result.detach())});
    const at::ScalarType wide = c10::promoteTypes(x.scalar_type(), at::kFloat);
    shares = call(Op::div, {ties, as(Reduction::sum, true)(ties).to(wide)}).to(x.scalar_type());
  }
  if (x.requires_grad() && c10::GradMode::is_enabled())
    torch::autograd::set_history(result, make_node<Backward>(*this, x, shares));
  if (!torch::autograd::isFwGradDefined(x)) return;
  const at::Tensor& tangent = x._fw_grad(0);
  result._set_fw_grad(shares.defined()
                          ? as(Reduction::sum, keeps_dims_)(call(Op::mul, {tangent, shares}))
                          : (*this)(tangent),
                      0, false);
}

// The batch's dimensions come first.
at::Tensor BareReduction::of_samples(const at::Tensor& batch) const {
  if (!dims_.empty()) return (*this)(batch);
  BareReduction last = as(kind_, false);
  last.dims_ = {-1};
  return last(batch.unsqueeze(-1));
}

at::Tensor BareReduction::of_batch(const at::Tensor& x) const {
  namespace ft = at::functorch;
  if (x.key_set().has(c10::DispatchKey::Batched)) {  // The older vmap, which gradcheck uses.
    const at::VmapPhysicalView batch = at::MultiBatchVmapTransform::logicalToPhysical(x);
    return batch.getPhysicalToLogicalMap().apply(of_samples(batch.tensor()));
  }
  const auto layer = ft::maybeCurrentDynamicLayer();
  TORCH_CHECK(layer, "lanewise::fused: a tensor has escaped from the vmap that batched it");
  const c10::impl::ExcludeDispatchKeyGuard below(c10::DispatchKey::FuncTorchBatched);
  const auto [whole, dim] = ft::unwrapTensorAtLevel(x, layer->layerId());
  return dim ? ft::makeBatched(of_samples(whole.movedim(*dim, 0)), 0, layer->layerId())
             : (*this)(x);
}

}  // namespace lanewise::torch_adapter
