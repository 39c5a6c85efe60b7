#include "registration/torch/unary_derivatives.h"

#include <numbers>

#include "registration/torch/tensors.h"

namespace lanewise::torch_adapter {
namespace {

Term of(Op op, const Term& x) { return apply(op, {x}); }

Term cast_step(const Term& x, at::ScalarType type) {
  return apply(Op::copy, {x, c10::IValue(name_of(to_dtype({"a derivative", "self"}, type)))});
}

// The formula takes the gradient and the point.
template <class Formula>
Term at_point(const Terms& t, const Term& point, const Formula& formula) {
  const at::ScalarType wide = at::toOpMathType(t.type());
  return in_one_pass([&] {
    if (wide == t.type()) return formula(t.g, point);
    const Term g = cast_step(t.g, wide);
    return cast_step(formula(g, cast_step(point, wide)), t.type());
  });
}

// sigmoid(x) × (1 − sigmoid(x)), times a factor.
Term times_slope(const Term& factor, const Term& x) {
  const Term rising = factor * of(Op::sigmoid, x);
  return rising * of(Op::sigmoid, -x);
}

}  // namespace

#define LANEWISE_AT(point, formula) \
  at_point(t, point, [](const Term& g, const Term& x) -> Term { return formula; })

Term reciprocal_by(const Terms& t) { return LANEWISE_AT(t.result, -g * x * x); }

Term rsqrt_by(const Terms& t) { return LANEWISE_AT(t.result, g * -0.5 * x * x * x); }

Term relu_by(const Terms& t) { return LANEWISE_AT(t.result, where(x <= 0, 0, g)); }

Term log1p_by(const Terms& t) { return LANEWISE_AT(t.a, g / (x + 1)); }

Term sin_by(const Terms& t) { return LANEWISE_AT(t.a, (g * of(Op::cos, x))); }

Term cos_by(const Terms& t) { return LANEWISE_AT(t.a, -(g * of(Op::sin, x))); }

Term erf_by(const Terms& t) {
  return LANEWISE_AT(t.a, of(Op::exp, -(x * x)) * (2 * std::numbers::inv_sqrtpi) * g);
}

Term silu_by(const Terms& t) {
  return LANEWISE_AT(t.a, (of(Op::silu, x) * of(Op::sigmoid, -x) + of(Op::sigmoid, x)) * g);
}

Term gelu_by(const Terms& t) {
  return at_point(t, t.a, [](const Term& g, const Term& x) {
    constexpr double kRootOfHalf = detail::Gelu::kRootOfHalf;
    const Term distribution = of(Op::erf, x * kRootOfHalf) * 0.5 + 0.5;
    const Term density = of(Op::exp, x * x * -0.5) * (kRootOfHalf * std::numbers::inv_sqrtpi);
    return (density * x + distribution) * g;
  });
}

Term gelu_tanh_by(const Terms& t) {
  return at_point(t, t.a, [](const Term& g, const Term& given) {
    using detail::GeluTanh;
    // Further out the derivative is 0 or 1, and the cube could overflow.
    const Term x = apply(Op::clamp, {given, -30, 30});
    const Term square = x * x;
    const Term gate = (square * GeluTanh::kCubic + GeluTanh::kLinear) * x;
    const Term growth = (square * (3 * GeluTanh::kCubic) + GeluTanh::kLinear) * x;
    const Term factor = growth * of(Op::sigmoid, -gate) + 1;
    return factor * of(Op::sigmoid, gate) * g;
  });
}

Term expm1_by(const Terms& t) {
  if (t.a.value.isNone()) return LANEWISE_AT(t.result, (x + 1) * g);
  return LANEWISE_AT(t.a, (of(Op::exp, x) * g));
}

Term tanh_by(const Terms& t) {
  if (t.a.value.isNone()) return LANEWISE_AT(t.result, (1 - x * x) * g);
  return LANEWISE_AT(t.a, (times_slope(4, x * 2) * g));
}

Term sigmoid_by(const Terms& t) {
  if (t.a.value.isNone()) return LANEWISE_AT(t.result, (1 - x) * x * g);
  return LANEWISE_AT(t.a, times_slope(g, x));
}

#undef LANEWISE_AT

}  // namespace lanewise::torch_adapter
