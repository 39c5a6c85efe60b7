// The rows that take any functor: plain loops that the compiler vectorizes, and those for 16-bit
// floats, bools and fast paths, where it does that badly.
#pragma once

#include "kernels/cpu/loops/operands.h"

namespace lanewise::detail::LANEWISE_ISA {

// A functor's own answer, in the form of a fast path's.
template <class F, class Lane>
struct Certain {
  template <class... T>
  LANEWISE_INLINE FastResult<Bits<Lane>, Lane> fast_path(T... x) const {
    return {mask_if<Lane>(f(x...)), 0};
  }

  const F& f;
};

template <class Out, class F, class... In>
LANEWISE_INLINE void plain_row(const F& f, char* out, Index begin, Index end, In... in) {
  LANEWISE_INDEPENDENT
  for (Index i = begin; i < end; ++i) write<Out>(out, i, f(in[i]...));
}

template <class Out, class F, class... In>
LANEWISE_INLINE void single_elements(const F& f, char* out, Index count, In... in) {
  LANEWISE_ONE_VECTOR
  for (Index i = 0; i < count; ++i) {
    write<Out>(out, i, f(in[i]...));
    keep_scalar();
  }
}

template <class F, class... In>
LANEWISE_INLINE void half_vector(const F& f, char* out, const In&... in) {
  Floats results;
  LANEWISE_ONE_VECTOR
  for (Index j = 0; j < kHalfLanes; ++j) results.values[j] = f(in[j]...);
  store_halves(out, results.values);
}

// The functions that return an Index do whole vectors, and say how far they got.

template <class F, class... In>
LANEWISE_INLINE Index half_vectors(const F& f, char* out, Index count, In... in) {
  const Index whole = count & -kHalfLanes;
#pragma GCC unroll 2
  for (Index i = 0; i < whole; i += kHalfLanes) half_vector(f, out + 2 * i, in.vector(i)...);
  return whole;
}

// All of a block is read before any is written, so that a processor that runs instructions in order
// does not wait for each load.
template <class F, class... In>
LANEWISE_INLINE Index float_blocks(const F& f, char* out, Index count, In... in) {
  constexpr Index kLanes = kVectorBytes / sizeof(float);
  const Index whole = count & -(4 * kLanes);
  for (Index i = 0; i < whole; i += 4 * kLanes) {
    Vector<float, kVectorBytes> results[4];
#pragma GCC unroll 4
    for (Index k = 0; k < 4; ++k) {
      float lanes[kLanes];
      LANEWISE_ONE_VECTOR
      for (Index j = 0; j < kLanes; ++j) lanes[j] = f(in.from(i)[k * kLanes + j]...);
      results[k] = load<Vector<float, kVectorBytes>>(lanes);
    }
#pragma GCC unroll 4
    for (Index k = 0; k < 4; ++k) store(out + (i + k * kLanes) * kSizeOf<float>, results[k]);
  }
  return whole;
}

// Rounding needs no test for NaN here. A CPU passes on an operand's NaN or makes the default one,
// and none of those has low bits that could carry into the exponent.
template <class F, class... In>
LANEWISE_INLINE void bfloat16_pair(const F& f, char* out, Index i, In... in) {
  const uint32_t even = round_off<16>(bits_of(f(in.even(i)...)));
  const uint32_t odd = round_off<16>(bits_of(f(in.odd(i)...)));
  write<uint32_t>(out, i, even | odd << 16);
}

template <class F, class... In>
LANEWISE_INLINE Index bfloat16_pairs(const F& f, char* out, Index count, In... in) {
  const Index pairs = count / 2;
  LANEWISE_INDEPENDENT
  for (Index i = 0; i < pairs; ++i) bfloat16_pair(f, out, i, in...);
  return 2 * pairs;
}

template <class F, class... In>
LANEWISE_INLINE void half_comparison(const F& f, char* out, const In&... in) {
  uint32_t masks[larger<Index>(kHalfLanes, 1)];
  LANEWISE_ONE_VECTOR
  for (Index j = 0; j < kHalfLanes; ++j) masks[j] = mask_if<float>(f(in[j]...));
  using Bytes = Vector<uint8_t, sizeof(masks) / 4>;
  store(out, __builtin_convertvector(load<Vector<uint32_t, sizeof(masks)>>(masks), Bytes) & 1);
}

// For operands of type T, where kOverlapsLastVector holds.
template <class Out, class T, Index kLanes, class F, class... In>
LANEWISE_INLINE void overlapping_row(const F& f, char* out, Index count, In... in) {
  if (__builtin_expect(count < kLanes, 0)) return single_elements<Out>(f, out, count, in...);
  each_vector<Out, kLanes>(out, count, [&](char* to, Index i) __attribute__((always_inline)) {
    if constexpr (std::is_same_v<Out, Half>) {
      half_vector(f, to, in.vector(i)...);
    } else if constexpr (std::is_same_v<T, Half>) {
      half_comparison(f, to, in.vector(i)...);
    } else if constexpr (std::is_same_v<Out, BFloat16>) {
      LANEWISE_INDEPENDENT
      LANEWISE_ONE_VECTOR
      for (Index j = 0; j < kLanes / 2; ++j) bfloat16_pair(f, to, j, in.from(i)...);
    } else {
      LANEWISE_INDEPENDENT
      LANEWISE_ONE_VECTOR
      for (Index j = 0; j < kLanes; ++j) write<Out>(to, j, f(in.from(i)[j]...));
    }
  });
}

constexpr Index kPackedBools = 32;

// One vector of a fast path's masks. It adds to the fallbacks.
template <class Lane, class F, class V, class... In>
LANEWISE_INLINE V mask_vector(const F& f, V& fallbacks, const In&... in) {
  constexpr Index kLanes = sizeof(V) / sizeof(Lane);
  Bits<Lane> values[kLanes];
  Bits<Lane> fallback[kLanes];
  LANEWISE_ONE_VECTOR
  for (Index j = 0; j < kLanes; ++j) {
    const auto fast = f.fast_path(in[j]...);
    values[j] = fast.value;
    fallback[j] = fast.fallback;
  }
  fallbacks |= load<V>(fallback);
  return load<V>(values);
}

// Writes at least kPackedBools bools from a fast path's masks, and returns whether any fell back.
// The last block overlaps the one before, which is safe since bools never replace wider operands.
template <class Lane, class F, class... In>
LANEWISE_INLINE bool packed_row(const F& f, char* out, Index count, In... in) {
  using V = Vector<Bits<Lane>, kVectorBytes>;
  constexpr Index kLanes = sizeof(V) / sizeof(Lane);
  V fallbacks{};
  for (Index next = 0; next < count; next += kPackedBools) {
    const Index i = smaller(next, count - kPackedBools);
    V masks[kPackedBools / kLanes];
#pragma GCC unroll 8
    for (Index v = 0; v < kPackedBools / kLanes; ++v)
      masks[v] = mask_vector<Lane>(f, fallbacks, in.vector(i + v * kLanes)...);
    store_bools(out + i, masks);
  }
  const auto words = bit_cast<Vector<uint64_t, kVectorBytes>>(fallbacks);
  uint64_t any = 0;
  for (int word = 0; word < kVectorBytes / 8; ++word) any |= words[word];
  return any != 0;
}

// Writes a fast path's results, and returns whether any fell back.
template <class Out, class Lane, class F, class... In>
LANEWISE_INLINE bool fast_row(const F& f, char* out, Index count, In... in) {
  if constexpr (std::is_same_v<Out, Bool> && kPacksMasks) {
    return count < kPackedBools || packed_row<Lane>(f, out, count, in...);
  } else {
    Bits<Lane> fallback = 0;
    LANEWISE_INDEPENDENT
    for (Index i = 0; i < count; ++i) {
      const auto fast = f.fast_path(in[i]...);
      if constexpr (std::is_same_v<Out, Bool>) {
        write<uint8_t>(out, i, fast.value & 1);
      } else {
        write<Out>(out, i, fast.value);
      }
      note_any(fallback, fast.fallback);
    }
    return fallback != 0;
  }
}

constexpr Index kFastPathBlock = 512;

// The functor's long division, with each digit done for a whole block.
template <class T, class F, class Left, class Right>
LANEWISE_INLINE void long_division_block(const F& f, char* out, Index count, Left a, Right b) {
  alignas(kCacheLine) T rests[kFastPathBlock];
  for (Index i = 0; i < count; ++i) rests[i] = a[i];
  for (Bits<T> fallback = 1; fallback != 0;) {
    fallback = 0;
    for (Index i = 0; i < count; ++i) {
      const FastResult<T, T> step = fmod_step(rests[i], b[i]);
      rests[i] = step.value;
      note_any(fallback, step.fallback);
    }
  }
  LANEWISE_INDEPENDENT
  for (Index i = 0; i < count; ++i) write<T>(out, i, f.from_fmod(a[i], b[i], rests[i]));
}

// Runs the functor's fast path block by block, and the functor itself where that falls back. The
// more blocks fail in a row, the more go without a try.
template <class Out, class Lane, class F, class... In>
LANEWISE_INLINE void row_with_fast_path(const F& f, char* out, Index count, In... in) {
  alignas(kCacheLine) char held[kFastPathBlock * sizeof(Out)];
  const bool in_place = (in.is_at(out) || ...);  // Then a wrong result must not be stored.
  Index failures = 0;
  for (Index i = 0, next_try = 0; i < count; i += kFastPathBlock) {
    const Index size = smaller(kFastPathBlock, count - i);
    char* block = out + i * kSizeOf<Out>;
    if (i >= next_try) {
      if (!fast_row<Out, Lane>(f, in_place ? held : block, size, in.from(i)...)) {
        if (in_place) __builtin_memcpy(block, held, size * sizeof(Out));
        failures = 0;
        continue;
      }
      next_try = i + ++failures * kFastPathBlock;
    }
    if constexpr (kIsFloat<Out> && F::kInputs == 2) {
      long_division_block<Out>(f, block, size, in.from(i)...);
    } else {
      plain_row<Out>(f, block, 0, size, in.from(i)...);
    }
  }
}

// A row of bools from operands of type T.
template <class T, class F, class... In>
LANEWISE_INLINE void bool_row(const F& f, char* out, Index count, In... in) {
  constexpr bool kHasHalves = std::is_same_v<T, Half> && kHalfLanes > 0;
  if constexpr (kPacksMasks && sizeof(Wide<T>) >= 4) {
    if (fast_row<Bool, Wide<T>>(Certain<F, Wide<T>>{f}, out, count, in...))
      single_elements<Bool>(f, out, count, in...);
  } else if constexpr (kOverlapsLastVector<T>) {
    overlapping_row<Bool, T, kHasHalves ? kHalfLanes : kVectorBytes>(f, out, count, in...);
  } else {
    Index done = 0;
    if constexpr (kHasHalves) {
      for (; done + kHalfLanes <= count; done += kHalfLanes)
        half_comparison(f, out + done, in.vector(done)...);
    }
    plain_row<Bool>(f, out, done, count, in...);
  }
}

// A mask, the count of a shift or an int32 beside doubles. Those need several vectors of T at once.
template <class F, class T>
constexpr bool kHasNarrowerLanes =
    std::is_same_v<F, Select> ||
    (sizeof(T) == 8 && (std::is_same_v<F, ShiftLeft> || std::is_same_v<F, ShiftRight> ||
                        std::is_same_v<F, Quantize>));

// A row of results of type T that needs nothing but its conversions.
template <class T, class F, class... In>
LANEWISE_INLINE void common_row(const F& f, char* out, Index count, In... in) {
  constexpr bool kHasHalves = std::is_same_v<T, Half> && kHalfLanes > 0;
  if constexpr (kOverlapsLastVector<T> && !kHasNarrowerLanes<F, T>) {
    constexpr Index kLanes = kHasHalves ? kHalfLanes : kVectorBytes / sizeof(T);
    overlapping_row<T, T, kLanes>(f, out, count, in...);
  } else {
    Index done = 0;
    if constexpr (kHasHalves) {
      done = half_vectors(f, out, count, in...);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      done = bfloat16_pairs(f, out, count, in...);
    } else if constexpr (std::is_same_v<T, float> && kUnrollsFloats && !F::kIsCostly) {
      done = float_blocks(f, out, count, in...);
    }
    plain_row<T>(f, out, done, count, in...);
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
