// log and log1p.
#pragma once

#include "kernels/functors/exp_log.h"
#include "kernels/functors/functor.h"
#include "kernels/functors/minimax.h"

namespace lanewise::detail {

// x as 2^exponent times a mantissa from 3/4 to 3/2, for a positive normal x.
template <class T>
class LogArgument {
 public:
  // The logarithm is then that of x / 2^lowered.
  LANEWISE_INLINE explicit LogArgument(T x, T lowered = 0) {
    constexpr T kBias = sizeof(T) == 4 ? 127 : 1023;
    const Bits<T> one = bits_of(T{1});
    const Bits<T> biased = (bits_of(x) + (one - bits_of(T{0.75}))) >> kFractionBits<T>;
    scale_ = (biased << kFractionBits<T>)-one;
    exponent_ = bit_cast<T>(bits_of(kPivotOf<T>) + biased) - (kPivotOf<T> + kBias + lowered);
  }

  // y / 2^exponent, where that is normal or the exponent is 0.
  LANEWISE_INLINE T scaled(T y) const { return bit_cast<T>(bits_of(y) - scale_); }

  // Given the mantissa less 1.
  LANEWISE_INLINE_UNLESS_COMPACT T logarithm(T f) const {
    T of_mantissa{};
    if constexpr (sizeof(T) == 4) {
      of_mantissa = fused(f * f, minimax<kLog32>(f), f);
    } else {
      // log(1 + f) is 2 atanh(s), and 2s is f − sf.
      const T s = f / (2 + f);
      const T square = s * s;
      const T factor = fused(square + square, minimax<kAtanh64>(square), -f);
      of_mantissa = f + fused(s, factor, exponent_ * kLog2Rest);
    }
    return fused(exponent_, static_cast<T>(kLog2), of_mantissa);
  }

 private:
  Bits<T> scale_;
  T exponent_;
};

// The logarithm of x, given what it is for a positive and finite x.
template <class T>
LANEWISE_INLINE_UNLESS_COMPACT T with_special_logs(T x, T ordinary) {
  constexpr auto kInf = static_cast<T>(kInfinity);
  const T special = bit_cast<T>(bits_of(choose(mask_if<T>(x == 0), -kInf, x)) | mask_if<T>(x < 0));
  return choose(mask_if<T>(x > 0) & mask_if<T>(x < kInf), ordinary, special);
}

struct Logarithm : WithFastPath {
  template <class T>
  LANEWISE_INLINE FastResult<T, T> fast_path(T x) const {
    const LogArgument<T> reduced(x);
    const Bits<T> least = bits_of(kLeastNormal<T>);
    return {reduced.logarithm(reduced.scaled(x) - 1),
            mask_if<T>(bits_of(x) - least >= bits_of_infinity<T>() - least)};
  }

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const Bits<T> is_subnormal = mask_if<T>(x < kLeastNormal<T>);
    const T normal = choose(is_subnormal, x * T{0x1p64}, x);
    const LogArgument<T> reduced(normal, choose(is_subnormal, T{64}, T{0}));
    return with_special_logs(x, reduced.logarithm(reduced.scaled(normal) - 1));
  }

 private:
  template <class T>
  static constexpr T kLeastNormal = std::numeric_limits<T>::min();
};

// Only the exponent comes from the rounded 1 + x. Then f is x / 2^exponent + (1 / 2^exponent − 1).
struct LogarithmOfOnePlus : Transcendental {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const LogArgument<T> reduced(1 + x);
    // Through 4 / 2^exponent, which is normal for every exponent.
    const T f = reduced.scaled(x) + fused(reduced.scaled(4), T{0.25}, T{-1});
    return with_sign_of(with_special_logs(1 + x, reduced.logarithm(f)), x);
  }
};

}  // namespace lanewise::detail
