// Keeps an intermediate that overflows from spoiling a result that does not.
//
// A functor with such an intermediate has two forms: unscaled(), the usual formula, and scaled(),
// the same roundings on operands that are scaled by powers of two. The second counts only where the
// first is not finite, so an ordinary result keeps its bits, and a loop may skip that work.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// The square root of the first power of two that overflows T, and the square root of that.
template <class T>
constexpr T kRootOfRange = sizeof(T) == 4 ? 0x1p64 : 0x1p512;
template <class T>
constexpr T kFourthRootOfRange = sizeof(T) == 4 ? 0x1p32 : 0x1p256;

template <class T>
LANEWISE_FORCE_INLINE bool is_finite(T x) {
  if constexpr (kIsComplex<T>) {
    return is_finite(x.re) && is_finite(x.im);
  } else {
    return absolute(x) < static_cast<T>(kInfinity);
  }
}

template <class T>
LANEWISE_FORCE_INLINE Complex<T> times(Complex<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

// Scaling can turn a tiny factor into 0, and so its product with an infinity into NaN.
template <class T>
LANEWISE_FORCE_INLINE T better_of(T unscaled, T scaled) {
  if constexpr (kIsComplex<T>) {
    return {better_of(unscaled.re, scaled.re), better_of(unscaled.im, scaled.im)};
  } else {
    return choose(mask_if<T>(is_finite(unscaled)) | mask_if<T>(is_nan(scaled)), unscaled, scaled);
  }
}

template <class F, class... T>
LANEWISE_FORCE_INLINE auto without_overflow(const F& f, T... operands) {
  const auto result = f.unscaled(operands...);
#if defined(__CUDA_ARCH__) || defined(LANEWISE_COMPACT)  // Where a branch is cheap.
  if (__builtin_expect(is_finite(result), 1)) return result;
#endif
  return better_of(result, f.scaled(operands...));
}

// F, for a call that cannot overflow.
template <class F>
struct UnscaledOnly : F {
  using F::F;

  template <class T>
  static constexpr bool kHasScaledForm = false;

  template <class... T>
  LANEWISE_FORCE_INLINE auto operator()(T... operands) const {
    return F::unscaled(operands...);
  }
};

}  // namespace lanewise::detail
