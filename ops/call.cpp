#include "ops/call.h"

#include <cfloat>
#include <cmath>

#include "kernels/core/overlap.h"
#include "ops/promotion.h"

namespace lanewise::detail {
namespace {

Status check_dtype(const char* argument, DType dtype) {
  if (is_valid(dtype)) return {};
  return Status(Code::unsupported_dtype, argument, " has the unknown dtype ",
                static_cast<int>(dtype));
}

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

Status check_dtypes(Op op, const Operand& self, const Operand& other, DType default_float,
                    DType& result) {
  LANEWISE_RETURN_IF_ERROR(check_dtype("self", self.dtype()));
  LANEWISE_RETURN_IF_ERROR(check_dtype("other", other.dtype()));
  if (!is_valid(default_float) || !is_float(default_float)) {
    return Status(Code::invalid_argument, "default_float must be a float dtype, but is dtype ",
                  static_cast<int>(default_float));
  }
  const Row& row = row_of(op);
  result = DType::boolean;
  if (gives_bool(row.family)) return {};

  const std::optional<DType> common = promote(self, other, default_float);
  if (!common) {
    return Status(Code::unsupported_dtype, "no dtype holds both self (", self.dtype(),
                  ") and other (", other.dtype(), "); convert one of them first");
  }
  result = row.family == Family::true_division && !is_float(*common) ? default_float : *common;
  const bool has_bool = self.dtype() == DType::boolean || other.dtype() == DType::boolean;
  if ((row.has(kSubtracts) && has_bool) || (row.has(kDivides) && result == DType::boolean)) {
    return Status(Code::unsupported_dtype, "not defined for bool, and self is ", self.dtype(),
                  " and other is ", other.dtype());
  }
  return {};
}

Status Call::check_inputs(const Options& options) {
  const Row& row = row_of(op_);
  LANEWISE_RETURN_IF_ERROR(check_dtypes(op_, self_, other_, options.default_float, result_));
  LANEWISE_RETURN_IF_ERROR(check_memory("self", self_.view()));
  LANEWISE_RETURN_IF_ERROR(check_memory("other", other_.view()));
  if (!row.has(kSameShape) || self_.shape() == other_.shape()) {
    LANEWISE_RETURN_IF_ERROR(check_broadcast(self_.shape(), other_.shape()));
  }
  recipe_.row = static_cast<int>(op_);
  const bool swaps = row.has(kSwaps);
  recipe_.on_host[swaps ? kRight : kLeft] = device_.is_host() || self_.is_scalar() || on_host_.self;
  recipe_.on_host[swaps ? kLeft : kRight] =
      device_.is_host() || other_.is_scalar() || on_host_.other;
  if (row.has(kAlpha)) LANEWISE_RETURN_IF_ERROR(set_alpha(options.alpha));
  if (row.family == Family::closeness) LANEWISE_RETURN_IF_ERROR(set_tolerances(options));
  if (gives_bool(row.family)) {
    route_comparison(left(), right(), recipe_);
  } else {
    route_arithmetic(left(), right(), result_, recipe_);
  }
  const bool divides_integers = row.has(kDivides) && !is_float(result_);
  return divides_integers && device_.is_host() ? check_divisor() : Status();
}

Status Call::set_alpha(Scalar alpha) {
  if (alpha.dtype() == DType::boolean ? result_ != DType::boolean
                                      : is_float(alpha.dtype()) && !is_float(result_)) {
    return Status(Code::invalid_argument, "alpha is the ",
                  is_float(alpha.dtype()) ? "float " : "bool ", alpha, ", but the result is ",
                  result_);
  }
  auto value = alpha.to<double>();
  if (value == 1) return {};
  recipe_.row = kAddScaledRow;
  const bool negates = row_of(op_).has(kSubtracts);
  if (!is_float(result_)) {
    const uint64_t bits = result_ == DType::boolean ? uint64_t{value != 0} : alpha.to<uint64_t>();
    recipe_.params.integer_alpha = negates ? -bits : bits;
    return {};
  }
  if (result_ != DType::float64) {
    if (std::isfinite(value) && std::fabs(value) > FLT_MAX) {
      return Status(Code::invalid_argument, "alpha ", alpha, " overflows float32");
    }
    value = alpha.to<float>();  // An integer is rounded once, not through double.
  }
  // The bfloat16 loops count on a NaN having no payload.
  recipe_.params.alpha = std::isnan(value) ? NAN : negates ? -value : value;
  return {};
}

Status Call::set_tolerances(const Options& options) {
  const bool bad_rtol = !(options.rtol >= 0);
  if (bad_rtol || !(options.atol >= 0)) {
    return Status(Code::invalid_argument, bad_rtol ? "rtol" : "atol",
                  " must be greater than or equal to zero, but is ",
                  bad_rtol ? options.rtol : options.atol);
  }
  recipe_.params.rtol = options.rtol;
  recipe_.params.atol = options.atol;
  recipe_.params.equal_nan = options.equal_nan;
  return {};
}

Status Call::check_divisor() const {
  if (is_empty(self_.shape()) || is_empty(other_.shape())) return {};
  const View divisor = other_.view();
  const uint64_t zero = 0;
  bool none_is_zero = true;
  if (divisor.shape.rank == 0) {
    none_is_zero = __builtin_memcmp(divisor.data, &zero, size_of(divisor.dtype)) != 0;
  } else {
    const Route same{divisor.dtype, divisor.dtype};
    const Recipe differs{
        static_cast<int>(Op::ne), {{DType::boolean, DType::boolean}, same, same}, {}};
    const View views[] = {{&none_is_zero, DType::boolean}, divisor, {&zero, divisor.dtype}};
    Plan plan;
    LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
    LANEWISE_RETURN_IF_ERROR(device_.run(differs, views, Sink::all_true, plan));
  }
  if (none_is_zero) return {};
  return Status(Code::division_by_zero, "ZeroDivisionError: integer division by zero: other (",
                divisor.dtype, ", shape ", divisor.shape, ") holds a 0");
}

Status Call::check_out_dtype(DType dtype) const {
  LANEWISE_RETURN_IF_ERROR(check_dtype("out", dtype));
  if (row_of(op_).has(kReduces) && dtype != DType::boolean) {
    return Status(Code::invalid_argument, "out must be bool, but is ", dtype);
  }
  if (category(dtype) < category(result_)) {
    return Status(Code::invalid_argument, "the result type ", result_,
                  " can't be cast to the type of out, ", dtype);
  }
  return {};
}

Status Call::check_out_shape(Shape shape) const {
  const bool reduces = row_of(op_).has(kReduces);
  bool matches = reduces || shape.rank == larger(self_.shape().rank, other_.shape().rank);
  for (int back = 0; matches && back < shape.rank; ++back) {
    matches = size_from_back(shape, back) ==
              (reduces ? 1 : broadcast_size(self_.shape(), other_.shape(), back));
  }
  if (matches) return {};
  if (reduces) {
    return Status(Code::shape_mismatch, "out must have one element, but has shape ", shape);
  }
  return Status(Code::shape_mismatch, "out has shape ", shape, ", which is not the broadcast of ",
                "self ", self_.shape(), " and other ", other_.shape());
}

Status Call::refuse_overlap(Slot input, Shape out) {
  overlapping_input_ = input == kLeft ? &left() : &right();
  return Status(Code::overlap, "out ", out, " partly overlaps ",
                overlapping_input_ == &self_ ? "self " : "other ", overlapping_input_->shape(),
                "; copy that input first");
}

Status Call::reduce(const MutableView& out) {
  if (row_of(op_).has(kSameShape) && self_.shape() != other_.shape()) {
    return device_.write_bool(out.data, false);
  }
  const View views[] = {{out.data, DType::boolean}, left().view(), right().view()};
  Plan plan;
  LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
  if (plan.count == 0) return device_.write_bool(out.data, true);
  for (const Slot slot : {kLeft, kRight}) {
    if (recipe_.on_host[slot]) continue;  // It is read before `out` is written.
    if (views[slot].data == out.data || partly_overlaps_output(plan, views, slot)) {
      return refuse_overlap(slot, out.shape);
    }
  }
  return device_.run(recipe_, views, Sink::all_true, plan);
}

Status Call::run_into_new(const MutableView& out) {
  if (row_of(op_).has(kReduces)) return reduce(out);
  const View views[] = {out, left().view(), right().view()};
  Plan plan;
  LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
  if (plan.count == 0) return {};
  return device_.run(recipe_, views, Sink::cached_memory, plan);
}

Status Call::run(const MutableView& out) {
  overlapping_input_ = nullptr;
  LANEWISE_RETURN_IF_ERROR(check_out_dtype(out.dtype));
  LANEWISE_RETURN_IF_ERROR(check_memory("out", out));
  LANEWISE_RETURN_IF_ERROR(check_out_shape(out.shape));
  if (row_of(op_).has(kReduces)) return reduce(out);

  const View views[] = {out, left().view(), right().view()};
  Plan plan;
  LANEWISE_RETURN_IF_ERROR(make_plan(views, plan));
  if (plan.count == 0) return {};
  if (output_overlaps_itself(plan)) {
    return Status(Code::overlap, "out overlaps itself: elements of its shape ", out.shape,
                  " share memory at strides ", Shape(out.strides, out.shape.rank));
  }
  for (const Slot slot : {kLeft, kRight}) {
    if (partly_overlaps_output(plan, views, slot)) return refuse_overlap(slot, out.shape);
  }
  const bool in_place = out.data == views[kLeft].data || out.data == views[kRight].data;
  return device_.run(recipe_, views, in_place ? Sink::cached_memory : Sink::memory, plan);
}

}  // namespace lanewise::detail
