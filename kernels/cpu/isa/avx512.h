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

template <class V>
LANEWISE_INLINE void stream_vector(char* to, V vector) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), bit_cast<__m512i>(vector));
}

}  // namespace lanewise::detail::LANEWISE_ISA
