// a == b, or |a − b| <= atol + rtol × |b| for finite values.
//
// The rule is evaluated in double whatever the dtype, so no tolerance is rounded and no difference
// overflows in a narrow type. The difference of 64-bit integers is exact.
#pragma once

#include <cfloat>

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"
#include "kernels/functors/polar.h"

namespace lanewise::detail {

// An infinite rtol becomes the largest finite one, so that it allows nothing extra beside 0.
LANEWISE_INLINE double finite_rtol(double rtol) {
  return bit_cast<double>(smaller(size_bits(rtol), size_bits(DBL_MAX)));
}

// The greatest gap that is close, beside an expected value of this size. Near overflow the values
// are scaled down, and so are the size and the gap.
LANEWISE_INLINE double allowed_gap(double rtol, double atol, double size, double scale = 1) {
  return atol * scale + rtol * size;
}

class IsClose : public Functor {
 public:
  static constexpr bool kMixes = true;

  template <class A, class B>
  static constexpr bool kHasFastPath = !kIsComplex<A>;

  LANEWISE_INLINE explicit IsClose(const Params& params)
      : rtol_(finite_rtol(params.rtol)),
        atol_(params.atol),
        equal_nan_(params.equal_nan),
        tight_{just_under(narrow<float>(rtol_)), just_under(narrow<float>(atol_))},
        loose_{just_over(narrow<float>(rtol_)), just_over(narrow<float>(atol_))} {}

  template <class A, class B>
  LANEWISE_INLINE bool operator()(A a, B b) const {
    if constexpr (kIsFloat<A> && kIsFloat<B>) {
      return floats_are_close(a, b);
    } else {
      const Split x = split(a);
      const Split y = split(b);
      const Split heads = split_sum(x.head, -y.head);
      const Split gap = split_sum(heads.head, heads.rest + (x.rest - y.rest));
      const double size = absolute(gap.head);
      // With an infinity or NaN, the gap is NaN and this is false.
      return (gap.head < 0 ? -gap.rest : gap.rest) <= bound(y.head) - size;
    }
  }

  // Their difference cannot overflow a double.
  LANEWISE_INLINE bool operator()(float a, float b) const {
    const double gap = static_cast<double>(a) - b;
    const bool within =
        kIsCompact ? size_bits(gap) <= size_bits(bound(b)) : absolute(gap) <= bound(b);
    const bool a_is_finite = absolute(a) <= FLT_MAX;
    const bool b_is_finite = absolute(b) <= FLT_MAX;
    const bool a_is_nan = is_nan(a);
    const bool b_matches_nan = is_nan(equal_nan_ ? b : 0);
    return (a == b) | (within & a_is_finite & b_is_finite) | (a_is_nan & b_matches_nan);
  }

  // Everything is quartered where a difference or a modulus could overflow.
  template <class T>
  LANEWISE_INLINE bool operator()(Complex<T> a, Complex<T> b) const {
    const double re = a.re;
    const double im = a.im;
    const double to_re = b.re;
    const double to_im = b.im;
    const double most =
        larger(larger(absolute(re), absolute(im)), larger(absolute(to_re), absolute(to_im)));
    const double scale = sizeof(T) == 4 ? 1 : choose(mask_if<double>(most < 0x1p1022), 1.0, 0.25);
    const double gap = modulus<T>(re * scale - to_re * scale, im * scale - to_im * scale);
    const double bound = allowed_gap(rtol_, atol_, modulus<T>(to_re * scale, to_im * scale), scale);
    const bool within = (gap <= bound) & (gap < kInfinity);
    const bool a_is_nan = is_nan(absolute(re) + absolute(im));
    const bool b_matches_nan =
        is_nan(choose(mask_if<double>(equal_nan_), absolute(to_re) + absolute(to_im), 0.0));
    return ((re == to_re) & (im == to_im)) | within | (a_is_nan & b_matches_nan);
  }

  // Brackets the bound in float, which falls back only for NaN and values at its very edge.
  LANEWISE_INLINE FastResult<uint32_t, float> fast_path(float a, float b) const {
    const float gap = absolute(a - b);
    const uint32_t close = mask_if<float>(gap < tight_.at(b)) | mask_if<float>(a == b);
    return {close, ~(close | mask_if<float>(gap > loose_.at(b)))};
  }

  template <class A, class B>
  LANEWISE_INLINE FastResult<uint64_t, double> fast_path(A a, B b) const {
    const double y = small_to_double(b);
    const double gap = absolute(small_to_double(a) - y);
    uint64_t fallback = past_small(a) | past_small(b);
    if constexpr (kIsFloat<A> && kIsFloat<B>) {
      fallback = mask_if<double>(!(gap < kInfinity));
    } else if constexpr (kIsFloat<A> || kIsFloat<B>) {
      fallback |= mask_if<double>(gap == bound(y));  // Rounded onto it, or both infinite.
    }
    return {mask_if<double>(gap <= bound(y)), fallback};
  }

 private:
  struct FloatBound {
    LANEWISE_INLINE float at(float b) const {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
      return fused(rtol, absolute(b), atol);
#else
      return rtol * absolute(b) + atol;  // The margin covers the second rounding.
#endif
    }

    float rtol, atol;
  };

  // Wider than the float roundings of the tolerances, the gap and the bound together. The slack
  // covers underflow, and is large enough that its products are seldom subnormal, and so slow.
  static constexpr float kMargin = 0x1p-21F;
  static constexpr float kSlack = 0x1p-100F;

  LANEWISE_INLINE static float just_under(float x) {
    return smaller(x, FLT_MAX) * (1 - kMargin) - kSlack;
  }

  LANEWISE_INLINE static float just_over(float x) { return x * (1 + kMargin) + kSlack; }

  LANEWISE_INLINE double bound(double b) const { return allowed_gap(rtol_, atol_, absolute(b)); }

  LANEWISE_INLINE bool floats_are_close(double a, double b) const {
    // Halve everything where the difference overflows. It stays infinite only for an infinity.
    const double scale = absolute(a - b) < kInfinity ? 1 : 0.5;
    const double gap = absolute(a * scale - b * scale);
    const bool within =
        (gap <= allowed_gap(rtol_, atol_, absolute(b * scale), scale)) & (gap < kInfinity);
    const bool a_is_nan = is_nan(a);
    const bool b_matches_nan = is_nan(equal_nan_ ? b : 0);
    return (a == b) | within | (a_is_nan & b_matches_nan);
  }

  double rtol_, atol_;
  bool equal_nan_;
  FloatBound tight_, loose_;
};

}  // namespace lanewise::detail
