// The public C++ API, and what it says about bad input.
#include <gtest/gtest.h>
#include <lanewise.h>

#include <cmath>
#include <string>
#include <vector>

namespace lanewise {
namespace {

class Api : public testing::Test {
 protected:
  void expect_error(const Status& status, Code code, const std::string& text) const {
    EXPECT_EQ(status.code(), code) << status.message();
    EXPECT_NE(std::string(status.message()).find(text), std::string::npos) << status.message();
    EXPECT_EQ(results_, std::vector<int32_t>(6, -1));
  }

  const int64_t matrix_[2] = {2, 3};
  const int64_t row_[1] = {3};
  std::vector<int32_t> values_{1, 2, 3, 4, 5, 0};
  std::vector<int32_t> results_ = std::vector<int32_t>(6, -1);
  const View a_{values_.data(), DType::int32, matrix_};
  const View b_{values_.data(), DType::int32, row_};
  const MutableView out_{results_.data(), DType::int32, matrix_};
};

TEST_F(Api, BroadcastsARow) {
  ASSERT_TRUE(apply(Op::mul, a_, b_, out_).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{1, 4, 9, 4, 10, 0}));
}

TEST_F(Api, TakesANumberOnEitherSide) {
  ASSERT_TRUE(apply(Op::sub, 10, a_, out_, {2}).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{8, 6, 4, 2, 0, 10}));
  ASSERT_TRUE(apply(Op::floor_divide, a_, -2, out_).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{-1, -1, -2, -2, -3, 0}));
}

TEST_F(Api, TakesThreeOperands) {
  ASSERT_TRUE(apply_ternary(Op::affine, a_, b_, 100, out_).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{101, 104, 109, 104, 110, 100}));
  EXPECT_EQ(result_type_ternary(Op::clamp, a_, 0, 0.5).value(), DType::float32);
}

TEST_F(Api, CountsItsOperands) {
  expect_error(apply(Op::where, a_, b_, out_), Code::invalid_argument,
               "where: takes 3 operands, but was given 2");
  expect_error(apply_ternary(Op::add, a_, b_, 1, out_), Code::invalid_argument, "takes 2 operands");
}

TEST_F(Api, ComplexNumbers) {
  const float parts[] = {1, 2};
  float product[2] = {};
  ASSERT_TRUE(apply(Op::mul, View{parts, DType::complex64}, Scalar::complex(3, 4),
                    {product, DType::complex64})
                  .ok());
  EXPECT_EQ(product[0], -5);
  EXPECT_EQ(product[1], 10);
}

TEST_F(Api, AShortSourceIsFoundBeforeAnythingIsWritten) {
  const bool mask[] = {true, true, false};
  expect_error(apply_ternary(Op::masked_scatter, a_, View{mask, DType::boolean, row_}, b_, out_),
               Code::invalid_argument, "mask is true in 4 places, but source [3] has only 3");
}

TEST_F(Api, ASourceWhoseElementCountOverflowsIsRefused) {
  const std::vector<int64_t> twos(100, 2);
  const std::vector<int64_t> zeros(100, 0);
  const View source{a_.data, DType::int32, {twos.data(), 100}, zeros.data()};
  expect_error(apply_ternary(Op::masked_scatter, a_, true, source, out_), Code::limit_exceeded,
               "the element count of source overflows");
}

TEST_F(Api, AScalarKeepsItsTrueValue) {
  ASSERT_TRUE(apply(Op::remainder, UINT64_MAX, b_, {results_.data(), DType::int32, row_}).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{0, 1, 0, -1, -1, -1}));
  ASSERT_TRUE(apply(Op::floor_divide, a_, -(int64_t{1} << 40), out_).ok());
  EXPECT_EQ(results_, (std::vector<int32_t>{-1, -1, -1, -1, -1, 0}));
}

TEST_F(Api, ResultTypeFollowsTheDefaultFloat) {
  Options options;
  EXPECT_EQ(result_type(Op::div, a_, b_).value(), DType::float32);
  EXPECT_EQ(result_type(Op::lt, a_, 0.5).value(), DType::boolean);
  options.default_float = DType::float64;
  EXPECT_EQ(result_type(Op::add, a_, 0.5, options).value(), DType::float64);
}

TEST_F(Api, BroadcastShapes) {
  const int64_t column[] = {4, 1, 1};
  const int64_t expected[] = {4, 2, 3};
  int64_t sizes[3];
  EXPECT_TRUE(broadcast_shapes(column, matrix_, sizes, 3).value() == Shape(expected));
  expect_error(broadcast_shapes(column, matrix_, sizes, 2).status(), Code::limit_exceeded,
               "3 dimensions");
  const int64_t tall[] = {int64_t{1} << 40, 1};
  const int64_t wide[] = {int64_t{1} << 40};
  expect_error(broadcast_shapes(tall, wide, sizes, 3).status(), Code::limit_exceeded, "overflows");
}

