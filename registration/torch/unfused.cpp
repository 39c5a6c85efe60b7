// A fused program as separate calls of the ops.
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>
#include <c10/core/DefaultDtype.h>

#include <limits>

#include "registration/torch/fused.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace unfusing {
namespace {

c10::IValue to_value(const Scalar& number) {
  if (number.dtype() == DType::boolean) return number.to<bool>();
  if (number.dtype() == DType::float64) return number.to<double>();
  return number.dtype() == DType::int64 ? at::Scalar(number.to<int64_t>())
                                        : at::Scalar(number.to<uint64_t>());
}

at::Tensor cast(const at::Tensor& x, at::ScalarType type) {
  return x.scalar_type() == type ? x : call(Op::copy, {at::empty_like(x, type), x});
}

// pow differs from the square root at −0 and −∞, and a constant factor mends those.
at::Tensor square_root_of(const at::Tensor& x) {
  const at::Tensor value = x.detach();
  using Limits = std::numeric_limits<double>;
  const at::Tensor factor = call(Op::where, {call(Op::eq, {value, -Limits::infinity()}),
                                             Limits::quiet_NaN(), call(Op::copysign, {1, value})});
  return call(Op::mul, {call(Op::pow, {x, 0.5}), factor});
}

at::Tensor run_op(const detail::Step& step, c10::Stack arguments, at::ScalarType result) {
  const detail::OpInfo& row = detail::info_of(step.op);
  const bool is_float = at::isFloatingType(result);
  const auto has_floats = [](const c10::IValue& x) {
    return x.isTensor() && x.toTensor().is_floating_point();
  };
  // The ops would take torch's default, which may not be the program's.
  if (is_float && result != c10::get_default_dtype_as_scalartype() &&
      std::ranges::none_of(arguments, has_floats)) {
    if (step.op == Op::where && arguments[1].isScalar())
      arguments[1] = at::full({}, arguments[1].toScalar(), result);
    for (int i = 0; i < step.count; ++i) {
      if (arguments[i].isTensor() && i != row.operands.mask)
        arguments[i] = cast(arguments[i].toTensor(), result);
    }
  }

  Op op = step.op;
  if (op == Op::clamp_min || op == Op::clamp_max) {
    arguments.insert(op == Op::clamp_min ? arguments.end() : arguments.end() - 1, c10::IValue());
    op = Op::clamp;
  } else if (op == Op::trunc_divide) {
    arguments.emplace_back("trunc");
    op = Op::div;
  } else if (row.has(detail::kAlpha) || row.has(detail::kValue)) {
    arguments.push_back(to_value(step.options.alpha));
  } else if (row.family == detail::Family::closeness) {
    arguments.insert(arguments.end(),
                     {step.options.rtol, step.options.atol, step.options.equal_nan});
  }
  if (find_overload(op, Form::functional, arguments) != nullptr)
    return call(op, std::move(arguments));

  // No overload takes a number in that place. As a 0-dim tensor it gives the same value.
  for (size_t i = 0; i < arguments.size() && i < detail::kMaxOperands; ++i) {
    if (!arguments[i].isScalar()) continue;
    const at::Scalar number = arguments[i].toScalar();
    const bool is_single = number.isFloatingPoint() && result != at::kDouble;
    arguments[i] = at::full({}, number, number.type());
    if (is_single) arguments[i] = cast(arguments[i].toTensor(), at::kFloat);
  }
  return cast(call(op, std::move(arguments)), result);
}

}  // namespace
}  // namespace unfusing

at::Tensor run_unfused(at::TensorList inputs, std::string_view program,
                       const detail::Chain& chain) {
  using detail::Source;
  const PolicyPause pause;
  Status status;
  detail::ProgramReader reader(program.data(), program.size(), chain.input_count, status);
  if (!reader.read_header()) raise("fused", status);
  std::vector<at::Tensor> results;
  const auto value_of = [&](const Source& source) -> c10::IValue {
    if (source.kind == Source::number) return unfusing::to_value(detail::number_in(source));
    return source.kind == Source::input ? inputs[source.index] : results[source.index];
  };
  for (int index = 0; index < chain.count; ++index) {
    const detail::Link& link = chain.links[index];
    const at::ScalarType type = to_scalar_type(link.dtype());
    detail::Step step;
    if (!reader.read_step(step)) raise("fused", status);
    if (step.unary != detail::Unary::none)
      detail::lower(
          step, to_dtype({"fused", "self"}, value_of(step.operands[0]).toTensor().scalar_type()));
    c10::Stack arguments;
    for (int i = 0; i < step.count; ++i) arguments.push_back(value_of(step.operands[i]));
    if (link.action == detail::Action::loop) {
      results.push_back(unfusing::run_op(step, std::move(arguments), type));
    } else if (const at::Tensor x = arguments[0].toTensor(); link.action == detail::Action::cast) {
      results.push_back(call(Op::copy, {at::empty_like(x, type), x}));
    } else {
      results.push_back(unfusing::square_root_of(unfusing::cast(x, type)));
    }
  }
  return results.back();
}

}  // namespace lanewise::torch_adapter
