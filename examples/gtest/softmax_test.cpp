// Holds a float16 softmax against its float32 reference. The last test fails, to show the report.
#include <ATen/ops/arange.h>
#include <lanewise_torch_gtest.h>

using lanewise::IsCloseTo;
using lanewise::Precision;
using lanewise::Tolerance;

class Softmax : public testing::Test {
 protected:
  at::Tensor scores = at::arange(400, at::kFloat).sin().view({8, 50});
  at::Tensor expected = scores.softmax(1);
  at::Tensor actual = scores.to(at::kHalf).softmax(1);
  Tolerance tolerance = Tolerance::strict().with_atol(Precision::half, 1e-4);
};

TEST_F(Softmax, IsCloseInHalfPrecision) {
  EXPECT_THAT(actual, IsCloseTo(expected, tolerance));
  EXPECT_THAT(actual, IsCloseTo(expected, Tolerance::ulps(2)));
  EXPECT_THAT(actual, testing::Not(IsCloseTo(expected)));
}

TEST_F(Softmax, ShowsALostTail) {
  actual.narrow(1, 48, 2).zero_();
  EXPECT_THAT(actual, IsCloseTo(expected, tolerance));
}
