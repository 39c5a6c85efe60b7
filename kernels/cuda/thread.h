// What the body of every kernel builds on.
//
// Note [Stepping on the host]
// A kernel's work is a plain function of (launch, block, thread), and the __global__ wrapper only
// calls it. So tests run whole grids on the host, where ASan sees each access out of bounds and
// UBSan each misaligned one. Code under __CUDA_ARCH__ escapes them: keep it to single instructions.
#pragma once

#include <utility>

#include "kernels/core/element.h"

#ifdef __CUDACC__
#define LANEWISE_THREAD __host__ __device__ __forceinline__
#else
#define LANEWISE_THREAD inline
#endif

// An array stays in registers only if every index into it is a constant.
#ifdef __CUDA_ARCH__
#define LANEWISE_UNROLLED _Pragma("unroll")
#define LANEWISE_ROLLED _Pragma("unroll 1")
#else
#define LANEWISE_UNROLLED
#define LANEWISE_ROLLED
#endif

namespace lanewise::detail::gpu {

constexpr int kLogThreads = 8;
constexpr unsigned kThreads = 1 << kLogThreads;  // In a block.

// One access of the type's whole width. A GPU faults unless the address is aligned to it.
template <class T>
LANEWISE_THREAD T read(const char* from) {
  return *reinterpret_cast<const T*>(from);
}

template <class T>
LANEWISE_THREAD void write(char* to, T value) {
  *reinterpret_cast<T*>(to) = value;
}

// Like widen and narrow, but without the instructions that keep the sign of a float16 NaN. The host
// drops it too, so that a test notices a kernel which needs it.
template <class T>
LANEWISE_THREAD Wide<T> quick_widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
#ifdef __CUDA_ARCH__
    return native_to_float(value);
#else
    if (__builtin_isnan(widen(value))) return __builtin_nanf("");
#endif
  }
  return widen(value);
}

template <class T, class From>
LANEWISE_THREAD T quick_narrow(From value) {
  if constexpr (std::is_same_v<T, Half>) {
#ifdef __CUDA_ARCH__
    return native_to_half(value);
#else
    if (__builtin_isnan(value)) value = __builtin_nanf("");
#endif
  }
  return narrow<T>(value);
}

// Note [The verdict]
// The output of allclose and equal is set to true before the launch. A thread that finds a
// difference stores false, which needs no atomic and no second pass, and other blocks see it and
// stop. They look only now and then, since every look goes to the same line of the L2 cache.
constexpr unsigned kChunksPerLook = 8;

LANEWISE_THREAD bool is_refuted(const char* verdict) {
  return *static_cast<const volatile char*>(verdict) == 0;
}

LANEWISE_THREAD void refute(char* verdict) { *static_cast<volatile char*>(verdict) = 0; }

template <class Body, int... kAll>
LANEWISE_THREAD void with_index(int index, const Body& body, std::integer_sequence<int, kAll...>) {
  (void)((index == kAll && (body(std::integral_constant<int, kAll>()), true)) || ...);
}

// A switch: calls `body` with the index as a constant.
template <int kCount, class Body>
LANEWISE_THREAD void with_index(int index, const Body& body) {
  with_index(index, body, std::make_integer_sequence<int, kCount>());
}

template <class Index>
using StoredAt = Stored<static_cast<DType>(Index::value)>;

}  // namespace lanewise::detail::gpu
