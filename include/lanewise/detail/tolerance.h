// How far apart two values may be. python/lanewise/_tolerance.py mirrors it.
#pragma once

#include "dtype.h"

namespace lanewise {

enum class Rule : uint8_t { asymmetric, symmetric, ulps };

// Of the coarser of the two dtypes. bfloat16 and the float8 types count as half.
enum class Precision : uint8_t { half, single, double_ };

namespace detail {

inline constexpr const char* kRuleNames[] = {"asymmetric", "symmetric", "ulps"};

// Which numbers a float dtype holds.
struct FloatFormat {
  int fraction_bits;  // 0 stands for the integers.
  int least_exponent;
  Precision precision;
};

constexpr FloatFormat format_of(DType dtype) {
  if (dtype == DType::float8_e5m2) return {2, -14, Precision::half};
  if (dtype == DType::float8_e4m3fn) return {3, -6, Precision::half};
  if (dtype == DType::bfloat16) return {7, -126, Precision::half};
  if (dtype == DType::float16) return {10, -14, Precision::half};
  if (part_of(dtype) == DType::float32) return {23, -126, Precision::single};
  return part_of(dtype) == DType::float64 ? FloatFormat{52, -1022, Precision::double_}
                                          : FloatFormat{};
}

// Of the floats among the two, the one with fewer digits.
constexpr FloatFormat coarser_format(DType a, DType b) {
  const FloatFormat first = format_of(a);
  const FloatFormat second = format_of(b);
  if (first.fraction_bits == 0 || second.fraction_bits == 0)
    return first.fraction_bits == 0 ? second : first;
  return first.fraction_bits < second.fraction_bits ? first : second;
}

}  // namespace detail

// Under every rule equal values are close, and an infinity is close only to itself. A tolerance
// that is negative or NaN is an error when it is used.
class Tolerance {
 public:
  struct Limits {
    double rtol, atol;
  };

  constexpr Tolerance() = default;  // asymmetric()

  // |actual − expected| <= atol + rtol × |expected|, as in torch and NumPy.
  static constexpr Tolerance asymmetric(double rtol = 1e-5, double atol = 1e-8,
                                        bool equal_nan = false) {
    return {Rule::asymmetric, {rtol, atol}, equal_nan, 0};
  }

  // |a − b| < max(atol, rtol × max(|a|, |b|)), with NaN equal to NaN, as in Burn. rtol is at most
  // 1.
  static constexpr Tolerance symmetric(double rtol, double atol) {
    return {Rule::symmetric, {rtol, atol}, true, 0};
  }

  // Symmetric, with no rtol, and an atol of 64 times the dtype's smallest normal number.
  static constexpr Tolerance strict() {
    Tolerance tolerance = symmetric(0, 0);
    tolerance.is_strict_ = true;
    return tolerance;
  }

  static constexpr Tolerance balanced() { return symmetric(0.005, 1e-5); }
  static constexpr Tolerance permissive() { return symmetric(0.01, 0.01); }

  // At most this many steps from one value to the next, in the coarser of the two dtypes.
  static constexpr Tolerance ulps(int64_t most, bool equal_nan = false) {
    return {Rule::ulps, {0, 0}, equal_nan, most};
  }

  // The same, with another limit where the coarser dtype has that precision.
  constexpr Tolerance with_rtol(Precision precision, double rtol) const {
    Tolerance changed = *this;
    changed.by_precision_[static_cast<int>(precision)].rtol = rtol;
    return changed;
  }

  constexpr Tolerance with_atol(Precision precision, double atol) const {
    Tolerance changed = *this;
    changed.by_precision_[static_cast<int>(precision)].atol = atol;
    changed.has_own_atol_[static_cast<int>(precision)] = true;
    return changed;
  }

  constexpr Rule rule() const { return rule_; }
  constexpr bool equal_nan() const { return equal_nan_; }
  constexpr int64_t max_ulps() const { return max_ulps_; }

  // The rtol and the atol that hold for these dtypes.
  constexpr Limits limits_for(DType actual, DType expected) const {
    const detail::FloatFormat format = detail::coarser_format(actual, expected);
    if (format.fraction_bits == 0) return general_;
    const auto at = static_cast<int>(format.precision);
    Limits limits = by_precision_[at];
    if (!is_strict_ || has_own_atol_[at]) return limits;
    const int least = format.least_exponent;
    limits.atol = 64 * (least == -6     ? 0x1p-6
                        : least == -14  ? 0x1p-14
                        : least == -126 ? 0x1p-126
                                        : 0x1p-1022);
    return limits;
  }

 private:
  constexpr Tolerance(Rule rule, Limits limits, bool equal_nan, int64_t max_ulps)
      : general_(limits), max_ulps_(max_ulps), rule_(rule), equal_nan_(equal_nan) {}

  Limits general_{1e-5, 1e-8};
  Limits by_precision_[3] = {general_, general_, general_};
  int64_t max_ulps_ = 0;
  Rule rule_ = Rule::asymmetric;
  bool equal_nan_ = false;
  bool is_strict_ = false;
  bool has_own_atol_[3] = {};
};

}  // namespace lanewise