TEST_F(Api, EmptyTensorsNeedNoData) {
  const int64_t empty[] = {0, 3};
  const View none{nullptr, DType::int32, empty};
  EXPECT_TRUE(apply(Op::remainder, none, 0, {nullptr, DType::int32, empty}).ok());
  bool same = false;
  EXPECT_TRUE(apply(Op::equal, none, none, {&same, DType::boolean}).ok());
  EXPECT_TRUE(same);
}

TEST_F(Api, BadShapes) {
  const int64_t two[] = {2};
  const int64_t negative[] = {-3};
  expect_error(
      apply(Op::add, a_, View{a_.data, DType::int32, two}, out_), Code::shape_mismatch,
      "add: self [2, 3] and other [2] do not broadcast: sizes 3 and 2 differ at dimension 1");
  expect_error(apply(Op::add, b_, b_, out_), Code::shape_mismatch, "out has shape [2, 3]");
  expect_error(apply(Op::equal, a_, a_, {out_.data, DType::boolean, two}), Code::shape_mismatch,
               "one element");
  expect_error(apply(Op::add, a_, View{a_.data, DType::int32, negative}, out_),
               Code::invalid_argument, "other has a negative size");
  expect_error(apply(Op::add, View{a_.data, DType::int32, {nullptr, 2}}, 1, out_),
               Code::invalid_argument, "no sizes");
  expect_error(apply(Op::add, View{nullptr, DType::int32, matrix_}, 1, out_),
               Code::invalid_argument, "no data");
  const int64_t far[] = {INT64_MIN, 1};
  expect_error(apply(Op::add, View{a_.data, DType::int32, matrix_, far}, 1, out_),
               Code::limit_exceeded, "addressed");
}

TEST_F(Api, BadDTypesAndOptions) {
  expect_error(apply(Op::div, a_, b_, out_), Code::invalid_argument, "float32 can't be cast");
  expect_error(apply(Op::sub, a_, true, out_), Code::unsupported_dtype, "other is bool");
  expect_error(apply(Op::add, a_, View{a_.data, DType::uint64, row_}, out_),
               Code::unsupported_dtype, "self (int32) and other (uint64)");
  expect_error(apply(Op::add, a_, View{a_.data, static_cast<DType>(99)}, out_),
               Code::unsupported_dtype, "unknown dtype 99");
  expect_error(apply(static_cast<Op>(200), a_, b_, out_), Code::invalid_argument, "no op 200");
  expect_error(apply(Op::add, a_, b_, out_, {0.5}), Code::invalid_argument,
               "alpha is the float 0.5");
  expect_error(apply(Op::isclose, a_, b_, out_, {1, -0.25}), Code::invalid_argument,
               "rtol must be greater than or equal to zero, but is -0.25");
  expect_error(apply(Op::isclose, a_, b_, out_, {1, 0, NAN}), Code::invalid_argument, "atol");
}

TEST_F(Api, AZeroDivisorIsFoundBeforeAnythingIsWritten) {
  for (const Op op : {Op::trunc_divide, Op::floor_divide, Op::remainder, Op::fmod}) {
    expect_error(apply(op, b_, a_, out_), Code::division_by_zero, "other (int32, shape [2, 3])");
    expect_error(apply(op, a_, 0, out_), Code::division_by_zero, "division by zero");
  }
}

TEST_F(Api, RankIsLimitedOnlyAfterMerging) {
  const std::vector<int64_t> twos(kMaxRank + 1, 2);
  const Shape shape(twos.data(), kMaxRank + 1);
  std::vector<int64_t> column_major;
  for (int d = 0; d <= kMaxRank; ++d) column_major.push_back(int64_t{1} << d);
  const std::vector<uint8_t> ones(size_t{2} << kMaxRank, 1);
  const View x{ones.data(), DType::uint8, shape};
  bool same = false;
  EXPECT_TRUE(apply(Op::equal, x, x, {&same, DType::boolean}).ok());
  EXPECT_TRUE(same);
  expect_error(apply(Op::equal, x, View{x.data, x.dtype, shape, column_major.data()},
                     {&same, DType::boolean}),
               Code::limit_exceeded, "17 dimensions remain after merging, past the limit of 16");
}

TEST_F(Api, ALongMessageIsCutShort) {
  const std::vector<int64_t> ones(500, 1);
  const Status status = apply(Op::add, View{a_.data, DType::int32, {ones.data(), 500}}, 1, out_);
  EXPECT_EQ(std::string(status.message()).size(), 255U);
}

}  // namespace
}  // namespace lanewise
