// The little that the compiler will not vectorize by itself. Everything in this folder is compiled
// once for each CPU path, with LANEWISE_PATH as its name; see
// Note [One definition, many instruction sets].
#pragma once

#include <utility>

#include "kernels/core/element.h"
#include "kernels/cpu/backend.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(LANEWISE_PATH_neon)
#include <arm_neon.h>
#endif

// Iterations are independent. This is weaker than restrict, which an in-place call would break.
#if defined(__clang__)
#define LANEWISE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LANEWISE_INDEPENDENT _Pragma("GCC ivdep")
#endif

LANEWISE_DECLARE_PATH(LANEWISE_PATH)

namespace lanewise::detail::LANEWISE_PATH {

template <class T, int kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it
};

template <class T, int kBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

// Each branch converts kHalfLanes float16 values in one step, and single ones for a tail.
#if defined(LANEWISE_PATH_avx512)

constexpr Index kHalfLanes = 16;

// The masked forms, because GCC 12 warns about the undefined source that the plain ones pass.
LANEWISE_INLINE void load_halves(float* to, const char* from) {
  _mm512_storeu_ps(to, _mm512_maskz_cvtph_ps(0xffff, load<__m256i>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const float* from) {
  store(to, _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(LANEWISE_PATH_avx2)

constexpr Index kHalfLanes = 8;

LANEWISE_INLINE void load_halves(float* to, const char* from) {
  _mm256_storeu_ps(to, _mm256_cvtph_ps(load<__m128i>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const float* from) {
  store(to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(LANEWISE_PATH_neon)

constexpr Index kHalfLanes = 4;

LANEWISE_INLINE void load_halves(float* to, const char* from) {
  vst1q_f32(to, vcvt_f32_f16(load<float16x4_t>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const float* from) {
  store(to, vcvt_f16_f32(vld1q_f32(from)));
}

#else

constexpr Index kHalfLanes = 0;  // No hardware: plain loops over widen and narrow.

void load_halves(float* to, const char* from);
void store_halves(char* to, const float* from);

#endif

// Element `i` of a row, as a computed value.
template <class T>
LANEWISE_INLINE Wide<T> read(const char* row, Index i) {
  const T value = load<T>(row + i * kSizeOf<T>);
#if defined(__F16C__)
  if constexpr (std::is_same_v<T, Half>) return _cvtsh_ss(static_cast<uint16_t>(value));
#elif defined(LANEWISE_PATH_neon)
  if constexpr (std::is_same_v<T, Half>) return bit_cast<float16_t>(value);
#endif
  return widen(value);
}

template <class T, class Value>
LANEWISE_INLINE void write(char* row, Index i, Value value) {
  char* to = row + i * kSizeOf<T>;
#if defined(__F16C__)
  if constexpr (std::is_same_v<T, Half>) {
    return store<uint16_t>(to, _cvtss_sh(static_cast<float>(value), _MM_FROUND_TO_NEAREST_INT));
  }
#elif defined(LANEWISE_PATH_neon)
  if constexpr (std::is_same_v<T, Half>) {
    return store(to, static_cast<float16_t>(static_cast<float>(value)));
  }
#endif
  store(to, narrow<T>(value));
}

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

// Interleaves the lower or upper half of each 16-byte lane of a with that of b.
template <bool kUpper, class V, int... kAt>
LANEWISE_INLINE V zip(V a, V b, std::integer_sequence<int, kAt...>) {
  constexpr int kCount = sizeof...(kAt);
  constexpr int kLane = kCount * 16 / sizeof(V);
#define LANEWISE_ZIP_INDEX \
  (kAt / kLane * kLane + kAt % kLane / 2 + (kUpper ? kLane / 2 : 0) + kAt % 2 * kCount)
#if defined(__clang__)
  return __builtin_shufflevector(a, b, LANEWISE_ZIP_INDEX...);
#else
  return __builtin_shuffle(a, b, V{LANEWISE_ZIP_INDEX...});
#endif
#undef LANEWISE_ZIP_INDEX
}

constexpr Index kCacheLine = 64;

// Writes a whole, aligned cache line without reading it first.
LANEWISE_INLINE void stream_line(char* to, const char* from) {
#if defined(__AVX2__)
  for (Index at = 0; at < kCacheLine; at += 32) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), load<__m256i>(from + at));
  }
#elif defined(__SSE2__)
  for (Index at = 0; at < kCacheLine; at += 16) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), load<__m128i>(from + at));
  }
#else
  __builtin_memcpy(to, from, kCacheLine);
#endif
}

LANEWISE_INLINE void stream_fence() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

}  // namespace lanewise::detail::LANEWISE_PATH
