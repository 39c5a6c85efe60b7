// A fused program as separate calls of the ops.
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/SymBool.h>

#include "registration/torch/fused.h"
#include "registration/torch/fused_call.h"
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

at::Tensor run_op(const detail::StepText& step, c10::Stack arguments, at::ScalarType result) {
  const detail::OpInfo& row = detail::info_of(step.op);
  const bool is_float = at::isFloatingType(result);
  const auto has_floats = [](const c10::IValue& x) {
    return x.isTensor() && x.toTensor().is_floating_point();
  };
  // The ops would take torch's default, which may not be the program's.
  if (is_float && row.family != detail::Family::quantization &&
      result != c10::get_default_dtype_as_scalartype() &&
      std::ranges::none_of(arguments, has_floats)) {
    if (step.op == Op::where && arguments[1].isScalar())
      arguments[1] = at::full({}, arguments[1].toScalar(), result);
    for (int i = 0; i < step.count; ++i) {
      if (arguments[i].isTensor() && i != row.operands.mask)
        arguments[i] = cast(arguments[i].toTensor(), result);
    }
  }

  Op op = step.op;
  if (op == Op::trunc_divide) {
    arguments.emplace_back("trunc");
    op = Op::div;
  } else if (op == Op::gelu_tanh) {
    arguments.emplace_back("tanh");
    op = Op::gelu;
  }
  for (int i = 0; i < row.options.count; ++i) {
    arguments.push_back(is_dtype(row.options[i])
                            ? c10::IValue(result)
                            : to_value(get_option(row.options[i], step.options)));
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

std::vector<at::Tensor> run_unfused(at::TensorList inputs, std::string_view text,
                                    const ProgramReading& reading) {
  const detail::ParsedProgram program = reading.program();
  using detail::Source;
  const PolicyPause pause;
  Status status;
  // The ops take the options as they were written.
  detail::Ending ending{};
  detail::ProgramReader reader(text.data(), text.size(), program.input_count, ending, status);
  if (!reader.read_header()) raise("fused", status);
  std::vector<at::Tensor> results;
  const auto tensor_of = [&](const Source& source) -> const at::Tensor& {
    return source.kind == Source::input ? inputs[source.index] : results[source.index];
  };
  for (int index = 0; index < program.count; ++index) {
    const at::ScalarType type = to_scalar_type(program.steps[index].dtype());
    detail::StepText step;
    if (!reader.read_step(step)) raise("fused", status);
    if (step.op == Op::copy) {
      const at::Tensor& x = tensor_of(step.operands[0]);
      if (const auto reduction = reading.reduction(); reduction && index + 1 == program.count)
        return {(*reduction)(x)};
      results.push_back(call(Op::copy, {at::empty_like(x, type), x}));
      continue;
    }
    c10::Stack arguments;
    for (int i = 0; i < step.count; ++i) {
      const Source& source = step.operands[i];
      arguments.push_back(source.kind == Source::number
                              ? unfusing::to_value(detail::number_of(step.numbers[i], source.dtype))
                              : c10::IValue(tensor_of(source)));
    }
    results.push_back(unfusing::run_op(step, std::move(arguments), type));
  }
  if (reading.output_count() == 1) return {results.back()};
  const c10::SymDimVector shape = reading.symbolic_shape();
  std::vector<at::Tensor> outputs;
  for (int output = 0; output < reading.output_count(); ++output) {
    const at::Tensor& x = results[program.ending.outputs[output]];
    const bool is_whole = TORCH_GUARD_OR_FALSE(c10::sym_equals(x.sym_sizes(), shape));
    outputs.push_back(is_whole ? x : x.expand_symint(shape).clone());
  }
  return outputs;
}

}  // namespace lanewise::torch_adapter
