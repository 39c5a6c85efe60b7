// The p-norm of dist: each distance becomes a term, and terms are joined in double.
#pragma once

#include "kernels/math/power.h"
#include "kernels/math/ternary.h"

namespace lanewise::detail {

enum class NormKind : uint8_t { zero, one, two, largest, smallest, general };

template <NormKind kKind>
struct Norm {
  static constexpr double kEmpty = kKind == NormKind::smallest ? kInfinity : 0;

  LANEWISE_INLINE double term(double distance) const {
    if constexpr (kKind == NormKind::zero) return distance != 0 ? 1 : 0;
    if constexpr (kKind == NormKind::two) return distance * distance;
    if constexpr (kKind == NormKind::general) return Power{}(distance, p);
    return distance;
  }

  LANEWISE_INLINE static double join(double a, double b) {
    if constexpr (kKind == NormKind::largest) return AtLeast{}(a, b);
    if constexpr (kKind == NormKind::smallest) return AtMost{}(a, b);
    return a + b;
  }

  LANEWISE_INLINE double finish(double total) const {
    if constexpr (kKind == NormKind::two) return square_root(total);
    if constexpr (kKind == NormKind::general) return Power{}(total, 1 / p);
    return total;
  }

  double p;
};

// Returns what `body` makes of the Norm for this p.
template <class Body>
LANEWISE_INLINE auto with_norm(double p, const Body& body) {
  if (p == 2) return body(Norm<NormKind::two>{p});
  if (p == 1) return body(Norm<NormKind::one>{p});
  if (p == 0) return body(Norm<NormKind::zero>{p});
  if (p == kInfinity) return body(Norm<NormKind::largest>{p});
  if (p == -kInfinity) return body(Norm<NormKind::smallest>{p});
  return body(Norm<NormKind::general>{p});
}

}  // namespace lanewise::detail
