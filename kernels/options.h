// The arguments of an op that follow its operands. Schemas, adapters and programs all read them by
// this table.
#pragma once

#include "lanewise.h"

namespace lanewise::detail {

enum class Option : uint8_t { alpha, value, p, rtol, atol, equal_nan, non_blocking };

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
                                              {"non_blocking", "bool", "False", false}};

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
}  // namespace option_lists

inline void set_option(Option option, const Scalar& number, Options& options) {
  if (option == Option::alpha) options.alpha = number;
  if (option == Option::value) options.value = number;
  if (option == Option::p) options.p = number.to<double>();
  if (option == Option::rtol) options.rtol = number.to<double>();
  if (option == Option::atol) options.atol = number.to<double>();
  if (option == Option::equal_nan) options.equal_nan = number.to<bool>();
}

inline Scalar get_option(Option option, const Options& options) {
  const Scalar all[] = {options.alpha, options.value,     options.p, options.rtol,
                        options.atol,  options.equal_nan, false};
  return all[static_cast<int>(option)];
}

}  // namespace lanewise::detail
