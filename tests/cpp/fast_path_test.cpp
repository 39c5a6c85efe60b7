// Whatever the fast path takes, the general path accepts, and with the same bits.
#include "ops/fast_path.h"

#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

bool takes(Op op, const std::vector<Operand>& in, const MutableView& out,
           const Options& options = {}) {
  return detail::try_fast_path(op, pointers_to(in), out, options, *kernel_tables().back());
}

bool is_compact() { return std::strcmp(kernel_tables().back()->name, "compact") == 0; }

TEST(FastPath, AgreesWithTheGeneralPath) {
  Random random(3);
  const Scalar numbers[] = {2,   -1,   0,    300, INT64_MIN, UINT64_MAX,
                            0.1, 1e39, -0.0, NAN, true,      16777217};
  const Sizes shapes[] = {{},      {1},        {67},      {3, 67},    {3, 1},
                          {1, 67}, {2, 3, 67}, {2, 1, 1}, {2, 1, 67}, {0},
                          {5},     {2, 3, 1},  {1, 3, 1}, {2, 3, 5},  {2, 1, 5}};
  const auto any = [&random](const auto& all) { return all[random() % std::size(all)]; };
  // Most are dense. The others may have gaps, another order, repeated elements or run backwards.
  const auto any_tensor = [&](DType dtype, const Sizes& shape) {
    Sizes strides(random() % 4 == 0 ? shape.size() : 0);
    for (int64_t& stride : strides) stride = any(Sizes{1, 1, 2, 3, 5, 10, 70, 300, 0, -1});
    return Tensor(dtype, shape, strides);
  };
  int taken = 0;
  for (int round = 0; round < 75000; ++round) {
    const Op op = any_op_at(random());
    const detail::OperandList& list = detail::info_of(op).operands;
    const DType dtype = any_dtype_at(random());
    const Sizes usual = any(shapes);
    std::vector<Tensor> tensors;
    for (int i = 0; i < list.count(); ++i) {
      const DType own = random() % 6 == 0 ? any_dtype_at(random())
                        : i == list.mask  ? DType::boolean
                                          : dtype;
      tensors.push_back(any_tensor(own, random() % 3 == 0 ? any(shapes) : usual));
      tensors.back().fill(random, false);
    }
    std::vector<Operand> in = views_of(tensors);
    for (Operand& x : in) x = random() % 5 == 0 ? Operand(any(numbers)) : x;
    Options options;
    if (random() % 16 == 0) options.alpha = options.value = any(numbers);
    const Result<DType> result = result_of(op, in);
    Tensor out = any_tensor(result.ok() && random() % 16 != 0 ? result.value() : dtype, usual);
    Tensor expected = out;
    if (takes(op, in, out.view(), options)) {
      ++taken;
      ASSERT_STREQ(
          apply_all_on(*kernel_tables().back(), op, in, expected.view(), options).message(), "");
    }
    ASSERT_TRUE(has_same_memory(out, expected)) << described(op, in) << " in round " << round;
  }
  EXPECT_GT(taken, 5000);
}

TEST(FastPath, TakesRowsColumnsAndNumbersButNoPartialOverlap) {
  float x[13] = {};
  float y[12] = {};
  const int64_t whole[] = {3, 4};
  const int64_t column[] = {3, 1};
  const int64_t across[] = {1, 3};
  const MutableView out{x, DType::float32, whole};
  const View row{y, DType::float32, {whole + 1, 1}};
  for (const Operand& other :
       {Operand(out), Operand(row), Operand(View{y, DType::float32, column}), Operand(0.5)})
    EXPECT_TRUE(takes(Op::add, {out, other}, out));
  for (const View& other :
       {View{x + 1, DType::float32, whole}, View{x, DType::float32, row.shape},
        View{x, DType::float32, whole, across}, View{nullptr, DType::float32, whole},
        View{y, DType::float32, {nullptr, 2}}, View{y, DType::float32, {whole, -1}}})
    EXPECT_FALSE(takes(Op::add, {out, other}, out));
  EXPECT_FALSE(takes(Op::add, {row, row}, out));
  EXPECT_EQ(takes(Op::add, {out, View{y, DType::float32, whole, across}}, out), !is_compact());
}

TEST(FastPath, TakesATinyStridedCallInPlaceButNoOutputThatRepeats) {
  if (is_compact()) GTEST_SKIP() << "the compact core has no path for tiny calls";
  float x[] = {1, 2, 3, 4, 5, 6};
  const int64_t sizes[] = {3};
  const int64_t step[] = {2};
  const int64_t repeated[] = {0};
  const MutableView even{x, DType::float32, sizes, step};
  const MutableView odd{x + 1, DType::float32, sizes, step};
  const MutableView first{x, DType::float32, sizes, repeated};
  EXPECT_TRUE(takes(Op::mul, {even, 10}, even));
  EXPECT_FALSE(takes(Op::mul, {odd, 10}, even));
  EXPECT_FALSE(takes(Op::mul, {first, 10}, first));
  EXPECT_EQ(std::vector<float>(x, x + 6), (std::vector<float>{10, 2, 30, 4, 50, 6}));
}

}  // namespace
}  // namespace lanewise::test
