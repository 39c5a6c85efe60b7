// Reverse and forward mode. A Node of our own works under torch.func, where an autograd::Function
// in C++ raises.
#include <ATen/ops/real.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>

#include "registration/torch/derivatives.h"
#include "registration/torch/dispatch.h"
#include "registration/torch/node.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace {

namespace ag = torch::autograd;

constexpr int kCount = detail::kMaxOperands;

bool is_differentiable(const at::Tensor& x) { return x.is_floating_point() || x.is_complex(); }

c10::IValue conjugate(const c10::IValue& x) {
  if (x.isComplexDouble()) return x.toScalar().conj();
  return x.isTensor() && x.toTensor().defined() && x.toTensor().is_complex() ? x.toTensor().conj()
                                                                             : x;
}

// Everything but the tensors.
Point numbers_of(const Request& request) {
  Point point;
  for (int i = 0; i < request.count(); ++i) {
    if (request.tensor(i) == nullptr) point.operands[i] = *request.operands[i];
  }
  if (!request.option_values.empty()) point.option = request.option_values[0];
  if (request.op == Op::masked_scatter)
    point.source_sizes = c10::SymDimVector(request.tensor(2)->sym_sizes());
  return point;
}

class Backward final : public ag::Node {
 public:
  // Before the call, which may overwrite an operand.
  explicit Backward(const Request& request)
      : name_(request.row().name),
        partials_(partials_of(request.op)),
        numbers_(numbers_of(request)) {
    for (int i = 0; i < request.count(); ++i) {
      const at::Tensor* x = request.tensor(i);
      const bool is_wanted = x != nullptr && x->requires_grad();
      add_next_edge(is_wanted ? ag::impl::gradient_edge(*x) : ag::Edge());
      if (!is_wanted) continue;
      needs_ |= partials_[i].needs;
      is_complex_[i] = x->is_complex();
    }
    for (int i = 0; i < request.count(); ++i) {
      const at::Tensor* x = request.tensor(i);
      if (x == nullptr) continue;
      const bool is_overwritten = request.out != nullptr && x->is_same(*request.out);
      if ((needs_ >> i & 1) == 0) {
        if ((needs_ & kOthersIfUnchanged) == 0 || x->is_inference()) continue;
        if (!is_overwritten)
          spare_[i] = {x->unsafeGetTensorImpl()->version_counter(), x->_version()};
      }
      saved_[i].emplace(is_overwritten ? x->clone() : *x, false);
    }
  }

  void save_result(const at::Tensor& result, bool in_place) {
    if ((needs_ & kResult) != 0) result_.emplace(result, true, in_place && result.is_view());
  }

  std::string name() const override { return c10::str("lanewise::", name_, "_backward"); }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (auto& saved : saved_) {
      if (saved) saved->reset_data();
    }
    if (result_) result_->reset_data();
  }

  // For a holomorphic op the gradient is g times the derivative at the conjugate point.
  ag::variable_list apply(ag::variable_list&& incoming) override {
    const std::lock_guard lock(mutex_);
    ag::variable_list gradients(num_outputs());
    if (!incoming[0].defined()) return gradients;
    const at::Tensor g =
        incoming[0].layout() == at::kStrided ? incoming[0] : incoming[0].to_dense();
    Point point = numbers_;
    for (int i = 0; i < kCount; ++i) {
      const auto& spare = spare_[i];
      const bool is_stale = spare && spare->first.current_version() != spare->second;
      if (const auto& saved = saved_[i]; saved && !is_stale) point.operands[i] = saved->unpack();
      point.operands[i] = conjugate(point.operands[i]);
    }
    point.option = conjugate(point.option);
    if (result_) point.result = result_->unpack(getptr());
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!task_should_compute_output(i)) continue;
      const Partial& partial = partials_[i];
      const Partial::Product product =
          partial.backward != nullptr ? partial.backward : partial.forward;
      // The engine sums over the stretched dimensions and casts.
      const at::Tensor gradient = product != nullptr ? product(point, g) : at::zeros_like(g);
      gradients[i] = gradient.is_complex() && !is_complex_[i] ? at::real(gradient) : gradient;
    }
    return gradients;
  }

 private:
  const char* name_;
  Partials partials_;
  Point numbers_;
  int needs_ = kNothing;
  bool is_complex_[kCount] = {};
  std::optional<ag::SavedVariable> saved_[kCount];
  // Of an operand that is saved only for kOthersIfUnchanged: its version counter, and its version.
  std::optional<std::pair<c10::VariableVersion, int64_t>> spare_[kCount];
  std::optional<ag::SavedVariable> result_;
};

