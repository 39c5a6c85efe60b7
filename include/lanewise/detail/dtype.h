// The element types.
#pragma once

#include <cstdint>

namespace lanewise {

enum class DType : uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  float8_e4m3fn,
  float8_e5m2,
};

namespace detail {

// A result can be cast to a later category, up to complex. float8 is only ever read.
enum class Category : uint8_t { boolean, integer, floating, complex, float8 };

struct DTypeInfo {
  const char* name;
  uint8_t size;
  Category category;
  bool is_signed;
};

inline constexpr DTypeInfo kDTypes[] = {
    {"bool", 1, Category::boolean, false},       {"uint8", 1, Category::integer, false},
    {"int8", 1, Category::integer, true},        {"uint16", 2, Category::integer, false},
    {"int16", 2, Category::integer, true},       {"uint32", 4, Category::integer, false},
    {"int32", 4, Category::integer, true},       {"uint64", 8, Category::integer, false},
    {"int64", 8, Category::integer, true},       {"float16", 2, Category::floating, true},
    {"bfloat16", 2, Category::floating, true},   {"float32", 4, Category::floating, true},
    {"float64", 8, Category::floating, true},    {"complex64", 8, Category::complex, true},
    {"complex128", 16, Category::complex, true}, {"float8_e4m3fn", 1, Category::float8, true},
    {"float8_e5m2", 1, Category::float8, true},
};
inline constexpr int kDTypeCount = sizeof(kDTypes) / sizeof(kDTypes[0]);

// The real dtypes come first, and those that a loop can compute in end with the complex ones.
inline constexpr int kRealDTypeCount = static_cast<int>(DType::complex64);
inline constexpr int kLoopDTypeCount = static_cast<int>(DType::float8_e4m3fn);

constexpr bool is_valid(DType dtype) { return static_cast<int>(dtype) < kDTypeCount; }
constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<int>(dtype)]; }
constexpr Category category(DType dtype) { return info(dtype).category; }
constexpr bool is_float(DType dtype) { return category(dtype) == Category::floating; }
constexpr bool is_integral(DType dtype) { return category(dtype) <= Category::integer; }
constexpr bool is_complex(DType dtype) { return category(dtype) == Category::complex; }
constexpr bool is_float8(DType dtype) { return category(dtype) == Category::float8; }
constexpr bool is_signed(DType dtype) { return info(dtype).is_signed; }
constexpr bool is_16_bit_float(DType dtype) { return is_float(dtype) && info(dtype).size == 2; }

// The dtype of a complex number's two parts; any other dtype itself.
constexpr DType part_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

}  // namespace detail

// Bytes in one element.
constexpr int size_of(DType dtype) { return detail::info(dtype).size; }

constexpr const char* name_of(DType dtype) { return detail::info(dtype).name; }

}  // namespace lanewise
