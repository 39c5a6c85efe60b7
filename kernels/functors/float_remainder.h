// C's fmod, exact for any quotient, in a form that vectorizes.
#pragma once

#include <limits>

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// A quotient under this is off by at most 1 after a float division.
template <class T>
constexpr T kSmallQuotient = sizeof(T) == 4 ? 0x1p23 : 0x1p52;

// One division and one fused multiply-add, which is exact for a small quotient. A zero divisor, an
// infinite dividend and NaN come out as NaN with no fallback.
template <class T>
LANEWISE_INLINE FastResult<T, T> guess_fmod(T a, T b) {
  const T x = absolute(a);
  const T y = absolute(b);
  const T quotient = round_to_zero(x / y);
  const T left = fused(-quotient, y, x);
  const T rest = x < y ? x : (left < 0 ? left + y : left);
  return {with_sign_of(rest, a), mask_if<T>((quotient >= kSmallQuotient<T>)&!is_nan(left))};
}

// One digit of a long division: the remainder by b × 2^k, for a k that makes the quotient small.
// It falls back while k is not 0. Further steps leave a finished value as it is.
template <class T>
LANEWISE_INLINE FastResult<T, T> fmod_step(T a, T b) {
  constexpr T kSmallestNormal = std::numeric_limits<T>::min();
  constexpr T kInfinite = std::numeric_limits<T>::infinity();
  const T x = absolute(a);
  const T y = absolute(b);
  const T normal_y = y < kSmallestNormal ? y * kSmallQuotient<T> : y;
  const Bits<T> exponent = bits_of(larger(x, kSmallestNormal)) & bits_of(kInfinite);
  const T beside_x = bit_cast<T>(exponent | (bits_of(normal_y) & ~bits_of(kInfinite)));
  const T scaled = beside_x * (2 / kSmallQuotient<T>);
  const bool scales = (0 < y) & (y < scaled) & (scaled <= x) & (x < kInfinite);
  return {guess_fmod(a, scales ? scaled : y).value, mask_if<T>(scales)};
}

template <class T>
LANEWISE_INLINE T exact_fmod(T a, T b) {
  FastResult<T, T> step = fmod_step(a, b);
  while (step.fallback != 0) step = fmod_step(step.value, b);
  return step.value;
}

}  // namespace lanewise::detail
