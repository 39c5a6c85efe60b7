// Formulas over views and numbers, which run in one pass. docs/formulas.md is the manual.
//
//   Status status = evaluate(3 * pow(x, 2) - 4 * x + 5, out);
//
// An operand is a View, a MutableView, an element of one, a formula, a Scalar or a number of any
// arithmetic type. Nothing here matches numbers alone, or any other type. Nothing here throws,
// aborts or allocates: the first error travels on, and comes out of evaluate.
#pragma once

#include "detail/formula_element.h"
#include "detail/formula_evaluate.h"

namespace lanewise {

#define LANEWISE_UNARY(function, name)                   \
  template <class A, detail::formula::IfOperands<A> = 0> \
  auto function(const A& a) {                            \
    return detail::formula::step(#name, a);              \
  }
#define LANEWISE_BINARY(function, name)                              \
  template <class A, class B, detail::formula::IfOperands<A, B> = 0> \
  auto function(const A& a, const B& b) {                            \
    return detail::formula::step(#name, a, b);                       \
  }

LANEWISE_UNARY(operator-, neg)
LANEWISE_UNARY(operator!, logical_not)
LANEWISE_UNARY(operator~, bitwise_not)

// As in torch, / is a true division, and % has the sign of the divisor.
LANEWISE_BINARY(operator+, add)
LANEWISE_BINARY(operator-, sub)
LANEWISE_BINARY(operator*, mul)
LANEWISE_BINARY(operator/, div)
LANEWISE_BINARY(operator%, remainder)
LANEWISE_BINARY(operator&, bitwise_and)
LANEWISE_BINARY(operator|, bitwise_or)
LANEWISE_BINARY(operator^, bitwise_xor)
LANEWISE_BINARY(operator<<, bitwise_left_shift)
LANEWISE_BINARY(operator>>, bitwise_right_shift)
LANEWISE_BINARY(operator==, eq)
LANEWISE_BINARY(operator!=, ne)
LANEWISE_BINARY(operator<, lt)
LANEWISE_BINARY(operator<=, le)
LANEWISE_BINARY(operator>, gt)
LANEWISE_BINARY(operator>=, ge)

// Each op that can be a step has a function of its name, which takes its operands and then its
// options. allclose and equal give one bool, and can only end a formula.
#define LANEWISE_TEMPLATE_1 template <class A, detail::formula::IfOperands<A> = 0>
#define LANEWISE_TEMPLATE_2 template <class A, class B, detail::formula::IfOperands<A, B> = 0>
#define LANEWISE_TEMPLATE_3 \
  template <class A, class B, class C, detail::formula::IfOperands<A, B, C> = 0>
#define LANEWISE_PARAMETERS_1 const A& a
#define LANEWISE_PARAMETERS_2 const A &a, const B &b
#define LANEWISE_PARAMETERS_3 const A &a, const B &b, const C &c
#define LANEWISE_PARAMETERS_none
#define LANEWISE_PARAMETERS_alpha , Scalar alpha = 1
#define LANEWISE_PARAMETERS_value , Scalar value = 1
#define LANEWISE_PARAMETERS_tolerances \
  , double rtol = Options().rtol, double atol = Options().atol, bool equal_nan = false
#define LANEWISE_PARAMETERS_quantizing \
  , int32_t quant_min, int32_t quant_max, DType dtype, bool per_token = false
#define LANEWISE_PARAMETERS_out_dtype , DType out_dtype = DType::float32
#define LANEWISE_ARGUMENTS_1 a
#define LANEWISE_ARGUMENTS_2 a, b
#define LANEWISE_ARGUMENTS_3 a, b, c
#define LANEWISE_ARGUMENTS_none
#define LANEWISE_ARGUMENTS_alpha , alpha
#define LANEWISE_ARGUMENTS_value , value
#define LANEWISE_ARGUMENTS_tolerances , rtol, atol, equal_nan
#define LANEWISE_ARGUMENTS_quantizing , quant_min, quant_max, dtype, per_token
#define LANEWISE_ARGUMENTS_out_dtype , out_dtype
#define LANEWISE_SINCE_0(name, arity, options)
#define LANEWISE_SINCE_1(name, arity, options)                                                     \
  LANEWISE_TEMPLATE_##arity auto name(LANEWISE_PARAMETERS_##arity LANEWISE_PARAMETERS_##options) { \
    return detail::formula::step(#name, LANEWISE_ARGUMENTS_##arity LANEWISE_ARGUMENTS_##options);  \
  }
#define LANEWISE_SINCE_2 LANEWISE_SINCE_1
#define LANEWISE_FUNCTION(name, functor, kind, arity, family, domain, flags, operands, options, \
                          overloads, version, ...)                                              \
  LANEWISE_SINCE_##version(name, arity, options)

LANEWISE_FOR_EACH_OP(LANEWISE_FUNCTION)

// Each reduces one dimension, a list of them in braces, or by default all. It can only end a
// formula.
#define LANEWISE_REDUCTION(name)                                                 \
  template <class A, detail::formula::IfOperands<A> = 0>                         \
  auto name(const A& a, detail::formula::Dims dims = {}, bool keepdim = false) { \
    dims.are_kept = keepdim;                                                     \
    return detail::formula::step(#name, a, dims);                                \
  }

LANEWISE_REDUCTION(sum)
LANEWISE_REDUCTION(mean)
LANEWISE_REDUCTION(amax)
LANEWISE_REDUCTION(amin)
LANEWISE_REDUCTION(any)
LANEWISE_REDUCTION(all)

#undef LANEWISE_REDUCTION
#undef LANEWISE_UNARY
#undef LANEWISE_BINARY
#undef LANEWISE_FUNCTION

template <class A, detail::formula::IfOperands<A> = 0>
auto cast(const A& a, DType to) {
  return detail::formula::step("cast", a, to);
}

// Up to 7 formulas or views, for `evaluate` to write in one pass.
template <class... Ts, std::enable_if_t<(detail::formula::kIsTensor<Ts> && ...), int> = 0>
auto outputs(const Ts&... formulas) {
  static_assert(sizeof...(Ts) >= 1 && sizeof...(Ts) <= detail::formula::kMostOperands);
  return Outputs{detail::formula::step("out", formulas...)};
}

}  // namespace lanewise
