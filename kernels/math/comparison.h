// The comparisons. gt and ge are lt and le with the operands swapped.
#pragma once

#include "kernels/math/functor.h"
#include "kernels/math/numeric.h"

namespace lanewise::detail {

template <class Relation>
struct Comparison : Functor {
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE bool operator()(A a, B b) const {
    return compare_exactly<Relation>(a, b);
  }
};

struct Equal : Comparison<Equal> {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE static bool holds(T a, T b) {
    return a == b;
  }
};

struct NotEqual : Comparison<NotEqual> {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE static bool holds(T a, T b) {
    return a != b;
  }
};

struct Less : Comparison<Less> {
  template <class T>
  LANEWISE_INLINE static bool holds(T a, T b) {
    return a < b;
  }
};

struct LessEqual : Comparison<LessEqual> {
  template <class T>
  LANEWISE_INLINE static bool holds(T a, T b) {
    return a <= b;
  }
};

}  // namespace lanewise::detail
