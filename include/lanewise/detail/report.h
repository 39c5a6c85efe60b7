// Where two tensors differ, and by how much.
#pragma once

#include "report_words.h"
#include "scalar.h"

namespace lanewise {

struct Report : lanewise_report {
  using Element = lanewise_element;

  bool passed() const { return mismatches == 0; }

  Scalar actual_at(const Element& element) const { return number(element.actual, actual_dtype); }
  Scalar expected_at(const Element& element) const {
    return number(element.expected, expected_dtype);
  }

  // The element's index in one dimension.
  int64_t index_of(const Element& element, int dimension) const {
    int64_t rest = element.position;
    for (int64_t d = rank - 1; d > dimension; --d) rest /= axes[d].size;
    return rest % axes[dimension].size;
  }

 private:
  static Scalar number(const lanewise_value& value, int64_t code) {
    const auto dtype = static_cast<DType>(code);
    if (dtype == DType::boolean) return value.integer != 0;
    if (dtype == DType::uint64) return value.unsigned_integer;
    if (detail::is_integral(dtype)) return value.integer;
    return detail::is_complex(dtype) ? Scalar::complex(value.parts[0], value.parts[1])
                                     : Scalar(value.parts[0]);
  }
};

namespace detail {
inline constexpr int kReportWords = 113;
static_assert(sizeof(Report) == kReportWords * sizeof(int64_t));
}  // namespace detail

}  // namespace lanewise
