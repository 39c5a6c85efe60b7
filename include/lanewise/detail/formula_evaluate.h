// Runs a formula, or hands it over as a program. Include <lanewise_formula.h>, and not this.
#pragma once

#include "formula_text.h"

namespace lanewise {
namespace detail::formula {

// Puts "file:line: " in front of an error. A path loses its start before the reason loses its end.
[[gnu::noinline]] inline Status located(const Status& status, const char* file, int line) {
  if (status.ok() || file == nullptr) return status;
  constexpr size_t kLeast = 24;
  constexpr size_t kRoom = 255 - sizeof("...:1234567: ");
  const size_t reason = __builtin_strlen(status.message());
  const size_t room = reason + kLeast < kRoom ? kRoom - reason : kLeast;
  const size_t length = __builtin_strlen(file);
  const size_t dropped = length > room ? length - room : 0;
  return Status(status.code(), dropped > 0 ? "..." : "", file + dropped, ":", line, ": ",
                status.message());
}

inline Result<DType> dtype_of(Parts parts, char* text) {
  View inputs[kMostInputs];
  Writer writer(parts, text, inputs);
  LANEWISE_RETURN_IF_ERROR(writer.write());
  return fused_result_type(text, inputs, writer.input_count());
}

inline Status run(Parts parts, char* text, const MutableView& out, const Context& context) {
  View inputs[kMostInputs];
  Writer writer(parts, text, inputs);
  LANEWISE_RETURN_IF_ERROR(writer.write());
  const Status status = fused(text, inputs, writer.input_count(), out, context);
  if (status.ok() || writer.reduces() || out.dtype > DType::float64) return status;

  // Asking for the dtype only after a refusal spares the usual call a second reading of the text.
  const Result<DType> result = fused_result_type(text, inputs, writer.input_count());
  if (!result.ok() || result.value() == out.dtype || category(result.value()) > category(out.dtype))
    return status;
  writer.add_cast(out.dtype);
  return fused(text, inputs, writer.input_count(), out, context);
}

inline Status run(Parts parts, char* text, std::initializer_list<MutableView> outs,
                  const Context& context) {
  View inputs[kMostInputs];
  Writer writer(parts, text, inputs);
  LANEWISE_RETURN_IF_ERROR(writer.write());
  return fused_multi(text, inputs, writer.input_count(), outs.begin(),
                     static_cast<int>(outs.size()), context);
}

}  // namespace detail::formula

// Computes the formula in one pass. `out` has its shape, and its dtype or one of that category or a
// higher one. It may overlap the inputs, and is left after an error, as in `fused`.
template <class T, detail::formula::IfOperands<T> = 0>
Status evaluate(const T& formula, const MutableView& out, const Context& context = {},
                const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  using namespace detail::formula;
  char text[text_bytes(kPartsIn<T>)];
  return located(run(Parts(formula), text, out, context), file, line);
}

// Computes several formulas in one pass, as `fused_multi` does. Each view has the dtype of its
// formula, and the shape that all of them broadcast to.
template <int kParts>
Status evaluate(const Outputs<kParts>& formulas, std::initializer_list<MutableView> outs,
                const Context& context = {}, const char* file = __builtin_FILE(),
                int line = __builtin_LINE()) {
  using namespace detail::formula;
  char text[text_bytes(kParts)];
  return located(run(Parts(formulas.all), text, outs, context), file, line);
}

// The dtype that the formula computes. It reads no data.
template <class T, detail::formula::IfOperands<T> = 0>
Result<DType> result_type(const T& formula, const char* file = __builtin_FILE(),
                          int line = __builtin_LINE()) {
  using namespace detail::formula;
  char text[text_bytes(kPartsIn<T>)];
  const Result<DType> result = dtype_of(Parts(formula), text);
  return result.ok() ? result : located(result.status(), file, line);
}

// A formula as the arguments of `fused`, `fused_multi` or their CUDA forms, which check its dtypes
// and shapes.
template <int kParts>
class Program {
 public:
  explicit Program(const Formula<kParts>& formula, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
    detail::formula::Writer writer(detail::formula::Parts(formula), text_, inputs_);
    status_ = detail::formula::located(writer.write(), file, line);
    input_count_ = writer.input_count();
  }

  explicit Program(const Outputs<kParts>& formulas, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE())
      : Program(formulas.all, file, line) {}

  // After an error the text is empty, which no call accepts.
  const Status& status() const { return status_; }
  const char* text() const { return text_; }
  const View* inputs() const { return inputs_; }
  int input_count() const { return input_count_; }

 private:
  Status status_;
  View inputs_[detail::formula::kMostInputs];
  int input_count_;
  char text_[detail::formula::text_bytes(kParts)];
};

}  // namespace lanewise
