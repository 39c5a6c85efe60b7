// Any processor, with no intrinsics.
#pragma once

#include "kernels/cpu/isa/narrow.h"
#include "kernels/functors/quantization.h"

namespace lanewise::detail::LANEWISE_ISA {

// So many float16 values convert in one step. With none, the loops use widen and narrow.
constexpr Index kHalfLanes = 0;
void load_halves(void* to, const char* from);
void store_halves(char* to, const void* from);

LANEWISE_INLINE float half_to_float(Half value) { return widen(value); }
LANEWISE_INLINE Half float_to_half(float value) { return to_half(value); }

// Whether cheap float32 loops take four vectors at a time.
constexpr bool kUnrollsFloats = false;

// Widens the bytes of one vector of int32, or of two.
template <class Byte, class V, size_t kCount>
LANEWISE_INLINE void load_bytes(V (&to)[kCount], const char* from) {
  int32_t lanes[4 * kCount];
  for (size_t i = 0; i < 4 * kCount; ++i)
    lanes[i] = load<Byte>(from + i);  // NOLINT: it is a number.
  __builtin_memcpy(to, lanes, sizeof(lanes));
}

template <class V, size_t kCount>
LANEWISE_INLINE void store_low_bytes(char* to, const V (&from)[kCount]) {
  int32_t lanes[4 * kCount];
  __builtin_memcpy(lanes, from, sizeof(lanes));
  for (size_t i = 0; i < 4 * kCount; ++i) to[i] = static_cast<char>(lanes[i]);
}

// Rounds, adds the offset, and raises what is then negative to 0. No sum is above 255. Each 16
// bytes come from that lane of the four vectors.
LANEWISE_INLINE Vector<uint8_t, 16> pack_rounded(const Vector<float, 16> (&x)[4], int16_t offset) {
  Vector<uint32_t, 16> words[4];
  for (int i = 0; i < 4; ++i) {
    const Vector<float, 16> low = static_cast<float>(-offset) - Vector<float, 16>{};
    words[i] = bit_cast<Vector<uint32_t, 16>>(at_least(x[i], low) + kRounder);
  }
  char bytes[16];
  store_low_bytes(bytes, words);
  return load<Vector<uint8_t, 16>>(bytes) + static_cast<uint8_t>(offset);
}

// A lookup table of 256 bytes, which takes kKeys keys at a time.
struct ByteTable {
  static constexpr Index kKeys = 4;

  LANEWISE_INLINE explicit ByteTable(const uint8_t* table) : entries(table) {}

  LANEWISE_INLINE void look_up(char* to, const char* keys) const {
    for (Index i = 0; i < kKeys; ++i) store(to + i, entries[load<uint8_t>(keys + i)]);
  }

  const uint8_t* entries;
};

}  // namespace lanewise::detail::LANEWISE_ISA
