// x^y as power_from(log_of(x), y), for a finite x > 0. Taylor series take the place of tables,
// which vectors would have to gather. The error before the last rounding is so small that an exact
// power is exact.
#pragma once

#include "kernels/functors/numeric.h"

namespace lanewise::detail {

constexpr double kLog2 = 0x1.62e42fefa39efp-1;
constexpr double kLog2Rest = 0x1.abc9e3b39803fp-56;

// x = mantissa × 2^exponent, with the mantissa from √½ to √2.
template <class T>
struct Reduced {
  LANEWISE_INLINE explicit Reduced(T x) {
    constexpr T kWhole = sizeof(T) == 4 ? 0x1p23 : 0x1p52;
    constexpr T kBias = sizeof(T) == 4 ? 127 : 1023;
    const bool is_subnormal = x < (sizeof(T) == 4 ? T{0x1p-126} : static_cast<T>(0x1p-1022));
    const Bits<T> least = bits_of(static_cast<T>(0.7071067811865476));
    const Bits<T> bits = bits_of(is_subnormal ? x * kWhole : x) + (bits_of(T{1}) - least);
    mantissa = bit_cast<T>((bits & ((Bits<T>{1} << kFractionBits<T>)-1)) + least);
    exponent = bit_cast<T>(bits_of(kWhole) | bits >> kFractionBits<T>) -
               (is_subnormal ? kWhole + kBias + kFractionBits<T> : kWhole + kBias);
  }

  T mantissa, exponent;
};

LANEWISE_INLINE double limited(double x, double most) {
  return choose(mask_if<double>(absolute(x) < most), x, with_sign_of(most, x));
}

// `pivoted` is kPivot + n. See Note [Small 64-bit integers].
LANEWISE_INLINE double two_to_the(double pivoted) {
  return bit_cast<double>((bits_of(pivoted) << 52) + bits_of(1.0));
}

// To base 2, and in double. log m is 2 atanh(s), with s = (m − 1) / (m + 1).
LANEWISE_INLINE double log_of(float x) {
  constexpr double kTwice = 2 / kLog2;
  const Reduced<float> reduced(x);
  const double m = reduced.mantissa;
  const double s = (m - 1) / (m + 1);
  const double series =
      polynomial(s * s, kTwice / 11, kTwice / 9, kTwice / 7, kTwice / 5, kTwice / 3, kTwice);
  return fused(s, series, static_cast<double>(reduced.exponent));
}

LANEWISE_INLINE float power_from(double log, float y) {
  const double exponent = limited(y * log, 200);
  const double pivoted = exponent + kPivot;
  const double r = (exponent - (pivoted - kPivot)) * kLog2;
  const double near_one =
      polynomial(r, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);
  return static_cast<float>(near_one * two_to_the(pivoted));
}

// To base e, and to about 2^−64 of its size, since exp magnifies the error by up to 745.
LANEWISE_INLINE Split log_of(double x) {
  const Reduced<double> reduced(x);
  const double above = reduced.mantissa - 1;
  const double below = reduced.mantissa + 1;
  const double below_rest = reduced.mantissa - (below - 1);
  const double reciprocal = 1 / below;
  const double s = above * reciprocal;
  const double s_rest = fused(-s, below_rest, fused(-s, below, above)) * reciprocal;

  // atanh(s) = s + s³ (1/3 + s²/5 + ...), and s_rest adds s_rest / (1 − s²).
  const Split square = split_product(s, s);
  const double z = square.head;
  const Split cube = split_product(s, z);
  const double series = polynomial(z, 1 / 25.0, 1 / 23.0, 1 / 21.0, 1 / 19.0, 1 / 17.0, 1 / 15.0,
                                   1 / 13.0, 1 / 11.0, 1 / 9.0, 1 / 7.0, 1 / 5.0);
  const double factor = fused(z, series, 1 / 3.0);
  const double factor_rest = fused(z, series, 1 / 3.0 - factor) + 0x1p-54 / 3;
  const Split term = split_product(cube.head, factor);
  const double term_rest =
      fused(cube.head, factor_rest, fused(fused(s, square.rest, cube.rest), factor, term.rest));
  const double half = s + term.head;
  const double half_rest =
      (s - half) + term.head + fused(s_rest, polynomial(z, 1, 1, 1), term_rest);

  const Split whole = split_product(reduced.exponent, kLog2);
  const double head = fused(half, 2.0, whole.head);
  const double carried = fused(half, 2.0, whole.head - head);
  return {head, carried + fused(half_rest, 2.0, fused(reduced.exponent, kLog2Rest, whole.rest))};
}

LANEWISE_INLINE_UNLESS_COMPACT double power_from(Split log, double y) {
  const Split product = split_product(y, log.head);
  const double exponent = limited(product.head, 800);
  const double exponent_rest =
      choose(mask_if<double>(exponent == product.head), fused(y, log.rest, product.rest), 0.0);

  const double pivoted = fused(exponent, 1 / kLog2, kPivot);
  const double n = pivoted - kPivot;
  const double r = fused(-n, kLog2, exponent);
  const double r_rest = fused(-n, kLog2Rest, exponent_rest);
  const double series =
      polynomial(r, 1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0,
                 1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5);
  const double head = 1 + r;
  const double rest = fused(r * r, series, (1 - head) + r);
  const double near_one = head + fused(r_rest, head + rest, rest);

  // In two steps, since 2^n itself may not be a double.
  const double first = fused(n, 0.5, kPivot);
  return near_one * two_to_the(first) * two_to_the(pivoted - (first - kPivot));
}

}  // namespace lanewise::detail
