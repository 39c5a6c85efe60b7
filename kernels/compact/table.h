// The shape of the compact core's tables, which have entries only for what a build selects.
#pragma once

#include "kernels/cpu/instances.h"

namespace lanewise::detail::compact {

// A table with an entry for each pair of members of two sets.
template <class Outer, class Inner>
struct Table {
  static constexpr int kWidth = Inner::kSize;
  static constexpr int kSize = Outer::kSize * kWidth;

  template <class Entry, int... kPlaces>
  static constexpr auto of(const Entry& entry, std::integer_sequence<int, kPlaces...>) {
    using Pointer =
        decltype(entry(std::integral_constant<int, 0>(), std::integral_constant<int, 0>()));
    return std::array<Pointer, sizeof...(kPlaces)>{
        entry(std::integral_constant<int, Outer::member_at(kPlaces / kWidth)>(),
              std::integral_constant<int, Inner::member_at(kPlaces % kWidth)>())...};
  }

  template <class Entry>
  static constexpr auto of(const Entry& entry) {
    return of(entry, std::make_integer_sequence<int, kSize>());
  }

  template <class Member>
  LANEWISE_ALWAYS_INLINE static int place_of(Member outer, Member inner) {
    return Outer::place_of(outer) * kWidth + Inner::place_of(inner);
  }
};

constexpr Set kSignatures = selected::kSelection.signatures();

// A build of masked_scatter alone has no loops, but its table needs a column.
using LoopTable = Table<selected::Rows, SubsetOf<kSignatures == 0 ? 1 : kSignatures>>;

LANEWISE_ALWAYS_INLINE int place_of_loop(int row, Signature signature) {
  return LoopTable::place_of(row, selected::kHasIntegral && signature.left != signature.right
                                      ? index_of(signature)
                                      : static_cast<int>(signature.left));
}

}  // namespace lanewise::detail::compact
