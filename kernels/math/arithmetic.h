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
};

struct Subtract : Functor {
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) - wrapping(b));
  }
};

// a + alpha × b, rounded once. It stands in for Add and Subtract when alpha is not 1.
struct AddScaled : Functor {
  static constexpr bool kIgnoresSign = true;

  LANEWISE_INLINE explicit AddScaled(const Params& params)
      : alpha(params.alpha), integer_alpha(params.integer_alpha) {}

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    if constexpr (kIsFloat<T>) {
      return fused(static_cast<T>(alpha), b, a);
    } else {
      return static_cast<T>(wrapping(a) + wrapping(static_cast<T>(integer_alpha)) * wrapping(b));
    }
  }

  double alpha;
  uint64_t integer_alpha;
};

struct Multiply : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }
};

struct Divide : Functor {
  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return a / b;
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
