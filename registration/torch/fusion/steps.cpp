#include "registration/torch/fusion/steps.h"

#include <ATen/ScalarOps.h>
#include <ATen/ops/arange.h>

#include "ops/quantization.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "registration/torch/fusion/text.h"
#include "registration/torch/layout.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter::fusion {
namespace {

constexpr char kSharedInput[] = "an input that is shared outside torch";

DType dtype_of(const at::Tensor& x) { return to_dtype({"fuse", "an operand"}, x.scalar_type()); }

bool is_real(DType dtype) { return static_cast<int>(dtype) < detail::kRealDTypeCount; }

bool is_deferrable(const at::Tensor& x) {
  return is_plain(x) && is_real(dtype_of(x)) && x.dim() <= kMaxRank && x.numel() > 0 &&
         (kHasCuda || x.is_cpu());
}

bool is_whole_storage(const at::Tensor& x) {
  return x.storage_offset() == 0 && x.nbytes() == x.storage().nbytes() &&
         x.is_non_overlapping_and_dense();
}

// Whether each stride clears all the smaller ones.
bool has_distinct_elements(const at::Tensor& x) {
  c10::SmallVector<std::pair<int64_t, int64_t>, at::kDimVectorStaticSize> dims;
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.size(d) > 1) dims.emplace_back(x.stride(d), x.size(d));
  }
  std::ranges::sort(dims);
  int64_t reach = 0;
  return std::ranges::all_of(dims, [&](const auto& dim) {
    return std::exchange(reach, reach + dim.first * (dim.second - 1)) < dim.first;
  });
}

// Cuts each dimension to 1 along which no operand varies, unless it is in the set.
at::DimVector collapse(Node::Operands& operands, at::IntArrayRef shape, unsigned exempt = 0) {
  at::DimVector sizes(shape);
  for (size_t back = 1; back <= shape.size(); ++back) {
    const auto varies = [=](const Operand& x) {
      const size_t d = x.geometry.sizes.size() - back;
      return back <= x.geometry.sizes.size() && x.geometry.sizes[d] > 1 &&
             x.geometry.strides[d] != 0;
    };
    const size_t d = shape.size() - back;
    if (shape[d] == 1 || (exempt >> d & 1) != 0 || std::ranges::any_of(operands, varies)) continue;
    sizes[d] = 1;
    for (Operand& x : operands) {
      if (back <= x.geometry.sizes.size()) x.geometry.sizes.end()[-static_cast<int64_t>(back)] = 1;
    }
  }
  return sizes;
}

bool is_worth_copying(const at::Tensor& x, int64_t result_bytes) {
  return 2 * static_cast<int64_t>(x.nbytes()) <= result_bytes;
}

// The operands of one value.
class Reader {
 public:
  Reader(Recording& recording, at::Device device, int64_t result_bytes)
      : recording_(recording), result_bytes_(result_bytes) {
    recording.begin_value(device);
  }

  // Memory that may change unseen is read now: by a copy if it is small, or else by the value.
  Operand read(const at::Tensor& x) {
    if (!recording_.is_shared(x)) return recording_.read(x);
    if (!is_worth_copying(x, result_bytes_)) {
      is_urgent_ = true;
      return recording_.read(x);
    }
    const auto copy = [&] {
      const Pause pause;
      const at::AutoDispatchBelowADInplaceOrView below;
      return x.clone();
    };
    return recording_.read(copy());
  }

  // Its distinct elements have that shape, and are computed only once.
  at::Tensor give(Definition&& definition, Node::Operands&& operands, at::IntArrayRef distinct,
                  Geometry layout) {
    if (distinct == at::IntArrayRef(layout.sizes))
      return give(
          recording_.new_node(std::move(definition), std::move(operands), std::move(layout)));
    const NodePtr few =
        recording_.new_node(std::move(definition), std::move(operands), Geometry::dense(distinct));
    Node::Operands all{{few, few->layout.expanded(layout.sizes), few->dtype}};
    return give(
        recording_.new_node(cast_to(few->dtype, few->device), std::move(all), std::move(layout)));
  }

  at::Tensor give(NodePtr value) { return finish(recording_.give(std::move(value))); }

  at::Tensor finish(at::Tensor result) {
    if (is_urgent_) recording_.prepare({{&result, false}}, kSharedInput);
    recording_.count_op(true);
    return result;
  }

 private:
  Recording& recording_;
  int64_t result_bytes_;
  bool is_urgent_ = false;
};

class OpStep {
 public:
  OpStep(Recording& recording, const Request& request)
      : recording_(recording), request_(request), row_(request.row()) {}

