// The shape of the compact core's tables, which have entries only for what a build selects.
#pragma once

#include "kernels/cpu/instances.h"

namespace lanewise::detail::compact {

template <class Places, class Entry, int... kPlaces>
constexpr auto tabulate(const Entry& entry, std::integer_sequence<int, kPlaces...>) {
  using Pointer =
      decltype(entry(std::integral_constant<int, 0>(), std::integral_constant<int, 0>()));
  return std::array<Pointer, sizeof...(kPlaces)>{
      entry(std::integral_constant<int, Places::outer_at(kPlaces)>(),
            std::integral_constant<int, Places::inner_at(kPlaces)>())...};
}

// The entries of one of the tables below.
template <class Places, class Entry>
constexpr auto tabulate(const Entry& entry) {
  return tabulate<Places>(entry, std::make_integer_sequence<int, Places::kSize>());
}

// A table with an entry for each pair of members of two sets.
template <class Outer, class Inner>
struct Table {
  static constexpr int kWidth = Inner::kSize;
  static constexpr int kSize = Outer::kSize * kWidth;

  static constexpr int outer_at(int place) { return Outer::member_at(place / kWidth); }
  static constexpr int inner_at(int place) { return Inner::member_at(place % kWidth); }

  template <class Member>
  LANEWISE_ALWAYS_INLINE static int place_of(Member outer, Member inner) {
    return Outer::place_of(outer) * kWidth + Inner::place_of(inner);
  }
};

// A build of masked_scatter alone has no loops, but its table needs a column.
constexpr Set kSignatures = larger<Set>(selected::kSelection.signatures(), 1);

// A table of rows and signatures, in which a row reaches only from its first loop to its last.
class LoopTable {
  using Signatures = SubsetOf<kSignatures>;
  static constexpr int kMostEntries = selected::Rows::kSize * Signatures::kSize;

  struct Layout {
    std::array<int16_t, selected::Rows::kSize> starts;  // Of each row's column 0.
    std::array<uint8_t, kMostEntries> rows, signatures;
    int size;
  };

  static constexpr Layout kLayout = [] {
    Layout layout{};
    for (int row = 0, place = 0; row < kRowCount; ++row) {
      if (!selected::is_row(row)) continue;
      const Set own = selected::kSelection.loops(row);
      const Set wanted = own != 0 ? own : kSignatures & -kSignatures;
      const int first = __builtin_ctzll(wanted);
      const int column = __builtin_popcountll(kSignatures & (set_of(first) - 1));
      layout.starts[place++] = static_cast<int16_t>(layout.size - column);
      for (int signature = first; wanted >> signature != 0; ++signature) {
        if (!holds(kSignatures, signature)) continue;
        layout.rows[layout.size] = row;
        layout.signatures[layout.size++] = signature;
      }
    }
    return layout;
  }();
  static constexpr auto kStarts = kLayout.starts;

 public:
  static constexpr int kSize = kLayout.size;

  static constexpr int outer_at(int place) { return kLayout.rows[place]; }
  static constexpr int inner_at(int place) { return kLayout.signatures[place]; }

  // The row has a loop of this signature.
  LANEWISE_ALWAYS_INLINE static int place_of(int row, int signature) {
    const int place = selected::Rows::place_of(row);
    return Signatures::kSize == 1 ? place : kStarts[place] + Signatures::place_of(signature);
  }
};

LANEWISE_ALWAYS_INLINE int place_of_loop(int row, Signature signature) {
  return LoopTable::place_of(row, selected::kHasIntegral && signature.left != signature.right
                                      ? index_of(signature)
                                      : static_cast<int>(signature.left));
}

}  // namespace lanewise::detail::compact
