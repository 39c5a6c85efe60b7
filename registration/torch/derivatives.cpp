// The conventions at ties and zeros are those of the ATen that this is built against.
#include "registration/torch/derivatives.h"

#include <ATen/ops/masked_scatter_backward.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/zeros_like.h>
#include <torch/version.h>

#include "registration/torch/term.h"

namespace lanewise::torch_adapter {
namespace {

// Before 2.14, a tie in clamp, fmax or fmin went wholly to self.
constexpr bool kSplitsEveryTie = TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 14;

// What a formula sees: the operands a, b and c, and the gradient or tangent g.
struct Terms {
  // The operand as a tensor of floats, so that it can meet a number or be squared.
  Term floats(const Term& x) const {
    if (!x.is_tensor()) return at::scalar_tensor(x.value.toScalar(), g.tensor().options());
    return x.tensor().is_floating_point() ? x : x.tensor().to(g.tensor().scalar_type());
  }

  Term scaled(const Term& x) const {
    const at::Scalar factor = option.value.toScalar();
    return !factor.isSymbolic() && factor.equal(1) ? x : x * option;
  }

  Term halved_at(const Term& tie) const { return where(tie, g / 2, g); }

  Term a, b, c, option, result, g;
  const Point& point;
};

template <class Formula>
at::Tensor evaluate(const Point& p, const at::Tensor& g) {
  return Formula()(Terms{p.operands[0], p.operands[1], p.operands[2], p.option, p.result, g, p})
      .tensor();
}

template <class Forward>
Partial partial(int needs, Forward /*formula*/) {
  return {needs, evaluate<Forward>};
}

template <class Forward, class Backward>
Partial partial(int needs, Forward /*forward*/, Backward /*backward*/) {
  return {needs, evaluate<Forward>, evaluate<Backward>};
}

#define FORMULA(expression) [](const Terms& t) -> Term { return expression; }

constexpr int kBoth = kFirst | kSecond;
constexpr int kAllThree = kBoth | kThird;

template <bool kHigh>
Term beats(const Term& x, const Term& y) {
  return kHigh ? x > y : x < y;
}

template <bool kHigh>
Term reaches(const Term& x, const Term& y) {
  return kHigh ? x >= y : x <= y;
}

template <bool kHigh>
Partials extreme() {
  return {partial(kBoth, FORMULA(where(beats<kHigh>(t.b, t.a), 0, t.halved_at(t.a == t.b)))),
          partial(kBoth, FORMULA(where(beats<kHigh>(t.a, t.b), 0, t.halved_at(t.a == t.b))))};
}

Term is_nan(const Term& x) { return x != x; }  // NOLINT(misc-redundant-expression)

template <bool kHigh>
Partials extreme_number() {
  if constexpr (kSplitsEveryTie) {
    return {partial(kBoth, FORMULA(where(reaches<kHigh>(t.a, t.b) | is_nan(t.floats(t.b)),
                                         t.halved_at(t.a == t.b), 0))),
            partial(kBoth, FORMULA(where(beats<kHigh>(t.a, t.b) | is_nan(t.b), 0,
                                         t.halved_at(t.a == t.b))))};
  } else {
    return {
        partial(kBoth, FORMULA(where(reaches<kHigh>(t.a, t.b) | is_nan(t.floats(t.b)), t.g, 0))),
        partial(kBoth, FORMULA(where(reaches<kHigh>(t.a, t.b) | is_nan(t.b), 0, t.g)))};
  }
}

// Whether x gets the gradient beside a bound that is a number.
template <bool kHigh>
Term is_free(const Term& x, const Term& bound) {
  return kSplitsEveryTie ? beats<kHigh>(x, bound) : reaches<kHigh>(x, bound);
}

template <bool kHigh>
Partials one_bound() {
  if constexpr (kSplitsEveryTie) {
    return {partial(kBoth, FORMULA(t.b.is_tensor()
                                       ? where(beats<kHigh>(t.b, t.a), 0, t.halved_at(t.a == t.b))
                                       : where(is_free<kHigh>(t.a, t.b), t.g, 0))),
            extreme<kHigh>()[1]};
  } else {
    return {partial(kBoth, FORMULA(where(is_free<kHigh>(t.a, t.b), t.g, 0))),
            partial(kBoth, FORMULA(where(beats<kHigh>(t.b, t.a), t.g, 0)))};
  }
}

Term clamp_self(const Terms& t) {
  if (!kSplitsEveryTie || !t.b.is_tensor())
    return where(is_free<true>(t.a, t.b) & is_free<false>(t.a, t.c), t.g, 0);
  return where((t.a < t.b) | (t.a > t.c), 0,
               t.halved_at(((t.a == t.b) | (t.a == t.c)) & (t.b < t.c)));
}

Term clamp_min(const Terms& t) {
  if (!kSplitsEveryTie) return where((t.a < t.b) & (t.b < t.c), t.g, 0);
  return where((t.a < t.b) & (t.b <= t.c), t.g, where((t.a == t.b) & (t.b < t.c), t.g / 2, 0));
}

Term clamp_max(const Terms& t) {
  const Term at_tie = kSplitsEveryTie ? where((t.a == t.c) & (t.b < t.c), t.g / 2, 0) : 0;
  return where((t.a > t.c) | (t.b > t.c), t.g, at_tie);
}

Term pow_base(const Terms& t) {
  if (t.b.is_tensor()) return where(t.b == 0, 0, t.g * (t.b * pow(t.a, t.floats(t.b) - 1)));
  if (t.b.value.toScalar().toSymFloat() == 0) return at::zeros_like(t.g.tensor());
  return t.g * (t.b * pow(t.a, t.b - 1));
}

Term pow_exponent(const Terms& t) {
  const Term base = t.floats(t.a).tensor().to(t.result.tensor().scalar_type());
  return t.g * where((base == 0) & (t.b >= 0), 0, t.result * base.tensor().log());
}

// g × numerator / (a² + b²), and 0 at the origin.
Term over_squares(const Terms& t, const Term& numerator) {
  const Term a = t.floats(t.a);
  const Term b = t.floats(t.b);
  const Term squares = a * a + b * b;
  return t.g * numerator * where(squares == 0, 0, 1 / squares);
}

Term by_order(const Term& high, const Term& low, const Term& g) {
  return where(high > low, g, where(high < low, -g, 0));
}

// The derivative of dist by each element of a − b.
Term dist_slope(const Terms& t) {
  const double p = t.option.value.toScalar().toDouble();
  const Term gap = t.a - t.b;
  if (p == 0) return at::zeros_like(gap.tensor());
  if (p == 2) return gap / where(t.result == 0, 1, t.result);
  Term sign = gap.tensor().sign();
  if (p == 1) return sign;
  const Term size = gap.tensor().abs();
  if (std::isinf(p)) {
    const Term decides = (size == t.result) | is_nan(size);
    return sign * decides / decides.tensor().sum();
  }
  const Term is_flat = (gap == 0) | (t.result == 0);
  const Term ratio = where(is_flat, 1, size) / where(is_flat, 1, t.result);
  return where(is_flat, 0, sign * pow(ratio, c10::IValue(p - 1)));
}

}  // namespace

Partials partials_of(Op op) {
  const Partial one = partial(kNothing, FORMULA(t.g));
  const Partial zero{};
  const Partial times_first = partial(kFirst, FORMULA(t.g * t.a));
  const Partial times_second = partial(kSecond, FORMULA(t.g * t.b));
  const Partial minus_alpha = partial(kNothing, FORMULA(t.scaled(-t.g)));
  const Partial unmasked = partial(kSecond, FORMULA(where(t.b, 0, t.g)));
  switch (op) {
    case Op::add:
      return {one, partial(kNothing, FORMULA(t.scaled(t.g)))};
    case Op::sub:
      return {one, minus_alpha};
    case Op::rsub:
      return {minus_alpha, one};
    case Op::mul:
      return {times_second, times_first};
    case Op::div:
      return {partial(kSecond, FORMULA(t.g / t.b)),
              partial(kBoth, FORMULA(-t.g * (t.a / t.b / t.b)))};
    case Op::remainder:
      return {one, partial(kBoth, FORMULA(-t.g * call(Op::floor_divide, {t.a.value, t.b.value})))};
    case Op::fmod:
      return {one, partial(kBoth, FORMULA(-t.g * call(Op::div, {t.a.value, t.b.value, "trunc"})))};
    case Op::maximum:
      return extreme<true>();
    case Op::minimum:
      return extreme<false>();
    case Op::fmax:
      return extreme_number<true>();
    case Op::fmin:
      return extreme_number<false>();
    case Op::absdiff:
      return {partial(kBoth, FORMULA(by_order(t.a, t.b, t.g))),
              partial(kBoth, FORMULA(by_order(t.b, t.a, t.g)))};
    case Op::pow:
      return {partial(kBoth, FORMULA(pow_base(t))),
              partial(kBoth | kResult, FORMULA(pow_exponent(t)))};
    case Op::atan2:
      return {partial(kBoth, FORMULA(over_squares(t, t.b))),
              partial(kBoth, FORMULA(-over_squares(t, t.a)))};
    case Op::hypot:
      return {partial(kFirst | kResult, FORMULA(t.g * (t.a / t.result))),
              partial(kSecond | kResult, FORMULA(t.g * (t.b / t.result)))};
    case Op::copysign:
      return {partial(kFirst | kResult, FORMULA(t.g * where(t.a == 0, 0, t.result / t.a))), zero};
    case Op::where:
      return {zero, partial(kFirst, FORMULA(where(t.a, t.g, 0))),
              partial(kFirst, FORMULA(where(t.a, 0, t.g)))};
    case Op::masked_fill:
      return {unmasked, zero, partial(kSecond, FORMULA(where(t.b, t.g, 0)))};
    case Op::clamp:
      return {partial(kAllThree, FORMULA(clamp_self(t))), partial(kAllThree, FORMULA(clamp_min(t))),
              partial(kAllThree, FORMULA(clamp_max(t)))};
    case Op::clamp_min:
      return one_bound<true>();
    case Op::clamp_max:
      return one_bound<false>();
    case Op::lerp:
      return {partial(kThird, FORMULA(t.g * (1 - (t.c.is_tensor() ? t.floats(t.c) : t.c)))),
              partial(kThird, FORMULA(t.g * t.c)), partial(kBoth, FORMULA(t.g * (t.b - t.a)))};
    case Op::addcmul:
      return {one, partial(kThird, FORMULA(t.g * t.scaled(t.floats(t.c)))),
              partial(kSecond, FORMULA(t.g * t.scaled(t.floats(t.b))))};
    case Op::addcdiv:
      return {one, partial(kThird, FORMULA(t.g * (t.option / t.floats(t.c)))),
              partial(kSecond | kThird, FORMULA(-t.g * t.scaled(t.b / t.c / t.c)))};
    case Op::affine:
      return {times_second, times_first, one};
    case Op::copy:
      return {zero, one};
    case Op::masked_scatter:
      return {unmasked, zero,
              partial(kSecond,
                      FORMULA(call(Op::masked_scatter,
                                   {t.g.tensor().new_zeros_symint(t.result.tensor().sym_sizes()),
                                    t.b.value, t.g.value})),
                      FORMULA(at::masked_scatter_backward_symint(t.g.tensor(), t.b.tensor(),
                                                                 t.point.source_sizes)))};
    case Op::dist:
      return {partial(kBoth | kResult, FORMULA((t.g * dist_slope(t)).tensor().sum()),
                      FORMULA(t.g * dist_slope(t))),
              partial(kBoth | kResult, FORMULA(-Term((t.g * dist_slope(t)).tensor().sum())),
                      FORMULA(-t.g * dist_slope(t)))};
    default:
      // A step function, or one of integers.
      TORCH_INTERNAL_ASSERT(op == Op::trunc_divide || op == Op::floor_divide ||
                                detail::gives_bool(detail::row_of(op).family) ||
                                !detail::row_of(op).takes(DType::float32),
                            "no derivative for ", detail::row_of(op).name);
      return {};
  }
}

}  // namespace lanewise::torch_adapter
