#include "ops/call.h"

#include "kernels/core/overlap.h"

namespace lanewise::detail {
namespace {

// Whether every byte of the tensor is within an Index of its first, with room to add two such.
bool has_addressable_strides(const View& view) {
  uint64_t reach = 1;
  for (int d = 0; d < view.shape.rank; ++d) {
    const auto size = static_cast<uint64_t>(view.shape.sizes[d]);
    const uint64_t stride = view.strides ? magnitude(view.strides[d]) : reach;
    uint64_t extra = 0;
    if (__builtin_mul_overflow(stride, size - 1, &extra) ||
        __builtin_add_overflow(reach, extra, &reach)) {
      return false;
    }
  }
  return reach <= static_cast<uint64_t>(PTRDIFF_MAX / 4) >> __builtin_ctz(size_of(view.dtype));
}

Status check_memory(const char* argument, const View& view) {
  LANEWISE_RETURN_IF_ERROR(check_shape(argument, view.shape));
  if (is_empty(view.shape)) return {};
  if (view.data == nullptr) {
    return Status(Code::invalid_argument, argument, " has shape ", view.shape, " but no data");
  }
  if (!has_addressable_strides(view)) {
    return Status(Code::limit_exceeded, argument, " of shape ", view.shape,
                  " spans more memory than can be addressed");
  }
  return {};
}

}  // namespace

Status check_shape(const char* argument, Shape shape) {
  if (shape.rank < 0 || (shape.rank > 0 && shape.sizes == nullptr)) {
    return Status(Code::invalid_argument, argument, " has rank ", shape.rank, " but no sizes");
  }
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.sizes[d] < 0) {
      return Status(Code::invalid_argument, argument, " has a negative size in shape ", shape);
    }
  }
  return {};
}

Status Call::check_inputs(const Options& options) {
  LANEWISE_RETURN_IF_ERROR(check_dtypes(op_, operands_, options.default_float, result_));
  LANEWISE_RETURN_IF_ERROR(check_shapes());
  LANEWISE_RETURN_IF_ERROR(check_options(op_, operands_, options, result_, recipe_));
  // pow has no loops for 16-bit floats, but their square is common, and mul gives the same bits.
  if (op_ == Op::pow && is_16_bit_float(operands_[0]->dtype()) && operands_[1]->is_scalar() &&
      value_of(*operands_[1]).to<double>() == 2) {
    recipe_.row = static_cast<int>(Op::mul);
    operands_[1] = operands_[0];
    on_host_[1] = on_host_[0];
  }
  for (int i = 0; i < row_.operands.count(); ++i) {
    const Slot slot = row_.operands.slots[i];
    if (slot == kOut) continue;
    recipe_.on_host[slot] = device_.is_host() || operands_[i]->is_scalar() || on_host_[i];
  }
  route(op_, operands_, result_, recipe_);
  if (op_ == Op::masked_fill && recipe_.on_host[kRight]) {
    return check_fits("value", value_of(*operands_[2]), result_);
  }
  if (row_.takes_norm() && (options.p < 0 || options.p == kInfinity) && broadcast().is_empty()) {
    return Status(Code::invalid_argument, "p is ", options.p, ", which has no value for the empty ",
                  "self ", operands_[0]->shape(), " and other ", operands_[1]->shape());
  }
  const bool divides_integers = row_.has(kDivides) && is_integral(result_);
  return divides_integers && device_.is_host() ? check_divisor() : Status();
}

Status Call::check_shapes() const {
  const char* const* names = row_.operands.names;
  for (int i = 0; i < row_.operands.count(); ++i) {
    const bool is_unread = op_ == Op::copy && i == 0;
    LANEWISE_RETURN_IF_ERROR(is_unread ? check_shape(names[i], operands_[i]->shape())
                                       : check_memory(names[i], operands_[i]->view()));
  }
  const Shape self = operands_[0]->shape();
  if (row_.has(kSameShape) && self != operands_[1]->shape()) return {};
  LANEWISE_RETURN_IF_ERROR(broadcast().check(names));
  // The source is not broadcast, but its plan too needs a count that fits.
  if (row_.has(kScatters) && !Broadcast{{operands_[2]->shape()}}.check(names).ok()) {
    return Status(Code::limit_exceeded, "the element count of source overflows, for shape ",
                  operands_[2]->shape());
  }
  if (op_ == Op::copy && !check_out_shape(self).ok()) {
    return Status(Code::shape_mismatch, "src ", operands_[1]->shape(),
                  " does not broadcast to the shape of self, ", self);
  }
  return {};
}

Status Call::check_divisor() const {
  if (broadcast().is_empty()) return {};
  const View divisor = operands_[1]->view();
  const uint64_t zero = 0;
  bool none_is_zero = true;
  if (divisor.shape.rank == 0) {
    none_is_zero = __builtin_memcmp(divisor.data, &zero, size_of(divisor.dtype)) != 0;
  } else {
    const Route same{divisor.dtype, divisor.dtype};
    const Recipe differs{
        static_cast<int>(Op::ne), {{DType::boolean, DType::boolean}, same, same}, {}};
    const Views views = {{&none_is_zero, DType::boolean}, divisor, {&zero, divisor.dtype}};
    Plan plan;
    LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
    LANEWISE_RETURN_IF_ERROR(device_.run(differs, views, Sink::all_true, plan));
  }
  if (none_is_zero) return {};
  return Status(Code::division_by_zero, "ZeroDivisionError: integer division by zero: other (",
                divisor.dtype, ", shape ", divisor.shape, ") holds a 0");
}

