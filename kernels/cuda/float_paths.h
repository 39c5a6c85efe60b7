// Fast paths for the float32 ops that are defined in double, which most GPUs run at 1/32 or 1/64 of
// the rate. Each follows its definition in pairs of floats. It falls back to that unless the result
// is far enough from a tie for both to round alike, so the bits are the CPU's.
#pragma once

#include "kernels/cuda/float_pair.h"
#include "kernels/functors/exp_log.h"

namespace lanewise::detail::gpu {

// Hypotenuse: a square root, and one step of Newton's method. Its relative error is under 2^−44.
LANEWISE_THREAD FastResult<float, float> fast_hypot(float a, float b) {
  const bool is_steep = absolute(b) > absolute(a);
  const float high = absolute(is_steep ? b : a);
  const float low = absolute(is_steep ? a : b);
  if (high + low == 0) return {0, 0};
  const FloatPair first = exact_product(high, high);
  const FloatPair second = exact_product(low, low);
  const FloatPair sum = ordered_sum(first.head, second.head);
  const float root = square_root(sum.head);
  const float left = fused(-root, root, sum.head) + (sum.rest + (first.rest + second.rest));
  const auto length = round_within({root, left / (2 * root)}, root * 0x1p-42F);
  // A smaller square loses its rest to underflow. One that overflows gives NaN, which falls back.
  return {length.value, length.fallback | mask_if<float>(high < 0x1p-48F)};
}

// log_of(x), with its series. Its relative error is under 2^−40.
LANEWISE_THREAD FloatPair log_as_pair(float x) {
  constexpr double kTwice = 2 / kLog2;
  const Reduced<float> reduced(x);
  const float above = reduced.mantissa - 1;
  const FloatPair below = ordered_sum(1, reduced.mantissa);
  const float reciprocal = 1 / below.head;
  const float ratio = above * reciprocal;
  const FloatPair s{ratio,
                    fused(-ratio, below.rest, fused(-ratio, below.head, above)) * reciprocal};
  const FloatPair z = product(s, s);
  const float highest = polynomial(z.head, kTwice / 11, kTwice / 9, kTwice / 7);
  const FloatPair fraction =
      product(s, pair_polynomial(z, highest, kTwice / 5, kTwice / 3, kTwice));
  const FloatPair sum = ordered_sum(reduced.exponent, fraction.head);
  return {sum.head, sum.rest + fraction.rest};
}

// The coefficient of f^k in the series of 2^f.
template <int k>
inline constexpr double kExp2Term = kExp2Term<k - 1> * kLog2 / k;
template <>
inline constexpr double kExp2Term<0> = 1;

// power_from(log_of(x), y). That is not correctly rounded, so this has to cut the same series off
// at the same terms. For a result of 2^e, its relative error is under 2^−40 × (1 + |e|).
LANEWISE_THREAD FastResult<float, float> fast_power(float x, float y) {
  constexpr float kFloatPivot = 0x1.8p23F;
  const FloatPair exponent = product(log_as_pair(x), {y, 0});
  const float pivoted = exponent.head + kFloatPivot;
  const FloatPair f = ordered_sum(exponent.head - (pivoted - kFloatPivot), exponent.rest);
  const FloatPair near_one =
      pair_polynomial(f, polynomial(f.head, kExp2Term<7>, kExp2Term<6>), kExp2Term<5>, kExp2Term<4>,
                      kExp2Term<3>, kExp2Term<2>, kExp2Term<1>, kExp2Term<0>);
  const float size = absolute(exponent.head);
  const auto rounded = round_within(near_one, (1 + size) * 0x1p-39F);
  // The result has to be normal, and the definition has to take the same whole part.
  const bool is_usual = (size < 125) & (absolute(f.head) < 0.5F - 0x1p-20F);
  return {bit_cast<float>(bits_of(rounded.value) + (bits_of(pivoted) << 23)),
          rounded.fallback | mask_if<float>(!is_usual)};
}

}  // namespace lanewise::detail::gpu
