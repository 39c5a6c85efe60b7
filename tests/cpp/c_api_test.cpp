// What the C API adds to the C++ one. The conformance program runs every op through it.
#include <gtest/gtest.h>
#include <lanewise.h>
#include <lanewise_c.h>

#include <cstring>
#include <vector>

namespace {

class CApi : public testing::Test {
 protected:
  const int64_t sizes_[2] = {2, 3};
  std::vector<int32_t> values_{1, 2, 3, 4, 5, 6};
  std::vector<int32_t> results_ = std::vector<int32_t>(6, -1);
  lanewise_input in_[3] = {{values_.data(), lanewise_int32, 2, sizes_, nullptr, {}},
                           {values_.data(), lanewise_int32, 1, sizes_ + 1, nullptr, {}},
                           {nullptr, 0, 0, nullptr, nullptr, lanewise_integer(100)}};
  lanewise_output out_{results_.data(), lanewise_int32, 2, sizes_, nullptr};
};

TEST_F(CApi, TakesOptionsAndAThirdInput) {
  lanewise_options options = lanewise_default_options();
  options.alpha = lanewise_integer(10);
  ASSERT_EQ(lanewise_apply(lanewise_op_add, in_, 2, &out_, &options, nullptr).code, lanewise_ok);
  EXPECT_EQ(results_, (std::vector<int32_t>{11, 22, 33, 14, 25, 36}));
  EXPECT_STREQ(lanewise_apply(lanewise_op_affine, in_, 3, &out_, nullptr, nullptr).message, "");
  EXPECT_EQ(results_, (std::vector<int32_t>{101, 104, 109, 104, 110, 118}));
}

TEST_F(CApi, HasTheDefaultsOfCpp) {
  const lanewise_options c = lanewise_default_options();
  const lanewise::Options cpp;
  EXPECT_EQ(std::tuple(c.rtol, c.atol, c.p, c.equal_nan, lanewise::DType{c.default_float}),
            std::tuple(cpp.rtol, cpp.atol, cpp.p, cpp.equal_nan, cpp.default_float));
}

TEST_F(CApi, GivesTheDTypeAndShapeOfAResult) {
  lanewise_dtype dtype = lanewise_bool;
  EXPECT_EQ(lanewise_result_type(lanewise_op_div, in_, 2, nullptr, &dtype).code, lanewise_ok);
  EXPECT_EQ(dtype, lanewise_float32);
  int64_t sizes[2] = {};
  int rank = -1;
  EXPECT_EQ(lanewise_broadcast_shapes(in_, in_ + 1, sizes, 1, &rank).code, lanewise_limit_exceeded);
  EXPECT_EQ(rank, -1);
  EXPECT_EQ(lanewise_broadcast_shapes(in_ + 2, in_, sizes, 2, &rank).code, lanewise_ok);
  EXPECT_EQ(std::tuple(rank, sizes[0], sizes[1]), std::tuple(2, 2, 3));
}

TEST_F(CApi, RunsOnTheHostsPool) {
  const int64_t count = 200000;
  std::vector<float> x(count, 3);
  const lanewise_input in[] = {{x.data(), lanewise_float32, 1, &count, nullptr, {}}, in_[2]};
  const lanewise_output out{x.data(), lanewise_float32, 1, &count, nullptr};
  int uses = 0;
  const lanewise_context context{
      [](void* pool, int64_t all, int64_t /*grain*/, lanewise_task task, void* argument) {
        ++*static_cast<int*>(pool);
        task(all / 2, all, argument);
        task(0, all / 2, argument);
      },
      &uses};
  ASSERT_EQ(lanewise_apply(lanewise_op_mul, in, 2, &out, nullptr, &context).code, lanewise_ok);
  EXPECT_EQ(uses, 1);
  EXPECT_EQ(x, std::vector<float>(count, 300));
}

TEST_F(CApi, ReportsBadInputAndLeavesOutAlone) {
  const auto apply = [](lanewise_op op, const lanewise_input* in, int count,
                        const lanewise_output* out) {
    const lanewise_status status = lanewise_apply(op, in, count, out, nullptr, nullptr);
    EXPECT_EQ(status.code, lanewise_invalid_argument);
    EXPECT_EQ(status.length, std::strlen(status.message));
    return std::string(status.message);
  };
  EXPECT_EQ(apply(lanewise_op_add, in_, 7, &out_), "count is 7, not 1, 2 or 3");
  EXPECT_EQ(apply(lanewise_op_add, nullptr, 2, &out_), "inputs or out is null");
  EXPECT_EQ(apply(lanewise_op_add, in_, 2, nullptr), "inputs or out is null");
  EXPECT_EQ(apply(lanewise_op_add, in_, 3, &out_), "add: takes 2 operands, but was given 3");
  EXPECT_EQ(apply(255, in_, 2, &out_), "there is no op 255");
  EXPECT_EQ(lanewise_result_type(lanewise_op_add, in_, 2, nullptr, nullptr).code,
            lanewise_invalid_argument);
  EXPECT_EQ(lanewise_broadcast_shapes(in_, in_, nullptr, 0, nullptr).code,
            lanewise_invalid_argument);
  EXPECT_EQ(results_, std::vector<int32_t>(6, -1));
}

}  // namespace
