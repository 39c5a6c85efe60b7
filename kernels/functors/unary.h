// The ops of one operand that are exact or correctly rounded.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

// copy, whose conversion is done on the way in, and the ops that leave an integer as it is.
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

template <class T>
struct Equivalent<Absolute, T> {
  using Type = std::conditional_t<std::is_unsigned_v<T>, Identity, Absolute>;
};

// As in ATen, both zeros and NaN give +0.
struct Sign : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    if constexpr (kIsFloat<T>) {
      const Bits<T> one = (bits_of(x) ^ size_bits(x)) | bits_of(T{1});
      return bit_cast<T>(one & mask_if<T>(size_bits(x) - 1 < bits_of_infinity<T>()));
    } else {
      return is_negative(x) ? static_cast<T>(-1) : smaller<T>(x, 1);
    }
  }
};

// −0 and NaN stay as they are.
struct Rectify : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return is_negative(x) ? T{0} : x;
  }
};

template <class T>
struct Equivalent<Rectify, T> {
  using Type = std::conditional_t<std::is_unsigned_v<T>, Identity, Rectify>;
};

struct Square : Unary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return static_cast<T>(wrapping(x) * wrapping(x));
  }
};

struct Reciprocal : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return 1 / x;
  }
};

struct SquareRoot : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return square_root(x);
  }
};

// Each of its two steps is correctly rounded.
struct ReciprocalSquareRoot : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return 1 / square_root(x);
  }
};

#ifdef __AVX2__
LANEWISE_INLINE float round_to_even(float x) { return __builtin_rintf(x); }
LANEWISE_INLINE double round_to_even(double x) { return __builtin_rint(x); }
#else
// On some targets the builtin is a call to the C library.
template <class T>
LANEWISE_INLINE T round_to_even(T x) {
  constexpr T kWhole = sizeof(T) == 4 ? 0x1p23 : 0x1p52;  // From this size on, all are whole.
  const T pivot = absolute(x) < kWhole ? kWhole : 0;
  return with_sign_of((absolute(x) + pivot) - pivot, x);
}
#endif

enum class Towards : uint8_t { down, up, nearest, zero };

template <Towards kTowards>
struct Rounding : Unary {
  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    if constexpr (!kIsFloat<T>) {
      return x;
    } else if constexpr (kTowards == Towards::nearest) {
      return round_to_even(x);
    } else if constexpr (kTowards == Towards::zero) {
      return round_to_zero(x);
    } else {
      return kTowards == Towards::down ? round_down(x) : -round_down(-x);
    }
  }
};

template <Towards kTowards, class T>
struct Equivalent<Rounding<kTowards>, T> {
  using Type = std::conditional_t<kIsFloat<T>, Rounding<kTowards>, Identity>;
};

using Floor = Rounding<Towards::down>;
using Ceiling = Rounding<Towards::up>;
using RoundToEven = Rounding<Towards::nearest>;
using Truncate = Rounding<Towards::zero>;

// A bool takes logical_not's loop instead.
struct Complement : Unary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T x) const {
    return static_cast<T>(~x);
  }
};

enum class Property : uint8_t { zero, nan, infinite, finite };

template <Property kProperty>
struct Predicate : Unary {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE bool operator()(T x) const {
    if constexpr (kIsFloat<T>) {
      using Signed = std::make_signed_t<Bits<T>>;  // x86 has only signed comparisons of vectors.
      const auto size = static_cast<Signed>(size_bits(x));
      const auto infinity = static_cast<Signed>(bits_of_infinity<T>());
      return kProperty == Property::zero       ? size == 0
             : kProperty == Property::nan      ? size > infinity
             : kProperty == Property::infinite ? size == infinity
                                               : size < infinity;
    } else {
      return kProperty == Property::zero ? x == 0 : kProperty == Property::finite;
    }
  }
};

using IsZero = Predicate<Property::zero>;
using IsNan = Predicate<Property::nan>;
using IsInfinite = Predicate<Property::infinite>;
using IsFinite = Predicate<Property::finite>;

template <class T>
struct Equivalent<IsInfinite, T> {
  using Type = std::conditional_t<kIsFloat<T>, IsInfinite, IsNan>;
};

}  // namespace lanewise::detail
