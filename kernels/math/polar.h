// atan2 and hypot, within 2 ULP and with C's special values.
#pragma once

#include "kernels/math/functor.h"
#include "kernels/math/numeric.h"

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
    return (absolute(a) == kInfinite) | (absolute(b) == kInfinite) ? kInfinite : length;
  }
};

// The angle is a multiple of π/4, plus or minus the arctangent of a ratio of at most 9/16. Above
// that, the ratio is (low − high) / (low + high), whose numerator is exact.
struct Arctangent : Functor {
  static constexpr bool kIsCostly = true;

  template <class T>
  LANEWISE_INLINE T operator()(T y, T x) const {
    const bool is_steep = absolute(y) > absolute(x);
    const T low = smaller(absolute(y), absolute(x));
    const T high = larger(absolute(y), absolute(x));
    const bool is_diagonal = low >= high * T{0.5625};
    const T scale = high > 1 ? T{0.5} : T{1};  // Keeps the sum finite.
    const T above = is_diagonal ? (low - high) * scale : low;
    const T below = is_diagonal ? fused(low, scale, high * scale) : high;
    const T ratio = low == high ? 0 : above / below;  // Two zeros or two infinities too.

    T eighths = is_diagonal & (low != 0) ? 1 : 0;  // Of a turn.
    eighths = is_steep ? 2 - eighths : eighths;
    const bool is_behind = with_sign_of(T{1}, x) < 0;
    eighths = is_behind ? 4 - eighths : eighths;
    const T t = is_steep != is_behind ? -ratio : ratio;

    constexpr T kEighth = 0x1.921fb54442d18p-1;
    constexpr T kEighthRest = (0x1.921fb54442d18p-1 - kEighth) + 0x1.1a62633145c07p-55;
    const T square = t * t;
    const T small = t + fused(t * square, series(square), eighths * kEighthRest);
    return are_unordered(x, y) ? x + y : with_sign_of(fused(eighths, kEighth, small), y);
  }

 private:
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
