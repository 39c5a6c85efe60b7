// The little that the compiler will not vectorize by itself. Everything in this folder is compiled
// once for each CPU path, with LANEWISE_ISA as its name; see
// Note [One definition, many instruction sets].
#pragma once

#include <utility>

#include "kernels/core/element.h"
#include "kernels/cpu/kernel_table.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(LANEWISE_ISA_neon)
#include <arm_neon.h>
#endif

// Iterations are independent. This is weaker than restrict, which an in-place call would break.
#if defined(__clang__)
#define LANEWISE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LANEWISE_INDEPENDENT _Pragma("GCC ivdep")
#endif

// For a loop of exactly one vector, which GCC would otherwise unroll and leave as scalar code.
#define LANEWISE_ONE_VECTOR _Pragma("GCC unroll 1")

LANEWISE_DECLARE_ISA(LANEWISE_ISA)

namespace lanewise::detail::LANEWISE_ISA {

template <class T, int kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it
};

template <class T, int kBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

// Each branch converts kHalfLanes float16 values in one step, and single ones for a tail.
#if defined(LANEWISE_ISA_avx512)

constexpr Index kHalfLanes = 16;

// The masked forms, because GCC 12 warns about the undefined source that the plain ones pass.
LANEWISE_INLINE void load_halves(void* to, const char* from) {
  _mm512_storeu_ps(to, _mm512_maskz_cvtph_ps(0xffff, load<__m256i>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(LANEWISE_ISA_avx2)

constexpr Index kHalfLanes = 8;

LANEWISE_INLINE void load_halves(void* to, const char* from) {
  _mm256_storeu_ps(static_cast<float*>(to), _mm256_cvtph_ps(load<__m128i>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, _mm256_cvtps_ph(_mm256_loadu_ps(static_cast<const float*>(from)),
                            _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(LANEWISE_ISA_neon)

constexpr Index kHalfLanes = 4;

LANEWISE_INLINE void load_halves(void* to, const char* from) {
  vst1q_f32(static_cast<float*>(to), vcvt_f32_f16(load<float16x4_t>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, vcvt_f16_f32(vld1q_f32(static_cast<const float*>(from))));
}

#else

constexpr Index kHalfLanes = 0;  // No hardware: plain loops over widen and narrow.

void load_halves(void* to, const char* from);
void store_halves(char* to, const void* from);

#endif

// Element `i` of a row, as a computed value.
template <class T>
LANEWISE_INLINE Wide<T> read(const char* row, Index i) {
  if constexpr (kIsComplex<T>) {
    return {read<typename T::Part>(row, 2 * i), read<typename T::Part>(row, 2 * i + 1)};
  }
  const T value = load<T>(row + i * kSizeOf<T>);
#if defined(__F16C__)
  if constexpr (std::is_same_v<T, Half>) return _cvtsh_ss(static_cast<uint16_t>(value));
#elif defined(LANEWISE_ISA_neon)
  if constexpr (std::is_same_v<T, Half>) return bit_cast<float16_t>(value);
#endif
  return widen(value);
}

template <class T, class Value>
LANEWISE_INLINE void write(char* row, Index i, Value value) {
  char* to = row + i * kSizeOf<T>;
  if constexpr (kIsComplex<T>) {
    const T parts = narrow<T>(value);  // The vectorizer does not look inside a struct.
    store(to, parts.re);
    return store(to + sizeof(parts.re), parts.im);
  }
#if defined(__F16C__)
  if constexpr (std::is_same_v<T, Half>) {
    return store<uint16_t>(to, _cvtss_sh(narrow<float>(value), _MM_FROUND_TO_NEAREST_INT));
  }
#elif defined(LANEWISE_ISA_neon)
  if constexpr (std::is_same_v<T, Half>) {
    return store(to, static_cast<float16_t>(narrow<float>(value)));
  }
#endif
  store(to, narrow<T>(value));
}

#if defined(LANEWISE_ISA_avx512)
constexpr int kVectorBytes = 64;
#elif defined(LANEWISE_ISA_avx2)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

// Whether the top bit of any lane is set.
template <class V>
LANEWISE_INLINE bool has_sign_bit(V lanes) {
  constexpr int kBits = 8 * sizeof(lanes[0]);
  constexpr uint64_t kSigns = ~uint64_t{0} / (~uint64_t{0} >> (64 - kBits)) << (kBits - 1);
  const auto words = bit_cast<Vector<uint64_t, kVectorBytes>>(lanes);
  [[maybe_unused]] const auto signs = decltype(words){} + kSigns;
#if defined(LANEWISE_ISA_avx512)
  return _mm512_test_epi64_mask(bit_cast<__m512i>(words), bit_cast<__m512i>(signs)) != 0;
#elif defined(LANEWISE_ISA_avx2)
  return _mm256_testz_si256(bit_cast<__m256i>(words), bit_cast<__m256i>(signs)) == 0;
#else
  return ((words[0] | words[1]) & kSigns) != 0;
#endif
}

// Divisor's steps on a vector of 16- or 32-bit lanes.
template <class Lane>
struct VectorSteps {
  using V = Vector<Lane, kVectorBytes>;

  LANEWISE_INLINE static V sign(V a) {
    using Signed = Vector<std::make_signed_t<Lane>, kVectorBytes>;
    return bit_cast<V>(bit_cast<Signed>(a) >> (8 * sizeof(Lane) - 1));
  }

  LANEWISE_INLINE static V low(V a, Lane b) { return a * b; }

  // x86 multiplies only the even 32-bit lanes to full width, so the odd ones take a second turn.
  LANEWISE_INLINE static V high(V a, Lane b) {
#if defined(LANEWISE_ISA_avx512)
    const auto x = bit_cast<__m512i>(a);
    const auto y = bit_cast<__m512i>(V{} + b);
    if constexpr (sizeof(Lane) == 2) return bit_cast<V>(_mm512_mulhi_epu16(x, y));
    const __m512i even = _mm512_maskz_mul_epu32(0xff, x, y);
    const __m512i odd = _mm512_maskz_mul_epu32(0xff, _mm512_maskz_srli_epi64(0xff, x, 32), y);
    return bit_cast<V>(_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
#elif defined(LANEWISE_ISA_avx2)
    const auto x = bit_cast<__m256i>(a);
    const auto y = bit_cast<__m256i>(V{} + b);
    if constexpr (sizeof(Lane) == 2) return bit_cast<V>(_mm256_mulhi_epu16(x, y));
    const __m256i even = _mm256_srli_epi64(_mm256_mul_epu32(x, y), 32);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(x, 32), y);
    return bit_cast<V>(_mm256_blend_epi32(even, odd, 0xaa));
#else
    using Product = Vector<UnsignedOfSize<2 * sizeof(Lane)>, 2 * kVectorBytes>;
    const Product product = __builtin_convertvector(a, Product) * b;
    return __builtin_convertvector(product >> 8 * sizeof(Lane), V);
#endif
  }
};

// For AVX2, GCC narrows masks to bools with three times the shuffles that are needed.
#if defined(LANEWISE_ISA_avx2)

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

#else

constexpr bool kPacksMasks = false;

void load_bfloat16s(float* to, const char* from);

template <class V, size_t kCount>
void store_bools(char* to, const V (&masks)[kCount]);

#endif

// Data moves in vectors of this size. Shuffles are cheap only inside a 16-byte lane.
#if defined(__AVX2__)
constexpr int kMoveBytes = 32;
#else
constexpr int kMoveBytes = 16;
#endif

// A vector whose 16-byte lanes come from `step` bytes apart.
template <class V>
LANEWISE_INLINE V load_lanes(const char* from, [[maybe_unused]] Index step) {
#if defined(__AVX2__)
  return bit_cast<V>(_mm256_set_m128i(load<__m128i>(from + step), load<__m128i>(from)));
#else
  return load<V>(from);
#endif
}

// Each byte in a lane of its own. GCC would take them one at a time.
template <class V, class Bytes>
LANEWISE_INLINE V widened(Bytes bytes) {
#if defined(__AVX2__)
  constexpr size_t kLane = sizeof(V{}[0]);
  const __m128i low = _mm_cvtsi64_si128(static_cast<int64_t>(bits_of(bytes)));
  if constexpr (kLane == 2) return bit_cast<V>(_mm_cvtepu8_epi16(low));
  if constexpr (kLane == 4) return bit_cast<V>(_mm256_cvtepu8_epi32(low));
  if constexpr (kLane == 8) return bit_cast<V>(_mm256_cvtepu8_epi64(low));
#endif
  return __builtin_convertvector(bytes, V);
}

// Each lane becomes the one at that index in a followed by b.
template <int... kIndices, class V>
LANEWISE_INLINE V shuffled(V a, V b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, kIndices...);
#else
  return __builtin_shuffle(a, b, Vector<UnsignedOfSize<sizeof(a[0])>, sizeof(V)>{kIndices...});
#endif
}

// Interleaves the lower or upper half of each 16-byte lane of a with that of b.
template <bool kUpper, class V, int... kAt>
LANEWISE_INLINE V zip(V a, V b, std::integer_sequence<int, kAt...>) {
  constexpr int kCount = sizeof...(kAt);
  constexpr int kLane = 16 / sizeof(a[0]);
  return shuffled<(kAt / kLane * kLane + kAt % kLane / 2 + (kUpper ? kLane / 2 : 0) +
                   kAt % 2 * kCount)...>(a, b);
}

constexpr Index kCacheLine = 64;

#if defined(__AVX2__)

constexpr bool kCanStream = true;

// Writes an aligned vector of the path's width without reading its cache line first.
template <class V>
LANEWISE_INLINE void stream_vector(char* to, V vector) {
#if defined(LANEWISE_ISA_avx512)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), bit_cast<__m512i>(vector));
#else
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), bit_cast<__m256i>(vector));
#endif
}

LANEWISE_INLINE void stream_line(char* to, const char* from) {
  for (Index at = 0; at < kCacheLine; at += kVectorBytes)
    stream_vector(to + at, load<Vector<uint64_t, kVectorBytes>>(from + at));
}

LANEWISE_INLINE void stream_fence() { _mm_sfence(); }

#else

constexpr bool kCanStream = false;

template <class V>
void stream_vector(char* to, V vector);
void stream_line(char* to, const char* from);
LANEWISE_INLINE void stream_fence() {}

#endif

}  // namespace lanewise::detail::LANEWISE_ISA
