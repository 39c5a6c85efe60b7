// quantize and dequantize, with the roundings of PyTorch's quantized_decomposed ops.
//
// The loops for float have the common calls. Those for double have the calls that compute in
// float64, and also those with a value that no float holds, such as an int32. They then round to
// Params::precision wherever the reference does.
#pragma once

#include "kernels/functors/ternary.h"
#include "kernels/functors/unary.h"

namespace lanewise::detail {

// Added to a small float, it rounds that to a whole number, which is then in the low bits.
constexpr float kRounder = 0x1.8p23F;

// It gives a whole number within the limits, and the lower one for NaN.
struct Quantize : Ternary {
  LANEWISE_INLINE explicit Quantize(const Params& params)
      : limits(params.limits),
        known_inverse(params.numbers.factor),
        is_wide(params.precision == DType::float64),
        per_token(params.per_token) {}

  template <class T>
  LANEWISE_INLINE T operator()(T x, T scale, T zero_point) const {
    T whole{};
    if constexpr (sizeof(T) == 4) {
      whole = unlimited(x, known_inverse != 0 ? known_inverse : 1 / scale, zero_point);
    } else {
      // Both are computed and chosen by their bits, since GCC would not vectorize a branch.
      const T wide = unlimited(x, 1 / scale, zero_point);
      const T narrow = unlimited(static_cast<float>(x), static_cast<float>(1 / scale),
                                 static_cast<float>(zero_point));
      const uint64_t mask = -static_cast<uint64_t>(is_wide);
      whole = bit_cast<T>((bits_of(wide) & mask) | (bits_of(narrow) & ~mask));
    }
    return smaller(static_cast<T>(limits.high), larger(static_cast<T>(limits.low), whole));
  }

  template <class T>
  LANEWISE_INLINE T unlimited(T x, T inverse, T zero_point) const {
    const T early = per_token ? zero_point : 0;
    return round_to_even(x * inverse + early) + (zero_point - early);
  }

  Params::Limits limits;
  float known_inverse;  // That of a number, which is rounded only once.
  bool is_wide;
  bool per_token;
};

struct Dequantize : Ternary {
  LANEWISE_INLINE explicit Dequantize(const Params& params)
      : is_wide(params.precision == DType::float64),
        last_place(params.precision == DType::float16    ? 1U << 13
                   : params.precision == DType::bfloat16 ? 1U << 16
                                                         : 1),
        most(params.precision == DType::float16 ? 65504 : __FLT_MAX__) {}

  LANEWISE_INLINE float operator()(float x, float scale, float zero_point) const {
    return (x - zero_point) * scale;
  }

  LANEWISE_INLINE double operator()(double x, double scale, double zero_point) const {
    return is_wide ? (x - zero_point) * scale
                   : rounded(static_cast<float>(x - zero_point)) * static_cast<float>(scale);
  }

  // To the precision, with ties to even.
  LANEWISE_INLINE float rounded(float x) const {
    const uint32_t bits = bits_of(x);
    const uint32_t odd = smaller<uint32_t>(bits & last_place, 1);
    const auto nearest = bit_cast<float>((bits + (last_place - 1 + odd) / 2) & -last_place);
    const bool is_number = !is_nan(x);
    const bool is_in_range = absolute(nearest) <= most;
    return (is_number & is_in_range) ? nearest : x * __builtin_inff();
  }

  bool is_wide;
  uint32_t last_place;  // Among a float's bits.
  float most;
};

}  // namespace lanewise::detail
