// A number that belongs to no tensor.
#pragma once

#include <cstdint>
#include <type_traits>

#include "dtype.h"

namespace lanewise {

// Holds a bool, an integer, a float or a complex number at its true value.
class Scalar {
 public:
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Scalar(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      dtype_ = DType::boolean;
      value_.boolean = value;
    } else if constexpr (std::is_floating_point_v<T>) {
      dtype_ = DType::float64;
      value_.parts[0] = static_cast<double>(value);
    } else {
      value_.integer = static_cast<uint64_t>(value);
      dtype_ = std::is_unsigned_v<T> && value_.integer >> 63 ? DType::uint64 : DType::int64;
    }
  }

  static Scalar complex(double real, double imag) {
    Scalar number(real);
    number.value_.parts[1] = imag;
    number.dtype_ = DType::complex128;
    return number;
  }

  // bool, int64, float64, complex128, or uint64 for an integer of 2^63 or more.
  DType dtype() const { return dtype_; }

  // The value, as one element of dtype().
  const void* data() const { return &value_; }

  // The value after a static_cast, which must be defined for it. Of a complex number, the real
  // part.
  template <class T>
  T to() const {
    switch (dtype_) {
      case DType::boolean:
        return static_cast<T>(value_.boolean);
      case DType::int64:
        return static_cast<T>(static_cast<int64_t>(value_.integer));
      case DType::uint64:
        return static_cast<T>(value_.integer);
      default:
        return static_cast<T>(value_.parts[0]);
    }
  }

  double imag() const { return dtype_ == DType::complex128 ? value_.parts[1] : 0; }

 private:
  union {
    double parts[2];
    uint64_t integer;
    bool boolean;
  } value_{};
  DType dtype_;
};

}  // namespace lanewise
