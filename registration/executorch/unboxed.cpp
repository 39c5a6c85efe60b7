// The functions that the YAML files name. ExecuTorch's code generator declares them and calls them.
#include "registration/executorch/aten_list.h"
#include "registration/executorch/invoke.h"

namespace lanewise::native {
namespace {

namespace aten = executorch::aten;
using aten::Tensor;
using et::EValue;
using et::KernelRuntimeContext;

using T = const Tensor&;
using S = const aten::Scalar&;
using MaybeT = const std::optional<Tensor>&;
using MaybeS = const std::optional<aten::Scalar>&;
using Text = std::string_view;
using Mode = std::optional<Text>;
using Type = aten::ScalarType;
using MaybeType = std::optional<Type>;

// An argument as the runtime had it. A string's EValue only points to its text.
struct Boxed {
  template <class Value>
  explicit Boxed(const Value& argument) : value(argument) {}
  template <class Value>
  explicit Boxed(const std::optional<Value>& argument) {
    if (argument) value = EValue(*argument);
  }
  explicit Boxed(Type type) : value(static_cast<int64_t>(type)) {}
  explicit Boxed(Text given) : Boxed(Mode(given)) {}
  explicit Boxed(Mode mode) {
    if (!mode) return;
    text = {mode->data(), mode->size()};
    value = EValue(&text);
  }

  aten::ArrayRef<char> text;
  EValue value;
};

template <class... Values>
Tensor& call(KernelRuntimeContext& context, Op op, et::KernelKind form, Tensor& out,
             const Values&... values) {
  Boxed boxed[] = {Boxed(values)...};
  EValue* arguments[sizeof...(Values)];
  for (size_t i = 0; i < sizeof...(Values); ++i) arguments[i] = &boxed[i].value;
  EValue result(out);
  et::invoke(context, op, form, arguments, result);
  return out;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWISE_PARAMETERS_1(A) A a
#define LANEWISE_PARAMETERS_2(A, B) A a, B b
#define LANEWISE_PARAMETERS_3(A, B, C) A a, B b, C c
#define LANEWISE_PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define LANEWISE_PARAMETERS_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define LANEWISE_ARGUMENTS_1 a
#define LANEWISE_ARGUMENTS_2 a, b
#define LANEWISE_ARGUMENTS_3 a, b, c
#define LANEWISE_ARGUMENTS_4 a, b, c, d
#define LANEWISE_ARGUMENTS_6 a, b, c, d, e, f

#pragma GCC visibility push(default)

#define LANEWISE_DEFINE(op, overload, count, ...)                                                  \
  Tensor& op##_##overload(KernelRuntimeContext& context, LANEWISE_PARAMETERS_##count(__VA_ARGS__), \
                          Tensor& out) {                                                           \
    return call(context, Op::op, et::KernelKind::plain, out, LANEWISE_ARGUMENTS_##count);          \
  }
// NOLINTEND(bugprone-macro-parentheses)
LANEWISE_FOR_EACH_ATEN_KERNEL(LANEWISE_DEFINE)

Tensor& to_copy_out(KernelRuntimeContext& context, T self, bool non_blocking,
                    std::optional<aten::MemoryFormat> /*memory_format*/, Tensor& out) {
  return call(context, Op::copy, et::KernelKind::cast, out, self, non_blocking, EValue());
}

Tensor& to_dim_order_copy_out(KernelRuntimeContext& context, T self, bool non_blocking,
                              std::optional<aten::ArrayRef<int64_t>> /*dim_order*/, Tensor& out) {
  return call(context, Op::copy, et::KernelKind::cast, out, self, non_blocking, EValue());
}

// The dtype of a dequantized result is that of `out`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWISE_DEFINE_PAIR(form, overload, Scale, ZeroPoint, Last)                              \
  Tensor& quantize_##form##_##overload(KernelRuntimeContext& context, T self, Scale scale,        \
                                       ZeroPoint zero_point, int64_t least, int64_t most,         \
                                       Type dtype, Tensor& out) {                                 \
    return call(context, Op::quantize, et::KernelKind::form, out, self, scale, zero_point, least, \
                most, dtype);                                                                     \
  }                                                                                               \
  Tensor& dequantize_##form##_##overload(KernelRuntimeContext& context, T self, Scale scale,      \
                                         ZeroPoint zero_point, int64_t least, int64_t most,       \
                                         Type dtype, Last /*out_dtype*/, Tensor& out) {           \
    return call(context, Op::dequantize, et::KernelKind::form, out, self, scale, zero_point,      \
                least, most, dtype, EValue());                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
LANEWISE_DEFINE_PAIR(per_tensor, out, double, int64_t, MaybeType)
LANEWISE_DEFINE_PAIR(per_tensor, Tensor_out, T, T, MaybeType)
LANEWISE_DEFINE_PAIR(per_token, out, T, T, Type)

Tensor& quantize_per_channel_out(KernelRuntimeContext& context, T self, T scales, T zero_points,
                                 int64_t axis, int64_t least, int64_t most, Type dtype,
                                 Tensor& out) {
  return call(context, Op::quantize, et::KernelKind::per_channel, out, self, scales, zero_points,
              axis, least, most, dtype);
}

Tensor& dequantize_per_channel_out(KernelRuntimeContext& context, T self, T scales,
                                   MaybeT zero_points, int64_t axis, int64_t least, int64_t most,
                                   Type dtype, MaybeType /*out_dtype*/, Tensor& out) {
  return call(context, Op::dequantize, et::KernelKind::per_channel, out, self, scales, zero_points,
              axis, least, most, dtype, EValue());
}

#pragma GCC visibility pop

}  // namespace lanewise::native
