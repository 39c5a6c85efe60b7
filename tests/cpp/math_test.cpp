// pow, atan2, hypot and dist on each CPU path, against the C library in long double.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

using detail::narrow;
using detail::store;

long double truth(Op op, long double a, long double b) {
  // glibc's powl for x87 is wrong for −∞ to the power of −2^63.
  if (op == Op::pow && std::isinf(a))
    return std::pow(static_cast<double>(a), static_cast<double>(b));
  return op == Op::pow ? powl(a, b) : op == Op::atan2 ? atan2l(a, b) : hypotl(a, b);
}

template <class T>
void check_accuracy(Op op, DType dtype) {
  constexpr int64_t kCount = 20011;
  Random random(17);
  const auto uniform = [&random] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  std::vector<T> a(kCount);
  std::vector<T> b(kCount);
  for (int64_t i = 0; i < kCount; ++i) {
    a[i] = edge_heavy<T>(random);
    b[i] = i % 8 == 1 ? static_cast<T>(static_cast<int>(random() % 13) - 6) / 2
                      : edge_heavy<T>(random);
    if (i % 2 == 1) continue;
    // Ratios on both sides of each fold of atan2, and powers over the whole range of the result.
    a[i] = static_cast<T>(i % 4 == 0 ? 0.5 + uniform() : 1 + (uniform() - 0.5) / 1024);
    const double reach = std::log(std::numeric_limits<T>::denorm_min()) / std::log(a[i]);
    b[i] = static_cast<T>((2 * uniform() - 1) * (op == Op::pow ? reach : 2));
  }
  for (T& x : a) x = std::isnan(x) ? NAN : x;  // C treats a signalling NaN apart.
  for (T& x : b) x = std::isnan(x) ? NAN : x;
  std::vector<long double> exact(kCount);
  for (int64_t i = 0; i < kCount; ++i) exact[i] = truth(op, a[i], b[i]);
  const int64_t shape[] = {kCount};
  for (const KernelTable* table : kernel_tables()) {
    std::vector<T> out(kCount);
    ASSERT_TRUE(apply_on(*table, op, View{a.data(), dtype, shape}, View{b.data(), dtype, shape},
                         {out.data(), dtype, shape})
                    .ok());
    for (int64_t i = 0; i < kCount; ++i) {
      ASSERT_LE(ulps_from(exact[i], out[i]), 2)
          << table->name << std::hexfloat << " " << a[i] << ", " << b[i];
    }
  }
}

class Math : public testing::TestWithParam<Op> {};

TEST_P(Math, Float32IsWithin2Ulp) { check_accuracy<float>(GetParam(), DType::float32); }
TEST_P(Math, Float64IsWithin2Ulp) { check_accuracy<double>(GetParam(), DType::float64); }

INSTANTIATE_TEST_SUITE_P(, Math, testing::Values(Op::pow, Op::atan2, Op::hypot),
                         [](const auto& op) { return detail::info_of(op.param).name; });

TEST(Pow, ACommonExponentGivesTheSameBitsAsANumberAndAsATensor) {
  Random random(2);
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    Tensor x(dtype, {531});
    x.fill(random, false);
    for (int halves = -8; halves <= 8; ++halves) {
      Tensor exponents(dtype, {531});
      ASSERT_TRUE(apply(Op::copy, x.view(), halves / 2.0, exponents.view()).ok());
      for (const KernelTable* table : kernel_tables()) {
        Tensor by_number = x;
        Tensor by_tensor = x;
        ASSERT_TRUE(apply_on(*table, Op::pow, x.view(), halves / 2.0, by_number.view()).ok());
        ASSERT_TRUE(apply_on(*table, Op::pow, x.view(), exponents.view(), by_tensor.view()).ok());
        EXPECT_TRUE(has_same_memory(by_number, by_tensor)) << name_of(dtype) << " " << halves;
      }
    }
  }
}

// Runs the pieces backwards, one at a time.
void in_reverse(void* /*pool*/, int64_t count, int64_t /*grain*/, Task task, void* argument) {
  while (count-- > 0) task(count, count + 1, argument);
}

TEST(Dist, IsWithinItsToleranceAndDoesNotDependOnThePathOrTheThreads) {
  Random random(4);
  Tensor a(DType::float64, {301, 333});
  Tensor b(DType::float32, {333});
  for (int64_t i = 0; i < a.count(); ++i)
    store(a.at(i), static_cast<double>(random() % 9973) / 777);
  for (int64_t i = 0; i < b.count(); ++i) store(b.at(i), narrow<float>(random() % 1000) / -7 - 1);
  for (const double p : {2.0, 1.0, 0.0, 3.0, -0.5, HUGE_VAL, -HUGE_VAL}) {
    long double total = p == -HUGE_VAL ? HUGE_VAL : 0;
    for (int64_t i = 0; i < a.count(); ++i) {
      const long double gap = value_of(a.dtype(), a.at(i)) - value_of(b.dtype(), b.at(i % 333));
      const long double term = p == 0   ? 1
                               : p == 1 ? gap
                               : p == 2 ? gap * gap
                               : p == 3 ? gap * gap * gap
                                        : 1 / sqrtl(gap);
      total = !std::isinf(p) ? total + term : p > 0 ? std::max(total, gap) : std::min(total, gap);
    }
    const auto exact = static_cast<double>(p == 0 || std::isinf(p) ? total : powl(total, 1.0L / p));
    Options options;
    options.p = p;
    double first = 0;
    ASSERT_TRUE(apply(Op::dist, a.view(), b.view(), {&first, DType::float64}, options).ok());
    EXPECT_NEAR(first, exact, exact * 1e-13) << p;
    for (const KernelTable* table : kernel_tables()) {
      double again = 0;
      ASSERT_TRUE(apply_on(*table, Op::dist, a.view(), b.view(), {&again, DType::float64}, options,
                           {in_reverse})
                      .ok());
      EXPECT_EQ(again, first) << table->name << " " << p;
    }
  }
}

}  // namespace
}  // namespace lanewise::test