at::Tensor tangent_of(const Request& request, const at::Tensor& result) {
  const PolicyPause pause;
  Point point = numbers_of(request);
  point.result = result;
  for (int i = 0; i < request.count(); ++i) {
    const at::Tensor* x = request.tensor(i);
    if (x != nullptr) point.operands[i] = ag::isFwGradDefined(*x) ? x->_fw_primal(0) : *x;
  }
  const Partials partials = partials_of(request.op);
  at::Tensor sum;
  bool is_new = false;
  for (int i = 0; i < request.count(); ++i) {
    const at::Tensor* x = request.tensor(i);
    if (x == nullptr || !ag::isFwGradDefined(*x) || partials[i].forward == nullptr) continue;
    at::Tensor tangent = x->_fw_grad(0);
    if (tangent.is_complex() && !result.is_complex()) tangent = at::real(tangent);
    tangent = tangent.to(result.device(), result.scalar_type());
    const at::Tensor term = partials[i].forward(point, tangent);
    is_new = sum.defined() || !term.is_same(tangent);
    sum = sum.defined() ? call(Op::add, {sum, term}) : term;
  }
  if (!sum.defined()) return at::zeros_like(result);
  // An in-place op on the result must find memory of its own in the tangent.
  const bool is_whole =
      is_new && TORCH_GUARD_OR_FALSE(c10::sym_equals(sum.sym_sizes(), result.sym_sizes()));
  return sum.expand_symint(result.sym_sizes()).to(result.scalar_type(), false, !is_whole);
}

void run_below(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  const c10::impl::ExcludeDispatchKeyGuard below(
      overload.form == Form::functional ? c10::autograd_dispatch_keyset_with_ADInplaceOrView
                                        : c10::autograd_dispatch_keyset);
  overload.handle->redispatchBoxed(keys & c10::after_autograd_keyset, &stack);
}

}  // namespace

void run_with_autograd(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  const auto given = torch::jit::last(stack, overload.argument_count());
  bool records = false;
  bool has_tangent = false;
  for (const c10::IValue& argument : given) {
    if (!argument.isTensor()) continue;
    const at::Tensor& x = argument.toTensor();
    if (x.unsafeGetTensorImpl()->autograd_meta() == nullptr) continue;
    records |= x.requires_grad() && c10::GradMode::is_enabled();
    has_tangent |= ag::isFwGradDefined(x);
  }
  if (!records && !has_tangent) return run_below(overload, keys, stack);

  const c10::Stack arguments = given.vec();
  const Request request(overload, arguments);
  const bool in_place = overload.form == Form::in_place;
  if (request.out != nullptr && !is_differentiable(*request.out))
    return run_below(overload, keys, stack);
  if (overload.form == Form::out || (in_place && has_tangent))
    return run_as_functional(overload, keys, stack);

  if (in_place) ag::check_inplace(*request.out, records);
  const auto node = records ? make_node<Backward>(request) : nullptr;
  run_below(overload, keys, stack);
  const at::Tensor result = stack.back().toTensor();
  if (!is_differentiable(result)) return;
  if (node) {
    if (in_place) {
      ag::rebase_history(result, node);
    } else {
      ag::set_history(result, node);
    }
  }
  if (has_tangent) result._set_fw_grad(tangent_of(request, result), 0, false);
  if (node) node->save_result(result, in_place);
}

}  // namespace lanewise::torch_adapter
