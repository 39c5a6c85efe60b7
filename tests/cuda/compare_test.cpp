// compare's kernels, stepped on the host, against the CPU's report.
#include "tests/cpp/close_pairs.h"
#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

class SteppedCompare : public ClosePairs {
 protected:
  static testing::AssertionResult agrees(const View& a, const View& b, const Tolerance& tolerance) {
    Report report;
    std::memset(&report, 0xa5, sizeof(report));
    detail::ComparePlan plan;
    Status status;
    EXPECT_TRUE(detail::plan_compare(a, b, tolerance, &report, plan, status));
    EXPECT_TRUE(SteppedDevice().compare(plan, &report).ok());
    return is_same_report(report, compare(a, b, tolerance).value());
  }
};

TEST_F(SteppedCompare, GivesTheReportOfTheCpu) {
  for (int round = 0; round < 600; ++round) {
    auto [a, b, shape, tolerance] = random_pair(random_shape(round % 20 == 0 ? 30000 : 3000));
    ASSERT_TRUE(agrees(a.view(), b.view(), tolerance)) << "round " << round;
  }
}

TEST_F(SteppedCompare, TakesNoElementsAndMoreThanOneChunkForEachBlock) {
  Tensor none(DType::float32, {3, 0});
  EXPECT_TRUE(agrees(none.view(), none.view(), {}));
  Tensor column(DType::float32, {1201, 1});
  Tensor row(DType::int16, {1103});
  column.fill(random_, false);
  row.fill(random_, false);
  EXPECT_TRUE(agrees(column.view(), row.view(), Tolerance::asymmetric(1, 1e30)));
}

}  // namespace
}  // namespace lanewise::test
