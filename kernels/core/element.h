// How each dtype is stored, and the type that it computes in.
#pragma once

#include <tuple>

#include "detail/dtype.h"
#include "kernels/core/bits.h"

namespace lanewise::detail {

// Enums rather than structs, so that the vectorizer sees plain integers.
enum class Bool : uint8_t {};  // Any byte but 0 is true.
enum class Half : uint16_t {};
enum class BFloat16 : uint16_t {};
enum class Float8E4M3 : uint8_t {};
enum class Float8E5M2 : uint8_t {};

template <class T>
struct Complex {
  using Part = T;

  T re, im;
};

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;

template <DType kDType>
using Stored = std::tuple_element_t<
    static_cast<size_t>(kDType),
    std::tuple<Bool, uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t, Half,
               BFloat16, float, double, Complex<float>, Complex<double>, Float8E4M3, Float8E5M2>>;

template <class T>
constexpr bool kIs16BitFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// CUDA and RISC-V convert every NaN to a positive one, which copysign would show.
template <class To, class From>
LANEWISE_INLINE To with_sign_restored(To converted, From source) {
  const auto sign = static_cast<Bits<To>>(bits_of(source) >> (8 * sizeof(From) - 1));
  return bit_cast<To>(static_cast<Bits<To>>(bits_of(converted) | sign << (8 * sizeof(To) - 1)));
}

#ifdef __CUDA_ARCH__
// The GPU's own conversions, which lose the sign of a NaN.
LANEWISE_INLINE float native_to_float(Half value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(static_cast<uint16_t>(value)));
  return wide;
}

LANEWISE_INLINE Half native_to_half(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return static_cast<Half>(bits);
}
#endif

// widen() turns a stored element into the type that it computes in, exactly.
template <class T>
LANEWISE_INLINE T widen(T value) {
  return value;
}

LANEWISE_INLINE uint8_t widen(Bool value) {
  return smaller<uint8_t>(static_cast<uint8_t>(value), 1);
}

LANEWISE_INLINE float widen(BFloat16 value) {
  return bit_cast<float>(static_cast<uint32_t>(value) << 16);
}

