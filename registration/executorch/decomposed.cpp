#include "registration/executorch/decomposed.h"

#include "kernels/core/fail.h"

namespace lanewise::et {

using detail::fail;

// A tensor with as many elements takes the shape, and a single one becomes a number.
bool DecomposedRequest::reshape(int index, Shape shape) {
  if (operands[index].is_scalar()) return true;
  const View x = operands[index].view();
  const auto count_of = [](Shape each) {
    uint64_t count = 1;
    for (int d = 0; d < each.rank; ++d) count *= static_cast<uint64_t>(each.sizes[d]);
    return count;
  };
  if (x.shape == shape && shape.rank > 0) return true;
  if (count_of(x.shape) != count_of(shape) || x.strides != nullptr) {
    return fail(status_, Code::shape_mismatch, "% has shape %, but self % needs %",
                row().operands.names[index], x.shape, operands[0].shape(), shape);
  }
  operands[index] = View{x.data, x.dtype, shape};
  const bool is_plain = x.dtype == DType::int64 || (index == 1 && x.dtype == DType::float64);
  if (shape.rank == 0 && is_plain && x.data != nullptr)
    operands[index] = detail::value_of(operands[index]);
  return true;
}

bool DecomposedRequest::read(KernelKind form, Arguments arguments, DType out) {
  const bool has_axis = form == KernelKind::per_channel;
  const size_t limits = has_axis ? 4 : 3;
  const size_t count = limits + (op == Op::quantize ? 3 : 4);
  if (!check_count(arguments, count, count, status_)) return false;
  if (!arguments[0]->isTensor()) return refuse("self", "a tensor", *arguments[0], status_);
  for (int i = 0; i < detail::kMaxOperands; ++i) {
    if (i == 2 && arguments[i]->isNone()) {
      operands[i] = 0;
    } else if (!read_operand(i, row().operands.names[i], *arguments[i])) {
      return false;
    }
  }
  for (size_t i = 0; i < 3; ++i) {
    if (!read_option(detail::option_lists::quantizing[static_cast<int>(i)], *arguments[limits + i]))
      return false;
  }
  options.per_token = form == KernelKind::per_token;
  options.out_dtype = out;
  const Shape self = operands[0].shape();
  if (op == Op::dequantize && options.dtype != operands[0].dtype()) {
    return fail(status_, Code::invalid_argument, "dtype is %, but self is %", options.dtype,
                operands[0].dtype());
  }

  int axis = 0;
  if (has_axis) {
    if (!arguments[3]->isInt()) return refuse("axis", "an integer", *arguments[3], status_);
    const int64_t given = arguments[3]->toInt();
    if (given < -self.rank || given >= self.rank)
      return fail(status_, Code::invalid_argument, "axis % is out of range for self %", given,
                  self);
    axis = static_cast<int>(given < 0 ? given + self.rank : given);
  }
  const Shape shape(sizes_, form == KernelKind::per_tensor ? 0 : self.rank);
  for (int d = 0; d < shape.rank; ++d)
    sizes_[d] = (has_axis ? d == axis : d + 1 < shape.rank) ? self.sizes[d] : 1;
  return reshape(1, shape) && reshape(2, shape);
}

bool has_dtype_of_executorch(Op op, Arguments stack) {
  using executorch::aten::ScalarType;
  const auto is = [](const EValue* value, ScalarType type) {
    return value->isTensor() && value->toTensor().unsafeGetTensorImpl() != nullptr &&
           value->toTensor().scalar_type() == type;
  };
  if (op == Op::dequantize) return is(stack[0], ScalarType::Bits16);
  return is(stack[0], ScalarType::Double) || is(stack[stack.size() - 1], ScalarType::Bits16);
}

}  // namespace lanewise::et
