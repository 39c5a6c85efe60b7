// Evaluates the polynomials of coefficients.h, and helps to reduce their arguments.
#pragma once

#include <utility>

#include "kernels/functors/coefficients.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// Adding it rounds to a whole number, which is then in the low bits of the sum.
template <class T>
constexpr T kPivotOf = sizeof(T) == 4 ? 0x1.8p23 : kPivot;

template <const auto& kCoefficients, size_t kAt>
constexpr auto kCoefficient = kCoefficients[kAt];

template <const auto& kCoefficients, class T, size_t... kAll>
LANEWISE_INLINE T unrolled_polynomial(T x, std::index_sequence<kAll...> /*all*/) {
  return polynomial(x, kCoefficient<kCoefficients, kAll>...);
}

#ifdef LANEWISE_COMPACT
// Without a unit for doubles each step is a call, so a loop saves much flash.
[[gnu::noinline]] inline double rolled_polynomial(double x, const double* at, const double* end) {
  double sum = *at;
  while (++at != end) sum = fused(sum, x, *at);
  return sum;
}
#endif

template <const auto& kCoefficients, class T>
LANEWISE_FORCE_INLINE T minimax(T x) {
  constexpr size_t kCount = sizeof(kCoefficients) / sizeof(T);
#ifdef LANEWISE_COMPACT
  if constexpr (sizeof(T) == 8) return rolled_polynomial(x, kCoefficients, kCoefficients + kCount);
#endif
  return unrolled_polynomial<kCoefficients>(x, std::make_index_sequence<kCount>());
}

template <const auto& kOfFloat, const auto& kOfDouble, class T>
LANEWISE_FORCE_INLINE T minimax(T x) {
  if constexpr (sizeof(T) == 4) {
    return minimax<kOfFloat>(x);
  } else {
    return minimax<kOfDouble>(x);
  }
}

}  // namespace lanewise::detail
