// GoogleTest matchers: EXPECT_THAT(actual, lanewise::IsCloseTo(expected, tolerance)).
// Those for at::Tensor are in <lanewise_torch_gtest.h>.
#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <utility>

#include "lanewise.h"
#include "lanewise_text.h"

namespace lanewise {
namespace detail {

inline std::string shape_text(Shape shape) {
  const int rank = shape.sizes == nullptr ? 0 : shape.rank;
  return list_of(rank, [&](int d) { return text_of(shape.sizes[d]); });
}

// Kind says how to print a tensor, find its shape, and compare two.
template <class Kind>
class CloseMatcher {
 public:
  using is_gtest_matcher = void;
  using Tensor = typename Kind::Tensor;

  CloseMatcher(Tensor expected, const Tolerance& tolerance)
      : expected_(std::move(expected)), tolerance_(tolerance) {}

  // An error is also a failure of the test, or Not() would take it for a difference.
  bool MatchAndExplain(const Tensor& actual, std::ostream* explanation) const {
    const Shape shape = Kind::shape_of(actual);
    const Shape wanted = Kind::shape_of(expected_);
    if (wanted.rank > 0 && shape_text(shape) != shape_text(wanted)) {
      if (explanation != nullptr) *explanation << "whose shape is not " << shape_text(wanted);
      return false;
    }
    const Result<Report> result = Kind::compare(actual, expected_, tolerance_);
    if (!result.ok()) {
      ADD_FAILURE() << "lanewise::" << result.status().message();
      return false;
    }
    if (explanation != nullptr) *explanation << "where " << describe(result.value());
    return result.value().passed();
  }

  void DescribeTo(std::ostream* to) const {
    *to << "is close to " << testing::PrintToString(expected_);
  }
  void DescribeNegationTo(std::ostream* to) const {
    *to << "is not close to " << testing::PrintToString(expected_);
  }

 private:
  Tensor expected_;
  Tolerance tolerance_;
};

struct ViewKind {
  using Tensor = View;

  static Shape shape_of(const View& view) { return view.shape; }
  static Result<Report> compare(const View& a, const View& b, const Tolerance& tolerance) {
    return lanewise::compare(a, b, tolerance);
  }
};

}  // namespace detail

// The shapes must be the same, unless `expected` is 0-dim. The dtypes may differ. The matcher
// refers to the memory of `expected`.
inline detail::CloseMatcher<detail::ViewKind> IsCloseTo(const View& expected,
                                                        const Tolerance& tolerance = {}) {
  return {expected, tolerance};
}

// How GoogleTest shows these.
inline void PrintTo(const View& view, std::ostream* to) {
  *to << (detail::is_valid(view.dtype) ? name_of(view.dtype) : "unknown") << " "
      << detail::shape_text(view.shape);
}
inline void PrintTo(const MutableView& view, std::ostream* to) { PrintTo(View(view), to); }
inline void PrintTo(const Report& report, std::ostream* to) { *to << describe(report); }

}  // namespace lanewise
