// C's fmod, exact for any quotient, in a form that vectorizes.
#pragma once

#include "kernels/math/functor.h"
#include "kernels/math/numeric.h"

namespace lanewise::detail {

// A quotient under this is off by at most 1 after a float division.
template <class T>
constexpr T kSmallQuotient = sizeof(T) == 4 ? 0x1p23 : 0x1p52;

// One division and one fused multiply-add, which is exact for a small quotient. A zero divisor, an
// infinite dividend and NaN come out as NaN with no doubt.
template <class T>
LANEWISE_INLINE Guess<T, T> guess_fmod(T a, T b) {
  const T x = absolute(a);
  const T y = absolute(b);
  const T quotient = round_to_zero(x / y);
  const T left = fused(-quotient, y, x);
  const T rest = x < y ? x : (left < 0 ? left + y : left);
  return {with_sign_of(rest, a), mask_if<T>((quotient >= kSmallQuotient<T>) & !is_nan(left))};
}

// Long division, with one small quotient for each digit.
template <class T>
LANEWISE_INLINE T exact_fmod(T a, T b) {
  const Guess<T, T> guess = guess_fmod(a, b);
  if (guess.doubt == 0) return guess.value;
  int digits = 1;
  for (; absolute(b) * kSmallQuotient<T> <= absolute(a); ++digits) b *= kSmallQuotient<T>;
  for (; digits > 0; --digits, b /= kSmallQuotient<T>) a = guess_fmod(a, b).value;
  return a;
}

}  // namespace lanewise::detail
