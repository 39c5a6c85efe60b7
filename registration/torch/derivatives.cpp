// The conventions at ties and zeros are those of the ATen that this is built against.
#include "registration/torch/derivatives.h"

#include <ATen/ops/masked_scatter_backward.h>
#include <ATen/ops/zeros_like.h>
#include <torch/version.h>

#include "registration/torch/scaled_derivatives.h"
#include "registration/torch/unary_derivatives.h"

namespace lanewise::torch_adapter {
namespace {

// Before 2.14, a tie in clamp, fmax or fmin went wholly to self.
constexpr bool kSplitsEveryTie = TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 14;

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
    return {partial(kBoth, FORMULA(!t.b.is_number()
                                       ? where(beats<kHigh>(t.b, t.a), 0, t.halved_at(t.a == t.b))
                                       : where(is_free<kHigh>(t.a, t.b), t.g, 0))),
            extreme<kHigh>()[1]};
  } else {
    return {partial(kBoth, FORMULA(where(is_free<kHigh>(t.a, t.b), t.g, 0))),
            partial(kBoth, FORMULA(where(beats<kHigh>(t.b, t.a), t.g, 0)))};
  }
}

Term clamp_self(const Terms& t) {
  if (!kSplitsEveryTie || t.b.is_number())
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

Term by_order(const Term& high, const Term& low, const Term& g) {
  return where(high > low, g, where(high < low, -g, 0));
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
      return {partial(kBoth, FORMULA(pow_by_base(t))),
              partial(kBoth | kResult, FORMULA(pow_by_exponent(t)))};
    case Op::atan2:
      return {partial(kBoth, FORMULA(atan2_by(t, 0))), partial(kBoth, FORMULA(atan2_by(t, 1)))};
    case Op::hypot:
      return {partial(kFirst | kResult | kOthersIfUnchanged, FORMULA(hypot_by(t, t.a, t.b))),
              partial(kSecond | kResult | kOthersIfUnchanged, FORMULA(hypot_by(t, t.b, t.a)))};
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
      return {partial(kThird, FORMULA(t.g * (1 - (t.c.is_number() ? t.c : t.floats(t.c))))),
              partial(kThird, FORMULA(t.g * t.c)), partial(kBoth, FORMULA(t.g * (t.b - t.a)))};
    case Op::addcmul:
      return {one, partial(kThird, FORMULA(t.g * t.scaled(t.floats(t.c)))),
              partial(kSecond, FORMULA(t.g * t.scaled(t.floats(t.b))))};
    case Op::addcdiv:
      return {one, partial(kThird, FORMULA(t.g * (t.option / t.floats(t.c)))),
              partial(kSecond | kThird, FORMULA(addcdiv_by_divisor(t)))};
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
      return {
          partial(kBoth | kResult, FORMULA(dist_by(t, 0).tensor().sum()), FORMULA(dist_by(t, 0))),
          partial(kBoth | kResult, FORMULA(dist_by(t, 1).tensor().sum()), FORMULA(dist_by(t, 1)))};
    case Op::neg:
      return {partial(kNothing, FORMULA(-t.g))};
    case Op::abs:
      return {partial(kFirst, FORMULA(by_order(t.a, 0, t.g)))};
    case Op::sqrt:
      return {partial(kResult, FORMULA(t.g / (t.result * 2)))};
    case Op::exp:
      return {partial(kResult, FORMULA(t.g * t.result))};
    case Op::square:
      return {partial(kFirst, FORMULA(t.g * (t.a * 2)))};
    case Op::reciprocal:
      return {partial(kResult, FORMULA(reciprocal_by(t)))};
    case Op::relu:
      return {partial(kResult, FORMULA(relu_by(t)))};
    case Op::expm1:
      return {partial(kResult | kOthersIfUnchanged, FORMULA(expm1_by(t)))};
    case Op::log:
      return {partial(kFirst, FORMULA(t.g / t.a))};
    case Op::log1p:
      return {partial(kFirst, FORMULA(log1p_by(t)))};
    case Op::sin:
      return {partial(kFirst, FORMULA(sin_by(t)))};
    case Op::cos:
      return {partial(kFirst, FORMULA(cos_by(t)))};
    case Op::tanh:
      return {partial(kResult | kOthersIfUnchanged, FORMULA(tanh_by(t)))};
    case Op::erf:
      return {partial(kFirst, FORMULA(erf_by(t)))};
    case Op::rsqrt:
      return {partial(kResult, FORMULA(rsqrt_by(t)))};
    case Op::sigmoid:
      return {partial(kResult | kOthersIfUnchanged, FORMULA(sigmoid_by(t)))};
    case Op::silu:
      return {partial(kFirst, FORMULA(silu_by(t)))};
    case Op::gelu:
      return {partial(kFirst, FORMULA(gelu_by(t)))};
    case Op::gelu_tanh:
      return {partial(kFirst, FORMULA(gelu_tanh_by(t)))};
    case Op::dequantize:
      return {zero, partial(kFirst | kThird, FORMULA(t.g * (t.floats(t.a) - t.c))),
              partial(kSecond, FORMULA(-t.g * t.b))};
    case Op::quantize:
    case Op::trunc_divide:
    case Op::floor_divide:
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::round:
    case Op::trunc:
      return {};
    default:
      TORCH_INTERNAL_ASSERT(detail::gives_bool(detail::info_of(op).family) ||
                                !detail::info_of(op).takes(DType::float32),
                            "no derivative for ", detail::info_of(op).name);
      return {};
  }
}

}  // namespace lanewise::torch_adapter
