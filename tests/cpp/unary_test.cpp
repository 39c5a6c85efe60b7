// The ops of one operand on each CPU path, against long double and the C library.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

struct Oracle {
  Op op;
  long double (*exact)(long double);
  long double most_ulps;  // For float32 and float64. Half of one is correctly rounded.
};

#define EXACT(expression) [](long double x) -> long double { return expression; }

const Oracle kOracles[] = {
    {Op::neg, EXACT(-x), 0},
    {Op::abs, fabsl, 0},
    {Op::sqrt, sqrtl, 0.5},
    {Op::exp, expl, 2},
    {Op::sign, EXACT((x > 0) - (x < 0)), 0},
    {Op::square, EXACT((x * x)), 0.5},
    {Op::reciprocal, EXACT(1 / x), 0.5},
    {Op::floor, floorl, 0},
    {Op::ceil, ceill, 0},
    {Op::round, rintl, 0},
    {Op::trunc, truncl, 0},
    {Op::relu, EXACT(x < 0 ? 0 : x), 0},
    {Op::logical_not, EXACT(x == 0), 0},
    {Op::bitwise_not, EXACT(-x - 1), 0},
    {Op::isnan, EXACT(std::isnan(x)), 0},
    {Op::isinf, EXACT(std::isinf(x)), 0},
    {Op::isfinite, EXACT(std::isfinite(x)), 0},
    {Op::expm1, expm1l, 2},
    {Op::log, logl, 2},
    {Op::log1p, log1pl, 2},
    {Op::sin, sinl, 2},
    {Op::cos, cosl, 2},
    {Op::tanh, tanhl, 2},
    {Op::erf, erfl, 2},
    {Op::rsqrt, EXACT(1 / sqrtl(x)), 2},
    {Op::sigmoid, EXACT(1 / (1 + expl(-x))), 4},
    {Op::silu, EXACT(x / (1 + expl(-x))), 4},
    {Op::gelu, EXACT(x / 2 * erfcl(-x / sqrtl(2))), 2},
    {Op::gelu_tanh, EXACT(x / (1 + expl(-sqrtl(8 / M_PIl) * x * (1 + 0.044715L * x * x)))), 2},
};

#undef EXACT

class UnaryOps : public testing::TestWithParam<Oracle> {
 protected:
  static constexpr int64_t kCount = 20011;

  Tensor run(const KernelTable& table, Tensor& x) {
    Tensor out(result_of(GetParam().op, {x.view()}).value(), {x.count()});
    EXPECT_STREQ(apply_all_on(table, GetParam().op, {x.view()}, out.view()).message(), "");
    return out;
  }

  bool takes(DType dtype) const { return result_of(GetParam().op, {View{nullptr, dtype}}).ok(); }

  // The error of gelu counts in ULPs of its operand, since for a negative one its terms cancel.
  template <class T>
  long double error_at(T x, long double actual) const {
    const long double exact = GetParam().exact(x);
    const bool is_gelu = GetParam().op == Op::gelu || GetParam().op == Op::gelu_tanh;
    if (!is_gelu || !std::isfinite(x) || x == 0) return ulps_from(exact, static_cast<T>(actual));
    return fabsl(actual - exact) / (std::fabs(x) - std::nextafter(std::fabs(x), T{0}));
  }

