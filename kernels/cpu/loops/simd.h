// The little that the compiler will not vectorize by itself. Everything in this folder is compiled
// once for each instruction set, with LANEWISE_ISA as its name; see
// Note [One definition, many instruction sets].
#pragma once

#include <utility>

#include "kernels/core/element.h"
#include "kernels/core/flush.h"
#include "kernels/cpu/kernel_table.h"

#include LANEWISE_ISA_HEADER

// Iterations are independent. This is weaker than restrict, which an in-place call would break.
#if defined(__clang__)
#define LANEWISE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LANEWISE_INDEPENDENT _Pragma("GCC ivdep")
#endif

// For a loop of exactly one vector, which GCC would otherwise unroll and leave as scalar code.
#define LANEWISE_ONE_VECTOR _Pragma("GCC unroll 1")

// For one that writes a vector's lanes by index, which Clang vectorizes only once it is unrolled.
#if defined(__clang__)
#define LANEWISE_EACH_LANE _Pragma("unroll")
#else
#define LANEWISE_EACH_LANE LANEWISE_ONE_VECTOR
#endif

LANEWISE_DECLARE_ISA(LANEWISE_ISA)

namespace lanewise::detail::LANEWISE_ISA {

// Whether vector code may lose subnormal values of T. See Note [Vectors that flush].
template <class T>
constexpr bool kMayFlush =
    kVectorsFlush && (std::is_same_v<Wide<T>, float> || std::is_same_v<T, Complex<float>>);

// A loop that calls this is not vectorized.
LANEWISE_INLINE void keep_scalar() { asm volatile(""); }

// Makes `any` nonzero if the mask is. Clang would turn `any |= mask` into choices that it does not
// know as a reduction.
template <class U, class Mask>
LANEWISE_INLINE void note_any(U& any, Mask mask) {
#if defined(__clang__)
  any |= static_cast<U>(mask != 0);
#else
  any |= mask;
#endif
}

// Element `i` of a row, as a computed value.
template <class T>
LANEWISE_INLINE Wide<T> read(const char* row, Index i) {
  if constexpr (kIsComplex<T>) {
    return {read<typename T::Part>(row, 2 * i), read<typename T::Part>(row, 2 * i + 1)};
  }
  const T value = load<T>(row + i * kSizeOf<T>);
  if constexpr (std::is_same_v<T, Half>) return half_to_float(value);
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
  if constexpr (std::is_same_v<T, Half>) return store(to, float_to_half(narrow<float>(value)));
  store(to, narrow<T>(value));
}

// The compiler ends a row of wide vectors with as many as 31 single elements, in code that costs a
// short row more than its vectors do. Such a row goes through each_vector instead.
template <class T>
constexpr bool kOverlapsLastVector = kVectorBytes > 16 && !kIsComplex<T>;

// Has `body` write the kLanes results from an index, for a row that has at least so many. The last
// vector overlaps the one before, and is computed first, since the output may be an operand.
template <class Out, Index kLanes, class Body>
LANEWISE_INLINE void each_vector(char* out, Index count, const Body& body) {
  const Index last = count - kLanes;
  alignas(kVectorBytes) char held[kLanes * sizeof(Out)];
  body(held, last);
#pragma GCC unroll 2
  for (Index i = 0; i < last; i += kLanes) body(out + i * kSizeOf<Out>, i);
  __builtin_memcpy(out + last * kSizeOf<Out>, held, sizeof(held));
}

// Whether the top bit of any lane is set.
template <class V>
LANEWISE_INLINE bool has_sign_bit(V lanes) {
  constexpr int kBits = 8 * sizeof(lanes[0]);
  constexpr uint64_t kSigns = ~uint64_t{0} / (~uint64_t{0} >> (64 - kBits)) << (kBits - 1);
  const auto words = bit_cast<Vector<uint64_t, kVectorBytes>>(lanes);
  return share_a_bit(words, decltype(words){} + kSigns);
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

  LANEWISE_INLINE static V high(V a, Lane b) { return multiply_high(a, b); }
};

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

LANEWISE_INLINE void stream_line([[maybe_unused]] char* to, [[maybe_unused]] const char* from) {
  if constexpr (kCanStream) {
    for (Index at = 0; at < kCacheLine; at += kVectorBytes)
      stream_vector(to + at, load<Vector<uint64_t, kVectorBytes>>(from + at));
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
