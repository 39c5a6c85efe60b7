// Exact integer quotients without a divide instruction, where that can be done.
//
// The divisor is never 0: the CPU refuses such a call, and a GPU puts 1 in its place. Results
// wrap, so the minimum divided by −1 is the minimum.
#pragma once

#include "kernels/functors/numeric.h"

namespace lanewise::detail {

enum class Round : uint8_t { to_zero, down };

template <Round kRound, class T>
LANEWISE_INLINE T round_whole(T x) {
  return kRound == Round::down ? round_down(x) : round_to_zero(x);
}

template <class T>
struct Division {
  T quotient, remainder;
};

template <class A, class B>
LANEWISE_INLINE Division<A> with_remainder(A a, B b, A quotient) {
  return {quotient, static_cast<A>(wrapping(a) - wrapping(quotient) * wrapping(b))};
}

// int32 divides through two float estimates from one reciprocal, which is faster than in double.
struct FirstEstimate {
  float reciprocal;
  int32_t quotient, remainder;
};

// It falls short on purpose, so that it cannot overflow, and by less than 2^11.
LANEWISE_INLINE FirstEstimate estimate_int32(int32_t a, int32_t b) {
  const float reciprocal = (1 - 0x1p-21F) / static_cast<float>(b);
  const auto first = with_remainder(a, b, static_cast<int32_t>(static_cast<float>(a) * reciprocal));
  return {reciprocal, first.quotient, first.remainder};
}

template <Round kRound>
LANEWISE_INLINE Division<int32_t> finish_int32(int32_t a, int32_t b, FirstEstimate first) {
  // The second estimate is rounded to nearest, which leaves a remainder of about |b| / 2 at most.
  constexpr float kFloatPivot = 0x1.8p23F;
  const float estimate = static_cast<float>(first.remainder) * first.reciprocal + kFloatPivot;
  const uint32_t second = bits_of(estimate) - bits_of(kFloatPivot);
  const uint32_t rest = wrapping(first.remainder) - second * wrapping(b);
  // If that has the wrong sign, take one step back.
  const uint32_t wanted_sign = wrapping(kRound == Round::down ? b : a);
  const uint32_t wrong = sign_mask(rest ^ wanted_sign) & mask_if<uint32_t>(rest != 0);
  const uint32_t flip = sign_mask(wanted_sign ^ wrapping(b));
  return {static_cast<int32_t>(wrapping(first.quotient) + second + negate_if(flip, wrong)),
          static_cast<int32_t>(rest + (negate_if(flip, wrapping(b)) & wrong))};
}

// A quotient that is not whole is at least 1/|b| from a whole number, which is more than a float's
// rounding error as long as the mantissa holds a. So a float division gives the exact answer.
template <Round kRound, class T>
LANEWISE_INLINE Division<T> divide_through_float(T a, T b) {
  if constexpr (sizeof(T) <= 2) {
    constexpr Round kCheapest = std::is_signed_v<T> ? kRound : Round::to_zero;
    const float ratio = static_cast<float>(a) / static_cast<float>(b);
    const float whole = kCheapest == Round::down ? round_down(ratio) : ratio;
    return with_remainder(a, b, static_cast<T>(static_cast<int32_t>(whole)));
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return finish_int32<kRound>(a, b, estimate_int32(a, b));
  } else {
    static_assert(std::is_same_v<T, uint32_t>);
    const double ratio = static_cast<double>(a) / static_cast<double>(b);
    return with_remainder(a, b, small_from_double<T>(round_to_zero(ratio)));
  }
}

// With the processor's own division, for any operands, signed or not. Magnitudes cannot trap.
template <Round kRound, class A, class B>
LANEWISE_INLINE Division<A> divide_magnitudes(A a, B b) {
  using Word = decltype(wrapping(a));
  const Word dividend = magnitude(a);
  const Word divisor = larger<Word>(magnitude(b), 1);
  const Word negative = mask_if<Word>(is_negative(a) != is_negative(b));
  const Word extra = kRound == Round::down ? negative & (dividend % divisor != 0 ? 1 : 0) : 0;
  return with_remainder(a, b,
                        static_cast<A>(negate_if<Word>(negative, dividend / divisor + extra)));
}

// The steps of a Divisor that operators cannot spell. A CPU path has its own for vectors.
struct ScalarSteps {
  template <class U>
  LANEWISE_INLINE static U sign(U a) {
    return sign_mask(a);
  }

