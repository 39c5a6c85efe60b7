// The ops of one operand.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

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

}  // namespace lanewise::detail