  // A quarter is edge values and any bits. The rest is even steps over three ranges, so that whole
  // blocks stay on a fast path; the widest is that in which exp is finite.
  template <class T>
  void check_accuracy(DType dtype) {
    ASSERT_EQ(takes(dtype), GetParam().op != Op::bitwise_not);
    if (!takes(dtype)) return;
    constexpr int64_t kPart = kCount / 4;
    Tensor x(dtype, {kCount});
    x.fill(random_, false);
    const double reaches[] = {1.7, 11, -1.01 * std::log(std::numeric_limits<T>::denorm_min())};
    for (int64_t i = 0; i < 3 * kPart; ++i) {
      const auto step = static_cast<double>(2 * (i % kPart) - kPart);
      detail::store(x.at(i), static_cast<T>(reaches[i / kPart] * step / kPart));
    }
    Tensor out = run(*kernel_tables()[0], x);
    for (int64_t i = 0; i < kCount; ++i) {
      const auto value = detail::load<T>(x.at(i));
      ASSERT_LE(error_at(value, value_of(out.dtype(), out.at(i))), GetParam().most_ulps)
          << std::hexfloat << value;
    }
    // An element has the same bits beside any neighbour, and in place.
    for (int64_t i = 0; i < kCount; i += 700) {
      detail::store(x.at(i), std::numeric_limits<T>::infinity());
      Tensor lone(dtype, {1});
      std::memcpy(lone.at(0), x.at(i), sizeof(T));
      std::memcpy(out.at(i), run(*kernel_tables()[0], lone).at(0), size_of(out.dtype()));
    }
    for (const KernelTable* table : kernel_tables()) {
      EXPECT_TRUE(has_same_memory(run(*table, x), out)) << table->name;
      if (out.dtype() != dtype) continue;
      Tensor own = x;
      ASSERT_TRUE(apply_all_on(*table, GetParam().op, {own.view()}, own.view()).ok());
      EXPECT_TRUE(has_same_memory(own, out)) << table->name;
    }
  }

  Random random_{14};
};

TEST_P(UnaryOps, Float32IsAccurate) { check_accuracy<float>(DType::float32); }
TEST_P(UnaryOps, Float64IsAccurate) { check_accuracy<double>(DType::float64); }

TEST_P(UnaryOps, Every16BitFloatComputesInFloat32AndRoundsOnce) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    if (!takes(dtype)) continue;
    Tensor x(dtype, {1 << 16});
    Tensor wide(DType::float32, {1 << 16});
    char* bits = x.at(0);
    for (int64_t i = 0; i < 1 << 16; ++i) detail::store<uint16_t>(bits + 2 * i, i);
    ASSERT_TRUE(apply(Op::copy, wide.view(), x.view(), wide.view()).ok());
    Tensor expected(result_of(GetParam().op, {x.view()}).value(), {1 << 16});
    Tensor results = run(*kernel_tables().back(), wide);
    ASSERT_TRUE(apply(Op::copy, expected.view(), results.view(), expected.view()).ok());
    for (const KernelTable* table : kernel_tables()) {
      EXPECT_TRUE(has_same_memory(run(*table, x), expected))
          << table->name << " " << name_of(dtype);
    }
  }
}

TEST_P(UnaryOps, IntegersWrapOrBecomeTheDefaultFloat) {
  const Op op = GetParam().op;
  for (int index = 0; index <= static_cast<int>(DType::int64); ++index) {
    Tensor x(dtype_at(index), {131});
    const bool is_activation = op == Op::silu || op == Op::gelu || op == Op::gelu_tanh;
    ASSERT_TRUE(index == 0 || takes(x.dtype()) != is_activation);
    if (!takes(x.dtype())) continue;
    x.fill(random_, false);
    const DType result = result_of(op, {x.view()}).value();
    Tensor expected(result, {131});
    ASSERT_TRUE(apply(Op::copy, expected.view(), x.view(), expected.view()).ok());
    if (result == DType::float32) expected = run(*kernel_tables()[0], expected);
    for (int64_t i = 0; result != DType::float32 && i < x.count(); ++i) {
      const auto wrapped = [](long double y) {
        return static_cast<uint64_t>(static_cast<__int128>(y));
      };
      const long double value = value_of(x.dtype(), x.at(i));
      // No long double holds every square, and a bool has one bit to flip.
      const uint64_t bits = op == Op::square ? wrapped(value) * wrapped(value)
                            : op == Op::bitwise_not && index == 0
                                ? 1 - wrapped(value)
                                : wrapped(GetParam().exact(value));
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
