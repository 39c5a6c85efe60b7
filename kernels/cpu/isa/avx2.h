// AVX2, with FMA and F16C.
#pragma once

#include "kernels/cpu/isa/avx.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr int kVectorBytes = 32;
constexpr Index kHalfLanes = 8;

LANEWISE_INLINE void load_halves(void* to, const char* from) {
  _mm256_storeu_ps(static_cast<float*>(to), opaque(_mm256_cvtph_ps(load<__m128i>(from))));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, _mm256_cvtps_ph(_mm256_loadu_ps(static_cast<const float*>(from)),
                            _MM_FROUND_TO_NEAREST_INT));
}

LANEWISE_INLINE bool share_a_bit(Vector<uint64_t, 32> a, Vector<uint64_t, 32> b) {
  return _mm256_testz_si256(bit_cast<__m256i>(a), bit_cast<__m256i>(b)) == 0;
}

LANEWISE_INLINE Vector<float, 32> at_least(Vector<float, 32> x, Vector<float, 32> bound) {
  return _mm256_max_ps(x, bound);
}
LANEWISE_INLINE Vector<float, 32> at_most(Vector<float, 32> x, Vector<float, 32> bound) {
  return _mm256_min_ps(x, bound);
}
LANEWISE_INLINE Vector<double, 32> at_least(Vector<double, 32> x, Vector<double, 32> bound) {
  return _mm256_max_pd(x, bound);
}
LANEWISE_INLINE Vector<double, 32> at_most(Vector<double, 32> x, Vector<double, 32> bound) {
  return _mm256_min_pd(x, bound);
}

// x86 multiplies only the even 32-bit lanes to full width, so the odd ones take a second turn.
template <class V, class Lane>
LANEWISE_INLINE V multiply_high(V a, Lane b) {
  const auto x = bit_cast<__m256i>(a);
  const auto y = bit_cast<__m256i>(V{} + b);
  if constexpr (sizeof(Lane) == 2) return bit_cast<V>(_mm256_mulhi_epu16(x, y));
  const __m256i even = _mm256_srli_epi64(_mm256_mul_epu32(x, y), 32);
  const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(x, 32), y);
  return bit_cast<V>(_mm256_blend_epi32(even, odd, 0xaa));
}

// GCC narrows masks to bools with three times the shuffles that are needed.
constexpr bool kPacksMasks = true;

LANEWISE_INLINE void load_bfloat16s(float* to, const char* from) {
  const __m256i bits = _mm256_slli_epi32(_mm256_cvtepu16_epi32(load<__m128i>(from)), 16);
  _mm256_storeu_ps(to, _mm256_castsi256_ps(bits));
}

// Stores 32 bools from the 32 masks, of 4 or 8 bytes each, in kCount vectors.
template <class V, size_t kCount>
LANEWISE_INLINE void store_bools(char* to, const V (&masks)[kCount]) {
  const auto quarter = [&masks](int i) __attribute__((always_inline)) {
    if constexpr (kCount == 4) {
      return bit_cast<__m256i>(masks[i]);
    } else {
      return _mm256_packs_epi32(bit_cast<__m256i>(masks[2 * i]),
                                bit_cast<__m256i>(masks[2 * i + 1]));
    }
  };
  __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(quarter(0), quarter(1)),
                                     _mm256_packs_epi32(quarter(2), quarter(3)));
  // Packing works inside each 16-byte lane, so put the pieces back in order.
  if constexpr (kCount == 4) {
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  } else {
    const __m128i order = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    bytes =
        _mm256_shuffle_epi8(_mm256_permute4x64_epi64(bytes, 0xd8), _mm256_set_m128i(order, order));
  }
  store(to, _mm256_abs_epi8(bytes));
}

// A value that is too low for an int32 becomes the least.
LANEWISE_INLINE Vector<uint8_t, 32> pack_rounded(const Vector<float, 32> (&x)[4], int16_t offset) {
  const auto shorts = [&](int i) __attribute__((always_inline)) {
    return _mm256_adds_epi16(
        _mm256_packs_epi32(_mm256_cvtps_epi32(x[i]), _mm256_cvtps_epi32(x[i + 1])),
        _mm256_set1_epi16(offset));
  };
  return bit_cast<Vector<uint8_t, 32>>(_mm256_packus_epi16(shorts(0), shorts(2)));
}

template <class Byte, class V, size_t kCount>
LANEWISE_INLINE void load_bytes(V (&to)[kCount], const char* from) {
  for (size_t i = 0; i < kCount; ++i) {
    const __m128i bytes = _mm_loadu_si64(from + 8 * i);
    to[i] = bit_cast<V>(std::is_signed_v<Byte> ? _mm256_cvtepi8_epi32(bytes)
                                               : _mm256_cvtepu8_epi32(bytes));
  }
}

// The values have at most 16 bits.
template <class V, size_t kCount>
LANEWISE_INLINE void store_low_bytes(char* to, const V (&from)[kCount]) {
  const __m256i shorts =
      _mm256_packs_epi32(bit_cast<__m256i>(from[0]), bit_cast<__m256i>(from[kCount - 1]));
  const __m256i lanes = _mm256_shuffle_epi8(shorts, _mm256_set1_epi64x(0x0e0c0a0806040200));
  const __m128i bytes =
      _mm_unpacklo_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  __builtin_memcpy(to, &bytes, 8 * kCount);
}

template <class V>
LANEWISE_INLINE void stream_vector(char* to, V vector) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), bit_cast<__m256i>(vector));
}

}  // namespace lanewise::detail::LANEWISE_ISA
