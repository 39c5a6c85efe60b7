// The reductions that can end a program. Each adds values to a total, joins totals in any grouping,
// and finishes one as a value of made_dtype().
#pragma once

#include "kernels/functors/overflow.h"

namespace lanewise::detail {

enum class Reduction : uint8_t { none, sum, mean, amax, amin, any, all };

constexpr bool is_sum(Reduction reduction) {
  return reduction == Reduction::sum || reduction == Reduction::mean;
}

// The dtype in which it takes values: a sum has only bool, int64, float32 and float64.
constexpr DType summand_dtype(Reduction reduction, DType operand) {
  if (reduction >= Reduction::any) return DType::boolean;
  if (!is_sum(reduction) || operand == DType::boolean || operand == DType::float64) return operand;
  return is_float(operand) ? DType::float32 : DType::int64;
}

struct ReductionParams {
  DType made_dtype() const {
    return !is_sum(reduction) ? dtype : is_float(dtype) ? DType::float64 : DType::int64;
  }

  Reduction reduction;
  DType dtype;    // Of the values.
  double number;  // What a float sum is divided by; for dist, p.
};

inline ReductionParams reduction_params(Reduction reduction, DType dtype, Index count) {
  return {reduction, dtype, reduction == Reduction::mean ? static_cast<double>(count) : 1};
}

// It wraps.
struct IntegerSum {
  using Total = uint64_t;

  LANEWISE_INLINE explicit IntegerSum(const ReductionParams& /*params*/) {}
  LANEWISE_INLINE static Total start() { return 0; }
  LANEWISE_INLINE static Total add(Total total, uint64_t x) { return total + x; }
  LANEWISE_INLINE static Total join(Total a, Total b) { return a + b; }
  LANEWISE_INLINE static uint64_t finish(Total total) { return total; }
};

// For float32, whose rounding of the result is far larger than the errors of this sum.
struct DoubleSum {
  using Total = double;

  LANEWISE_INLINE explicit DoubleSum(const ReductionParams& params) : divisor(params.number) {}
  LANEWISE_INLINE static Total start() { return 0; }
  LANEWISE_INLINE static Total add(Total total, float x) { return total + x; }
  LANEWISE_INLINE static Total join(Total a, Total b) { return a + b; }
  LANEWISE_INLINE double finish(Total total) const {
    return divisor == 1 ? total : total / divisor;
  }

  double divisor;
};

// For float64. It keeps the rounding error of each addition, and sums those apart.
struct CompensatedSum {
  using Total = Split;

  LANEWISE_INLINE explicit CompensatedSum(const ReductionParams& params) : divisor(params.number) {}
  LANEWISE_INLINE static Total start() { return {0, 0}; }

  LANEWISE_INLINE static Total add(Total total, double x) {
    const Split sum = split_sum(total.head, x);
    return {sum.head, total.rest + sum.rest};
  }

  LANEWISE_INLINE static Total join(Total a, Total b) {
    return add({a.head, a.rest + b.rest}, b.head);
  }

  // The error of an addition that overflows is NaN.
  LANEWISE_INLINE double finish(Total total) const {
    return (is_finite(total.rest) ? total.head + total.rest : total.head) / divisor;
  }

  double divisor;
};

// amax, amin, any and all, of any dtype whose bits are the top ones of a U. Each value becomes a
// signed key, and the greatest key wins. Every NaN has a key above the numbers', and +0 is above
// −0.
template <class U>
class Greatest {
 public:
  using Total = std::make_signed_t<U>;

  LANEWISE_INLINE explicit Greatest(const ReductionParams& params) {
    const DType dtype = params.dtype;
    const bool is_least = params.reduction == Reduction::amin || params.reduction == Reduction::all;
    const int exponent_bits = dtype == DType::float16 ? 5 : dtype == DType::float64 ? 11 : 8;
    const bool has_nans = dtype >= DType::float16;
    fold_ = has_nans ? static_cast<U>(~kTop) : 0;
    flip_ = is_least ? static_cast<U>(~U{0}) : 0;
    // The NaNs below the least infinity wrap around to the top.
    offset_ = static_cast<U>(fold_ >> exponent_bits);
    if (dtype == DType::boolean || (!has_nans && static_cast<int>(dtype) % 2 == 1)) offset_ = kTop;
  }

  LANEWISE_INLINE static Total start() { return static_cast<Total>(kTop); }
  LANEWISE_INLINE static Total join(Total a, Total b) { return larger(a, b); }

  LANEWISE_INLINE Total add(Total total, U x) const {
    return join(total, static_cast<Total>((folded(x) ^ flip_) - offset_));
  }

  LANEWISE_INLINE U finish(Total total) const {
    return folded(static_cast<U>((static_cast<U>(total) + offset_) ^ flip_));
  }

 private:
  static constexpr U kTop = U{1} << (8 * sizeof(U) - 1);
  static_assert(static_cast<int>(DType::uint8) == 1 && static_cast<int>(DType::uint64) == 7,
                "The unsigned dtypes have odd values");

  // Between a float's sign and magnitude and two's complement, in both directions.
  LANEWISE_INLINE U folded(U x) const {
    return sizeof(U) == 1 ? x : static_cast<U>(x ^ (sign_mask(x) & fold_));
  }

  U fold_, flip_, offset_;
};

// Any of these, chosen at run time, for a device that takes one value at a time. A word holds an
// element in its low bytes, and those of a bool are 0 or 1.
class AnyReduction {
 public:
  struct alignas(8) Total {
    uint64_t first, second;
  };

  AnyReduction() = default;
  explicit AnyReduction(const ReductionParams& params)
      : params_(params), shift_(64 - 8 * size_of(params.dtype)) {}

  LANEWISE_INLINE Total start() const {
    return {is_sum(params_.reduction) ? 0 : bits_of(Greatest<uint64_t>::start()), 0};
  }

  LANEWISE_INLINE Total add(Total total, uint64_t word) const {
    if (!is_sum(params_.reduction)) {
      const Greatest<uint64_t> greatest(params_);
      return {bits_of(greatest.add(bit_cast<int64_t>(total.first), word << shift_)), 0};
    }
    if (params_.dtype == DType::float32)
      word = bits_of(static_cast<double>(bit_cast<float>(static_cast<uint32_t>(word))));
    return join(total, {word, 0});
  }

  LANEWISE_INLINE Total join(Total a, Total b) const {
    if (!is_sum(params_.reduction))
      return bit_cast<int64_t>(a.first) < bit_cast<int64_t>(b.first) ? b : a;
    if (params_.dtype == DType::float64)
      return bit_cast<Total>(CompensatedSum::join(bit_cast<Split>(a), bit_cast<Split>(b)));
    if (params_.dtype != DType::float32) return {IntegerSum::join(a.first, b.first), 0};
    return {bits_of(DoubleSum::join(bit_cast<double>(a.first), bit_cast<double>(b.first))), 0};
  }

  LANEWISE_INLINE uint64_t finish(Total total) const {
    if (!is_sum(params_.reduction))
      return Greatest<uint64_t>(params_).finish(bit_cast<int64_t>(total.first)) >> shift_;
    if (params_.dtype < DType::float32) return total.first;
    return bits_of(CompensatedSum(params_).finish(bit_cast<Split>(total)));
  }

 private:
  ReductionParams params_;
  int shift_;
};

}  // namespace lanewise::detail
