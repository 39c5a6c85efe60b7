// The forms in which a row's loop sees an operand.
#pragma once

#include "kernels/cpu/loops/simd.h"

namespace lanewise::detail::LANEWISE_ISA {

// One vector of 16-bit floats, converted in a register.
struct Floats {
  LANEWISE_INLINE float operator[](Index i) const { return values[i]; }

  float values[larger<Index>(kHalfLanes, 1)];
};

// An operand that runs along the row.
template <class T>
struct Along {
  LANEWISE_INLINE Wide<T> operator[](Index i) const { return read<T>(data, i); }
  LANEWISE_INLINE Along from(Index i) const { return {data + i * kSizeOf<T>}; }
  LANEWISE_INLINE bool is_at(const char* address) const { return data == address; }

  // Like from(), for a loop over one vector.
  LANEWISE_INLINE auto vector(Index i) const {
    if constexpr (std::is_same_v<T, Half>) {
      Floats floats;
      load_halves(floats.values, from(i).data);
      return floats;
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      Floats floats;
      load_bfloat16s(floats.values, from(i).data);
      return floats;
    } else {
      return from(i);
    }
  }

  // The bfloat16 values 2i and 2i + 1, which widen in place with no shuffle.
  LANEWISE_INLINE float even(Index i) const {
    return bit_cast<float>(read<uint32_t>(data, i) << 16);
  }
  LANEWISE_INLINE float odd(Index i) const {
    return bit_cast<float>(read<uint32_t>(data, i) & 0xffff0000);
  }

  const char* data;
};

// An operand with any stride.
template <class T>
struct Strided {
  LANEWISE_INLINE Wide<T> operator[](Index i) const { return read<T>(data + i * stride, 0); }

  const char* data;
  Index stride;
};

// An operand with one value for the row.
template <class Value>
struct Fixed {
  LANEWISE_INLINE Value operator[](Index /*i*/) const { return value; }
  LANEWISE_INLINE Fixed from(Index /*i*/) const { return *this; }
  LANEWISE_INLINE bool is_at(const char* /*address*/) const { return false; }
  LANEWISE_INLINE Fixed vector(Index /*i*/) const { return *this; }
  LANEWISE_INLINE float even(Index /*i*/) const { return value; }
  LANEWISE_INLINE float odd(Index /*i*/) const { return value; }

  Value value;
};

template <class Value>
Fixed(Value) -> Fixed<Value>;

template <class T>
LANEWISE_INLINE Wide<T> read_constant(const char* from) {
  if constexpr (kIs16BitFloat<T>) {
    const auto value = load<float>(from);
    return is_nan(value) ? with_sign_of(__builtin_nanf(""), value) : value;  // See bfloat16_pair.
  } else {
    return read<T>(from, 0);
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