LANEWISE_INLINE float widen(Half value) {
#ifdef __CUDA_ARCH__
  return with_sign_restored(native_to_float(value), value);
#else
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const auto bits = static_cast<uint32_t>(value);
  const uint32_t rest = bits & 0x7fff;
  const uint32_t normal = (rest << 13) + (rest >= 0x7c00 ? 2 * kRebias : kRebias);
  const uint32_t subnormal = bits_of(static_cast<float>(static_cast<int32_t>(rest)) * 0x1p-24F);
  return bit_cast<float>((rest < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
#endif
}

LANEWISE_INLINE float widen(Float8E5M2 value) {
  return widen(static_cast<Half>(static_cast<uint16_t>(static_cast<uint32_t>(value) << 8)));
}

// It has no infinity, and its largest bits are NaN.
LANEWISE_INLINE float widen(Float8E4M3 value) {
  const auto bits = static_cast<uint32_t>(value);
  const uint32_t rest = bits & 0x7f;
  const uint32_t normal = rest == 0x7f ? 0x7fc00000 : (rest << 20) + ((127 - 7) << 23);
  const uint32_t subnormal = bits_of(static_cast<float>(static_cast<int32_t>(rest)) * 0x1p-9F);
  return bit_cast<float>((rest < 8 ? subnormal : normal) | (bits & 0x80) << 24);
}

template <class T>
using Wide = decltype(widen(T{}));

// Drops the low bits, rounding to nearest with ties to even.
template <int kDropped>
LANEWISE_INLINE uint32_t round_off(uint32_t bits) {
  return (bits + ((1U << (kDropped - 1)) - 1) + (bits >> kDropped & 1)) >> kDropped;
}

LANEWISE_INLINE BFloat16 to_bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint16_t bits;  // Unlike x86's instruction, this one keeps subnormals.
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return static_cast<BFloat16>(bits);
#else
  return static_cast<BFloat16>(
      static_cast<uint16_t>(round_off<16>(__builtin_isnan(value) ? 0x7fc00000 : bits_of(value))));
#endif
}

LANEWISE_INLINE Half to_half(float value) {
#ifdef __CUDA_ARCH__
  return with_sign_restored(native_to_half(value), value);
#else
  const float size = __builtin_fabsf(value);
  const uint32_t normal = round_off<13>(bits_of(size) - ((127 - 15) << 23));
  // A float beside 0.5 has the spacing of a subnormal half, so the addition does the rounding.
  const uint32_t subnormal = bits_of(size + 0.5F) - bits_of(0.5F);
  const uint32_t finite = size < 0x1p-14F ? subnormal : smaller<uint32_t>(normal, 0x7c00);
  const uint32_t rest = __builtin_isnan(value) ? 0x7e00 : finite;
  return static_cast<Half>(static_cast<uint16_t>(rest | (bits_of(value) >> 16 & 0x8000)));
#endif
}

// A float without its fraction, wrapped. C++ leaves a value that does not fit undefined; this gives
// on every target what x86 does, where it becomes the least int32 or int64 before it wraps.
template <class T, class From>
LANEWISE_INLINE T truncated(From value) {
  using Through =
      std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, int32_t>, int32_t, int64_t>;
  constexpr From kLimit = sizeof(Through) == 4 ? 0x1p31 : 0x1p63;
  if constexpr (std::is_same_v<T, uint64_t>) value = value >= kLimit ? value - 2 * kLimit : value;
  const bool fits = (-kLimit < value) & (value < kLimit);
  return static_cast<T>(static_cast<Through>(fits ? value : -kLimit));
}

// A 64-bit integer as the nearest float. The C library's way brings all of software floats with it.
[[gnu::noinline]] inline float float_by_halving(uint64_t bits, bool is_signed) {
  const bool is_negative = is_signed && bits >> 63 != 0;
  uint64_t size = is_negative ? -bits : bits;
  float scale = is_negative ? -1 : 1;
  for (; size >> 32 != 0; scale *= 2) size = size >> 1 | (size & 1);
  return static_cast<float>(static_cast<uint32_t>(size)) * scale;
}

// Turns a computed value into a stored element. Integers wrap. As in ATen, the 16-bit floats are
// reached through float.
template <class T, class From>
LANEWISE_INLINE T narrow(From value) {
  if constexpr (kIsComplex<T> && kIsComplex<From>) {
    return {narrow<typename T::Part>(value.re), narrow<typename T::Part>(value.im)};
  } else if constexpr (kIsComplex<T>) {
    return {narrow<typename T::Part>(value), 0};
  } else if constexpr (kIsComplex<From> && std::is_same_v<T, Bool>) {
    return narrow<Bool>((value.re != 0) | (value.im != 0));
  } else if constexpr (kIsComplex<From>) {
    return narrow<T>(value.re);
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<From>) {
    return truncated<T>(value);
  } else if constexpr (std::is_same_v<T, Bool>) {
    return static_cast<Bool>(static_cast<uint8_t>(value != 0));
  } else if constexpr (kIsCompact && std::is_same_v<Wide<T>, float> && std::is_integral_v<From> &&
                       sizeof(From) == 8) {
    return narrow<T>(float_by_halving(value, std::is_signed_v<From>));
  } else if constexpr (std::is_same_v<T, Half>) {
    return to_half(narrow<float>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return to_bfloat16(narrow<float>(value));
#if defined(__clang__) && defined(__aarch64__)
  } else if constexpr (std::is_same_v<T, float> && std::is_integral_v<From> && sizeof(From) == 8) {
    // In vectors Clang goes through double, and so would round twice. A large integer first gathers
    // the bits that no double holds into one that does.
    constexpr uint64_t kLost = 0x7ff;
    const auto bits = static_cast<uint64_t>(value);
    const bool is_large = (bits + (std::is_signed_v<From> ? uint64_t{1} << 52 : 0)) >> 53 != 0;
    const uint64_t exact = is_large ? (bits | ((bits & kLost) + kLost)) & ~kLost : bits;
    return static_cast<float>(static_cast<double>(static_cast<From>(exact)));
#endif
#if defined(__riscv) || defined(__CUDA_ARCH__)
  } else if constexpr (std::is_floating_point_v<T> && std::is_floating_point_v<From> &&
                       sizeof(T) + sizeof(From) == 12) {
    return with_sign_restored(static_cast<T>(value), value);
#endif
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace lanewise::detail