  at::Tensor defer() {
    if ((row_.version == 0 && request_.op != Op::copy) || !check_operands()) return {};
    const Options options = request_.options();
    const detail::Operands all{&seen_[0], &seen_[1], &seen_[2]};
    detail::KernelConfig config{};
    if (Status unused; !detail::check_dtypes(request_.op, all, options, dtype_, unused) ||
                       !detail::check_options(request_.op, all, options, dtype_, config, unused) ||
                       !is_real(dtype_) || !check_shapes() || has_nothing_to_fuse() ||
                       !define(options))
      return {};
    return request_.out == nullptr ? into_new() : into(*request_.out);
  }

 private:
  // Null for a number, which ATen may have wrapped in a tensor.
  const at::Tensor* tensor(int i) const {
    return seen_[i].is_scalar() ? nullptr : request_.tensor(i);
  }
  Scalar number(int i) const { return detail::value_of(seen_[i]); }

  bool check_operands() {
    bool has_tensor = false;
    for (int i = 0; i < request_.count(); ++i) {
      const at::Tensor* x = request_.tensor(i);
      const bool is_number = x == nullptr || x->unsafeGetTensorImpl()->is_wrapped_number();
      if (!is_number && !is_deferrable(*x)) return false;
      seen_[i] = stand_in(request_.argument(i), *request_.operands[i]);
      if (is_number) {
        if (!is_writable(number(i)) || request_.op == Op::copy) return false;
        continue;
      }
      has_tensor = true;
      if (x->is_cpu() && x->dim() == 0 && request_.op != Op::copy) continue;
      if (device_.value_or(x->device()) != x->device()) return false;
      device_ = x->device();
    }
    return has_tensor;
  }

  at::Device device() const { return device_.value_or(at::kCPU); }

  bool check_shapes() {
    const std::optional<detail::Broadcast> all = concrete_shapes(request_);
    if (Status unused; !all || !all->check(row_.operands.names, unused)) return false;
    shape_ = sizes_of(*all);
    if (request_.op == Op::copy) return tensor(0)->sizes() == at::IntArrayRef(shape_);
    return !row_.has(detail::kSameShape) || all->shapes[0] == all->shapes[1];
  }

  // It has to run at once, and no operand is pending.
  bool has_nothing_to_fuse() const {
    bool is_urgent = false;
    for (int i = 0; i < request_.count(); ++i) {
      const at::Tensor* x = tensor(i);
      if (x == nullptr) continue;
      if (recording_.is_pending(*x)) return false;
      is_urgent |= !is_worth_copying(*x, bytes()) && recording_.is_shared(*x);
    }
    return is_urgent;
  }

  // An op is refused here if its error would depend on the values of a tensor.
  bool define(const Options& given) {
    const Op op = request_.op;
    if (op == Op::copy) {
      definition_ = cast_to(dtype_, device());
      return true;
    }
    if (op == Op::masked_fill && tensor(2) != nullptr) return false;
    if (row_.has(detail::kDivides) && detail::is_integral(dtype_) &&
        (tensor(1) != nullptr || number(1).to<double>() == 0))
      return false;
    if (row_.family == detail::Family::quantization && tensor(1) != nullptr) {
      recording_.prepare({{tensor(1), false}}, "its use as a scale");
      if (Status unused; tensor(1)->is_cpu() &&
                         !detail::check_scales(to_view(request_.argument(1), *tensor(1)), unused))
        return false;
    }
    std::optional<std::string> options = text_of_options(op, given);
    if (!options) return false;
    const bool squares = op == Op::pow && tensor(1) == nullptr && number(1).to<double>() == 2;
    definition_ = {row_.reduces() ? Node::reduction : Node::step,
                   row_.name,
                   *std::move(options),
                   squares ? 1 : cost_of(op),
                   dtype_,
                   device()};
    return true;
  }

  Node::Operands read_operands(Reader& reader) const {
    Node::Operands operands;
    for (int i = request_.op == Op::copy ? 1 : 0; i < request_.count(); ++i) {
      tensor(i) != nullptr ? operands.emplace_back(reader.read(*tensor(i)))
                           : operands.emplace_back(number(i));
    }
    if (Operand& x = operands[0]; request_.op == Op::copy)
      x = {x.node, x.geometry.expanded(shape_), x.dtype};
    return operands;
  }

  int64_t bytes() const { return c10::multiply_integers(shape_) * size_of(dtype_); }

  at::Tensor into_new() {
    Reader reader(recording_, device(), bytes());
    Node::Operands operands = read_operands(reader);
    if (row_.reduces()) return reader.give(std::move(definition_), std::move(operands), {}, {});
    const at::DimVector distinct = collapse(operands, shape_);
    return reader.give(std::move(definition_), std::move(operands), distinct,
                       Geometry::dense(shape_, result_strides(request_, shape_, dtype_)));
  }

