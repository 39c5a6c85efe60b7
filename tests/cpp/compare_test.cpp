// compare, Tolerance and the matchers. tests/python/test_compare.py holds each figure against exact
// fractions; here the whole report is held against those of its single elements.
#include <gtest/gtest-spi.h>

#include <map>
#include <thread>

#include "lanewise_c.h"
#include "lanewise_gtest.h"
#include "tests/cpp/close_pairs.h"

namespace lanewise::test {
namespace {

using Compare = ClosePairs;
using testing::HasSubstr;
using testing::Not;

// Joins the reports of single pairs, in row-major order.
Report joined_report(Tensor& a, Tensor& b, const Sizes& shape, const Tolerance& tolerance) {
  const int64_t empty[] = {0};
  Report all = compare({nullptr, a.dtype(), empty}, {nullptr, b.dtype(), empty}, tolerance).value();
  all.rank = static_cast<int64_t>(shape.size());
  all.count = 1;
  all.axes[0] = {};
  for (int d = 0; d < all.rank; ++d) all.count *= all.axes[d].size = shape[d];
  const bool are_integers = detail::is_integral(a.dtype()) && detail::is_integral(b.dtype());
  const bool has_rests = !detail::is_complex(a.dtype()) && !detail::is_complex(b.dtype()) &&
                         ((size_of(a.dtype()) == 8 && detail::is_integral(a.dtype())) ||
                          (size_of(b.dtype()) == 8 && detail::is_integral(b.dtype())));
  std::map<std::string, Report> known;
  std::pair<long double, long double> greatest_gap;
  for (int64_t i = 0; i < all.count; ++i) {
    const char* x = a.at(i, shape);
    const char* y = b.at(i, shape);
    const auto [entry, is_new] =
        known.try_emplace(std::string(x, size_of(a.dtype())) + std::string(y, size_of(b.dtype())));
    if (is_new) entry->second = compare({x, a.dtype()}, {y, b.dtype()}, tolerance).value();
    const Report& one = entry->second;
    const auto here = [i](Report::Element element) { return element.position = i, element; };

    // Past 2^53, differences that round alike are still told apart.
    std::pair<long double, long double> gap(one.max_absolute, 0);
    if (has_rests && one.max_absolute >= 0x1p53) {
      const auto u = one.actual_at(one.max_absolute_at).to<long double>();
      const auto v = one.expected_at(one.max_absolute_at).to<long double>();
      const long double side = u > v ? 1 : -1;
      gap.second = std::abs(u) > std::abs(v) ? (u - side * gap.first - v) * side
                                             : (u - (v + side * gap.first)) * side;
    }
    if (gap > greatest_gap) {
      greatest_gap = gap;
      all.max_absolute = one.max_absolute;
      all.max_absolute_at = here(one.max_absolute_at);
    }
    if (one.max_relative > all.max_relative) all.max_relative_at = here(one.max_relative_at);
    if (one.max_ulps > all.max_ulps) all.max_ulps_at = here(one.max_ulps_at);
    if (are_integers) all.max_ulps_at = all.max_absolute_at;
    all.max_relative = std::max(all.max_relative, one.max_relative);
    all.max_ulps = std::max(all.max_ulps, one.max_ulps);
    all.smallest_atol = std::max(all.smallest_atol, one.smallest_atol);
    all.smallest_rtol = std::max(all.smallest_rtol, one.smallest_rtol);
    if (one.passed()) continue;

    const Report::Element element = here(one.first_mismatches[0]);
    if (all.mismatches < 5) all.first_mismatches[all.mismatches] = element;
    for (int d = 0; d < all.rank; ++d) {
      const int64_t index = all.index_of(element, d);
      all.axes[d].begin = all.passed() ? index : std::min(all.axes[d].begin, index);
      all.axes[d].end = std::max(all.axes[d].end, index + 1);
    }
    all.mismatches += 1;
    all.nan_mismatches += one.nan_mismatches;
    all.infinity_mismatches += one.infinity_mismatches;
  }
  return all;
}

TEST_F(Compare, IsTheJoinOfItsElementsInAnyLayout) {
  for (int round = 0; round < 500; ++round) {
    auto [a, b, shape, tolerance] = random_pair(random_shape(round % 25 == 0 ? 20000 : 2000));
    const Report right = joined_report(a, b, shape, tolerance);
    for (const KernelTable* table : kernel_tables()) {
      ASSERT_TRUE(is_same_report(report_on(*table, a.view(), b.view(), tolerance), right))
          << table->name << " in round " << round;
    }
  }
}

TEST_F(Compare, CountsWhatIscloseRefusesAndFindsTheLeastTolerances) {
  for (int round = 0; round < 400; ++round) {
    auto [a, b, shape, unused] = random_pair(random_shape(600));
    Options options;
    options.rtol = below(2) == 0 ? 0 : 1e-3;
    options.atol = below(2) == 0 ? 0 : 1e-6;
    options.equal_nan = below(2) == 0;
    Tensor verdicts(DType::boolean, shape);
    const auto refused = [&, x = a.view(), y = b.view()](double rtol, double atol) {
      Options changed = options;
      changed.rtol = rtol;
      changed.atol = atol;
      EXPECT_TRUE(apply(Op::isclose, x, y, verdicts.view(), changed).ok());
      return std::count(verdicts.bytes().begin(), verdicts.bytes().end(), 0);
    };
    const auto tolerance = Tolerance::asymmetric(options.rtol, options.atol, options.equal_nan);
    const Report report = compare(a.view(), b.view(), tolerance).value();
    SCOPED_TRACE(describe(report));
    ASSERT_EQ(report.mismatches, refused(options.rtol, options.atol));
    const int64_t others = report.nan_mismatches + report.infinity_mismatches;
    const double atol = report.smallest_atol;
    const double rtol = report.smallest_rtol;
    ASSERT_EQ(refused(options.rtol, atol), others);
    ASSERT_EQ(refused(rtol, options.atol) == others, rtol < INFINITY);
    ASSERT_EQ(refused(options.rtol, std::nextafter(atol, 0)) > others, atol > 0);
    ASSERT_EQ(refused(std::nextafter(rtol, 0), options.atol) > others, rtol > 0);
  }
}

TEST_F(Compare, DoesNotDependOnTheThreads) {
  const auto in_pieces = [](void* pool, int64_t count, int64_t, Task task, void* argument) {
    const int64_t pieces = *static_cast<int64_t*>(pool);
    std::vector<std::thread> threads;
    for (int64_t i = pieces; i-- > 0;) {
      const int64_t begin = count * i / pieces;
      const int64_t end = count * (i + 1) / pieces;
      if (begin < end) threads.emplace_back(task, begin, end, argument);
    }
    for (std::thread& thread : threads) thread.join();
  };
  for (int64_t pieces = 2; pieces < 8; ++pieces) {
    auto [a, b, shape, tolerance] = random_pair({3, 211, 223});
    const Report alone = compare(a.view(), b.view(), tolerance).value();
    EXPECT_TRUE(is_same_report(compare(a.view(), b.view(), tolerance, {in_pieces, &pieces}).value(),
                               alone));
  }
}

template <class A, class B>
Report report_of(A a, DType a_dtype, B b, DType b_dtype, const Tolerance& tolerance = {}) {
  return compare({&a, a_dtype}, {&b, b_dtype}, tolerance).value();
}

TEST(Report, IsExactForIntegersAndNeverWraps) {
  EXPECT_EQ(report_of(UINT64_MAX, DType::uint64, uint64_t{0}, DType::uint64).max_ulps, UINT64_MAX);
  EXPECT_EQ(report_of(INT64_MIN, DType::int64, int64_t{0}, DType::int64).max_ulps,
            uint64_t{1} << 63);
  EXPECT_EQ(report_of(uint8_t{3}, DType::uint8, uint8_t{200}, DType::uint8).max_absolute, 197);
  const Report past = report_of(UINT64_MAX, DType::uint64, INT64_MIN, DType::int64);
  EXPECT_EQ(past.max_ulps, UINT64_MAX);
  EXPECT_EQ(past.max_absolute, 0x1.8p64);
  EXPECT_EQ(past.actual_at(past.max_absolute_at).to<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(past.expected_at(past.max_absolute_at).to<int64_t>(), INT64_MIN);
}

TEST(Report, FoldsLeadingDimensionsPastTheLimit) {
  Sizes shape(18, 2);
  Tensor a(DType::uint8, shape);
  Tensor b = a;
  *a.at((3 << 15) + 5) = 0;
  const Report report = compare(a.view(), b.view()).value();
  ASSERT_EQ(report.rank, 16);
  EXPECT_EQ(report.axes[0].size, 8);
  EXPECT_EQ(report.index_of(report.first_mismatches[0], 0), 3);
  EXPECT_EQ(report.axes[15].begin, 1);
  EXPECT_EQ(report.axes[14].end, 1);
  EXPECT_EQ(report.axes[7].end, 2);  // No range is kept this far out.
}

TEST(Tolerances, TakeTheLimitsOfTheCoarserDType) {
  constexpr Tolerance kMixed =
      Tolerance::balanced().with_rtol(Precision::half, 0.25).with_atol(Precision::double_, 0);
  static_assert(kMixed.limits_for(DType::float64, DType::bfloat16).rtol == 0.25);
  static_assert(kMixed.limits_for(DType::int8, DType::float16).atol == 1e-5);
  static_assert(kMixed.limits_for(DType::complex128, DType::int64).atol == 0);
  static_assert(kMixed.limits_for(DType::complex64, DType::float64).atol == 1e-5);
  static_assert(kMixed.limits_for(DType::int8, DType::int8).rtol == 0.005);
  const auto strict_atol = [](DType dtype) {
    return Tolerance::strict().limits_for(dtype, dtype).atol;
  };
  EXPECT_EQ(strict_atol(DType::float64), 64 * std::numeric_limits<double>::min());
  EXPECT_EQ(strict_atol(DType::float32), 64 * std::numeric_limits<float>::min());
  EXPECT_EQ(strict_atol(DType::float16), 64 * 6.103515625e-5);
  EXPECT_EQ(strict_atol(DType::int32), 0);
  const Tolerance own = Tolerance::strict().with_atol(Precision::single, 2);
  EXPECT_TRUE(report_of(1.0F, DType::float32, 2.0, DType::float64, own).passed());
  EXPECT_FALSE(report_of(1.0F, DType::float32, 3.0, DType::float64, own).passed());
}

TEST(CompareErrors, NameTheArgumentAndTheValue) {
  const float x[6] = {};
  const int64_t wide[] = {2, 3};
  const int64_t two[] = {2};
  const View a{x, DType::float32, wide};
  const auto message = [&](const View& b, const Tolerance& tolerance) -> std::string {
    return compare(a, b, tolerance).status().message();
  };
  EXPECT_THAT(message({x, DType::float32, two}, {}),
              HasSubstr("compare: actual [2, 3] and expected [2] do not broadcast"));
  EXPECT_EQ(message({nullptr, DType::float32, wide}, {}),
            "compare: expected has shape [2, 3] but no data");
  EXPECT_EQ(message({x, DType{99}}, {}), "compare: expected has the unknown dtype 99");
  EXPECT_THAT(message(a, Tolerance::asymmetric(-1)),
              HasSubstr("rtol must be greater than or equal to zero, but is -1"));
  EXPECT_THAT(message(a, Tolerance().with_atol(Precision::single, NAN)), HasSubstr("atol must be"));
  EXPECT_THAT(message(a, Tolerance::symmetric(1.5, 0)), HasSubstr("at most 1, but is 1.5"));
  EXPECT_THAT(message(a, Tolerance::ulps(-2)),
              HasSubstr("ulps must be greater than or equal to zero, but is -2"));
  EXPECT_THAT(message(a, Tolerance::ulps(1).with_rtol(Precision::single, 0.5)),
              HasSubstr("no rtol or atol"));
}

TEST(CompareInC, GivesTheSameReportAndLeavesItAloneAfterAnError) {
  const float x[] = {1, 2, 3};
  const double y[] = {1, 2.5, 3.001};
  const int64_t three[] = {3};
  const lanewise_input a{x, lanewise_float32, 1, three, nullptr, {}};
  const lanewise_input b{y, lanewise_float64, 1, three, nullptr, {}};
  lanewise_tolerance tolerance{0.01, 0, 0, lanewise_rule_symmetric, false};
  Report report{};
  ASSERT_EQ(lanewise_compare(&a, &b, &tolerance, &report, nullptr).code, lanewise_ok);
  const Report right =
      compare({x, DType::float32, three}, {y, DType::float64, three}, Tolerance::symmetric(0.01, 0))
          .value();
  EXPECT_EQ(right.mismatches, 1);

  const lanewise_input inside{&report, lanewise_float32, 1, three, nullptr, {}};
  const lanewise_input number{nullptr, 0, 0, nullptr, nullptr, lanewise_real(1)};
  EXPECT_EQ(lanewise_compare(&a, &inside, nullptr, &report, nullptr).code, lanewise_overlap);
  EXPECT_EQ(lanewise_compare(&a, &number, nullptr, &report, nullptr).code,
            lanewise_invalid_argument);
  EXPECT_EQ(lanewise_compare(&a, &b, nullptr, nullptr, nullptr).code, lanewise_invalid_argument);
  tolerance.rule = 3;
  EXPECT_STREQ(lanewise_compare(&a, &b, &tolerance, &report, nullptr).message,
               "compare: there is no rule 3");
  EXPECT_TRUE(is_same_report(report, right));
}

TEST(IsCloseTo, PassesOrShowsTheReport) {
  float x[] = {3, 5, 6, 3, 5, 6};
  const double y[] = {3.03, 5, 6, 3.03, 5, 6};
  const int64_t wide[] = {2, 3};
  const int64_t flat[] = {6};
  const MutableView actual{x, DType::float32, wide};
  const View expected{y, DType::float64, wide};
  EXPECT_THAT(actual, IsCloseTo(expected, Tolerance::symmetric(0, 3e-2)));
  EXPECT_THAT(actual, Not(IsCloseTo(expected)));
  EXPECT_THAT(actual, IsCloseTo({y + 1, DType::float64}, Tolerance::asymmetric(0, 2)));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(actual, IsCloseTo(expected)),
                          "is close to float64 [2, 3]\n"
                          "  Actual: float32 [2, 3]");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(actual, IsCloseTo(expected)),
                          describe(compare(actual, expected).value()));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(actual, IsCloseTo({y, DType::float64, flat})),
                          "whose shape is not [6]");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(actual, Not(IsCloseTo(expected, Tolerance::ulps(-1)))),
                          "lanewise::compare: ulps must be");
}

}  // namespace
}  // namespace lanewise::test
