// The ops of three operands, and the forms of clamp that have fewer.
#pragma once

#include "kernels/functors/arithmetic.h"

namespace lanewise::detail {

struct Ternary : Functor {
  static constexpr int kInputs = 3;
};

struct Select : Ternary {
  static constexpr bool kIgnoresSign = true;

  template <class Condition, class T>
  LANEWISE_INLINE T operator()(Condition condition, T a, T b) const {
    if constexpr (kIsComplex<Condition>) {
      return (*this)(condition.re, a, b);
    } else if constexpr (kIsComplex<T>) {
      return {condition != 0 ? a.re : b.re, condition != 0 ? a.im : b.im};
    } else {
      return condition != 0 ? a : b;
    }
  }
};

// One side of clamp. NaN wins, and a zero at the bound keeps its own sign.
template <Side kSide>
struct Bound : Functor {
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE A operator()(A x, B bound) const {
    if constexpr (kIsFloat<A>) {
      const bool is_past = kSide == Side::high ? x < bound : bound < x;
      const bool takes_bound = is_past | is_nan(bound);
      return takes_bound ? bound : x;
    } else {
      return Extreme<kSide, Nan::wins>::pick(x, bound);
    }
  }
};

template <Side kSide, class T>
struct Equivalent<Bound<kSide>, T> {
  using Type = std::conditional_t<std::is_integral_v<T>, Extreme<kSide, Nan::wins>, Bound<kSide>>;
};

using AtLeast = Bound<Side::high>;
using AtMost = Bound<Side::low>;

struct Clamp : Ternary {
  static constexpr bool kMixes = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x, T low, T high) const {
    return AtMost{}(AtLeast{}(x, low), high);
  }
};

// It stands in for Clamp when some operands are uint64 and others negative, and sees their bits.
struct ClampMixed : Ternary {
  LANEWISE_INLINE explicit ClampMixed(const Params& params)
      : signs{params.is_signed[0], params.is_signed[1], params.is_signed[2]} {}

  LANEWISE_INLINE uint64_t operator()(uint64_t x, uint64_t low, uint64_t high) const {
    const Number raised = pick<Side::high>({x, x >> 63 & signs[0]}, {low, low >> 63 & signs[1]});
    return pick<Side::low>(raised, {high, high >> 63 & signs[2]}).bits;
  }

  uint64_t signs[3];

 private:
  struct Number {
    uint64_t bits, negative;
  };

  template <Side kSide>
  LANEWISE_INLINE static Number pick(Number a, Number b) {
    const bool is_less =
        (a.negative > b.negative) | ((a.negative == b.negative) & (a.bits < b.bits));
    const bool takes_a = is_less == (kSide == Side::low);
    return {takes_a ? a.bits : b.bits, takes_a ? a.negative : b.negative};
  }
};

// It starts from the nearer end, so that the weights 0 and 1 give the ends exactly.
struct Interpolate : Ternary {
  template <class T>
  static constexpr bool kHasScaledForm = true;

  template <class T>
  LANEWISE_INLINE static bool may_overflow() {
    return !std::is_same_v<T, Half>;
  }

  template <class T>
  LANEWISE_INLINE T operator()(T start, T end, T weight) const {
    return without_overflow(*this, start, end, weight);
  }

  template <class T>
  LANEWISE_INLINE static T unscaled(T start, T end, T weight) {
    const auto near_start = mask_if<T>(absolute(weight) < T{0.5});
    return fused(choose(near_start, weight, weight - 1), end - start,
                 choose(near_start, start, end));
  }

  template <class T>
  LANEWISE_INLINE static T scaled(T start, T end, T weight) {
    return 2 * unscaled(start / 2, end / 2, weight);
  }
};

// x × mul + add, rounded once.
struct Affine : Ternary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x, T mul, T add) const {
    if constexpr (kIsFloat<T>) {
      return fused(x, mul, add);
    } else {
      return Add{}(Multiply{}(x, mul), add);
    }
  }
};

// a + (value × b) × c, or ÷ c, with the roundings of ATen's vector code.
template <bool kDivides>
struct AddProduct : Ternary {
  static constexpr bool kIgnoresSign = true;

  LANEWISE_INLINE explicit AddProduct(const Params& params)
      : value(params.alpha), integer_value(params.integer_alpha) {}

  template <class T>
  static constexpr bool kHasScaledForm = kIsFloat<T>;

  // A float16 is too small to bring a quotient back into range.
  template <class T>
  LANEWISE_INLINE bool may_overflow() const {
    return absolute(value) > 1 || (kDivides && !std::is_same_v<T, Half>);
  }

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b, T c) const {
    if constexpr (kIsFloat<T>) {
      return without_overflow(*this, a, b, c);
    } else {
      return Affine{}(Multiply{}(static_cast<T>(integer_value), b), c, a);
    }
  }

  template <class T>
  LANEWISE_INLINE T unscaled(T a, T b, T c) const {
    const T product = static_cast<T>(value) * b;
    return kDivides ? a + product / c : fused(product, c, a);
  }

  // If value × b overflows, both are above 1, and neither underflows when it is scaled down.
  template <class T>
  LANEWISE_INLINE T scaled(T a, T b, T c) const {
    const auto factor = static_cast<T>(value);
    if constexpr (kDivides) {
      // A quotient that overflows may come back into range by the sum. An infinite a gives NaN,
      // and so the unscaled result, as in a call that skips this form.
      const auto fits = mask_if<T>(is_finite(factor * b));
      const T down = choose(fits, T{1}, 1 / kRootOfRange<T>);
      const T half = (factor * down) * (b * down) / 2 / (c * down);
      return fused(half, choose(fits, T{2}, 2 * kRootOfRange<T>), fused(a, T{0}, a));
    } else {
      // c takes up the scale. The smaller it is, the larger a product can give a finite result.
      constexpr T kFar = 4 * kRootOfRange<T>;
      constexpr T kNear = 2 * kFourthRootOfRange<T>;
      const auto is_tiny = mask_if<T>(absolute(c) < 1 / kRootOfRange<T>);
      const T up = choose(is_tiny, kFar, kNear);
      const T down = choose(is_tiny, 1 / kFar, 1 / kNear);
      return fused((factor * down) * (b * down), c * up * up, a);
    }
  }

  double value;
  uint64_t integer_value;
};

using AddMultiplied = AddProduct<false>;
using AddDivided = AddProduct<true>;

}  // namespace lanewise::detail