  // The two halves of a product.
  template <class U>
  LANEWISE_INLINE static U low(U a, U b) {
    return static_cast<U>(wrapping(a) * b);
  }

  template <class U>
  LANEWISE_INLINE static U high(U a, U b) {
    return static_cast<U>(static_cast<UnsignedOfSize<2 * sizeof(U)>>(a) * b >> 8 * sizeof(U));
  }
};

// A divisor of up to 32 bits, as a multiplier and a shift.
template <class T>
class Divisor {
 public:
  // No instruction set multiplies bytes, so they run in 16-bit lanes.
  using Lane = UnsignedOfSize<larger<size_t>(sizeof(T), 2)>;

  LANEWISE_INLINE explicit Divisor(T divisor) : value_(divisor) {
    const uint64_t size = larger<uint64_t>(magnitude(divisor), 1);
    if constexpr (kHasSpareBit) {
      // Rounded down, which adding 1 to the dividend makes up for.
      shift_ = 63 - __builtin_clzll(size);
      multiplier_ = static_cast<Lane>(((uint64_t{1} << (kWidth + shift_)) - 1) / size);
    } else {
      // Granlund and Montgomery's multiplier, which has one bit more than the lane.
      const int log = size == 1 ? 0 : 64 - __builtin_clzll(size - 1);
      multiplier_ = static_cast<Lane>((((uint64_t{1} << log) - size) << kWidth) / size + 1);
      first_shift_ = smaller(log, 1);
      shift_ = log - first_shift_;
    }
  }

  // V is Lane, or a vector of it, and holds a T extended by its sign.
  template <Round kRound, class Steps, class V>
  LANEWISE_INLINE Division<V> divide(V a) const {
    const V result = quotient<kRound, Steps>(a);
    return {result, static_cast<V>(a - Steps::low(result, static_cast<Lane>(value_)))};
  }

 private:
  static constexpr int kWidth = 8 * sizeof(Lane);
  static constexpr bool kHasSpareBit = std::is_signed_v<T> || sizeof(T) == 1;

  template <Round kRound, class Steps, class V>
  LANEWISE_INLINE V quotient(V a) const {
    if constexpr (std::is_unsigned_v<T>) {
      return of_magnitude<Steps>(a);
    } else if constexpr (kRound == Round::to_zero) {
      const V negative = Steps::sign(a);
      const V size = of_magnitude<Steps>(negate_if(negative, a));
      return negate_if(static_cast<V>(negative ^ mask_if<Lane>(value_ < 0)), size);
    } else {
      // Move the divisor's sign to the dividend n. For n < 0, floor(n / d) is ~(~n / d).
      const V n = value_ < 0 ? static_cast<V>(-a) : a;
      const V negative = Steps::sign(value_ < 0 ? static_cast<V>(n & ~a) : a);
      return static_cast<V>(of_magnitude<Steps>(static_cast<V>(n ^ negative)) ^ negative);
    }
  }

  template <class Steps, class V>
  LANEWISE_INLINE V of_magnitude(V n) const {
    if constexpr (kHasSpareBit) {
      return static_cast<V>(Steps::high(static_cast<V>(n + 1), multiplier_) >> shift_);
    } else {
      const V high = Steps::high(n, multiplier_);
      return static_cast<V>((high + ((n - high) >> first_shift_)) >> shift_);
    }
  }

  T value_;
  Lane multiplier_;
  int first_shift_ = 0;
  int shift_;
};

}  // namespace lanewise::detail
