// Scalar building blocks: wrapping integers, float functions, and exact work on mixed types.
#pragma once

#include <limits>

#include "kernels/core/element.h"

namespace lanewise::detail {

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<T>;

// The value in a type whose + − × wrap. Short unsigned types would be promoted to signed int.
template <class T>
LANEWISE_INLINE auto wrapping(T value) {
  if constexpr (kIsFloat<T>) {
    return value;
  } else {
    return static_cast<std::common_type_t<Bits<T>, unsigned>>(value);
  }
}

template <class T>
LANEWISE_INLINE bool is_negative([[maybe_unused]] T value) {
  if constexpr (std::is_signed_v<T>) {
    return value < 0;
  } else {
    return false;
  }
}

// All ones or all zeros.
template <class T>
LANEWISE_INLINE Bits<T> mask_if(bool condition) {
  return condition ? static_cast<Bits<T>>(-1) : Bits<T>{0};
}

// a under a mask of ones, and otherwise b. GCC would thread a long series of ?: into branches.
template <class T>
LANEWISE_INLINE T choose(Bits<T> mask, T a, T b) {
  return bit_cast<T>(static_cast<Bits<T>>((bits_of(a) & mask) | (bits_of(b) & ~mask)));
}

// All ones where the top bit is set.
template <class U>
LANEWISE_INLINE U sign_mask(U bits) {
  return static_cast<U>(static_cast<std::make_signed_t<U>>(bits) >> (8 * sizeof(U) - 1));
}

template <class U>
LANEWISE_INLINE U negate_if(U mask, U value) {
  return static_cast<U>((value ^ mask) - mask);
}

template <class T>
LANEWISE_INLINE Bits<T> magnitude(T value) {
  return negate_if(mask_if<T>(is_negative(value)), static_cast<Bits<T>>(value));
}

LANEWISE_INLINE float absolute(float x) { return __builtin_fabsf(x); }
LANEWISE_INLINE double absolute(double x) { return __builtin_fabs(x); }
LANEWISE_INLINE float round_down(float x) { return __builtin_floorf(x); }
LANEWISE_INLINE double round_down(double x) { return __builtin_floor(x); }
LANEWISE_INLINE float round_to_zero(float x) { return __builtin_truncf(x); }
LANEWISE_INLINE double round_to_zero(double x) { return __builtin_trunc(x); }
LANEWISE_INLINE float square_root(float x) { return __builtin_sqrtf(x); }
LANEWISE_INLINE double square_root(double x) { return __builtin_sqrt(x); }

#if defined(__wasm__) || (defined(__arm__) && defined(__ARM_NEON))
// Clang has no vector form of the builtin for these.
template <class T>
LANEWISE_INLINE T sign_moved(T x, T sign) {
  return bit_cast<T>(bits_of(x) ^ ((bits_of(x) ^ bits_of(sign)) & bits_of(T{-0.0})));
}
LANEWISE_INLINE float with_sign_of(float x, float sign) { return sign_moved(x, sign); }
LANEWISE_INLINE double with_sign_of(double x, double sign) { return sign_moved(x, sign); }
#else
LANEWISE_INLINE float with_sign_of(float x, float sign) { return __builtin_copysignf(x, sign); }
LANEWISE_INLINE double with_sign_of(double x, double sign) { return __builtin_copysign(x, sign); }
#endif

// The bytes of the widest float whose fused multiply-add is left to the compiler. Without an
// instruction that is a call to the C library, and only glibc is known to get it right.
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__FP_FAST_FMA) || \
    (defined(__GLIBC__) && !defined(LANEWISE_COMPACT))
#define LANEWISE_WIDEST_FMA 8
#elif defined(__ARM_FEATURE_FMA) && defined(__ARM_FP)
#define LANEWISE_WIDEST_FMA (__ARM_FP & 8 ? 8 : 4)
#elif defined(__riscv_flen)
#define LANEWISE_WIDEST_FMA (__riscv_flen / 8)
#else
#define LANEWISE_WIDEST_FMA 0
#endif

float fused_in_software(float a, float b, float c);
double fused_in_software(double a, double b, double c);

