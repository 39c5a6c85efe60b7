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
#define LANEWISE_TERNARY(name)                                                   \
  template <class A, class B, class C, detail::formula::IfOperands<A, B, C> = 0> \
  auto name(const A& a, const B& b, const C& c) {                                \
    return detail::formula::step(#name, a, b, c);                                \
  }
#define LANEWISE_WITH_ALPHA(name)                                    \
  template <class A, class B, detail::formula::IfOperands<A, B> = 0> \
  auto name(const A& a, const B& b, Scalar alpha = 1) {              \
    return detail::formula::step(#name, a, b, alpha);                \
  }
#define LANEWISE_WITH_VALUE(name)                                                \
  template <class A, class B, class C, detail::formula::IfOperands<A, B, C> = 0> \
  auto name(const A& a, const B& b, const C& c, Scalar value = 1) {              \
    return detail::formula::step(#name, a, b, c, value);                         \
  }
#define LANEWISE_WITH_TOLERANCES(name)                                                          \
  template <class A, class B, detail::formula::IfOperands<A, B> = 0>                            \
  auto name(const A& a, const B& b, double rtol = Options().rtol, double atol = Options().atol, \
            bool equal_nan = false) {                                                           \
    return detail::formula::step(#name, a, b, rtol, atol, equal_nan);                           \
  }

LANEWISE_UNARY(operator-, neg)
LANEWISE_UNARY(operator!, logical_not)
LANEWISE_UNARY(operator~, bitwise_not)
LANEWISE_UNARY(abs, abs)
LANEWISE_UNARY(sqrt, sqrt)
LANEWISE_UNARY(square, square)
LANEWISE_UNARY(reciprocal, reciprocal)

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

LANEWISE_BINARY(trunc_divide, trunc_divide)
LANEWISE_BINARY(floor_divide, floor_divide)
LANEWISE_BINARY(fmod, fmod)
LANEWISE_BINARY(pow, pow)
LANEWISE_BINARY(atan2, atan2)
LANEWISE_BINARY(hypot, hypot)
LANEWISE_BINARY(copysign, copysign)
LANEWISE_BINARY(absdiff, absdiff)
LANEWISE_BINARY(maximum, maximum)
LANEWISE_BINARY(minimum, minimum)
LANEWISE_BINARY(fmax, fmax)
LANEWISE_BINARY(fmin, fmin)
LANEWISE_BINARY(clamp_min, clamp_min)
LANEWISE_BINARY(clamp_max, clamp_max)
LANEWISE_BINARY(logical_and, logical_and)
LANEWISE_BINARY(logical_or, logical_or)
LANEWISE_BINARY(logical_xor, logical_xor)

LANEWISE_TERNARY(where)
LANEWISE_TERNARY(clamp)
LANEWISE_TERNARY(lerp)
LANEWISE_TERNARY(affine)

LANEWISE_WITH_ALPHA(add)
LANEWISE_WITH_ALPHA(sub)
LANEWISE_WITH_ALPHA(rsub)
LANEWISE_WITH_VALUE(addcmul)
LANEWISE_WITH_VALUE(addcdiv)
LANEWISE_WITH_TOLERANCES(isclose)

// These two give one bool, and can only end a formula.
LANEWISE_WITH_TOLERANCES(allclose)
LANEWISE_BINARY(equal, equal)

#undef LANEWISE_UNARY
#undef LANEWISE_BINARY
#undef LANEWISE_TERNARY
#undef LANEWISE_WITH_ALPHA
#undef LANEWISE_WITH_VALUE
#undef LANEWISE_WITH_TOLERANCES

template <class A, class B, detail::formula::IfOperands<A, B> = 0>
auto masked_fill(const A& a, const B& mask, Scalar value) {
  return detail::formula::step("masked_fill", a, mask, value);
}

template <class A, detail::formula::IfOperands<A> = 0>
auto cast(const A& a, DType to) {
  return detail::formula::step("cast", a, to);
}

}  // namespace lanewise
