// The ops of three operands on each CPU path, against long double and the C library.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

using detail::narrow;

constexpr int kValue = -3;

template <class T>
T formula(Op op, T a, T b, T c) {
  if (op == Op::lerp) return std::fabs(c) < 0.5 ? std::fma(c, b - a, a) : std::fma(c - 1, b - a, b);
  return op == Op::addcmul ? std::fma(kValue * b, c, a) : a + kValue * b / c;
}

template <class T>
T oracle(Op op, T a, T b, T c) {
  if (op == Op::where) return a != 0 ? b : c;
  if constexpr (std::is_integral_v<T>) {
    if (op == Op::clamp) return std::min(std::max(a, b), c);
    const auto wide = [](T x) { return static_cast<uint64_t>(x); };
    return static_cast<T>(op == Op::affine ? wide(a) * wide(b) + wide(c)
                                           : wide(a) + kValue * wide(b) * wide(c));
  } else {
    if (op == Op::clamp) return std::isnan(b) || std::isnan(c) ? NAN : std::min(std::max(a, b), c);
    if (op == Op::affine) return std::fma(a, b, c);
    const T usual = formula(op, a, b, c);
    if (std::isfinite(usual) || (op == Op::addcdiv && std::isinf(a))) return usual;
    // Each formula is linear in a and b. Where b does not count, a must not lose a bit.
    const bool drops_b = op == Op::addcmul ? c == 0 : op == Op::addcdiv && std::isinf(c);
    const T scaled = drops_b ? formula(op, a, b / 8, c) : 8 * formula(op, a / 8, b / 8, c);
    return std::isnan(scaled) ? usual : scaled;
  }
}

class Ternary : public testing::TestWithParam<Op> {};

TEST_P(Ternary, EachDTypeWithEachMixOfRowsAndColumns) {
  const Op op = GetParam();
  const Sizes shape{6, 547};  // Whole streamed pieces and a tail.
  Random random(9);
  Options options;
  options.value = kValue;
  for (int variant = 0; variant < 7 * detail::kRealDTypeCount; ++variant) {
    const DType dtype = dtype_at(variant);
    std::vector<Tensor> in;
    for (int i = 0; i < 3; ++i) {
      const bool is_column = (variant / detail::kRealDTypeCount >> i & 1) != 0;
      in.emplace_back(op == Op::where && i == 0 ? DType::boolean : dtype,
                      is_column ? Sizes{6, 1} : shape)
          .fill(random, false);
    }
    if (!result_of(op, views_of(in)).ok()) continue;
    Tensor expected(dtype, shape);
    with_stored_type(dtype, [&](auto type) {
      using T = decltype(type);
      for (int64_t i = 0; i < expected.count(); ++i) {
        const auto get = [&](int k) {
          return static_cast<detail::Wide<T>>(value_of(in[k].dtype(), in[k].at(i, shape)));
        };
        detail::store(expected.at(i), narrow<T>(oracle(op, get(0), get(1), get(2))));
      }
    });
    for (const KernelTable* path : kernel_tables()) {
      KernelTable table = *path;
      if (random() % 2 == 0) table.streaming_bytes = [] { return detail::Index{0}; };
      Tensor out(dtype, shape);
      ASSERT_TRUE(apply_all_on(table, op, views_of(in), out.view(), options).ok());
      ASSERT_TRUE(has_same_memory(out, expected)) << table.name << " variant " << variant;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Ternary,
                         testing::Values(Op::where, Op::clamp, Op::lerp, Op::addcmul, Op::addcdiv,
                                         Op::affine),
                         [](const auto& op) { return detail::info_of(op.param).name; });

TEST(MaskedScatter, TakesTheSourceInTurnAndReadsNoFurther) {
  Random random(6);
  for (int round = 0; round < 8 * detail::kRealDTypeCount; ++round) {
    const DType dtype = dtype_at(round);
    Tensor self(dtype, {round % 8 == 0 ? 70001 : 331});
    Tensor mask(DType::boolean, {self.count()});
    int64_t count = 0;
    for (int64_t i = 0; i < mask.count(); ++i) {
      *mask.at(i) =
          static_cast<char>(static_cast<int>(random() % 7) < round % 8 ? 1 + random() % 255 : 0);
      count += *mask.at(i) != 0 ? 1 : 0;
    }
    Tensor source(dtype, {count});
    self.fill(random, false);
    source.fill(random, false);
    Tensor expected = self;
    for (int64_t i = 0, taken = 0; i < mask.count(); ++i) {
      if (*mask.at(i) != 0) std::memcpy(expected.at(i), source.at(taken++), size_of(dtype));
    }
    for (const KernelTable* table : kernel_tables()) {
      Tensor out = self;
      ASSERT_TRUE(apply_all_on(*table, Op::masked_scatter, {out.view(), mask.view(), source.view()},
                               out.view())
                      .ok());
      ASSERT_TRUE(out.bytes() == expected.bytes()) << table->name << " round " << round;
    }
  }
}

}  // namespace
}  // namespace lanewise::test
