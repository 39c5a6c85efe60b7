// What AVX2 and AVX-512 share.
#pragma once

#include <immintrin.h>

#include "kernels/cpu/isa/vector.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr int kMoveBytes = 32;
constexpr bool kUnrollsFloats = false;

LANEWISE_INLINE float half_to_float(Half value) { return _cvtsh_ss(static_cast<uint16_t>(value)); }
LANEWISE_INLINE Half float_to_half(float value) {
  return static_cast<Half>(_cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT));
}

template <class V>
LANEWISE_INLINE void pin(V& x) {
  asm volatile("" : "+v"(x) : : "memory");
}

// Clang would compare widened float16 values as float16, one at a time.
template <class V>
LANEWISE_INLINE V opaque(V floats) {
#if defined(__clang__)
  asm("" : "+v"(floats));
#endif
  return floats;
}

template <class V>
LANEWISE_INLINE V load_lanes(const char* from, Index step) {
  return bit_cast<V>(_mm256_set_m128i(load<__m128i>(from + step), load<__m128i>(from)));
}

constexpr bool kShufflesBytes = true;

template <class V>
LANEWISE_INLINE V shuffle_bytes(V bytes, V indices) {
  return bit_cast<V>(_mm256_shuffle_epi8(bit_cast<__m256i>(bytes), bit_cast<__m256i>(indices)));
}

// GCC would take the bytes one at a time.
template <class V, class Bytes>
LANEWISE_INLINE V widened(Bytes bytes) {
  constexpr size_t kLane = sizeof(V{}[0]);
  const __m128i low = _mm_cvtsi64_si128(static_cast<int64_t>(bits_of(bytes)));
  if constexpr (kLane == 2) return bit_cast<V>(_mm_cvtepu8_epi16(low));
  if constexpr (kLane == 4) return bit_cast<V>(_mm256_cvtepu8_epi32(low));
  if constexpr (kLane == 8) return bit_cast<V>(_mm256_cvtepu8_epi64(low));
  return __builtin_convertvector(bytes, V);
}

// A shuffle searches 16 entries, and gives 0 for a negative key. So in each half of the table, a
// key that falls by 16 at a time meets every row up to its own. Each row is held as its difference
// from the one before, and the sum of those is the entry.
struct ByteTable {
  static constexpr Index kKeys = 32;

  LANEWISE_INLINE explicit ByteTable(const uint8_t* table) {
    for (Index i = 0; i < 16; ++i) {
      const __m128i before = i % 8 == 0 ? __m128i{} : load<__m128i>(table + 16 * (i - 1));
      rows[i] = _mm256_broadcastsi128_si256(load<__m128i>(table + 16 * i) ^ before);
    }
  }

  LANEWISE_INLINE void look_up(char* to, const char* keys) const {
    const auto key = load<__m256i>(keys);
    __m256i rest = key & _mm256_set1_epi8(0x7f);
    __m256i low{};
    __m256i high{};
    for (int i = 0; i < 8; ++i) {
      low ^= _mm256_shuffle_epi8(rows[i], rest);
      high ^= _mm256_shuffle_epi8(rows[8 + i], rest);
      rest = _mm256_sub_epi8(rest, _mm256_set1_epi8(16));
    }
    store(to, _mm256_blendv_epi8(low, high, key));
  }

  __m256i rows[16];
};

constexpr bool kCanStream = true;
LANEWISE_INLINE void stream_fence() { _mm_sfence(); }

}  // namespace lanewise::detail::LANEWISE_ISA
