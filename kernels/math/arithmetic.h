// Arithmetic other than rounded division. Integers wrap.
#pragma once

#include "kernels/math/comparison.h"
#include "kernels/math/functor.h"
#include "kernels/math/numeric.h"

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

  // A real alpha leaves each part to itself, so that an infinite one does not spoil the other.
  template <class T>
  LANEWISE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    const auto imag = static_cast<T>(alpha_imag);
    const T re = fused(-imag, b.im, a.re);
    const T im = fused(imag, b.re, a.im);
    return {(*this)(imag == 0 ? a.re : re, b.re), (*this)(imag == 0 ? a.im : im, b.im)};
  }

  double alpha, alpha_imag;
  uint64_t integer_alpha;
};

struct Multiply : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }

  // GCC 12 fuses the plain formula even with contraction off. It does not see through the sign bit.
  template <class T>
  LANEWISE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    const T minus_im = bit_cast<T>(bits_of(a.im) ^ bits_of(T{-0.0}));
    return {a.re * b.re + minus_im * b.im, a.re * b.im + a.im * b.re};
  }
};

struct Divide : Functor {
  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return a / b;
  }

  // Smith's method, which scales by the larger part of b so that its square cannot overflow. Where
  // that is the imaginary part, both numbers are first multiplied by −i.
  template <class T>
  LANEWISE_INLINE Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    const bool turns = absolute(b.re) < absolute(b.im);
    const T re = turns ? a.im : a.re;
    const T im = turns ? -a.re : a.im;
    const T large = turns ? b.im : b.re;
    const T small = turns ? -b.re : b.im;
    const T ratio = small / (large == 0 ? 1 : large);
    const T size = large == 0 ? absolute(small) : fused(small, ratio, large);
    return {fused(ratio == 0 ? 0 : im, ratio, re) / size,
            fused(ratio == 0 ? 0 : -re, ratio, im) / size};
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
