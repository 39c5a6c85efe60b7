#include "registration/torch/request.h"

#include <c10/core/DefaultDtype.h>

#include "ops/rules.h"

namespace lanewise::torch_adapter {
namespace {

bool is_absent(const c10::IValue& bound) {
  return bound.isNone() || (bound.isTensor() && !bound.toTensor().defined());
}

// The dispatcher passes any integer as a dtype.
Scalar dtype_option(Argument argument, const c10::IValue& value) {
  TORCH_CHECK(value.toInt() >= 0 && value.toInt() < static_cast<int>(at::ScalarType::Undefined),
              "lanewise::", argument.op, ": ", argument.name, " must be a dtype, but is ", value);
  return static_cast<int>(to_dtype(argument, value.toScalarType()));
}

}  // namespace

Request::Request(const Overload& called, c10::ArrayRef<c10::IValue> arguments)
    : overload(called),
      op(called.op),
      option_values(arguments.slice(called.operand_count(), called.option_count)) {
  for (int i = 0; i < count(); ++i) operands[i] = &arguments[i];
  if (called.form != Form::functional) {
    out = &(called.form == Form::out ? arguments.back() : arguments.front()).toTensor();
  }
  if (op == Op::div && !option_values.empty() && !option_values[0].isNone()) {
    const std::string_view mode = option_values[0].toStringView();
    TORCH_CHECK(mode == "trunc" || mode == "floor", "lanewise::", name(),
                ": expected rounding_mode to be one of None, 'trunc' or 'floor', but found '", mode,
                "'");
    op = mode == "trunc" ? Op::trunc_divide : Op::floor_divide;
  } else if (op == Op::gelu && option_values[0].toStringView() != "none") {
    TORCH_CHECK(option_values[0].toStringView() == "tanh", "lanewise::", name(),
                ": approximate argument must be either none or tanh, but is '",
                option_values[0].toStringView(), "'");
    op = Op::gelu_tanh;
  } else if (op == Op::clamp && is_absent(arguments[1])) {
    TORCH_CHECK(!is_absent(arguments[2]), "lanewise::", name(),
                ": At least one of 'min' or 'max' must not be None");
    op = Op::clamp_max;
    operands[1] = std::exchange(operands[2], nullptr);
  } else if (op == Op::clamp && is_absent(arguments[2])) {
    op = Op::clamp_min;
    operands[2] = nullptr;
  }
}

Options Request::options() const {
  Options options;
  options.default_float = to_dtype({name(), "the default"}, c10::get_default_dtype_as_scalartype());
  const detail::OptionList list = row().options;
  for (int i = 0; i < list.count; ++i) {
    if (option_values[i].isNone()) continue;
    const Scalar number = is_dtype(list[i])
                              ? dtype_option({name(), info_of(list[i]).name}, option_values[i])
                              : to_scalar(option_values[i]);
    TORCH_CHECK(list[i] != detail::Option::p || !detail::is_complex(number.dtype()),
                "lanewise::", name(), ": p must be real, but is ", option_values[i]);
    set_option(list[i], number, options);
  }
  return options;
}

Result<DType> Request::result_dtype() const {
  Operand stand_ins[] = {false, false, false};
  for (int i = 0; i < count(); ++i) stand_ins[i] = stand_in(argument(i), *operands[i]);
  const detail::Operands all{&stand_ins[0], &stand_ins[1], &stand_ins[2]};
  const Options given = options();
  DType result{};
  detail::KernelConfig unused{};
  Status status;
  if (!detail::check_dtypes(op, all, given, result, status) ||
      !detail::check_options(op, all, given, result, unused, status))
    return status;
  return result;
}

}  // namespace lanewise::torch_adapter
