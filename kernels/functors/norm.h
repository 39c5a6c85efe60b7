// The p-norm of dist: each distance becomes a term, and terms are joined in double.
#pragma once

#include "kernels/functors/power.h"
#include "kernels/functors/ternary.h"

namespace lanewise::detail {

enum class NormKind : uint8_t { zero, one, two, largest, smallest, general };

// The terms so far, which come to sum × unit^p. The unit is 1 unless a term would be out of range.
struct NormTotal {
  double sum, unit;
};

template <NormKind kKind, class Pow>
struct Norm {
  static constexpr double kEmpty = kKind == NormKind::smallest ? kInfinity : 0;

  // Whether a term can overflow or underflow though the norm does not, for distances of T.
  template <class T>
  static constexpr bool kScales =
      kKind == NormKind::general || (kKind == NormKind::two && sizeof(T) == 8);

  // Any number of these can be summed, and what underflows beside one is too small to count.
  LANEWISE_INLINE static bool is_in_range(double sum) { return !(sum < 0x1p-900 || sum > 0x1p900); }

  LANEWISE_INLINE double term(double distance) const {
    if constexpr (kKind == NormKind::zero) return distance != 0 ? 1 : 0;
    if constexpr (kKind == NormKind::two) return distance * distance;
    if constexpr (kKind == NormKind::general) return Pow{}(distance, p);
    return distance;
  }

  LANEWISE_INLINE static double join(double a, double b) {
    if constexpr (kKind == NormKind::largest) return AtLeast{}(a, b);
    if constexpr (kKind == NormKind::smallest) return AtMost{}(a, b);
    return a + b;
  }

  // Of one distance, given its term.
  LANEWISE_INLINE static NormTotal total_of(double distance, double term) {
    if (!kScales<double> || is_in_range(term) || distance == 0 || !is_finite(distance))
      return {term, 1};
    return {1, distance};
  }

  // Puts the total whose unit is to stay first, and returns the other's unit as a multiple of that.
  LANEWISE_INLINE double align(NormTotal& first, NormTotal& second) const {
    if (!kScales<double> || first.unit == second.unit || !is_finite(first.sum + second.sum) ||
        second.sum == 0)
      return 1;
    if (first.sum == 0 || (first.unit < second.unit) == (p > 0)) {
      const NormTotal lesser = first;
      first = second;
      second = lesser;
    }
    return second.sum == 0 ? 1 : second.unit / first.unit;
  }

  LANEWISE_INLINE NormTotal join(NormTotal a, NormTotal b) const {
    if (const double ratio = align(a, b); ratio != 1) b.sum *= term(ratio);
    return {join(a.sum, b.sum), a.unit};
  }

  LANEWISE_INLINE NormTotal with_distance(NormTotal total, double distance) const {
    return join(total, total_of(distance, term(distance)));
  }

  LANEWISE_INLINE double finish(NormTotal total) const {
    if constexpr (kKind == NormKind::two) return square_root(total.sum) * total.unit;
    if constexpr (kKind == NormKind::general) return Pow{}(total.sum, 1 / p) * total.unit;
    return total.sum;
  }

  double p;
};

// Returns what `body` makes of the Norm for this p. Pow has the results of Power.
template <class Pow = Power, class Body>
LANEWISE_INLINE auto with_norm(double p, const Body& body) {
  if (p == 2) return body(Norm<NormKind::two, Pow>{p});
  if (p == 1) return body(Norm<NormKind::one, Pow>{p});
  if (p == 0) return body(Norm<NormKind::zero, Pow>{p});
  if (p == kInfinity) return body(Norm<NormKind::largest, Pow>{p});
  if (p == -kInfinity) return body(Norm<NormKind::smallest, Pow>{p});
  return body(Norm<NormKind::general, Pow>{p});
}

LANEWISE_INLINE NormTotal empty_total(double p) {
  return {with_norm(p, [](auto norm) { return norm.kEmpty; }), 1};
}

}  // namespace lanewise::detail
