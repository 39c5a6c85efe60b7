// The ops of one operand on each CPU path, against long double and the C library.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

struct Oracle {
  Op op;
  long double (*exact)(long double);
  long double most_ulps;  // For float32 and float64. Half of one is correctly rounded.
};

const Oracle kOracles[] = {
    {Op::neg, [](long double x) { return -x; }, 0},
    {Op::abs, fabsl, 0},
    {Op::sqrt, sqrtl, 0.5},
    {Op::exp, expl, 2},
};

class UnaryOps : public testing::TestWithParam<Oracle> {
 protected:
  static constexpr int64_t kCount = 20011;

  Tensor run(const KernelTable& table, Tensor& x) {
    Tensor out(result_of(GetParam().op, {x.view()}).value(), {x.count()});
    EXPECT_STREQ(apply_all_on(table, GetParam().op, {x.view()}, out.view()).message(), "");
    return out;
  }

  // Edge values, any bits, and even steps over the range in which exp is finite.
  template <class T>
  void check_accuracy(DType dtype) {
    Tensor x(dtype, {kCount});
    x.fill(random_, false);
    const double reach = -1.01 * std::log(std::numeric_limits<T>::denorm_min());
    for (int64_t i = 0; i < kCount; i += 2)
      detail::store(x.at(i), static_cast<T>(reach * static_cast<double>(2 * i - kCount) / kCount));
    for (const KernelTable* table : kernel_tables()) {
      Tensor out = run(*table, x);
      for (int64_t i = 0; i < kCount; ++i) {
        const auto value = detail::load<T>(x.at(i));
        ASSERT_LE(ulps_from(GetParam().exact(value), detail::load<T>(out.at(i))),
                  GetParam().most_ulps)
            << table->name << " " << std::hexfloat << value;
      }
    }
  }

  Random random_{14};
};

TEST_P(UnaryOps, Float32IsAccurate) { check_accuracy<float>(DType::float32); }
TEST_P(UnaryOps, Float64IsAccurate) { check_accuracy<double>(DType::float64); }

TEST_P(UnaryOps, Every16BitFloatComputesInFloat32AndRoundsOnce) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Tensor x(dtype, {1 << 16});
    Tensor wide(DType::float32, {1 << 16});
    for (int i = 0; i < 1 << 16; ++i) detail::store<uint16_t>(x.at(i), i);
    ASSERT_TRUE(apply(Op::copy, wide.view(), x.view(), wide.view()).ok());
    for (const KernelTable* table : kernel_tables()) {
      Tensor expected = x;
      ASSERT_TRUE(apply(Op::copy, x.view(), run(*table, wide).view(), expected.view()).ok());
      EXPECT_TRUE(has_same_memory(run(*table, x), expected))
          << table->name << " " << name_of(dtype);
    }
  }
}

TEST_P(UnaryOps, IntegersWrapOrBecomeTheDefaultFloat) {
  for (int index = static_cast<int>(DType::uint8); index <= static_cast<int>(DType::int64);
       ++index) {
    Tensor x(dtype_at(index), {131});
    x.fill(random_, false);
    const DType result = result_of(GetParam().op, {x.view()}).value();
    Tensor cast(result, {131});
    ASSERT_TRUE(apply(Op::copy, cast.view(), x.view(), cast.view()).ok());
    Tensor expected = run(*kernel_tables()[0], cast);
    for (int64_t i = 0; result != DType::float32 && i < x.count(); ++i) {
      const auto bits =
          static_cast<uint64_t>(static_cast<__int128>(GetParam().exact(value_of(result, x.at(i)))));
      std::memcpy(expected.at(i), &bits, size_of(result));
    }
    for (const KernelTable* table : kernel_tables())
      EXPECT_TRUE(has_same_memory(run(*table, x), expected))
          << table->name << " " << name_of(x.dtype());
  }
}

INSTANTIATE_TEST_SUITE_P(Each, UnaryOps, testing::ValuesIn(kOracles),
                         [](const auto& info) { return detail::info_of(info.param.op).name; });

TEST(UnaryOracles, CoverTheTable) {
  size_t count = 0;
  for (const detail::OpInfo& row : detail::kOpInfos) count += row.operands.count() == 1 ? 1 : 0;
  EXPECT_EQ(count, std::size(kOracles));
}

}  // namespace
}  // namespace lanewise::test