  bool may_write_to(const at::Tensor& out) const {
    if (Status unused; row_.reduces() || !is_deferrable(out) || out.device() != device() ||
                       out.sizes() != at::IntArrayRef(shape_) ||
                       !detail::check_out_dtype(request_.op, dtype_, dtype_of(out), unused))
      return false;
    for (int i = 0; i < request_.count(); ++i) {
      const at::Tensor* x = tensor(i);
      if (x != nullptr && !x->is_same(out) && storage_of(*x) == storage_of(out) &&
          (x->dtype() != out.dtype() || Geometry::of(*x) != Geometry::of(out)))
        return false;
    }
    return true;
  }

  bool has_pending_operand(const at::Tensor& other_than) const {
    for (int i = 0; i < request_.count(); ++i) {
      const at::Tensor* x = tensor(i);
      if (x != nullptr && storage_of(*x) != storage_of(other_than) && recording_.is_pending(*x))
        return true;
    }
    return false;
  }

  // A part of a storage is written at once, since other threads may be using the rest.
  at::Tensor into(const at::Tensor& out) {
    if (!may_write_to(out)) return {};
    const bool may_wait = is_whole_storage(out) && !recording_.is_shared(out);
    if (!may_wait) {
      if (!has_pending_operand(out) || !has_distinct_elements(out)) return {};
      check_tensor({request_.name(), "out"}, out);
      recording_.prepare({{&out, true}}, "a write to one of its inputs");
    }
    Reader reader(recording_, device(), bytes());
    const Geometry layout = may_wait ? Geometry::of(out) : Geometry::dense(shape_);
    NodePtr value = recording_.new_node(std::move(definition_), read_operands(reader), layout);
    if (dtype_of(out) != dtype_) {
      Node::Operands uncast{{std::move(value), layout, dtype_}};
      value = recording_.new_node(cast_to(dtype_of(out), device()), std::move(uncast), layout);
    }
    may_wait ? recording_.overwrite(out, std::move(value))
             : recording_.write_now(out, std::move(value));
    return reader.finish(out);
  }

  Recording& recording_;
  const Request& request_;
  const detail::OpInfo& row_;
  lanewise::Operand seen_[detail::kMaxOperands] = {false, false, false};  // As promotion does.
  std::optional<at::Device> device_;
  at::DimVector shape_;
  DType dtype_{};
  Definition definition_;
};

}  // namespace

Definition cast_to(DType dtype, at::Device device) {
  return {Node::step, kCast, std::string(1, ' ').append(name_of(dtype)), 1, dtype, device};
}

at::Tensor defer_op(Recording& recording, const Request& request) {
  return OpStep(recording, request).defer();
}

void prepare_operands(Recording& recording, const Request& request) {
  c10::SmallVector<Recording::Use, detail::kMaxOperands + 1> uses;
  for (int i = 0; i < request.count(); ++i) {
    if (request.tensor(i) != nullptr) uses.push_back({request.tensor(i), false});
  }
  if (request.out != nullptr) uses.push_back({request.out, true});
  recording.prepare(uses, request.name());
}

at::Tensor defer_fill(Recording& recording, const at::Tensor& self, const at::Scalar& value) {
  if (!is_deferrable(self) || !self.is_cpu() || self.dim() == 0 || !is_whole_storage(self) ||
      recording.is_shared(self))
    return {};
  const DType dtype = dtype_of(self);
  Reader reader(recording, at::kCPU, 0);
  Operand one = reader.read(at::detail::scalar_tensor_static(value, self.scalar_type(), at::kCPU));
  Node::Operands all{{std::move(one.node), one.geometry.expanded(self.sizes()), dtype}};
  recording.overwrite(
      self, recording.new_node(cast_to(dtype, at::kCPU), std::move(all), Geometry::of(self)));
  return reader.finish(self);
}

at::Tensor defer_reduction(Recording& recording, detail::Reduction kind, const at::Tensor& self,
                           at::IntArrayRef dims, bool keeps_dims,
                           std::optional<at::ScalarType> type) {
  if (!is_deferrable(self) || self.dim() == 0 || type.value_or(self.scalar_type()) != self.dtype())
    return {};
  detail::Ending ending{};
  ending.reduction = kind;
  ending.keeps_dims = keeps_dims;
  std::string options;
  for (const int64_t dim : dims) {
    if (dim < -self.dim() || dim >= self.dim() || (ending.dims >> (kMaxRank + dim) & 1) != 0)
      return {};
    ending.dims |= 1U << (kMaxRank + dim);
    options.append(" ").append(std::to_string(dim));
  }
  if (keeps_dims) options += " keepdim";
  Status unused;
  unsigned reduced = 0;
  if (!detail::check_reduced_dtype(dtype_of(self), ending, unused) ||
      !detail::check_reduced_dims(ending, to_shape(self.sizes()), reduced, unused) ||
      (type && ending.reduced_dtype != dtype_of(self)))
    return {};
  const auto result_of = [=](at::IntArrayRef whole) {
    int64_t sizes[kMaxRank];
    const Shape shape = detail::reduced_shape(to_shape(whole), reduced, keeps_dims, sizes);
    return at::DimVector(shape.sizes, shape.sizes + shape.rank);
  };
  Reader reader(recording, self.device(), 0);
  Node::Operands operands{reader.read(self)};
  const at::DimVector distinct = result_of(collapse(operands, self.sizes(), reduced));
  return reader.give({Node::reduction, detail::name_of_reduction(kind), std::move(options), 1,
                      ending.reduced_dtype, self.device()},
                     std::move(operands), distinct, Geometry::dense(result_of(self.sizes())));
}

