// Which loops and converters a build needs, and which of those can be the same code.
#pragma once

#include "kernels/selected.h"

namespace lanewise::detail {

// A functor, with the stored types of its first operand and of the others.
template <class FunctorType, class First, class Others>
struct Instance {
  using F = FunctorType;
  using A = First;
  using B = Others;
};

// copy has none: it is all conversion.
template <int kRow, int kSignature>
constexpr bool kNeedsLoop =
    holds(selected::kLoops<kRow>, kSignature) && kOpInfos[kRow].op != Op::copy;

template <int kRow, int kSignature>
constexpr auto instance_of() {
  using A = Stored<signature_at(kSignature).left>;
  using B = Stored<signature_at(kSignature).right>;
  using F = typename Equivalent<FunctorOf<kRow>, Wide<A>>::Type;
  if constexpr (kOpInfos[kRow].selects()) {
    // The mask's byte is only held against 0, and a bool among the values still becomes 0 or 1.
    using Moved = std::conditional_t<std::is_same_v<B, Bool> || (sizeof(B) > 8), B, Bits<B>>;
    return Instance<Select, uint8_t, Moved>();
  } else if constexpr (F::kIgnoresSign && std::is_same_v<A, B> && std::is_integral_v<A>) {
    return Instance<F, Bits<A>, Bits<A>>();
  } else {
    return Instance<F, A, B>();
  }
}

// float8 only ever becomes float32.
constexpr bool needs_converter(DType from, DType to) {
  return holds(selected::kSources, from) && holds(selected::kTargets, to) && !is_float8(to) &&
         (!is_float8(from) || to == DType::float32);
}

// Between integers, the target's sign changes no bit.
constexpr bool conversion_wraps(DType from, DType to) {
  return category(to) == Category::integer && is_integral(from);
}

constexpr bool conversion_keeps_bits(DType from, DType to) {
  return from != DType::boolean &&
         (from == to || (conversion_wraps(from, to) && size_of(from) == size_of(to)));
}

}  // namespace lanewise::detail
