// vmap. The batch becomes a leading dimension, which the ops broadcast over like any other.
#include <ATen/OpMathType.h>
#include <ATen/functorch/PlumbingHelper.h>
#include <ATen/native/TypeProperties.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>

#include "registration/torch/dispatch.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace {

namespace ft = at::functorch;

// A functional call with some batched tensor, made on the tensors underneath.
class Batch {
 public:
  Batch(const Request& request, c10::ArrayRef<c10::IValue> arguments, int64_t level)
      : request_(request), op_(request.overload.op), arguments_(arguments.vec()) {
    const Result<DType> dtype = request.result_dtype();
    raise_if_error(request.name(), dtype.status());
    result_ = to_scalar_type(dtype.value());
    for (int i = 0; i < request.overload.operand_count(); ++i) {
      if (!arguments_[i].isTensor()) continue;
      const at::Tensor sample = arguments_[i].toTensor();
      const auto [whole, dim] = ft::unwrapTensorAtLevel(sample, level);
      tensors_.push_back({i, sample.dim(), dim.has_value()});
      rank_ = std::max(rank_, sample.dim());
      arguments_[i] = dim ? whole.movedim(*dim, 0) : whole;
      if (dim) size_ = whole.sym_size(*dim);
    }
  }

  // With the batch first.
  at::Tensor run() {
    if (op_ == Op::masked_scatter || has_a_scale_for_each_sample()) return one_by_one();
    if (op_ == Op::equal && !have_one_shape())
      return get(tensors_[0]).new_zeros_symint({size_}, at::kBool);
    keep_promotion();
    for (const Input& input : tensors_) {
      for (int64_t d = input.rank; input.is_batched && d < rank_; ++d)
        set(input, get(input).unsqueeze(1));
    }
    const c10::IValue a = arguments_[0];
    const c10::IValue b = arguments_.size() > 1 ? arguments_[1] : c10::IValue();
    if (op_ == Op::allclose) return by_sample(call(Op::isclose, arguments_)).all(1);
    if (op_ == Op::equal) return by_sample(call(Op::isclose, {a, b, 0.0, 0.0})).all(1);
    if (op_ == Op::dist) {
      const at::Tensor distances = by_sample(call(Op::absdiff, {a, b}));
      return at::linalg_vector_norm(distances, arguments_[2].toScalar(), 1).to(result_);
    }
    if (op_ == Op::masked_fill && arguments_[2].isTensor()) {
      return call(Op::where, {b, arguments_[2].toTensor().to(result_), a});
    }
    if (op_ == Op::copy && !tensors_[0].is_batched) {
      c10::SymDimVector sizes(a.toTensor().sym_sizes());
      sizes.insert(sizes.begin(), size_);
      arguments_[0] = a.toTensor().expand_symint(sizes);
    }
    return call(op_, arguments_).to(result_);
  }

 private:
  struct Input {
    int index;
    int64_t rank;  // Of a sample.
    bool is_batched;
  };

  const at::Tensor& get(const Input& input) const { return arguments_[input.index].toTensor(); }
  void set(const Input& input, at::Tensor tensor) { arguments_[input.index] = std::move(tensor); }

  static at::Tensor by_sample(const at::Tensor& x) { return x.unsqueeze(-1).flatten(1); }

  bool have_one_shape() const {
    const auto shape = [this](int i) {
      return request_.tensor(i) != nullptr ? request_.tensor(i)->sym_sizes()
                                           : c10::SymIntArrayRef();
    };
    return shape(0) == shape(1);
  }

  // With a dimension, it would be rounded as the scales of channels are.
  bool has_a_scale_for_each_sample() const {
    return request_.row().family == detail::Family::quantization &&
           std::ranges::any_of(tensors_, [](const Input& x) {
             return x.index == 1 && x.is_batched && x.rank == 0;
           });
  }

  // A batch of 0-dim tensors has a dimension, and would promote differently. So the call is made in
  // the dtype that a sample's call computes in.
  void keep_promotion() {
    const detail::OpInfo& row = request_.row();
    if (row.family == detail::Family::assignment || row.family == detail::Family::quantization ||
        row.family > detail::Family::comparison || op_ == Op::equal)
      return;
    const auto values = c10::ArrayRef<Input>(tensors_).slice(op_ == Op::where ? 1 : 0);
    const auto gains_a_dimension = [](const Input& x) { return x.is_batched && x.rank == 0; };
    const auto differs = [&](const Input& x) {
      return get(x).scalar_type() != get(values[0]).scalar_type();
    };
    if (std::ranges::none_of(values, gains_a_dimension) || std::ranges::none_of(values, differs))
      return;

    const auto is_integral = [this](const Input& x) {
      return at::isIntegralType(get(x).scalar_type(), true);
    };
    if (row.family == detail::Family::comparison) {
      if (std::ranges::any_of(values, is_integral)) return;
      const at::ScalarType common =
          at::native::result_type(at::TensorList{*request_.tensor(0), *request_.tensor(1)});
      for (const Input& x : values) set(x, get(x).to(common));
      return;
    }
    const bool has_floats = !at::isIntegralType(result_, true);
    const at::ScalarType wide = has_floats               ? at::toOpMathType(result_)
                                : result_ == at::kUInt64 ? result_
                                                         : at::kLong;
    for (const Input& x : values) set(x, (x.rank > 0 ? get(x).to(result_) : get(x)).to(wide));
  }

  at::Tensor one_by_one() const {
    TORCH_CHECK(size_ > 0, "lanewise::", request_.name(), ": vmap needs a batch that is not empty");
    std::vector<at::Tensor> results;
    for (int64_t n = 0; n < size_.guard_int(__FILE__, __LINE__); ++n) {
      c10::Stack sample = arguments_;
      for (const Input& input : tensors_) {
        if (input.is_batched) sample[input.index] = get(input).select(0, n);
      }
      results.push_back(call(op_, std::move(sample)));
    }
    return at::stack(results);
  }

  const Request& request_;
  Op op_;
  c10::Stack arguments_;
  at::ScalarType result_;
  c10::SmallVector<Input, detail::kMaxOperands> tensors_;
  int64_t rank_ = 0;
  c10::SymInt size_;
};

}  // namespace

void run_batched(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  const auto layer = ft::maybeCurrentDynamicLayer();
  TORCH_CHECK(layer, "lanewise::", overload.name,
              ": a tensor has escaped from the vmap that batched it");
  const auto arguments = torch::jit::last(stack, overload.argument_count());
  const bool takes_part = std::ranges::any_of(arguments, ft::ivalueParticipatesInCurrentLevel);
  if (takes_part && overload.form != Form::functional)
    return run_as_functional(overload, keys, stack);

  const c10::impl::ExcludeDispatchKeyGuard below(c10::DispatchKey::FuncTorchBatched);
  if (!takes_part) return overload.handle->callBoxed(stack);
  const Request request(overload, arguments);
  check_policy(request);
  const PolicyPause pause;
  const int64_t level = layer->layerId();
  give(overload, stack, ft::makeBatched(Batch(request, arguments, level).run(), 0, level));
}

}  // namespace lanewise::torch_adapter