// As in ATen, the index is that of the first NaN, or else of the first value that equals the
// result.
std::pair<at::Tensor, at::Tensor> defer_extreme(Recording& recording, detail::Reduction kind,
                                                const at::Tensor& self, int64_t dim,
                                                bool keeps_dims) {
  constexpr int64_t kLeastElements = 16384;  // For the calls to pay.
  constexpr int64_t kWholeFloats = int64_t{1} << 24;
  if (!is_deferrable(self) || !self.is_cpu() || !self.is_floating_point() ||
      self.numel() < kLeastElements || dim < -self.dim() || dim >= self.dim() ||
      self.size(dim) > kWholeFloats)
    return {};
  const at::AutoDispatchBelowADInplaceOrView below;
  const PolicyPause not_the_users;
  at::DimVector along(self.dim(), 1);
  along[c10::maybe_wrap_dim(dim, self.dim())] = self.size(dim);
  const at::Tensor positions =
      at::arange(self.size(dim), self.options().dtype(at::kFloat)).view(along);
  const at::Tensor values = defer_reduction(recording, kind, self, dim, true, std::nullopt);
  const at::Tensor is_it =
      call(Op::logical_or, {call(Op::eq, {self, values}), call(Op::isnan, {self})});
  const at::Tensor first = call(Op::where, {is_it, positions, kWholeFloats}).amin(dim, keeps_dims);
  return {keeps_dims ? values : values.squeeze(dim), first.to(at::kLong)};
}

at::Tensor defer_cat(Recording& recording, at::TensorList tensors, int64_t dim) {
  if (tensors.empty() || !std::ranges::all_of(tensors, is_deferrable)) return {};
  const at::Tensor& first = tensors[0];
  // ATen is quicker at copying many tensors that exist.
  const auto is_pending = [&](const at::Tensor& x) { return recording.is_pending(x); };
  if (dim < -first.dim() || dim >= first.dim() ||
      4 * std::ranges::count_if(tensors, is_pending) < std::ssize(tensors))
    return {};
  dim = c10::maybe_wrap_dim(dim, first.dim());
  at::DimVector shape(first.sizes());
  at::MemoryFormat format = first.suggest_memory_format();
  int64_t length = 0;
  for (const at::Tensor& x : tensors) {
    if (x.dim() != first.dim() || x.dtype() != first.dtype() || x.device() != first.device())
      return {};
    length += shape[dim] = x.size(dim);
    if (x.sizes() != at::IntArrayRef(shape)) return {};
    if (x.suggest_memory_format() != format) format = at::MemoryFormat::Contiguous;
  }
  shape[dim] = length;
  const Geometry layout = Geometry::dense(
      shape, format == at::MemoryFormat::ChannelsLast     ? c10::get_channels_last_strides_2d(shape)
             : format == at::MemoryFormat::ChannelsLast3d ? c10::get_channels_last_strides_3d(shape)
                                                          : std::vector<int64_t>());

  const DType dtype = dtype_of(first);
  Reader reader(recording, first.device(), 0);
  Node::Operands slices;
  int64_t offset = 0;
  for (const at::Tensor& x : tensors) {
    const Geometry own = Geometry::dense(x.sizes());
    NodePtr slice = recording.new_node(cast_to(dtype, x.device()), {reader.read(x)}, own);
    slice->place = std::make_unique<Geometry>(own.sizes, layout.strides, offset);
    offset += x.size(dim) * layout.strides[dim];
    slices.emplace_back(std::move(slice), own, dtype);
  }
  NodePtr whole = recording.new_node({Node::cat, "cat", "", 1, dtype, first.device()},
                                     std::move(slices), layout);
  for (const Operand& slice : whole->operands) slice.node->whole = whole.get();
  return reader.give(std::move(whole));
}

}  // namespace lanewise::torch_adapter::fusion
