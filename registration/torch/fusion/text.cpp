#include "registration/torch/fusion/text.h"

#include <charconv>

namespace lanewise::torch_adapter::fusion {
namespace {

template <class... Arguments>
void append_digits(std::string& text, Arguments... arguments) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), arguments...).ptr);
}

void append_number(std::string& text, const Scalar& number) {
  text += ' ';
  if (number.dtype() == DType::boolean) {
    text += number.to<bool>() ? "true" : "false";
  } else if (number.dtype() == DType::int64) {
    append_digits(text, number.to<int64_t>());
  } else if (number.dtype() == DType::uint64) {
    append_digits(text, number.to<uint64_t>());
  } else {
    const auto value = number.to<double>();
    if (std::signbit(value)) text += '-';
    if (std::isfinite(value)) text += "0x";
    append_digits(text, std::abs(value), std::chars_format::hex);
  }
}

// "x0" or "t0".
struct Name {
  bool operator==(const Name&) const = default;

  void append_to(std::string& text) const {
    text += ' ';
    text += letter;
    append_digits(text, index);
  }

  char letter;
  int64_t index;
};

}  // namespace

bool is_writable(const Scalar& number) {
  if (number.dtype() != DType::float64) return number.dtype() != DType::complex128;
  return !std::isnan(number.to<double>()) || !std::signbit(number.to<double>());
}

std::optional<std::string> text_of_options(Op op, const Options& options) {
  static const Options kDefaults;
  const detail::OptionList list = detail::info_of(op).options;
  bool differs = false;
  for (int i = 0; i < list.count; ++i) {
    const Scalar given = get_option(list[i], options);
    const Scalar usual = get_option(list[i], kDefaults);
    if (!is_writable(given)) return std::nullopt;
    differs |= given.dtype() != usual.dtype() || given.to<double>() != usual.to<double>();
  }
  std::string text;
  for (int i = 0; differs && i < list.count; ++i) {
    const Scalar given = get_option(list[i], options);
    if (is_dtype(list[i])) {
      text.append(" ").append(name_of(static_cast<DType>(given.to<int>())));
    } else {
      append_number(text, given);
    }
  }
  return text;
}

std::string text_of(const Group& group, DType default_float) {
  std::string text;
  text.reserve(24 * group.steps.size() + 32);
  text.append("2 ").append(name_of(default_float));
  c10::SmallVector<Name, detail::kMaxSteps> names;
  const auto name_for = [&](const Operand& x) -> Name {
    if (!x.node->is_stored()) return names[x.node->index];
    const auto is_same = [&](const Operand* input) { return input->is_same(x); };
    return {'x', std::ranges::find_if(group.inputs, is_same) - group.inputs.begin()};
  };
  c10::SmallVector<Name, detail::kMaxOutputs> outputs;
  int64_t count = 0;
  for (const Node* step : group.steps) {
    const bool is_output = group.outputs[outputs.size()] == step;
    // A copy needs no step, unless it is the only one that could give an output.
    std::optional<Name> name;
    if (step->is_copy()) {
      name = name_for(step->operands[0]);
      if (is_output && (name->letter == 'x' || std::ranges::count(outputs, *name) > 0))
        name.reset();
    }
    if (!name) {
      text.append("; ").append(step->name);
      for (const Operand& x : step->operands)
        x.node ? name_for(x).append_to(text) : append_number(text, x.number);
      text += step->options;
      name = {'t', count++};
    }
    names.push_back(*name);
    if (is_output) outputs.push_back(*name);
  }
  if (outputs.size() > 1) {
    text += "; out";
    for (const Name& output : outputs) output.append_to(text);
  }
  return text;
}

}  // namespace lanewise::torch_adapter::fusion
