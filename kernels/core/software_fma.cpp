// a × b + c with one rounding, in integers, for a processor that has no such instruction. The fma
// of some C libraries, such as newlib and wasi-libc, is wrong, which would change the bits.
#include <limits>
#include <utility>

#include "kernels/functors/numeric.h"

namespace lanewise::detail {
namespace {

// ± (high × 2^64 + low) × 2^exponent.
struct Number {
  bool is_zero() const { return (high | low) == 0; }
  int width() const { return high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll(low); }

  // In two's complement, which keeps the value modulo 2^128.
  void negate() {
    high = ~high + (low == 0 ? 1 : 0);
    low = -low;
    negative = !negative;
  }

  // Gives it another exponent. Whatever is lost sets the lowest bit, which is enough to round by.
  void scale_to(int wanted) {
    int by = smaller(wanted - std::exchange(exponent, wanted), 128);
    for (; by <= -64; by += 64) high = std::exchange(low, 0);
    for (; by >= 64; by -= 64) low = std::exchange(high, 0) | (low != 0 ? 1 : 0);
    if (by < 0) {
      high = high << -by | low >> (64 + by);
      low <<= -by;
    } else if (by > 0) {
      low = high << (64 - by) | low >> by | (low << (64 - by) != 0 ? 1 : 0);
      high >>= by;
    }
  }

  uint64_t high, low;
  int exponent;
  bool negative;
};

template <class T>
struct Format {
  static constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  static constexpr int kLeast = std::numeric_limits<T>::min_exponent - 1 - kFraction;
  static constexpr int kSign = 8 * sizeof(T) - 1;
  static constexpr uint64_t kOne = uint64_t{1} << kFraction;
  static constexpr uint64_t kInfinite = (uint64_t{1} << kSign) - kOne;

  static bool is_ordinary(T x) { return size_bits(x) - uint64_t{1} < kInfinite - 1; }

  static Number unpack(T x) {
    const uint64_t bits = size_bits(x);
    const int above_least = larger(static_cast<int>(bits >> kFraction), 1) - 1;
    return {0, bits - above_least * kOne, kLeast + above_least, bits_of(x) >> kSign != 0};
  }

  // To nearest, with ties to even. A carry out of the fraction raises the exponent.
  static T pack(Number& x) {
    const int last_place = larger(x.exponent + x.width() - 1 - kFraction, kLeast);
    x.scale_to(last_place - 2);
    const uint64_t digits = (x.low + 1 + (x.low >> 2 & 1)) >> 2;
    const uint64_t size = smaller((last_place - kLeast) * kOne + digits, kInfinite);
    return bit_cast<T>(static_cast<Bits<T>>(size | uint64_t{x.negative} << kSign));
  }
};

// Of two that have at most 53 bits.
Number product_of(const Number& a, const Number& b) {
  const uint64_t a_low = static_cast<uint32_t>(a.low);
  const uint64_t b_low = static_cast<uint32_t>(b.low);
  const uint64_t middle = (a.low >> 32) * b_low + a_low * (b.low >> 32) + (a_low * b_low >> 32);
  return {(a.low >> 32) * (b.low >> 32) + (middle >> 32), a.low * b.low, a.exponent + b.exponent,
          a.negative != b.negative};
}

// The larger goes to the top. The other can lose bits only if it is far too small to cancel that.
LANEWISE_ALWAYS_INLINE void add_to(Number& a, Number b) {
  const int exponent = larger(a.exponent + a.width(), b.exponent + b.width()) - 126;
  a.scale_to(exponent);
  b.scale_to(exponent);
  if (a.negative != b.negative) b.negate();
  a.low += b.low;
  a.high += b.high + (a.low < b.low ? 1 : 0);
  if (a.high >> 63 != 0) a.negate();
}

template <class T>
T fused_of(T a, T b, T c) {
  using F = Format<T>;
  if (!F::is_ordinary(a) || !F::is_ordinary(b)) return a * b + c;  // That product is exact.
  if (size_bits(c) >= F::kInfinite) return c;
  Number result = product_of(F::unpack(a), F::unpack(b));
  if (size_bits(c) != 0) add_to(result, F::unpack(c));
  return result.is_zero() ? 0 : F::pack(result);
}

}  // namespace

float fused_in_software(float a, float b, float c) { return fused_of(a, b, c); }
double fused_in_software(double a, double b, double c) { return fused_of(a, b, c); }

}  // namespace lanewise::detail
