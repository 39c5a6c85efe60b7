#include "registration/torch/layout.h"

#include <c10/core/SymBool.h>

#include <numeric>

namespace lanewise::torch_adapter {
namespace {

using c10::SymInt;

template <class Int>
using Dims = c10::SmallVector<Int, at::kDimVectorStaticSize>;

template <class Int>
struct Layout {
  c10::ArrayRef<Int> sizes;
  Dims<Int> strides;
};

bool is_equal(int64_t a, int64_t b) { return a == b; }
bool is_greater(int64_t a, int64_t b) { return a > b; }
bool is_equal(const SymInt& a, const SymInt& b) { return TORCH_GUARD_OR_FALSE(a.sym_eq(b)); }
bool is_greater(const SymInt& a, const SymInt& b) { return TORCH_GUARD_OR_FALSE(a.sym_gt(b)); }

// An input's stride along a dimension of the result; 0 where it is stretched.
template <class Int>
Int stride_along(const Layout<Int>& input, c10::ArrayRef<Int> shape, int64_t dim) {
  const int64_t own = dim - (std::ssize(shape) - std::ssize(input.sizes));
  const bool stretches =
      own < 0 || (is_equal(input.sizes[own], Int(1)) && !is_equal(shape[dim], Int(1)));
  return stretches ? Int(0) : input.strides[own];
}

// Positive if `inner` should lie outside `outer`, negative if not, and 0 if no input has a view.
template <class Int>
int misordered(c10::ArrayRef<Layout<Int>> inputs, c10::ArrayRef<Int> shape, int64_t inner,
               int64_t outer) {
  for (const Layout<Int>& input : inputs) {
    const Int a = stride_along(input, shape, inner);
    const Int b = stride_along(input, shape, outer);
    if (is_equal(a, Int(0)) || is_equal(b, Int(0))) continue;
    if (is_greater(a, b)) return 1;
    if (is_greater(b, a)) return -1;
    if (is_greater(shape[inner], shape[outer])) return 1;
  }
  return 0;
}

// An insertion sort that looks past the pairs on which no input has a view.
template <class Int>
at::DimVector innermost_first(c10::ArrayRef<Layout<Int>> inputs, c10::ArrayRef<Int> shape) {
  at::DimVector order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int64_t next = 1; next < std::ssize(shape); ++next) {
    for (int64_t at = next, before = next - 1; before >= 0; --before) {
      const int verdict = misordered(inputs, shape, order[before], order[at]);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      std::swap(order[before], order[at]);
      at = before;
    }
  }
  return order;
}

// torch counts an empty dimension as 1, except in a result whose dimensions it has reordered.
template <class Int>
Dims<Int> dense_strides(at::IntArrayRef order, c10::ArrayRef<Int> shape, bool skips_empty) {
  Dims<Int> strides(shape.size());
  Int stride = 1;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    if (!skips_empty || !is_equal(shape[dim], Int(0))) stride *= shape[dim];
  }
  return strides;
}

// The stride of a dimension of size 1 does not count.
bool is_dense_in(at::IntArrayRef order, const Layout<int64_t>& x) {
  int64_t stride = 1;
  for (const int64_t dim : order) {
    if (x.sizes[dim] != 1 && x.strides[dim] != stride) return false;
    stride *= x.sizes[dim];
  }
  return true;
}

