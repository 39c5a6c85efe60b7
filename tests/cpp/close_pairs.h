// A fixture that makes seeded pairs of tensors for compare, and a way to hold two reports together.
#pragma once

#include "lanewise_text.h"
#include "ops/compare.h"
#include "tests/cpp/random_layouts.h"

namespace lanewise::test {

inline Report report_on(const KernelTable& table, const View& a, const View& b,
                        const Tolerance& tolerance, const Context& context = {}) {
  Report report{};
  detail::ComparePlan plan;
  Status status;
  EXPECT_TRUE(detail::plan_compare(a, b, tolerance, &report, plan, status)) << status.message();
  if (status.ok()) detail::CpuDevice(table, context, scratch_in_turn()).compare(plan, report);
  return report;
}

inline testing::AssertionResult is_same_report(const Report& report, const Report& right) {
  using Words = std::array<int64_t, detail::kReportWords>;
  const auto words = detail::bit_cast<Words>(report);
  const auto wanted = detail::bit_cast<Words>(right);
  const auto at = std::mismatch(words.begin(), words.end(), wanted.begin());
  if (at.first == words.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "word " << at.first - words.begin() << " of\n"
                                     << describe(report) << "\nis not that of\n"
                                     << describe(right);
}

class ClosePairs : public RandomLayouts {
 protected:
  struct Pair {
    Tensor a, b;
    Sizes shape;
    Tolerance tolerance;
  };

  // Most are nearly equal, so that the loops skip blocks, and many have equal differences.
  Pair random_pair(const Sizes& most) {
    const DType first = below(2) == 0 ? dtype_at(9 + below(4)) : any_dtype_at(random_());
    const DType second = below(3) > 0 ? first : any_dtype_at(random_());
    Tensor a = random_layout(first, most, below(4) == 0);
    const View like = a.view();
    const bool is_alike = below(2) == 0;
    Tensor b = is_alike
                   ? Tensor(second, Sizes(like.shape.sizes, like.shape.sizes + like.shape.rank),
                            Sizes(like.strides, like.strides + like.shape.rank))
                   : random_layout(second, most, below(3) == 0);
    const detail::Broadcast whole{{a.view().shape, b.view().shape}};
    Sizes shape;
    for (int back = whole.rank() - 1; back >= 0; --back) shape.push_back(whole.size(back));
    a.fill(random_, false);
    b.fill(random_, false);
    if (below(6) > 0 && !detail::is_float8(first) && !detail::is_float8(second))
      bring_close(a, b, shape);
    return {a, b, shape, random_tolerance()};
  }

  Tolerance random_tolerance() {
    constexpr double kLimits[] = {0, 0, 1e-8, 0x1p-23, 1e-5, 0.01, 0.5, 1};
    const double rtol = kLimits[below(std::size(kLimits))];
    const double atol = below(20) == 0 ? INFINITY : kLimits[below(std::size(kLimits))];
    const int64_t rule = below(4);
    if (rule == 0) return Tolerance::ulps(below(2) == 0 ? below(4) : 1 << 20, below(2) == 0);
    if (rule == 1) return below(6) == 0 ? Tolerance::strict() : Tolerance::symmetric(rtol, atol);
    return Tolerance::asymmetric(below(20) == 0 ? INFINITY : rtol, atol, below(2) == 0);
  }

 private:
  static void set(char* element, DType dtype, double value) {
    const DType part = detail::part_of(dtype);
    with_stored_type(part, [&](auto type) {
      for (int at = 0; at < size_of(dtype); at += size_of(part)) {
        detail::store(element + at, detail::narrow<decltype(type)>(value));
      }
    });
  }

  void bring_close(Tensor& a, Tensor& b, const Sizes& shape) {
    constexpr double kScales[] = {1, 1, 1, 100, 1e-38, 1e-300, 3e38, 0x1p62};
    const double scale = kScales[below(std::size(kScales))];
    const int64_t levels = below(3) == 0 ? 1 + below(3) : 1 << 20;
    const int64_t rarity = int64_t{1} << below(12);
    const int64_t error = below(4);
    const bool grows = below(5) == 0;
    const int64_t count =
        std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
    for (int64_t i = 0; i < count; ++i) {
      const auto level = static_cast<double>(grows ? i : below(2 * levels) - levels);
      const double value = scale * level / static_cast<double>(grows ? count : levels);
      const bool errs = below(rarity) == 0;
      set(b.at(i, shape), b.dtype(), value);
      set(a.at(i, shape), a.dtype(),
          !errs || error == 0 ? value
          : error == 1        ? value * 1.001
                              : value + scale * 1e-6);
      if (errs && error % 3 == 0) *reinterpret_cast<uint8_t*>(a.at(i, shape)) ^= 1 + below(3);
      if (below(2 * count) == 0) set(a.at(i, shape), a.dtype(), below(2) == 0 ? NAN : 7);
    }
  }
};

}  // namespace lanewise::test
