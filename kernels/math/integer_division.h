// Exact integer quotients without a divide instruction, where that can be done.
//
// The divisor is never 0: a call is refused before it gets here. Results wrap, so the minimum
// divided by −1 is the minimum.
#pragma once

#include "kernels/math/numeric.h"

namespace lanewise::detail {

enum class Round : uint8_t { to_zero, down };

template <Round kRound, class T>
LANEWISE_INLINE T round_whole(T x) {
  return kRound == Round::down ? round_down(x) : round_to_zero(x);
}

// A quotient that is not whole is at least 1/|b| from a whole number, which is more than a float's
// rounding error as long as the mantissa holds a. So a float division gives the exact answer.
template <Round kRound, class T>
LANEWISE_INLINE T quotient_through_float(T a, T b) {
  if constexpr (sizeof(T) <= 2) {
    const float whole = round_whole<kRound>(static_cast<float>(a) / static_cast<float>(b));
    return static_cast<T>(static_cast<int32_t>(whole));
  } else {
    static_assert(sizeof(T) == 4);
    return small_from_double<T>(
        round_whole<kRound>(static_cast<double>(a) / static_cast<double>(b)));
  }
}

// For any 64-bit operands, signed or not. Dividing magnitudes cannot trap.
template <Round kRound, class A, class B>
LANEWISE_INLINE A quotient_of_magnitudes(A a, B b) {
  const uint64_t dividend = magnitude(a);
  const uint64_t divisor = magnitude(b);
  if (divisor == 0) return 0;  // Only if another thread wrote it after the check.
  const uint64_t negative = mask_if<A>(is_negative(a) != is_negative(b));
  const uint64_t extra = kRound == Round::down ? negative & (dividend % divisor != 0 ? 1 : 0) : 0;
  return static_cast<A>(negate_if(negative, dividend / divisor + extra));
}

// A divisor of up to 32 bits as a multiplier and shifts (Granlund and Montgomery's method).
template <class T>
class Divisor {
 public:
  LANEWISE_INLINE explicit Divisor(T divisor) : value_(divisor) {
    const uint64_t size = larger<uint64_t>(magnitude(divisor), 1);
    const int log = size == 1 ? 0 : 64 - __builtin_clzll(size - 1);
    multiplier_ = static_cast<U>((((uint64_t{1} << log) - size) << kWidth) / size + 1);
    first_shift_ = smaller(log, 1);
    second_shift_ = log - first_shift_;
  }

  LANEWISE_INLINE T value() const { return value_; }

  template <Round kRound>
  LANEWISE_INLINE T quotient(T dividend) const {
    const auto a = static_cast<Lane>(dividend);
    const U flip = mask_if<U>(is_negative(value_));
    if constexpr (std::is_unsigned_v<T>) {
      return static_cast<T>(divide(a));
    } else if constexpr (kRound == Round::to_zero) {
      const auto negative = static_cast<U>(mask_if<U>(a < 0) ^ flip);
      return static_cast<T>(negate_if(negative, divide(magnitude(a))));
    } else {
      // Move the divisor's sign to the dividend n. For n < 0, floor(n / d) is ~(~n / d).
      const U negative = mask_if<U>(static_cast<Lane>(a ^ flip) < static_cast<Lane>(flip));
      const U n = negate_if(flip, static_cast<U>(a));
      return static_cast<T>(divide(static_cast<U>(n ^ negative)) ^ negative);
    }
  }

 private:
  // No instruction set multiplies bytes, so they run in 16-bit lanes.
  using U = UnsignedOfSize<larger<size_t>(sizeof(T), 2)>;
  using Lane = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<U>, U>;
  static constexpr int kWidth = 8 * sizeof(U);

  // The masks tell the compiler that the shifts fit the lane.
  LANEWISE_INLINE U divide(U n) const {
    using Product = UnsignedOfSize<2 * sizeof(U)>;
    const auto high = static_cast<U>(static_cast<Product>(n) * multiplier_ >> kWidth);
    const auto rest = static_cast<U>(static_cast<U>(n - high) >> (first_shift_ & 1));
    return static_cast<U>(static_cast<U>(high + rest) >> (second_shift_ & (kWidth - 1)));
  }

  T value_;
  U multiplier_;
  int first_shift_;
  int second_shift_;
};

}  // namespace lanewise::detail
