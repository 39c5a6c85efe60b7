// AVX-512.
#pragma once

#include "kernels/cpu/isa/avx.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr int kVectorBytes = 64;
constexpr Index kHalfLanes = 16;

// The masked forms, because GCC 12 warns about the undefined source that the plain ones pass.
LANEWISE_INLINE void load_halves(void* to, const char* from) {
  _mm512_storeu_ps(to, opaque(_mm512_maskz_cvtph_ps(0xffff, load<__m256i>(from))));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

LANEWISE_INLINE bool share_a_bit(Vector<uint64_t, 64> a, Vector<uint64_t, 64> b) {
  return _mm512_test_epi64_mask(bit_cast<__m512i>(a), bit_cast<__m512i>(b)) != 0;
}

LANEWISE_INLINE Vector<float, 64> at_least(Vector<float, 64> x, Vector<float, 64> bound) {
  return _mm512_maskz_max_ps(0xffff, x, bound);
}
LANEWISE_INLINE Vector<float, 64> at_most(Vector<float, 64> x, Vector<float, 64> bound) {
  return _mm512_maskz_min_ps(0xffff, x, bound);
}
LANEWISE_INLINE Vector<double, 64> at_least(Vector<double, 64> x, Vector<double, 64> bound) {
  return _mm512_maskz_max_pd(0xff, x, bound);
}
LANEWISE_INLINE Vector<double, 64> at_most(Vector<double, 64> x, Vector<double, 64> bound) {
  return _mm512_maskz_min_pd(0xff, x, bound);
}

// x86 multiplies only the even 32-bit lanes to full width, so the odd ones take a second turn.
template <class V, class Lane>
LANEWISE_INLINE V multiply_high(V a, Lane b) {
  const auto x = bit_cast<__m512i>(a);
  const auto y = bit_cast<__m512i>(V{} + b);
  if constexpr (sizeof(Lane) == 2) return bit_cast<V>(_mm512_mulhi_epu16(x, y));
  const __m512i even = _mm512_maskz_mul_epu32(0xff, x, y);
  const __m512i odd = _mm512_maskz_mul_epu32(0xff, _mm512_maskz_srli_epi64(0xff, x, 32), y);
  return bit_cast<V>(_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
}

constexpr bool kPacksMasks = false;
void load_bfloat16s(float* to, const char* from);
template <class V, size_t kCount>
void store_bools(char* to, const V (&masks)[kCount]);

LANEWISE_INLINE Vector<uint8_t, 64> pack_rounded(const Vector<float, 64> (&x)[4], int16_t offset) {
  const auto shorts = [&](int i) __attribute__((always_inline)) {
    return _mm512_adds_epi16(_mm512_maskz_packs_epi32(~0U, _mm512_maskz_cvtps_epi32(0xffff, x[i]),
                                                      _mm512_maskz_cvtps_epi32(0xffff, x[i + 1])),
                             _mm512_set1_epi16(offset));
  };
  return bit_cast<Vector<uint8_t, 64>>(_mm512_packus_epi16(shorts(0), shorts(2)));
}

template <class Byte, class V, size_t kCount>
LANEWISE_INLINE void load_bytes(V (&to)[kCount], const char* from) {
  for (size_t i = 0; i < kCount; ++i) {
    const auto bytes = load<__m128i>(from + 16 * i);
    to[i] = bit_cast<V>(std::is_signed_v<Byte> ? _mm512_maskz_cvtepi8_epi32(0xffff, bytes)
                                               : _mm512_maskz_cvtepu8_epi32(0xffff, bytes));
  }
}

template <class V, size_t kCount>
LANEWISE_INLINE void store_low_bytes(char* to, const V (&from)[kCount]) {
  for (size_t i = 0; i < kCount; ++i)
    store(to + 16 * i, _mm512_maskz_cvtepi32_epi8(0xffff, bit_cast<__m512i>(from[i])));
}

template <class V>
LANEWISE_INLINE void stream_vector(char* to, V vector) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), bit_cast<__m512i>(vector));
}

}  // namespace lanewise::detail::LANEWISE_ISA
