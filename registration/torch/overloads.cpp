#include "registration/torch/overloads.h"

#include "registration/variants.h"

namespace lanewise::torch_adapter {
namespace {

struct OptionText {
  std::string text;
  int count;
};

OptionText options_of(Op op, std::string_view kinds) {
  if (op == Op::gelu) return {", *, str approximate='none'", 1};
  const detail::OptionList list = detail::info_of(op).options;
  std::string text;
  for (int i = 0; i < list.count; ++i) {
    const detail::OptionInfo& option = info_of(list[i]);
    // As in ATen, beside a number it is positional.
    const bool is_keyword = option.is_keyword_only && kinds.find('S') == std::string_view::npos;
    text += c10::str(is_keyword ? ", *, " : ", ", option.type, " ", option.name, "=",
                     option.default_value);
  }
  return {text, list.count};
}

std::string signature_of(Op op, const char* kinds, const std::string& options, Form form) {
  std::string text = "(";
  for (int i = 0; kinds[i] != '\0'; ++i) {
    const bool is_optional = std::islower(kinds[i]) != 0;
    text += c10::str(i > 0 ? ", " : "", std::toupper(kinds[i]) == 'T' ? "Tensor" : "Scalar",
                     form == Form::in_place && i == 0 ? "(a!)" : "", is_optional ? "? " : " ",
                     detail::info_of(op).operands.names[i], is_optional ? "=None" : "");
  }
  text += options;
  if (form == Form::out)
    text += c10::str(options.find('*') == std::string::npos ? ", *" : "", ", Tensor(a!) out");
  return text + (form == Form::functional ? ") -> Tensor" : ") -> Tensor(a!)");
}

std::vector<Overload> overloads_of(Op op) {
  std::vector<Overload> all;
  const auto add = [&](const detail::Variant& variant, const OptionText& options) {
    for (const auto& [form, name] : {std::pair{Form::functional, variant.functional},
                                     {Form::out, variant.out},
                                     {Form::in_place, variant.in_place}}) {
      if (name == nullptr) continue;
      all.push_back({op, form,
                     c10::str(detail::info_of(op).name, form == Form::in_place ? "_" : ""), name,
                     signature_of(op, variant.kinds, options.text, form), variant.kinds,
                     options.count, nullptr});
    }
  };
  const detail::Variants variants = detail::variants_of(op);
  for (int i = 0; i < variants.count; ++i) {
    add(variants.all[i], options_of(op, variants.all[i].kinds));
    if (op == Op::div) add(detail::kDivWithMode[i], {", *, str? rounding_mode", 1});
  }
  return all;
}

bool is_of_kind(const c10::IValue& argument, char kind) {
  if (argument.isNone()) return kind == 't' || kind == 's';
  return kind == 'T' || kind == 't' ? argument.isTensor() : argument.isScalar();
}

}  // namespace

OverloadTable& overloads() {
  // Never destroyed, since another thread may still be in a call when the process ends.
  static OverloadTable& table = *[] {
    auto* all = new OverloadTable;
    for (int op = 0; op < detail::kOpCount; ++op) (*all)[op] = overloads_of(static_cast<Op>(op));
    return all;
  }();
  return table;
}

const Overload* find_overload(Op op, Form form, c10::ArrayRef<c10::IValue> arguments) {
  const size_t count = detail::info_of(op).operands.count();
  if (arguments.size() < count) return nullptr;
  for (const Overload& overload : overloads()[static_cast<int>(op)]) {
    bool fits = overload.form == form && arguments.size() <= count + overload.option_count;
    for (size_t i = 0; fits && i < count; ++i) fits = is_of_kind(arguments[i], overload.kinds[i]);
    if (fits) return &overload;
  }
  return nullptr;
}

at::Tensor call(Op op, c10::Stack arguments) {
  const Overload* overload = find_overload(op, Form::functional, arguments);
  TORCH_INTERNAL_ASSERT(overload != nullptr && overload->handle);
  const auto& declared = overload->handle->schema().arguments();
  while (arguments.size() < declared.size()) {
    arguments.push_back(declared[arguments.size()].default_value().value_or(c10::IValue()));
  }
  overload->handle->callBoxed(arguments);
  return std::move(arguments.back()).toTensor();
}

}  // namespace lanewise::torch_adapter
