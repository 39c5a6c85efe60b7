// Arithmetic other than rounded division. Integers wrap.
#pragma once

#include <limits>

#include "kernels/functors/comparison.h"
#include "kernels/functors/overflow.h"

namespace lanewise::detail {

struct Add : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) + wrapping(b));
  }

  template <class T>
  LANEWISE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.re + b.re, a.im + b.im};
  }
};

struct Subtract : Functor {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) - wrapping(b));
  }

  template <class T>
  LANEWISE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.re - b.re, a.im - b.im};
  }
};

// a + alpha × b, rounded once. It stands in for Add and Subtract when alpha is not 1.
struct AddScaled : Functor {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  static constexpr bool kHasScaledForm = kIsComplex<T>;

  LANEWISE_INLINE explicit AddScaled(const Params& params)
      : alpha(params.alpha), alpha_imag(params.alpha_imag), integer_alpha(params.integer_alpha) {}

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    if constexpr (kIsFloat<T>) {
      return fused(static_cast<T>(alpha), b, a);
    } else {
      return static_cast<T>(wrapping(a) + wrapping(static_cast<T>(integer_alpha)) * wrapping(b));
    }
  }

  template <class T>
  LANEWISE_FORCE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return without_overflow(*this, a, b);
  }

  template <class T>
  LANEWISE_INLINE bool may_overflow() const {
    return static_cast<typename T::Part>(alpha_imag) != 0;
  }

  // A real alpha leaves each part to itself, so that an infinite one does not spoil the other.
  template <class T>
  LANEWISE_FORCE_INLINE Complex<T> unscaled(Complex<T> a, Complex<T> b, T scale = 1) const {
    const T real = static_cast<T>(alpha) * scale;
    const T imag = static_cast<T>(alpha_imag) * scale;
    const T re = fused(-imag, b.im, a.re);
    const T im = fused(imag, b.re, a.im);
    return {fused(real, b.re, imag == 0 ? a.re : re), fused(real, b.im, imag == 0 ? a.im : im)};
  }

  template <class T>
  LANEWISE_FORCE_INLINE Complex<T> scaled(Complex<T> a, Complex<T> b) const {
    constexpr T kUp = 2 * kRootOfRange<T>;
    const Complex<T> small =
        unscaled(times(times(a, 1 / kUp), 1 / kUp), times(b, 1 / kUp), 1 / kUp);
    return times(times(small, kUp), kUp);
  }

  double alpha, alpha_imag;
  uint64_t integer_alpha;
};

struct Multiply : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  static constexpr bool kHasScaledForm = kIsComplex<T>;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }

  template <class T>
  LANEWISE_FORCE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return without_overflow(*this, a, b);
  }

  // GCC 12 fuses the plain formula even with contraction off. It does not see through the sign bit.
  template <class T>
  LANEWISE_FORCE_INLINE static Complex<T> unscaled(Complex<T> a, Complex<T> b) {
    const T minus_im = bit_cast<T>(bits_of(a.im) ^ bits_of(T{-0.0}));
    return {a.re * b.re + minus_im * b.im, a.re * b.im + a.im * b.re};
  }

  template <class T>
  LANEWISE_FORCE_INLINE static Complex<T> scaled(Complex<T> a, Complex<T> b) {
    constexpr T kUp = 2 * kRootOfRange<T>;
    return times(times(unscaled(times(a, 1 / kUp), times(b, 1 / kUp)), kUp), kUp);
  }
};

struct Divide : Functor {
  template <class T>
  static constexpr bool kHasScaledForm = kIsComplex<T>;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return a / b;
  }

  template <class T>
  LANEWISE_FORCE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return without_overflow(*this, a, b);
  }

  // It lifts subnormal operands, whose sums would round too coarsely. A divisor that is 0 or
  // overflows gives NaN, and so is left to the other form.
  template <class T>
  LANEWISE_FORCE_INLINE static Complex<T> unscaled(Complex<T> a, Complex<T> b) {
    constexpr T kLift = 2 / std::numeric_limits<T>::epsilon();
    const auto [top, large, small] = turned(a, b);
    const T ratio = small / large;
    const T size = fused(small * kLift, ratio, large * kLift);
    return quotient(times(top, kLift), ratio, fused(size, T{0}, size));
  }

  // Beside a subnormal part of b, the sums overflow only if the quotient does.
  template <class T>
  LANEWISE_FORCE_INLINE static Complex<T> scaled(Complex<T> a, Complex<T> b) {
    const auto [top, large, small] = turned(a, b);
    const T scale =
        choose(mask_if<T>(absolute(small) > std::numeric_limits<T>::min()), T{0.5}, T{1});
    const T ratio = small / (large == 0 ? 1 : large);
    const T size = large == 0 ? absolute(small) : fused(small * scale, ratio, large * scale);
    return quotient(times(top, scale), ratio, size);
  }

 private:
  template <class T>
  struct Turned {
    Complex<T> top;
    T large, small;
  };

  // Smith's method divides by the larger part of b, so that its square cannot overflow. Where that
  // is the imaginary part, both numbers are first multiplied by −i.
  template <class T>
  LANEWISE_FORCE_INLINE static Turned<T> turned(Complex<T> a, Complex<T> b) {
    const bool turns = absolute(b.re) < absolute(b.im);
    return {{turns ? a.im : a.re, turns ? -a.re : a.im}, turns ? b.im : b.re, turns ? -b.re : b.im};
  }

  template <class T>
  LANEWISE_FORCE_INLINE static Complex<T> quotient(Complex<T> top, T ratio, T size) {
    return {fused(ratio == 0 ? 0 : top.im, ratio, top.re) / size,
            fused(ratio == 0 ? 0 : -top.re, ratio, top.im) / size};
  }
};

enum class Side : uint8_t { low, high };
enum class Nan : uint8_t { wins, loses };

// The smaller or the larger value, with −0 below +0.
template <Side kSide, Nan kNan>
struct Extreme : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE A operator()(A a, B b) const {
    if constexpr (kIsFloat<A>) {
      // The two orders differ only for zeros of both signs, and for NaN.
      const auto first = bits_of(pick(a, b));
      const auto second = bits_of(pick(b, a));
      const A ordered = bit_cast<A>(kSide == Side::high ? first & second : first | second);
      const A unordered = kNan == Nan::wins ? a + b : (is_nan(a) ? b : a);
      return are_unordered(a, b) ? unordered : ordered;
    } else {
      return pick(a, b);
    }
  }

  template <class A, class B>
  LANEWISE_INLINE static A pick(A a, B b) {
    const bool takes_a = kSide == Side::high ? Less{}(b, a) : Less{}(a, b);
    return takes_a ? a : static_cast<A>(b);
  }
};

using Maximum = Extreme<Side::high, Nan::wins>;
using Minimum = Extreme<Side::low, Nan::wins>;
using MaximumNumber = Extreme<Side::high, Nan::loses>;
using MinimumNumber = Extreme<Side::low, Nan::loses>;

template <Side kSide, class T>
struct Equivalent<Extreme<kSide, Nan::loses>, T> {
  using Type = Extreme<kSide, std::is_integral_v<T> ? Nan::wins : Nan::loses>;
};

struct CopySign : Functor {
  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return with_sign_of(a, b);
  }
};

struct AbsoluteDifference : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE A operator()(A a, B b) const {
    if constexpr (kIsFloat<A>) {
      return absolute(a - b);
    } else {
      return Subtract{}(Maximum::pick(a, b), Minimum::pick(a, b));
    }
  }
};

}  // namespace lanewise::detail
