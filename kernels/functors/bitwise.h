// Bitwise ops and shifts. The logical ops are the bitwise ones on bools.
#pragma once

#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail {

enum class Gate : uint8_t { both, either, one };

template <Gate kGate>
struct Bitwise : Functor {
  static constexpr bool kCommutes = true;
  static constexpr bool kIgnoresSign = true;

  template <class T>
  LANEWISE_INLINE T operator()(T a, T b) const {
    return static_cast<T>(kGate == Gate::both ? a & b : kGate == Gate::either ? a | b : a ^ b);
  }
};

using And = Bitwise<Gate::both>;
using Or = Bitwise<Gate::either>;
using Xor = Bitwise<Gate::one>;

// A count of the width or more, or a negative one, shifts every bit out.
template <bool kLeftward>
struct Shift : Functor {
  static constexpr bool kIgnoresSign = kLeftward;
  static constexpr bool kMixes = true;

  template <class A, class B>
  LANEWISE_INLINE A operator()(A a, B b) const {
    using Word = decltype(wrapping(a));
    constexpr Word kLast = 8 * sizeof(Word) - 1;
    const Word count = wrapping(b);
    if constexpr (std::is_signed_v<A> && !kLeftward) {
      return static_cast<A>(a >> smaller(count, kLast));
    } else {
      const Word kept = wrapping(a) & mask_if<Word>(count <= kLast);
      return static_cast<A>(kLeftward ? kept << (count & kLast) : kept >> (count & kLast));
    }
  }
};

using ShiftLeft = Shift<true>;
using ShiftRight = Shift<false>;

}  // namespace lanewise::detail
