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

constexpr bool kCanStream = true;
LANEWISE_INLINE void stream_fence() { _mm_sfence(); }

}  // namespace lanewise::detail::LANEWISE_ISA
