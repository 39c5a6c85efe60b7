#include "registration/torch/term.h"

#include <ATen/ExpandUtils.h>

#include <charconv>

#include "registration/torch/fused.h"

namespace lanewise::torch_adapter {
namespace recording {
namespace {

// The text and the inputs of a fused program, which grow with each operator of a formula.
class Program {
 public:
  // Returns the name of the step's result.
  c10::IValue add_step(const detail::OpInfo& op, std::initializer_list<Term> operands) {
    text_[0] = std::max(text_[0], static_cast<char>('0' + op.version));
    text_.append("; ").append(op.op == Op::copy ? "cast" : op.name);
    for (const Term& operand : operands) text_.append(" ").append(word_for(operand.value));
    return std::string("t").append(std::to_string(step_count_++));
  }

  at::Tensor run() {
    const auto fits = [](const at::Tensor& x) { return x.dim() <= kMaxRank; };
    if (std::ranges::all_of(inputs_, fits)) return call_fused(inputs_, text_);
    inputs_ = at::expand_outplace(inputs_);
    const at::DimVector shape(inputs_[0].sizes());
    for (at::Tensor& x : inputs_) x = x.flatten();
    return call_fused(inputs_, text_).view(shape);
  }

 private:
  std::string word_for(const c10::IValue& value) {
    if (value.isString()) return value.toStringRef();
    if (value.isInt()) return std::to_string(value.toInt());
    if (value.isTensor()) {
      size_t i = 0;
      while (i < inputs_.size() && !inputs_[i].is_same(value.toTensor())) ++i;
      if (i == inputs_.size()) inputs_.push_back(value.toTensor());
      return std::string("x").append(std::to_string(i));
    }
    const double number = value.toDouble();
    char digits[32];
    char* end =
        std::to_chars(digits, std::end(digits), std::abs(number), std::chars_format::hex).ptr;
    return std::string(std::signbit(number) ? "-" : "")
        .append(std::isfinite(number) ? "0x" : "")
        .append(digits, end);
  }

  std::string text_ = "1 float32";
  int step_count_ = 0;
  std::vector<at::Tensor> inputs_;
};

thread_local Program* active = nullptr;

void stop(Program* /*program*/) { active = nullptr; }

}  // namespace
}  // namespace recording

Term apply(Op op, std::initializer_list<Term> operands) {
  if (recording::active != nullptr)
    return recording::active->add_step(detail::info_of(op), operands);
  c10::Stack arguments;
  for (const Term& operand : operands) arguments.push_back(operand.value);
  return call(op, std::move(arguments));
}

Term in_one_pass(c10::function_ref<Term()> formula) {
  recording::Program program;
  {
    const std::unique_ptr<recording::Program, decltype(&recording::stop)> scope(
        recording::active = &program, recording::stop);
    formula();
  }
  return program.run();
}

}  // namespace lanewise::torch_adapter
