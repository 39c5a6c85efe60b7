// See arm_double.h, which this file must not include: its own sums are libgcc's.
#include "kernels/core/bits.h"

#if defined(__arm__) && !(__ARM_FP & 8)

using lanewise::detail::bits_of;

extern "C" [[gnu::pcs("aapcs")]] double lanewise_add_doubles(double a, double b) {
  const auto top_of_a = static_cast<uint32_t>(bits_of(a) >> 52);  // The sign and the exponent.
  const auto top_of_b = static_cast<uint32_t>(bits_of(b) >> 52);
  if (top_of_a << 21 < top_of_b << 21) return lanewise_add_doubles(b, a);
  const double sum = a + b;
  const bool is_in_doubt = (top_of_a ^ 0x800) - top_of_b - 32 <= 2 && (top_of_a + 1) << 21 != 0;
  // Both differences are exact, and give what the sum is short of.
  return is_in_doubt ? sum + (b - (sum - a)) : sum;
}

extern "C" [[gnu::pcs("aapcs")]] double lanewise_subtract_doubles(double a, double b) {
  return lanewise_add_doubles(a, -b);
}

#endif
