// erf, and gelu.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/minimax.h"

namespace lanewise::detail {

// The fourth root of erfc is so smooth that a polynomial fits it, with no exponential.
struct ErrorFunction : Transcendental {
  template <class T>
  LANEWISE_INLINE_UNLESS_COMPACT T operator()(T x) const {
    constexpr T kLimit = sizeof(T) == 4 ? 4 : 6;  // There it rounds to 1.
    const T small = fused(x, minimax<kErf32, kErf64>(x * x), x);
    const T fitted = minimax<kErfc32, kErfc64>(absolute(x) - 1);
    const T root = choose(mask_if<T>(absolute(x) < kLimit), fitted, T{0});
    const T square = root * root;
    const T large = with_sign_of(fused(-square, square, T{1}), x);
    return choose(mask_if<T>(absolute(x) > 1), large, small);
  }
};

struct Gelu : Transcendental {
  static constexpr double kRootOfHalf = 0.7071067811865476;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const T half = x * T{0.5};
    return with_sign_of(fused(half, ErrorFunction{}(x * static_cast<T>(kRootOfHalf)), half), x);
  }
};

}  // namespace lanewise::detail
