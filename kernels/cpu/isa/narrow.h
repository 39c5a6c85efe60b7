// What the instruction sets with vectors of 16 bytes share.
#pragma once

#include "kernels/cpu/isa/vector.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr int kVectorBytes = 16;

// Data moves in vectors of this size. Shuffles are cheap only inside a 16-byte lane.
constexpr int kMoveBytes = 16;

// Where registers are short, no later read of memory moves before the work for this value.
template <class V>
LANEWISE_INLINE void pin(V& /*x*/) {}

// Whether a has a bit of b, whose words are all the same.
LANEWISE_INLINE bool share_a_bit(Vector<uint64_t, 16> a, Vector<uint64_t, 16> b) {
  return ((a[0] | a[1]) & b[0]) != 0;
}

// The upper half of each lane's product, for lanes of 16 or 32 bits.
template <class V, class Lane>
LANEWISE_INLINE V multiply_high(V a, Lane b) {
  using Product = Vector<UnsignedOfSize<2 * sizeof(Lane)>, 2 * kVectorBytes>;
  const Product product = __builtin_convertvector(a, Product) * b;
  return __builtin_convertvector(product >> 8 * sizeof(Lane), V);
}

// A vector whose 16-byte lanes come from `step` bytes apart.
template <class V>
LANEWISE_INLINE V load_lanes(const char* from, Index /*step*/) {
  return load<V>(from);
}

// Whether it can pick any bytes of a 16-byte lane. An index of 255 gives 0.
constexpr bool kShufflesBytes = false;
template <class V>
V shuffle_bytes(V bytes, V indices);

// Each byte in a lane of its own.
template <class V, class Bytes>
LANEWISE_INLINE V widened(Bytes bytes) {
  return __builtin_convertvector(bytes, V);
}

// Whether it makes 32 bools from masks better than the compiler does.
constexpr bool kPacksMasks = false;
void load_bfloat16s(float* to, const char* from);
template <class V, size_t kCount>
void store_bools(char* to, const V (&masks)[kCount]);

// Whether it can write an aligned vector without reading its cache line first.
constexpr bool kCanStream = false;
template <class V>
void stream_vector(char* to, V vector);
LANEWISE_INLINE void stream_fence() {}

}  // namespace lanewise::detail::LANEWISE_ISA
