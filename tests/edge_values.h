// Edge-heavy values, and bits to compare results by. It needs no library, so that firmware can use
// it.
#pragma once

#include <iterator>

#include "kernels/core/element.h"

namespace lanewise::test {

// Calls `body` with a value of a real dtype's stored type.
template <int kIndex = 0, class Body>
void with_stored_type(DType dtype, const Body& body) {
  if constexpr (kIndex < detail::kRealDTypeCount) {
    if (static_cast<int>(dtype) == kIndex)
      return body(detail::Stored<static_cast<DType>(kIndex)>{});
    with_stored_type<kIndex + 1>(dtype, body);
  }
}

// Random bits, small numbers, or a neighbour of a power of two, an infinity or 0.
template <class T, class Random>
T edge_heavy(Random& random) {
  using Bits = detail::Bits<T>;
  const uint64_t kind = random() % 8;
  const auto small = static_cast<int>(random() % 41) - 20;
  if (kind == 0) return detail::bit_cast<T>(static_cast<Bits>(random()));
  if constexpr (std::is_floating_point_v<detail::Wide<T>>) {
    if (kind > 2) return detail::narrow<T>(kind > 5 ? small / 7.0 : small);
    const double anchors[] = {0, 1, 0x1p24, 0x1p53, 0x1p63, 0x1p64, __builtin_inf()};
    const double anchor = anchors[random() % std::size(anchors)];
    const Bits bits = detail::bits_of(detail::narrow<T>(small < 0 ? -anchor : anchor));
    return detail::bit_cast<T>(static_cast<Bits>(bits + random() % 3 - 1));
  } else {
    const uint64_t power = kind > 4 ? 0 : uint64_t{1} << random() % (8 * sizeof(T));
    const uint64_t value = kind > 4 ? small : (small < 0 ? -power : power) + random() % 3 - 1;
    return detail::bit_cast<T>(static_cast<Bits>(value));
  }
}

// An element's bits, with every NaN made the same. Those of a complex number are hashed.
inline uint64_t canonical_bits(DType dtype, const char* element) {
  if (const DType part = detail::part_of(dtype); part != dtype) {
    return canonical_bits(part, element) * 0x9e3779b97f4a7c15 +
           canonical_bits(part, element + size_of(part));
  }
  uint64_t bits = 0;
  with_stored_type(dtype, [&](auto type) {
    const auto value = detail::load<decltype(type)>(element);
    bits = __builtin_isnan(static_cast<double>(detail::widen(value))) ? ~uint64_t{0}
                                                                      : detail::bits_of(value);
  });
  return bits;
}

}  // namespace lanewise::test
