// sin and cos.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/minimax.h"

namespace lanewise::detail {

// An angle as quadrant × π/2 + r, with an r of about π/4 at most. Two bits of the quadrant count.
template <class T>
struct Angle {
  T r;
  Bits<T> quadrant;
};

// Up to this size, three parts of π/2 leave r accurate for every angle.
template <class T>
constexpr T kLargeAngle = sizeof(T) == 4 ? 0x1p18 : 0x1p40;

// Cody and Waite's reduction.
template <class T>
LANEWISE_INLINE Angle<T> reduce_angle(T size) {
  constexpr auto kFirst = static_cast<T>(kHalfPiHead);
  constexpr auto kSecond = static_cast<T>(kHalfPiHead - kFirst + kHalfPiRest);
  constexpr auto kThird = static_cast<T>(
      sizeof(T) == 4 ? kHalfPiHead - kFirst - kSecond + kHalfPiRest : -0x1.f1976b7ed8fbcp-110);
  const T pivoted = fused(size, static_cast<T>(1 / kHalfPiHead), kPivotOf<T>);
  const T n = pivoted - kPivotOf<T>;
  return {fused(n, -kThird, fused(n, -kSecond, fused(n, -kFirst, size))), bits_of(pivoted)};
}

// Payne and Hanek's, for a large and finite size. Of 2/π it takes the 192 bits whose product with
// the mantissa is the fraction of a turn.
LANEWISE_INLINE_UNLESS_COMPACT Angle<double> reduce_large_angle(double size) {
  const uint64_t above = (bits_of(size) >> 52) - 1075 + 40;  // The last bit's exponent, plus 40.
  const uint64_t mantissa = (bits_of(size) << 12 >> 12 | uint64_t{1} << 52) << above % 8;
  const char* window = &LANEWISE_TWO_OVER_PI[126 - above / 8];
  uint64_t high = 0;
  uint64_t low = 0;
  uint64_t carry = 0;
  for (int at = 0; at < 24; at += 4) {
    const uint64_t digit = load<uint32_t>(window + at);
    const uint64_t column = (mantissa & UINT32_MAX) * digit + (carry & UINT32_MAX);
    carry = (mantissa >> 32) * digit + (carry >> 32) + (column >> 32);
    low = low >> 32 | high << 32;
    high = high >> 32 | column << 32;
  }
  // What is left of the nearest quadrant, in units of 2^−64 of one.
  const Split left = split(static_cast<int64_t>(high << 2 | low >> 62));
  const double rest = fused(small_to_double(low << 2 >> 13), 0x1p-51, left.rest);
  const double r = fused(left.head, kHalfPiHead, fused(rest, kHalfPiHead, left.head * kHalfPiRest));
  return {r * 0x1p-64, (high + (uint64_t{1} << 61)) >> 62};
}

// The sine of an angle that is so many quadrants further on.
template <class T>
LANEWISE_INLINE_UNLESS_COMPACT T sine_of(Angle<T> angle, int quadrants) {
  constexpr int kTop = 8 * sizeof(T) - 1;
  const Bits<T> quadrant = angle.quadrant + quadrants;
  const T square = angle.r * angle.r;
  const T sine = fused(angle.r * square, minimax<kSin32, kSin64>(square), angle.r);
  const T cosine = fused(square, minimax<kCos32, kCos64>(square), T{1});
  return bit_cast<T>(bits_of(choose(-(quadrant & 1), cosine, sine)) ^ quadrant >> 1 << kTop);
}

template <class T>
LANEWISE_INLINE_UNLESS_COMPACT Angle<T> reduce_any_angle(T size) {
  if (!(size > kLargeAngle<T> && size < static_cast<T>(kInfinity))) return reduce_angle(size);
  const Angle<double> wide = reduce_large_angle(size);
  return {static_cast<T>(wide.r), static_cast<Bits<T>>(wide.quadrant)};
}

// Unlike the other functors it has a branch, which its fast path spares the vectors.
template <bool kIsCosine>
struct Sinusoid : WithFastPath {
  template <class T>
  LANEWISE_INLINE FastResult<T, T> fast_path(T x) const {
    return {finish(x, reduce_angle(absolute(x))), mask_if<T>(absolute(x) > kLargeAngle<T>)};
  }

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return finish(x, reduce_any_angle(absolute(x)));
  }

 private:
  template <class T>
  LANEWISE_INLINE static T finish(T x, Angle<T> of_size) {
    const T result = sine_of(of_size, kIsCosine ? 1 : 0);
    return kIsCosine ? result : bit_cast<T>(bits_of(result) ^ bits_of(x) ^ size_bits(x));
  }
};

using Sine = Sinusoid<false>;
using Cosine = Sinusoid<true>;

}  // namespace lanewise::detail
