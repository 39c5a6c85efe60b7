// pow. For floats it is within 2 ULP and has C's special values; integers wrap.
#pragma once

#include "kernels/functors/exp_log.h"
#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// x to the power of kHalves / 2, by a few instructions. It ignores its right operand.
template <int kHalves>
struct SimplePower : Functor {
  template <class A, class B>
  LANEWISE_INLINE A operator()(A x, B /*exponent*/) const {
    if constexpr (kHalves == 6) {
      return static_cast<A>(wrapping(x) * wrapping(x) * wrapping(x));
    } else if constexpr (kHalves == 4) {
      return static_cast<A>(wrapping(x) * wrapping(x));
    } else if constexpr (kHalves == 2) {
      return x;
    } else if constexpr (kHalves == 1) {
      return square_root(choose(mask_if<A>(x == -static_cast<A>(kInfinity)), -x, x + 0));
    } else if constexpr (kHalves == -1) {
      return 1 / SimplePower<1>{}(x, x);
    } else {
      return SimplePower<-kHalves>{}(1 / x, x);
    }
  }
};

// Square and multiply, one bit of the exponent at a time.
template <class U>
struct Powering {
  LANEWISE_INLINE Powering step() const {
    const U factor = (exponent & 1) != 0 ? base : U{1};
    return {static_cast<U>(wrapping(product) * factor), static_cast<U>(wrapping(base) * base),
            static_cast<U>(exponent >> 1)};
  }

  U product, base, exponent;
};

struct Power : Functor {
  static constexpr bool kMixes = true;
  static constexpr bool kIsCostly = true;

  // If the exponent is a common one, calls `body` with its SimplePower and returns true.
  template <class B, class Body>
  LANEWISE_INLINE static bool simplify(B exponent, const Body& body) {
    if (exponent == 2) return body(SimplePower<4>{}), true;
    if (exponent == 3) return body(SimplePower<6>{}), true;
    if (exponent == 1) return body(SimplePower<2>{}), true;
    if constexpr (kIsFloat<B>) {
      if (exponent == B{0.5}) return body(SimplePower<1>{}), true;
      if (exponent == B{-0.5}) return body(SimplePower<-1>{}), true;
      if (exponent == -1) return body(SimplePower<-2>{}), true;
      if (exponent == -2) return body(SimplePower<-4>{}), true;
    }
    return false;
  }

  template <class A, class B>
  LANEWISE_INLINE A operator()(A x, B y) const {
    if constexpr (kIsFloat<A>) {
      return finish(x, y, power_from(log_of(absolute(x)), y));
    } else {
      Powering<Bits<A>> state = start(x, y);
      while (state.exponent != 0) state = state.step();
      return static_cast<A>(state.product);
    }
  }

  // Nonzero unless the power from the logarithm of |x| is already the answer.
  template <class T>
  LANEWISE_INLINE static Bits<T> needs_finish(T x, T y) {
    constexpr T kInfinite = kInfinity;
    return is_simple(y) | ~(mask_if<T>(0 < x) & mask_if<T>(x + absolute(y) < kInfinite));
  }

  template <class T>
  LANEWISE_INLINE_UNLESS_COMPACT static T finish(T x, T y, T by_logarithm) {
    return choose(is_simple(y), simple(x, y), with_special_values(x, y, by_logarithm));
  }

  // A negative power of an integer is 0, unless that is 1 or −1.
  template <class A, class B>
  LANEWISE_INLINE static Powering<Bits<A>> start(A x, B y) {
    const bool is_unit = magnitude(x) == 1;
    const bool vanishes = is_negative(y) & !is_unit;
    return {vanishes ? Bits<A>{0} : Bits<A>{1}, static_cast<Bits<A>>(x),
            static_cast<Bits<A>>(is_negative(y) ? y & 1 : y)};
  }

 private:
  template <class T>
  LANEWISE_INLINE static Bits<T> is_simple(T y) {
    const T size = absolute(y);
    return mask_if<T>(size == T{0.5}) | mask_if<T>(size == 1) | mask_if<T>(size == 2) |
           mask_if<T>(y == 3);
  }

  // The bits of SimplePower, so that a result does not depend on how its exponent was laid out.
  template <class T>
  LANEWISE_INLINE static T simple(T x, T y) {
    const T base = choose(mask_if<T>(absolute(y) < 1), SimplePower<1>{}(x, y), x);
    const T factor = choose(mask_if<T>(y < 0), 1 / base, base);
    return factor * choose(mask_if<T>(absolute(y) > 1), factor, T{1}) *
           choose(mask_if<T>(y > 2), factor, T{1});
  }

  template <class T>
  LANEWISE_INLINE static T with_special_values(T x, T y, T by_logarithm) {
    constexpr T kInfinite = kInfinity;
    const T size = absolute(x);
    const auto is_whole = mask_if<T>(round_to_zero(y) == y);
    const auto is_odd = is_whole & mask_if<T>(round_to_zero(y * T{0.5}) != y * T{0.5});
    const auto is_ordinary = mask_if<T>(0 < size) & mask_if<T>(size < kInfinite);
    const T limit = choose(mask_if<T>(size == 0) ^ mask_if<T>(y < 0), T{0}, kInfinite);
    const T unsigned_power =
        choose(mask_if<T>(size == 1), T{1}, choose(is_ordinary, by_logarithm, limit));
    const T power = with_sign_of(unsigned_power, choose(is_odd, x, T{0}));
    const auto is_undefined =
        mask_if<T>(are_unordered(x, y)) | (mask_if<T>(x < 0) & is_ordinary & ~is_whole);
    return choose(mask_if<T>(y == 0) | mask_if<T>(x == 1), T{1},
                  choose(is_undefined, static_cast<T>(__builtin_nanf("")), power));
  }
};

}  // namespace lanewise::detail
