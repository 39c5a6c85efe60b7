// The comparisons. gt and ge are lt and le with the operands swapped.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

enum class Relation : uint8_t { eq, ne, lt, le };

template <Relation kRelation>
struct Comparison : Functor {
  static constexpr bool kCommutes = kRelation == Relation::eq || kRelation == Relation::ne;
  static constexpr bool kIgnoresSign = kCommutes;
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE bool operator()(A a, B b) const {
    if constexpr (!std::is_same_v<A, B>) {
      // The rests are too small to change the sign of a difference between the heads.
      const Split x = split(a);
      const Split y = split(b);
      return (*this)(x.head - y.head, y.rest - x.rest);
    } else if constexpr (kCommutes) {
      return kRelation == Relation::eq ? a == b : a != b;
    } else {
      return kRelation == Relation::lt ? a < b : a <= b;
    }
  }

  template <class T>
  LANEWISE_INLINE bool operator()(Complex<T> a, Complex<T> b) const {
    static_assert(kCommutes);
    return ((a.re == b.re) & (a.im == b.im)) == (kRelation == Relation::eq);
  }
};

using Equal = Comparison<Relation::eq>;
using NotEqual = Comparison<Relation::ne>;
using Less = Comparison<Relation::lt>;
using LessEqual = Comparison<Relation::le>;

}  // namespace lanewise::detail
