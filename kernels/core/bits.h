// Bit-level helpers that every backend shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Note [One definition, many instruction sets]
// The CPU loops are compiled once for each instruction set. If a shared inline function were left
// out of line there, the linker could hand its AVX-512 copy to a machine without AVX-512. So all
// that a loop calls is LANEWISE_INLINE or has internal linkage, and a test reads the symbols.
// nvcc compiles the same functions for the GPU.
//
// The compact build has one instruction set, and leaves most of this to the compiler. There a
// function that would cost flash or stack if it were inlined is LANEWISE_INLINE_UNLESS_COMPACT, and
// one whose arguments would be copied to the stack if it were not is
// LANEWISE_FORCE_INLINE.
#define LANEWISE_ALWAYS_INLINE inline __attribute__((always_inline))
#if defined(__CUDACC__)
#define LANEWISE_INLINE __host__ __device__ __forceinline__
#elif defined(LANEWISE_COMPACT)
#define LANEWISE_INLINE inline
#else
#define LANEWISE_INLINE LANEWISE_ALWAYS_INLINE
#endif
#ifdef LANEWISE_COMPACT
#define LANEWISE_INLINE_UNLESS_COMPACT inline __attribute__((noinline))
#define LANEWISE_FORCE_INLINE LANEWISE_ALWAYS_INLINE
#else
#define LANEWISE_INLINE_UNLESS_COMPACT LANEWISE_INLINE
#define LANEWISE_FORCE_INLINE LANEWISE_INLINE
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Lanewise needs a little-endian target");

namespace lanewise::detail {

// Whether this is the build for small processors, in which kernels/compact runs the calls.
#ifdef LANEWISE_COMPACT
constexpr bool kIsCompact = true;
#else
constexpr bool kIsCompact = false;
#endif

// An element count, or a distance in bytes.
using Index = std::ptrdiff_t;

template <size_t kBytes>
using UnsignedOfSize = std::conditional_t<
    kBytes == 1, uint8_t,
    std::conditional_t<kBytes == 2, uint16_t, std::conditional_t<kBytes == 4, uint32_t, uint64_t>>>;

template <class T>
using Bits = UnsignedOfSize<sizeof(T)>;

// Reads a T at any alignment.
template <class T>
LANEWISE_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

// Writes a T at any alignment.
template <class T>
LANEWISE_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

template <class To, class From>
LANEWISE_INLINE To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&value);
}

template <class T>
LANEWISE_INLINE Bits<T> bits_of(T value) {
  return bit_cast<Bits<T>>(value);
}

// A float's bits without its sign. They are in the order of its size, with infinity and then NaN
// last, and a processor with no unit for that float compares them with no call to a library.
template <class T>
LANEWISE_INLINE Bits<T> size_bits(T value) {
  return bits_of(value) & (~Bits<T>{0} >> 1);
}

template <class T>
constexpr Index kSizeOf = sizeof(T);

template <class T>
LANEWISE_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
LANEWISE_INLINE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

}  // namespace lanewise::detail
