#include "registration/executorch/request.h"

namespace lanewise::et {
namespace {

Status refuse(const char* name, const char* expected, const EValue& value) {
  const char* found = value.isTensor()   ? "a tensor"
                      : value.isScalar() ? "a number"
                      : value.isString() ? "a string"
                      : value.isNone()   ? "None"
                                         : "a list";
  return Status(Code::invalid_argument, name, " must be ", expected, ", but is ", found);
}

Scalar to_scalar(const EValue& number) {
  if (number.isDouble()) return number.toDouble();
  return number.isInt() ? Scalar(number.toInt()) : Scalar(number.toBool());
}

Status read_number(const char* name, const EValue& value, Scalar& number) {
  if (!value.isScalar()) return refuse(name, "a number", value);
  number = to_scalar(value);
  return {};
}

template <class T>
Status read_number(const char* name, const EValue& value, T& number) {
  if (!value.isScalar()) return refuse(name, "a number", value);
  number = to_scalar(value).to<T>();
  return {};
}

// The options that all of an op's overloads have.
size_t option_count(Op op) {
  const detail::Row& row = detail::row_of(op);
  if (row.family == detail::Family::closeness) return 3;
  const bool has_factor = row.has(detail::kAlpha) || row.has(detail::kValue);
  return has_factor || op == Op::dist || op == Op::copy ? 1 : 0;
}

Status refuse_count(size_t expected, Arguments arguments) {
  return Status(Code::invalid_argument, "takes ", expected, " arguments before out, but was given ",
                arguments.size());
}

}  // namespace

Status Request::read(Arguments arguments) {
  const size_t count = row().operands.count();
  const size_t usual = count + option_count(op);
  // div may have a rounding mode, and aten::allclose has its dummy_param.
  const size_t most = op == Op::div || op == Op::allclose ? usual + 1 : usual;
  if (arguments.size() < usual || arguments.size() > most) return refuse_count(usual, arguments);
  LANEWISE_RETURN_IF_ERROR(read_options({arguments.begin() + count, arguments.end()}));

  const EValue* values[] = {arguments[0], arguments[1], arguments[count - 1]};
  if (op == Op::clamp && values[1]->isNone()) {
    if (values[2]->isNone()) {
      return Status(Code::invalid_argument, "At least one of 'min' or 'max' must not be None");
    }
    op = Op::clamp_max;
    values[1] = values[2];
  } else if (op == Op::clamp && values[2]->isNone()) {
    op = Op::clamp_min;
  }
  for (int i = 0; i < row().operands.count(); ++i) {
    LANEWISE_RETURN_IF_ERROR(read_operand(i, row().operands.names[i], *values[i]));
  }
  return {};
}

// After self come non_blocking and the layout, which `out` has already.
Status Request::read_cast(Arguments arguments, DType to) {
  if (arguments.size() != 3) return refuse_count(3, arguments);
  LANEWISE_RETURN_IF_ERROR(read_operand(1, "self", *arguments[0]));
  operands[0] = View{nullptr, to, operands[1].shape()};
  return {};
}

Status Request::read_operand(int index, const char* name, const EValue& value) {
  if (value.isScalar()) {
    operands[index] = to_scalar(value);
    return {};
  }
  if (!value.isTensor()) return refuse(name, "a tensor or a number", value);
  LANEWISE_RETURN_IF_ERROR(tensors_[index].read(name, value.toTensor()));
  operands[index] = tensors_[index].view();
  return {};
}

Status Request::read_options(Arguments values) {
  if (row().has(detail::kAlpha)) return read_number("alpha", *values[0], options.alpha);
  if (row().has(detail::kValue)) return read_number("value", *values[0], options.value);
  if (op == Op::dist) return read_number("p", *values[0], options.p);
  if (op == Op::div && !values.empty()) return read_rounding_mode(*values[0]);
  if (row().family != detail::Family::closeness) return {};
  LANEWISE_RETURN_IF_ERROR(read_number("rtol", *values[0], options.rtol));
  LANEWISE_RETURN_IF_ERROR(read_number("atol", *values[1], options.atol));
  return read_number("equal_nan", *values[2], options.equal_nan);
}

Status Request::read_rounding_mode(const EValue& value) {
  if (value.isNone()) return {};
  if (!value.isString()) return refuse("rounding_mode", "a string or None", value);
  const std::string_view mode = value.toString();
  if (mode == "trunc" || mode == "floor") {
    op = mode == "trunc" ? Op::trunc_divide : Op::floor_divide;
    return {};
  }
  char shown[24] = {};
  for (size_t i = 0; i < mode.size() && i < sizeof(shown) - 1; ++i) {
    shown[i] = mode[i] >= ' ' && mode[i] <= '~' ? mode[i] : '?';
  }
  return Status(Code::invalid_argument,
                "expected rounding_mode to be one of None, 'trunc' or 'floor', but found '",
                static_cast<const char*>(shown), "'");
}

}  // namespace lanewise::et
