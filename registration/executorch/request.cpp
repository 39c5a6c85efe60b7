#include "registration/executorch/request.h"

#include "kernels/core/fail.h"
#include "ops/compare.h"
#include "ops/program_call.h"

namespace lanewise::et {
namespace {

using detail::fail;

Scalar to_scalar(const EValue& number) {
  if (number.isDouble()) return number.toDouble();
  return number.isInt() ? Scalar(number.toInt()) : Scalar(number.toBool());
}

}  // namespace

bool check_count(Arguments arguments, size_t least, size_t most, Status& status) {
  return (arguments.size() >= least && arguments.size() <= most) ||
         fail(status, Code::invalid_argument, "takes % arguments before out, but was given %",
              least, arguments.size());
}

bool refuse(const char* name, const char* expected, const EValue& value, Status& status) {
  const char* found = value.isTensor()   ? "a tensor"
                      : value.isScalar() ? "a number"
                      : value.isString() ? "a string"
                      : value.isNone()   ? "None"
                                         : "a list";
  return fail(status, Code::invalid_argument, "% must be %, but is %", name, expected, found);
}

bool Request::read(Arguments arguments) {
  const size_t count = row().operands.count();
  const size_t usual = count + row().options.count + (op == Op::gelu ? 1 : 0);
  // div may have a rounding mode, and aten::allclose has its dummy_param.
  if (!check_count(arguments, usual, op == Op::div || op == Op::allclose ? usual + 1 : usual,
                   status_) ||
      !read_options({arguments.begin() + count, arguments.end()})) {
    return false;
  }

  const EValue* values[] = {arguments[0], arguments[count / 2], arguments[count - 1]};
  if (op == Op::clamp && values[1]->isNone()) {
    if (values[2]->isNone()) {
      return fail(status_, Code::invalid_argument,
                  "At least one of 'min' or 'max' must not be None");
    }
    op = Op::clamp_max;
    values[1] = values[2];
  } else if (op == Op::clamp && values[2]->isNone()) {
    op = Op::clamp_min;
  }
  for (int i = 0; i < row().operands.count(); ++i) {
    if (!read_operand(i, row().operands.names[i], *values[i])) return false;
  }
  return true;
}

// After self come non_blocking and the layout, which `out` has already.
bool Request::read_cast(Arguments arguments, DType to) {
  if (!check_count(arguments, 3, 3, status_) || !read_operand(1, "self", *arguments[0]))
    return false;
  operands[0] = View{nullptr, to, operands[1].shape()};
  return true;
}

bool Request::read_operand(int index, const char* name, const EValue& value) {
  // Built in place and by member: a copy of what has just been written in parts would stall.
  if (value.isScalar()) {
    new (&operands[index]) Operand(to_scalar(value));
    return true;
  }
  if (!value.isTensor()) return refuse(name, "a tensor or a number", value, status_);
  if (!tensors_[index].read(name, value.toTensor(), status_)) return false;
  const MutableView& x = tensors_[index].view();
  new (&operands[index]) Operand(View{x.data, x.dtype, {x.shape.sizes, x.shape.rank}, x.strides});
  return true;
}

bool Request::read_option(detail::Option option, const EValue& value) {
  const char* name = info_of(option).name;
  if (!is_optional_integer(option)) {
    if (!value.isScalar()) return refuse(name, "a number", value, status_);
    set_option(option, to_scalar(value), options);
    return true;
  }
  if (value.isNone()) return true;
  if (!value.isInt()) return refuse(name, "an integer or None", value, status_);
  DType dtype{};
  if (is_dtype(option) && !read_dtype(name, value.toInt(), dtype, status_)) return false;
  set_option(option, is_dtype(option) ? static_cast<int>(dtype) : value.toInt(), options);
  return true;
}

bool Request::read_options(Arguments values) {
  const detail::OptionList list = row().options;
  for (int i = 0; i < list.count; ++i) {
    if (!read_option(list[i], *values[i])) return false;
  }
  if (op == Op::gelu) return read_approximation(*values[0]);
  return op != Op::div || values.empty() || read_rounding_mode(*values[0]);
}

bool Request::read_compare(Arguments arguments, Tolerance& tolerance) {
  if (!check_count(arguments, 7, 7, status_) || !read_options({arguments.begin() + 2, 3}))
    return false;
  for (int i = 0; i < 2; ++i) {
    const char* name = detail::kCompareNames[i];
    if (!arguments[i]->isTensor()) return refuse(name, "a tensor", *arguments[i], status_);
    if (!read_operand(i, name, *arguments[i])) return false;
  }
  if (!arguments[5]->isString()) return refuse("rule", "a string", *arguments[5], status_);
  if (!arguments[6]->isInt()) return refuse("ulps", "an integer", *arguments[6], status_);
  const std::string_view name = arguments[5]->toString();
  Rule rule{};
  if (!detail::read_rule(name.data(), name.size(), rule, status_)) return false;
  tolerance = detail::tolerance_of(rule, options.rtol, options.atol, options.equal_nan,
                                   arguments[6]->toInt());
  return true;
}

bool Request::read_rounding_mode(const EValue& value) {
  if (value.isNone()) return true;
  if (!value.isString()) return refuse("rounding_mode", "a string or None", value, status_);
  const std::string_view mode = value.toString();
  if (mode == "trunc" || mode == "floor") {
    op = mode == "trunc" ? Op::trunc_divide : Op::floor_divide;
    return true;
  }
  return fail(status_, Code::invalid_argument,
              "expected rounding_mode to be one of None, 'trunc' or 'floor', but found '%'",
              detail::Excerpt(mode.data(), mode.size()).text);
}

bool Request::read_approximation(const EValue& value) {
  if (!value.isString()) return refuse("approximate", "a string", value, status_);
  const std::string_view form = value.toString();
  if (form == "tanh") op = Op::gelu_tanh;
  return form == "tanh" || form == "none" ||
         fail(status_, Code::invalid_argument,
              "approximate argument must be either none or tanh, but is '%'",
              detail::Excerpt(form.data(), form.size()).text);
}

bool FusedRequest::read(Arguments arguments) {
  if (!check_count(arguments, 2, 2, status_)) return false;
  const auto list = arguments[0]->tryToTensorList();
  if (!list.ok()) return refuse("inputs", "a list of tensors", *arguments[0], status_);
  if (!arguments[1]->isString()) return refuse("program", "a string", *arguments[1], status_);
  program = arguments[1]->toString();
  count = static_cast<int>(list->size());
  for (int i = 0; i < detail::smaller(count, detail::kMaxInputs); ++i) {
    if (!tensors_[i].read(detail::name_of_input(i), (*list)[i], status_)) return false;
    inputs[i] = tensors_[i].view();
  }
  return true;
}

}  // namespace lanewise::et
