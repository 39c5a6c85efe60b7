// The arguments of an op that follow its operands. Schemas, adapters and programs all read them by
// this table.
#pragma once

#include "lanewise.h"

namespace lanewise::detail {

enum class Option : uint8_t {
  alpha,
  value,
  p,
  rtol,
  atol,
  equal_nan,
  non_blocking,
  quant_min,
  quant_max,
  dtype,
  per_token,
  out_dtype,
};

// As a Scalar, such an option is the number of its DType.
constexpr bool is_dtype(Option option) {
  return option == Option::dtype || option == Option::out_dtype;
}

constexpr bool is_optional_integer(Option option) {
  return is_dtype(option) || option == Option::quant_min || option == Option::quant_max;
}

struct OptionInfo {
  const char* name;
  const char* type;  // In a schema, as the next is.
  const char* default_value;
  bool is_keyword_only;
};

inline constexpr OptionInfo kOptionInfos[] = {{"alpha", "Scalar", "1", true},
                                              {"value", "Scalar", "1", true},
                                              {"p", "Scalar", "2", false},
                                              {"rtol", "float", "1e-05", false},
                                              {"atol", "float", "1e-08", false},
                                              {"equal_nan", "bool", "False", false},
                                              {"non_blocking", "bool", "False", false},
                                              {"quant_min", "int?", "None", false},
                                              {"quant_max", "int?", "None", false},
                                              {"dtype", "ScalarType?", "None", false},
                                              {"per_token", "bool", "False", false},
                                              {"out_dtype", "ScalarType?", "None", false}};

constexpr const OptionInfo& info_of(Option option) {
  return kOptionInfos[static_cast<int>(option)];
}

// A run of Option, for the op table.
struct OptionList {
  constexpr Option operator[](int i) const {
    return static_cast<Option>(static_cast<int>(first) + i);
  }

  Option first;
  uint8_t count;
};

namespace option_lists {
inline constexpr OptionList none{Option::non_blocking, 0};
inline constexpr OptionList alpha{Option::alpha, 1};
inline constexpr OptionList value{Option::value, 1};
inline constexpr OptionList p{Option::p, 1};
inline constexpr OptionList tolerances{Option::rtol, 3};
inline constexpr OptionList non_blocking{Option::non_blocking, 1};
inline constexpr OptionList quantizing{Option::quant_min, 4};
inline constexpr OptionList out_dtype{Option::out_dtype, 1};
}  // namespace option_lists

inline void set_option(Option option, const Scalar& number, Options& options) {
  if (option == Option::alpha) options.alpha = number;
  if (option == Option::value) options.value = number;
  if (option == Option::p) options.p = number.to<double>();
  if (option == Option::rtol) options.rtol = number.to<double>();
  if (option == Option::atol) options.atol = number.to<double>();
  if (option == Option::equal_nan) options.equal_nan = number.to<bool>();
  if (option == Option::quant_min) options.quant_min = number.to<int64_t>();
  if (option == Option::quant_max) options.quant_max = number.to<int64_t>();
  if (option == Option::dtype) options.dtype = static_cast<DType>(number.to<int64_t>());
  if (option == Option::per_token) options.per_token = number.to<bool>();
  if (option == Option::out_dtype) options.out_dtype = static_cast<DType>(number.to<int64_t>());
}

inline Scalar get_option(Option option, const Options& options) {
  const Scalar all[] = {options.alpha,
                        options.value,
                        options.p,
                        options.rtol,
                        options.atol,
                        options.equal_nan,
                        false,
                        options.quant_min,
                        options.quant_max,
                        static_cast<int>(options.dtype),
                        options.per_token,
                        static_cast<int>(options.out_dtype)};
  return all[static_cast<int>(option)];
}

}  // namespace lanewise::detail
