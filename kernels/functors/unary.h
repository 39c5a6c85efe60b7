// The ops of one operand.
#pragma once

#include "kernels/functors/exp_log.h"
#include "kernels/functors/functor.h"

namespace lanewise::detail {

struct Unary : Functor {
  static constexpr int kInputs = 1;
};

// copy. Its conversion is done on the way in.
struct Identity : Unary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return x;
  }
};

struct Negate : Unary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return static_cast<T>(-wrapping(x));
  }
};

struct Absolute : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    if constexpr (kIsFloat<T>) {
      return absolute(x);
    } else {
      return static_cast<T>(magnitude(x));
    }
  }
};

struct SquareRoot : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return square_root(x);
  }
};

// e^x is 2^n e^r, for a whole n and an r of at most half of log 2. Taylor's series gives e^r.
struct Exponential : Unary {
  static constexpr bool kIsCostly = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    constexpr bool kIsSingle = sizeof(T) == 4;
    constexpr int kDigits = kIsSingle ? 23 : 52;
    constexpr T kWhole = kIsSingle ? 0x1.8p23 : kPivot;  // See Note [Small 64-bit integers].
    constexpr T kLimit = kIsSingle ? 105 : 746;          // Past it, results are 0 or infinite.
    constexpr auto kHead = static_cast<T>(kLog2);
    constexpr auto kRest = static_cast<T>(kLog2 - kHead + kLog2Rest);

    x = choose(mask_if<T>(absolute(x) > kLimit), with_sign_of(kLimit, x), x);
    const T pivoted = fused(x, static_cast<T>(1 / kLog2), kWhole);
    const T n = pivoted - kWhole;
    const T r = fused(n, -kRest, fused(n, -kHead, x));
    T near_one{};
    if constexpr (kIsSingle) {
      near_one = polynomial(r, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);
    } else {
      near_one = polynomial(r, 1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0,
                            1 / 362880.0, 1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0,
                            1 / 6.0, 0.5, 1, 1);
    }

    // In two steps, since 2^n itself may not be a T. Only the second can round.
    const Bits<T> half = bits_of(pivoted) >> 1;
    const Bits<T> one = bits_of(T{1});
    return near_one * bit_cast<T>((half << kDigits) + one) *
           bit_cast<T>(((bits_of(pivoted) - half) << kDigits) + one);
  }
};

}  // namespace lanewise::detail