bool is_symbolic(const at::Tensor& x) {
  return x.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

// The tensors that have a say, in ATen's order of precedence.
class Voters {
 public:
  Voters(const Request& request, DType result) : request_(request), result_(result) {
    const Op op = request.op;
    if (request.row().family == detail::Family::assignment && op != Op::copy) return;
    if (op == Op::pow && request.tensor(0) == nullptr) return;
    for (int i = 0; i < (op == Op::copy ? 1 : request.count()); ++i) {
      // ATen computes rsub as sub(other, self), but gt and ge as they are written.
      const at::Tensor* x = request.tensor(op == Op::rsub ? 1 - i : i);
      if (x != nullptr) tensors_.push_back(x);
      // Except in these ops, it makes a scalar a 0-dim tensor.
      has_scalar_ |= x == nullptr && op != Op::pow && op != Op::lerp && op != Op::clamp &&
                     op != Op::clamp_min && op != Op::clamp_max;
    }
    // It compares the magnitude with a scalar.
    has_scalar_ |= op == Op::isinf && tensors_[0]->is_floating_point();
  }

  c10::ArrayRef<const at::Tensor*> tensors() const { return tensors_; }

  // ATen's short cuts for tensors of one shape, which differ from the sort in dimensions of size 1.
  std::optional<at::DimVector> agreed_strides(at::IntArrayRef shape) const {
    const auto all = [this](const auto& holds) { return std::ranges::all_of(tensors_, holds); };
    if (has_scalar_ || !all([=](auto* x) { return x->sizes() == shape; })) return std::nullopt;
    if (all([](auto* x) { return x->is_contiguous(); })) return at::DimVector();
    if (!all([this](auto* x) { return x->is_non_overlapping_and_dense() || is_converted(*x); }))
      return std::nullopt;
    const auto seen = layouts<int64_t>();
    const auto all_seen = [&seen](const auto& holds) { return std::ranges::all_of(seen, holds); };
    const auto all_lie_in = [&](at::IntArrayRef order) {
      return all_seen([=](auto& x) { return is_dense_in(order, x); });
    };
    if (all_lie_in(innermost_first<int64_t>({}, shape))) return at::DimVector();
    if (shape.size() == 4 && all_lie_in({1, 3, 2, 0}))
      return at::DimVector(c10::get_channels_last_strides_2d(shape));
    if (all_seen([&](auto& x) { return x.strides == seen[0].strides; })) return seen[0].strides;
    return std::nullopt;
  }

  template <class Int>
  at::DimVector order(c10::ArrayRef<Int> shape) const {
    return innermost_first<Int>(layouts<Int>(), shape);
  }

 private:
  template <class Int>
  c10::SmallVector<Layout<Int>, 3> layouts() const {
    c10::SmallVector<Layout<Int>, 3> all;
    for (const at::Tensor* x : tensors_) all.push_back(layout_of<Int>(*x));
    return all;
  }

  // ATen goes by its converted copy of an input, which has no gaps.
  template <class Int>
  Layout<Int> layout_of(const at::Tensor& x) const {
    Layout<Int> own{at::symint::sizes<Int>(x), Dims<Int>(at::symint::strides<Int>(x))};
    if ((!is_symbolic(x) && x.is_non_overlapping_and_dense()) || !is_converted(x)) return own;
    own.strides = dense_strides(innermost_first<Int>(own, own.sizes), own.sizes, true);
    return own;
  }

  bool is_converted(const at::Tensor& x) const {
    if (request_.op == Op::where && &x == request_.tensor(0)) return false;
    if (!detail::gives_bool(request_.row().family))
      return x.scalar_type() != to_scalar_type(result_);
    if (request_.count() == 1 ||
        (tensors_.size() == 2 && tensors_[0]->dtype() == tensors_[1]->dtype()))
      return false;
    const Operand a = stand_in(request_.argument(0), *request_.operands[0]);
    const Operand b = stand_in(request_.argument(1), *request_.operands[1]);
    DType common{};
    Status unused;
    return !detail::promote(request_.op, {&a, &b}, request_.options().default_float, common,
                            unused) ||
           x.scalar_type() != to_scalar_type(common);
  }

  const Request& request_;
  DType result_;
  c10::SmallVector<const at::Tensor*, 3> tensors_;
  bool has_scalar_ = false;
};

template <class Int>
at::DimVector order_following(at::TensorList inputs, c10::ArrayRef<Int> shape) {
  c10::SmallVector<Layout<Int>, 3> layouts;
  if (!std::ranges::all_of(inputs,
                           [](const at::Tensor& x) { return x.is_contiguous_or_false(); })) {
    for (const at::Tensor& x : inputs) {
      layouts.push_back({at::symint::sizes<Int>(x), Dims<Int>(at::symint::strides<Int>(x))});
    }
  }
  return innermost_first<Int>(layouts, shape);
}

}  // namespace

std::optional<detail::Broadcast> concrete_shapes(const Request& request) {
  detail::Broadcast all{};
  for (int i = 0; i < request.row().broadcast_count(); ++i) {
    const at::Tensor* x = request.tensor(i);
    if (x == nullptr) continue;
    const auto sizes = x->is_nested() ? std::nullopt : c10::asIntArrayRefSlowOpt(x->sym_sizes());
    if (!sizes) return std::nullopt;
    all.shapes[i] = to_shape(*sizes);
  }
  return all;
}

at::DimVector result_strides(const Request& request, at::IntArrayRef shape, DType result) {
  if (shape.size() < 2) return {};
  const Voters voters(request, result);
  if (std::optional<at::DimVector> agreed = voters.agreed_strides(shape)) return *std::move(agreed);
  const at::DimVector order = voters.order(shape);
  return std::is_sorted(order.rbegin(), order.rend()) ? at::DimVector()
                                                      : dense_strides(order, shape, false);
}

c10::SymDimVector symbolic_result_strides(const Request& request, c10::SymIntArrayRef shape,
                                          DType result) {
  const Voters voters(request, result);
  const auto any = [&voters](const auto& holds) {
    return std::ranges::any_of(voters.tensors(), holds);
  };
  const auto sizes = c10::asIntArrayRefSlowOpt(shape);
  at::DimVector order = innermost_first<SymInt>({}, shape);
  if (sizes && !any([](auto* x) { return is_symbolic(*x); })) {
    const at::DimVector strides = result_strides(request, *sizes, result);
    if (!strides.empty()) return {strides.begin(), strides.end()};
  } else if (any([](auto* x) { return !x->is_contiguous_or_false(); })) {
    order = voters.order(shape);
  }
  return dense_strides(order, shape, true);
}

at::DimVector strides_following(at::TensorList inputs, at::IntArrayRef shape) {
  if (shape.size() < 2) return {};
  const at::DimVector order = order_following(inputs, shape);
  return std::is_sorted(order.rbegin(), order.rend()) ? at::DimVector()
                                                      : dense_strides(order, shape, true);
}

c10::SymDimVector strides_following(at::TensorList inputs, c10::SymIntArrayRef shape) {
  return dense_strides(order_following(inputs, shape), shape, true);
}

void broadcast_with(Argument input, c10::SymIntArrayRef sizes, c10::SymDimVector& shape) {
  while (shape.size() < sizes.size()) shape.insert(shape.begin(), SymInt(1));
  for (size_t d = 0; d < sizes.size(); ++d) {
    SymInt& size = shape[shape.size() - sizes.size() + d];
    if (is_equal(size, SymInt(1))) {
      size = sizes[d];
    } else if (!is_equal(sizes[d], SymInt(1))) {
      TORCH_SYM_CHECK(size.sym_eq(sizes[d]), "lanewise::", input.op, ": ", input.name, " ", sizes,
                      " does not broadcast with ", c10::SymIntArrayRef(shape));
    }
  }
}

}  // namespace lanewise::torch_adapter
