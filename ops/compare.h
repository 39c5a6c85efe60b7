// The checks and the iteration space of compare. Messages leave out its name, which the caller
// knows best.
#pragma once

#include "kernels/compare_plan.h"
#include "lanewise.h"

namespace lanewise::detail {

inline constexpr const char* kCompareNames[] = {"actual", "expected"};

// The checks that read no sizes and no data.
[[nodiscard]] bool check_comparable(DType actual, DType expected, const Tolerance& tolerance,
                                    Status& status);

// All checks. The report is written while the inputs are read, so it may not lie within one.
[[nodiscard]] bool plan_compare(const View& actual, const View& expected,
                                const Tolerance& tolerance, const void* report, ComparePlan& plan,
                                Status& status);

// The tolerance that the op's arguments stand for. Each rule reads only those that concern it.
constexpr Tolerance tolerance_of(Rule rule, double rtol, double atol, bool equal_nan,
                                 int64_t ulps) {
  if (rule == Rule::ulps) return Tolerance::ulps(ulps, equal_nan);
  return rule == Rule::symmetric ? Tolerance::symmetric(rtol, atol)
                                 : Tolerance::asymmetric(rtol, atol, equal_nan);
}

[[nodiscard]] bool read_rule(const char* name, size_t length, Rule& rule, Status& status);

// lanewise::compare, into the caller's memory, which an error leaves untouched.
Status compare_into(const View& actual, const View& expected, const Tolerance& tolerance,
                    const Context& context, lanewise_report& report);

}  // namespace lanewise::detail
