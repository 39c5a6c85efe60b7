// The compact core's loops for cheap ops, over rows whose elements are neighbours and aligned.
#pragma once

#include "kernels/compact/table.h"
#include "kernels/cpu/kernel_table.h"

namespace lanewise::detail::compact {

// It has at least one row and column. `out` may be an operand exactly.
using DenseLoop = void (*)(const Rows& rows);

struct DenseLoops {
  DenseLoop of(Access access) const { return by_access[static_cast<int>(access)]; }

  // Null where there is none. If the op commutes, a constant left operand has to be swapped.
  DenseLoop by_access[6];

  uint8_t sizes[kSlotCount + 1];  // Of each slot's elements, and then 0.
  bool commutes = false;
};

template <class F>
constexpr bool kRounds = false;
template <Towards kTowards>
inline constexpr bool kRounds<Rounding<kTowards>> = true;

// Whether one element takes so few instructions that the loop around them counts.
template <class F, class T>
constexpr bool is_cheap() {
  if constexpr (std::is_same_v<T, Bool>) {
    return std::is_same_v<F, And> || std::is_same_v<F, Or> || std::is_same_v<F, Xor>;
  } else if constexpr (!std::is_arithmetic_v<T> || sizeof(T) > 4 || kRounds<F>) {
    return false;
  } else if constexpr (std::is_same_v<F, IsNan> || std::is_same_v<F, IsFinite> ||
                       std::is_same_v<F, Sign>) {
    return kIsFloat<T>;  // Of integers they are too rare to be worth the flash.
  } else {
    return !F::kIsCostly && !F::template kHasFastPath<T, T> && !F::template kHasScaledForm<T> &&
           !kDividesIntegers<F> && std::is_default_constructible_v<F>;
  }
}

template <int kRow, int kSignature>
constexpr bool has_dense_loops() {
  if constexpr (kNeedsLoop<kRow, kSignature> && kSignature < kRealDTypeCount) {
    using Chosen = decltype(instance_of<kRow, kSignature>());
    return is_cheap<typename Chosen::F, typename Chosen::B>();
  }
  return false;
}

extern const std::array<const DenseLoops*, LoopTable::kSize> kDenseLoops;

// Null unless the op is cheap for these dtypes.
LANEWISE_ALWAYS_INLINE const DenseLoops* dense_loops_for(int row, Signature signature) {
  return kDenseLoops[place_of_loop(row, signature)];
}

}  // namespace lanewise::detail::compact
