// exp, and the functions that are built on it.
#pragma once

#include "kernels/functors/exp_log.h"
#include "kernels/functors/functor.h"
#include "kernels/functors/minimax.h"

namespace lanewise::detail {

// x = n log 2 + r, for a whole n and an r of at most half of log 2. Then e^x = 2^n e^r.
template <class T>
class ExpArgument {
 public:
  LANEWISE_INLINE_UNLESS_COMPACT explicit ExpArgument(T x)
      : pivoted_(fused(x, static_cast<T>(1 / kLog2), kPivotOf<T>)) {
    constexpr auto kHead = static_cast<T>(kLog2);
    constexpr auto kRest = static_cast<T>(kLog2 - kHead + kLog2Rest);
    const T n = pivoted_ - kPivotOf<T>;
    head_ = fused(n, -kHead, x);
    rest_ = n * -kRest;
    r_ = fused(n, -kRest, head_);
  }

  // The low bits are those of n.
  LANEWISE_INLINE Bits<T> n() const { return bits_of(pivoted_); }

  // e^r
  LANEWISE_INLINE_UNLESS_COMPACT T near_one() const {
    return fused(fused(minimax<kExp32, kExp64>(r_), r_, T{1}), r_, T{1});
  }

  // e^r − 1 is the sum of these two. The first is exact, and the second is much smaller.
  LANEWISE_INLINE T head() const { return head_; }
  LANEWISE_INLINE T tail() const { return fused(r_ * r_, minimax<kExp32, kExp64>(r_), rest_); }

 private:
  T pivoted_, head_, rest_, r_;
};

// 2^n × value, for a normal value and result.
template <class T>
LANEWISE_INLINE T times_two_to(Bits<T> n, T value) {
  return bit_cast<T>(bits_of(value) + (n << kFractionBits<T>));
}

// These two let NaN pass.
template <class T>
LANEWISE_INLINE T at_most(T x, T limit) {
  return choose(mask_if<T>(x > limit), limit, x);
}

template <class T>
LANEWISE_INLINE T at_least(T x, T limit) {
  return choose(mask_if<T>(x < limit), limit, x);
}

// Up to this size, 2^n and e^x are normal.
template <class T>
constexpr T kOrdinaryExponent = sizeof(T) == 4 ? 86 : 707;

struct Exponential : WithFastPath {
  template <class T>
  LANEWISE_INLINE FastResult<T, T> fast_path(T x) const {
    const ExpArgument<T> reduced(x);
    return {times_two_to(reduced.n(), reduced.near_one()),
            mask_if<T>(!(absolute(x) <= kOrdinaryExponent<T>))};
  }

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    constexpr T kLimit = sizeof(T) == 4 ? 105 : 746;  // Past it, results are 0 or infinite.
    const ExpArgument<T> reduced(at_least(at_most(x, kLimit), -kLimit));
    // In two steps, since 2^n itself may not be a T. Only the second can round.
    const Bits<T> half = reduced.n() >> 1;
    return reduced.near_one() * times_two_to(half, T{1}) * times_two_to(reduced.n() - half, T{1});
  }
};

struct ExponentialMinusOne : Transcendental {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    constexpr T kLimit = sizeof(T) == 4 ? 89 : 710;
    const ExpArgument<T> reduced(at_least(at_most(x, kLimit), T{-40}));
    // The greatest 2^n is no T, so a large result is computed at half its size.
    const Bits<T> halves = mask_if<T>(x > 1) & Bits<T>{1} << kFractionBits<T>;
    const T one = bit_cast<T>(bits_of(T{1}) - halves);
    const T power = times_two_to(reduced.n(), one);
    const T result = fused(power, reduced.tail(), fused(power, reduced.head(), power - one));
    return with_sign_of(result * bit_cast<T>(bits_of(T{1}) + halves), x);
  }
};

struct HyperbolicTangent : Transcendental {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const T size = absolute(x);
    const T square = size * size;
    const T small = fused(size * square, minimax<kTanh32, kTanh64>(square), size);
    const ExpArgument<T> reduced(at_most(size + size, T{40}));
    const T large = 1 - 2 / fused(reduced.near_one(), times_two_to(reduced.n(), T{1}), T{1});
    return with_sign_of(choose(mask_if<T>(size < T{0.625}), small, large), x);
  }
};

// e^−|x|, at 2^64 times its size, so that a product is accurate where that would be subnormal.
template <class T>
struct RaisedDecay {
  static constexpr T kDown = 0x1p-64;

  LANEWISE_INLINE_UNLESS_COMPACT explicit RaisedDecay(T x) {
    // At this limit the bits of the power of 2 come to 0.
    constexpr auto kLimit = static_cast<T>((sizeof(T) == 4 ? 127 + 64 : 1023 + 64) * kLog2);
    const ExpArgument<T> reduced(at_least(-absolute(x), -kLimit));
    raised = reduced.near_one() * times_two_to(reduced.n(), 1 / kDown);
  }

  LANEWISE_INLINE T plus_one() const { return fused(raised, kDown, T{1}); }

  T raised;
};

// sigmoid(x), or silu, which is x times that.
template <bool kTimesX>
struct Logistic : Transcendental {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const RaisedDecay<T> decay(x);
    const T factor = kTimesX ? x : 1;
    return choose(mask_if<T>(x < 0), factor * decay.raised * decay.kDown, factor) /
           decay.plus_one();
  }
};

using Sigmoid = Logistic<false>;
using Silu = Logistic<true>;

// x (1 + tanh(u)) / 2 is relu(x) − |x| sigmoid(−|2u|), in which nothing cancels.
struct GeluTanh : Transcendental {
  static constexpr double kLinear = 1.5957691216057308;  // 2 √(2/π)
  static constexpr double kCubic = 0.044715 * kLinear;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    const RaisedDecay<T> decay(x * polynomial(x * x, kCubic, kLinear));
    const T share = decay.raised * decay.kDown / decay.plus_one();
    const T size = absolute(at_most(x, T{32}));  // So that +infinity gives no NaN.
    return with_sign_of(fused(-size, share, at_least(x, T{0})), x);
  }
};

}  // namespace lanewise::detail