// The product is exact in double. The sum is rounded to odd, which a second rounding cannot harm.
LANEWISE_INLINE float fused_in_double(float a, float b, float c) {
  const double product = static_cast<double>(a) * b;
  const double sum = product + c;
  const double from_c = sum - product;
  const double rest = (product - (sum - from_c)) + (c - from_c);
  const uint64_t is_inexact = absolute(rest) > 0 ? 1 : 0;
  const uint64_t was_raised = (bits_of(rest) ^ bits_of(sum)) >> 63 & is_inexact;
  return static_cast<float>(bit_cast<double>((bits_of(sum) - was_raised) | is_inexact));
}

LANEWISE_INLINE float fused(float a, float b, float c) {
#if LANEWISE_WIDEST_FMA >= 4
  return __builtin_fmaf(a, b, c);
#else
  return kIsCompact ? fused_in_software(a, b, c) : fused_in_double(a, b, c);
#endif
}

LANEWISE_INLINE double fused(double a, double b, double c) {
#if LANEWISE_WIDEST_FMA >= 8
  return __builtin_fma(a, b, c);
#else
  return fused_in_software(a, b, c);
#endif
}

// The coefficients go from the highest power to the constant.
template <class T, class... Rest>
LANEWISE_INLINE T polynomial([[maybe_unused]] T x, double highest, Rest... rest) {
  auto sum = static_cast<T>(highest);
  ((sum = fused(sum, x, static_cast<T>(rest))), ...);
  return sum;
}

template <class T>
LANEWISE_INLINE bool is_nan(T x) {
  return __builtin_isnan(x);
}

// Whether either is NaN.
template <class T>
LANEWISE_INLINE bool are_unordered(T a, T b) {
#ifdef __CUDA_ARCH__
  return is_nan(a) | is_nan(b);
#else
  return __builtin_isunordered(a, b);
#endif
}

constexpr double kInfinity = __builtin_inf();
constexpr double kHalfPiHead = 0x1.921fb54442d18p+0;
constexpr double kHalfPiRest = 0x1.1a62633145c07p-54;

template <class T>
constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;

template <class T>
LANEWISE_INLINE Bits<T> bits_of_infinity() {
  return bits_of(static_cast<T>(kInfinity));
}

// Note [Small 64-bit integers]
// AVX2 cannot convert between 64-bit integers and doubles. But the doubles around kPivot are the
// consecutive integers, so adding to its bits converts any value in [−2^51, 2^51), in both
// directions, with operations that every instruction set has.
constexpr double kPivot = 0x1.8p52;

// Nonzero unless the value is a double or a small integer.
template <class T>
LANEWISE_INLINE uint64_t past_small([[maybe_unused]] T value) {
  if constexpr (kIsFloat<T>) {
    return 0;
  } else if constexpr (std::is_signed_v<T>) {
    return (wrapping(value) + (uint64_t{1} << 51)) >> 52;
  } else {
    return value >> 51;
  }
}

template <class T>
LANEWISE_INLINE double small_to_double(T value) {
  if constexpr (kIsFloat<T>) {
    return value;
  } else {
    return bit_cast<double>(bits_of(kPivot) + static_cast<uint64_t>(value)) - kPivot;
  }
}

// `whole` is an integer of at most 2^51 in size. The result wraps.
template <class T>
LANEWISE_INLINE T small_from_double(double whole) {
  return static_cast<T>(bits_of(whole + kPivot) - bits_of(kPivot));
}

// A number as the nearest double and what that leaves over.
struct Split {
  double head, rest;
};

// Exact for finite doubles whose sum is finite.
LANEWISE_INLINE Split split_sum(double a, double b) {
  const double head = a + b;
  const double from_b = head - a;
  return {head, (a - (head - from_b)) + (b - from_b)};
}

// Exact unless it overflows or underflows.
LANEWISE_INLINE Split split_product(double a, double b) {
  const double head = a * b;
  return {head, fused(a, b, -head)};
}

template <class T>
LANEWISE_INLINE Split split(T value) {
  if constexpr (kIsFloat<T>) {
    return {value, 0};
  } else {
    // Each half of the integer goes into the mantissa of a double, whose offset is then removed.
    constexpr bool kSigned = std::is_signed_v<T>;
    const uint64_t bits = wrapping(value) ^ (kSigned ? uint64_t{1} << 63 : 0);
    const double high =
        bit_cast<double>(bits_of(0x1p84) | bits >> 32) - (kSigned ? 0x1p84 + 0x1p63 : 0x1p84);
    const double low = bit_cast<double>(bits_of(0x1p52) | (bits & 0xffffffff)) - 0x1p52;
    const double head = high + low;
    return {head, (high - head) + low};
  }
}

}  // namespace lanewise::detail