Status Call::check_out_shape(Shape shape) const {
  const bool reduces = row_.has(kReduces);
  const Broadcast whole = broadcast();
  bool matches = reduces || shape.rank == whole.rank();
  for (int back = 0; matches && back < shape.rank; ++back) {
    matches = size_from_back(shape, back) == (reduces ? 1 : whole.size(back));
  }
  if (matches) return {};
  if (reduces) {
    return Status(Code::shape_mismatch, "out must have one element, but has shape ", shape);
  }
  const char* const* names = row_.operands.names;
  const Status two(Code::shape_mismatch, "out has shape ", shape,
                   ", which is not the broadcast of ", names[0], " ", whole.shapes[0], " and ",
                   names[1], " ", whole.shapes[1]);
  if (row_.inputs < 3) return two;
  return Status(two.code(), two.message(), " and ", names[2], " ", whole.shapes[2]);
}

Status Call::refuse_overlap(int operand, Shape out) {
  overlapping_ = operand;
  return Status(Code::overlap, "out ", out, " partly overlaps ", row_.operands.names[operand], " ",
                operands_[operand]->shape(), "; copy that input first");
}

Status Call::check_overlap(const Plan& plan, const Views& views) {
  const View& out = views[kOut];
  if (output_overlaps_itself(plan)) {
    return Status(Code::overlap, "out overlaps itself: elements of its shape ", out.shape,
                  " share memory at strides ", Shape(out.strides, out.shape.rank));
  }
  for (int i = 0; i < row_.operands.count(); ++i) {
    const Slot slot = row_.operands.slots[i];
    if (slot != kOut && partly_overlaps_output(plan, views, slot))
      return refuse_overlap(i, out.shape);
  }
  return {};
}

void Call::fill_views(const View& out, Views& views) const {
  for (int i = 0; i < row_.operands.count(); ++i)
    views[row_.operands.slots[i]] = operands_[i]->view();
  views[kOut] = out;
  if (op_ != Op::copy) return;
  static constexpr bool kZero = false;
  views[kRight] = {&kZero, DType::boolean};
  if (views[kLeft].dtype == result_)
    views[kOut].dtype = views[kLeft].dtype = recipe_.routes[kOut].loop;
}

Status Call::reduce(const MutableView& out) {
  if (row_.has(kSameShape) && operands_[0]->shape() != operands_[1]->shape()) {
    return device_.fill(out.data, 0, 1);
  }
  Views views;
  fill_views({out.data, out.dtype}, views);
  Plan plan;
  const bool takes_norm = row_.takes_norm();
  LANEWISE_RETURN_IF_ERROR(make_plan(views, plan, takes_norm ? Visit::every : Visit::distinct));
  if (plan.count == 0) return device_.fill(out.data, takes_norm ? 0 : 1, size_of(out.dtype));
  if (takes_norm) return device_.run(recipe_, views, Sink::norm, plan);
  for (const Slot slot : recipe_.inputs()) {
    if (recipe_.on_host[slot]) continue;  // It is read before `out` is written.
    if (views[slot].data == out.data || partly_overlaps_output(plan, views, slot)) {
      return refuse_overlap(slot - kLeft, out.shape);
    }
  }
  return device_.run(recipe_, views, Sink::all_true, plan);
}

Status Call::scatter(const MutableView& out) {
  Scatter job;
  fill_views(out, job.views);
  // The overlap checks need the dimensions in the order of their strides.
  LANEWISE_RETURN_IF_ERROR(make_plan(job.views, job.plan));
  if (job.plan.count == 0) return {};
  LANEWISE_RETURN_IF_ERROR(check_overlap(job.plan, job.views));
  LANEWISE_RETURN_IF_ERROR(make_plan(job.views, job.plan, Visit::row_major));
  job.source = operands_[2]->view();
  LANEWISE_RETURN_IF_ERROR(make_plan({{}, job.source}, job.source_plan, Visit::row_major));
  if (job.source_plan.count > 0 &&
      span_of(job.plan, out, kOut).meets(span_of(job.source_plan, job.source, kLeft))) {
    return refuse_overlap(2, out.shape);
  }
  for (int i = 0; i < kMaxOperands; ++i) {
    if (!device_.is_host() && (operands_[i]->is_scalar() || on_host_[i])) {
      return Status(Code::invalid_argument, row_.operands.names[i], " must be on the device");
    }
  }
  return device_.scatter(job);
}

Status Call::launch(const MutableView& out, bool is_new) {
  if (row_.has(kReduces)) return reduce(out);
  if (row_.has(kScatters)) return scatter(out);
  Views views;
  fill_views(out, views);
  Plan plan;
  LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
  if (plan.count == 0) return {};
  bool is_cached = is_new;
  if (!is_new) {
    LANEWISE_RETURN_IF_ERROR(check_overlap(plan, views));
    for (const Slot slot : recipe_.inputs()) is_cached |= out.data == views[slot].data;
  }
  return device_.run(recipe_, views, is_cached ? Sink::cached_memory : Sink::memory, plan);
}

Status Call::run(const MutableView& out) {
  overlapping_ = -1;
  LANEWISE_RETURN_IF_ERROR(check_out_dtype(op_, result_, out.dtype));
  LANEWISE_RETURN_IF_ERROR(check_memory("out", out));
  LANEWISE_RETURN_IF_ERROR(check_out_shape(out.shape));
  return launch(out, false);
}

}  // namespace lanewise::detail
