// atan2 and hypot, within 2 ULP and with C's special values.
#pragma once

#include <limits>

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// √(x² + y²), for doubles that have the range of Source.
template <class Source>
LANEWISE_INLINE double modulus(double x, double y) {
  if constexpr (sizeof(Source) == 4) {
    return square_root(fused(x, x, y * y));
  } else {
    const double most = larger(absolute(x), absolute(y));
    const double scale = choose(mask_if<double>(most > 0x1p400), 0x1p-600,
                                choose(mask_if<double>(most < 0x1p-400), 0x1p600, 1.0));
    const double unscale = bit_cast<double>(2 * bits_of(1.0) - bits_of(scale));
    return modulus<float>(most * scale, smaller(absolute(y), absolute(x)) * scale) * unscale;
  }
}

struct Hypotenuse : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIsCostly = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    constexpr T kInfinite = kInfinity;
    const auto length = static_cast<T>(modulus<T>(a, b));
    return choose(mask_if<T>(absolute(a) == kInfinite) | mask_if<T>(absolute(b) == kInfinite),
                  kInfinite, length);
  }
};

// The angle is a multiple of π/4, plus or minus the arctangent of a ratio of at most 9/16. Above
// that, the ratio is (low − high) / (low + high), whose numerator is exact.
struct Arctangent : Functor {
  static constexpr bool kIsCostly = true;

  template <class T>
  struct Folded {
    T eighths;  // Of a turn.
    T ratio;
  };

  template <class T>
  LANEWISE_INLINE T operator()(T y, T x) const {
    return unfold(fold(y, x), y);
  }

  template <class T>
  LANEWISE_INLINE static Folded<T> fold(T y, T x) {
    const auto is_steep = mask_if<T>(absolute(y) > absolute(x));
    const T most = larger(larger(absolute(y), absolute(x)), std::numeric_limits<T>::denorm_min());
    const T scale = choose(mask_if<T>(most > T{0x1p100}), T{0.5}, T{1});  // Keeps the sum finite.
    const T low = smaller(absolute(y), absolute(x)) * scale;
    const T high = most * scale;
    const auto is_diagonal = mask_if<T>(low >= high * T{0.5625});
    const T ratio = (low - only<T>(is_diagonal, high)) / (high + only<T>(is_diagonal, low));

    // Reflect in the diagonal, and then in the y axis. Two infinities have no ratio.
    const auto is_behind = sign_mask(bits_of(x));
    const T in_quadrant = flipped<T>(is_steep, only<T>(is_diagonal, 1)) + only<T>(is_steep, 2);
    const T eighths = flipped<T>(is_behind, in_quadrant) + only<T>(is_behind, 4);
    const T t = flipped<T>(is_steep ^ is_behind, only<T>(mask_if<T>(low != high), ratio));
    return {eighths, bit_cast<T>(bits_of(t) | mask_if<T>(are_unordered(x, y)))};
  }

  template <class T>
  LANEWISE_INLINE static T unfold(Folded<T> folded, T y) {
    const auto [eighths, t] = folded;
    constexpr T kEighth = kHalfPiHead / 2;
    constexpr T kEighthRest = (kHalfPiHead / 2 - kEighth) + kHalfPiRest / 2;
    const T square = t * t;
    const T small = t + fused(t * square, series(square), eighths * kEighthRest);
    return with_sign_of(fused(eighths, kEighth, small), y);
  }

 private:
  template <class T>
  LANEWISE_INLINE static T only(Bits<T> mask, T value) {
    return bit_cast<T>(bits_of(value) & mask);
  }

  template <class T>
  LANEWISE_INLINE static T flipped(Bits<T> mask, T value) {
    return bit_cast<T>(bits_of(value) ^ (mask & bits_of(T{-0.0})));
  }

  // (atan(t) / t − 1) / t² in z = t², as Chebyshev fits for t up to 9/16.
  LANEWISE_INLINE static float series(float z) {
    return polynomial(z, 0.036568086694022846, -0.07872024366436535, 0.10926095347836816,
                      -0.1427253679054157, 0.1999964945559422, -0.33333331798199195);
  }

  LANEWISE_INLINE static double series(double z) {
    return polynomial(z, 0.005330025752616308, -0.017586589813885636, 0.030786586573971063,
                      -0.04037336418535053, 0.04686862396089192, -0.05250112007048677,
                      0.05880730593150184, -0.06666524637049265, 0.07692299192094368,
                      -0.09090908759582023, 0.11111111103342546, -0.14285714285618903,
                      0.19999999999999538, -0.3333333333333333);
  }
};

}  // namespace lanewise::detail
