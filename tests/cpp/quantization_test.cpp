// Quantized formulas. The Python tests hold the two ops against PyTorch's reference.
#include <gmock/gmock.h>

#include <cmath>

#include "lanewise_formula.h"
#include "tests/cpp/program_calls.h"
#include "tests/cpp/random_programs.h"
#include "tests/targets/quantized_formulas.h"

namespace lanewise::test {
namespace {

class Quantized : public RandomPrograms {
 protected:
  // Sizes on each side of those at which tables and vectors are used.
  Sizes random_sizes(int round) {
    const Sizes large[] = {{4200}, {3, 1400}, {1400, 3}, {8, 23, 23}, {9, 521}};
    return round % 4 == 0 ? large[below(std::size(large))] : random_shape(700);
  }
};

// The reference's steps, in plain C.
int expected_of(Op op, const Scales& s, int a, int b) {
  const float x = static_cast<float>(a - s.zero_points[0]) * s.scale(0);
  const float y = static_cast<float>(b - s.zero_points[1]) * s.scale(1);
  if (op == Op::lt || op == Op::ge) return (x < y) == (op == Op::lt) ? 1 : 0;
  if (op == Op::gt || op == Op::le) return (x > y) == (op == Op::gt) ? 1 : 0;
  if (op == Op::eq || op == Op::ne) return (x == y) == (op == Op::eq) ? 1 : 0;
  const float exact = op == Op::add ? x + y : op == Op::sub ? x - y : x * y;
  const auto steps = static_cast<int>(std::nearbyint(exact * static_cast<float>(1.0 / s.scale(2))));
  return std::clamp(steps + s.zero_points[2], s.low, s.high);
}

TEST_F(Quantized, EveryPairOfBytesHasTheReferencesResult) {
  static int8_t expected[256][256];
  for (const Op op : kPairOps) {
    for (int round = 0; round < 10; ++round) {
      const EveryPair call(op, round);
      for (int i = 0; i < 256 * 256; ++i) {
        expected[i / 256][i % 256] = static_cast<int8_t>(
            expected_of(op, call.scales, static_cast<int8_t>(i / 256), static_cast<int8_t>(i)));
      }
      for (const KernelTable* table : kernel_tables()) {
        std::memset(EveryPair::results, 7, sizeof(expected));
        ASSERT_STREQ(
            fused_on(*table, call.text, {call.in[0], call.in[1]}, {call.out}, {}).message(), "");
        ASSERT_EQ(std::memcmp(EveryPair::results, expected, sizeof(expected)), 0)
            << table->name << " " << call.text;
      }
    }
  }
}

TEST_F(Quantized, FormulasHaveTheBitsOfTheirSteps) {
  for (int round = 0; round < 600; ++round) {
    QuantizedFormula formula = random_formula(random_sizes(round));
    const MutableView result = formula.result().view();
    Tensor expected = random_layout(result.dtype, sizes_of(result.shape), false);
    const Tensor blank = expected;
    copy_into(expected, result);
    for (const KernelTable* table : kernel_tables()) {
      Tensor out = blank;
      std::vector<View> in = formula.views();
      if (round % 3 == 0 && in[0].dtype == result.dtype && in[0].shape == result.shape) {
        copy_into(out, in[0]);
        in[0] = out.view();
      }
      ASSERT_STREQ(fused_on(*table, formula.text, in, {out.view()}, {}).message(), "")
          << formula.text;
      ASSERT_TRUE(has_same_memory(out, expected))
          << table->name << " " << round << ": " << formula.text;
    }
  }
}

TEST_F(Quantized, APlanFollowsItsInputsOnThreads) {
  const Context in_three_parts{
      [](void* /*pool*/, int64_t count, int64_t /*grain*/, Task task, void* argument) {
        for (const int64_t part : {2, 0, 1})
          task(count * part / 3, count * (part + 1) / 3, argument);
      }};
  for (int round = 0; round < 12; ++round) {
    QuantizedFormula formula = random_formula(round % 2 == 0 ? Sizes{5, 7001} : Sizes{11000, 3});
    const std::vector<View> in = formula.views();
    const auto count = static_cast<int>(in.size());
    Tensor out(formula.result().dtype(), sizes_of(formula.result().view().shape));
    const MutableView to = out.view();
    std::vector<char> storage(plan_bytes(formula.text.c_str()));
    const Result<const Plan*> plan =
        prepare(formula.text.c_str(), in.data(), count, &to, 1, {storage.data(), storage.size()});
    const void* data[3] = {};
    for (int i = 0; i < count; ++i) data[i] = in[i].data;
    ASSERT_STREQ(run(plan.value(), data, count, &to.data, 1, in_three_parts).message(), "");
    ASSERT_TRUE(has_same_memory(out, formula.result())) << formula.text;
  }
}

TEST_F(Quantized, AFormulaMayEndInAReductionOrSeveralOutputs) {
  for (int round = 0; round < 60; ++round) {
    QuantizedFormula formula = random_formula(random_sizes(round));
    const std::vector<View> in = formula.views();
    const auto count = static_cast<int>(in.size());
    const int steps = static_cast<int>(std::count(formula.text.begin(), formula.text.end(), ';'));
    const std::string last = " t" + std::to_string(steps - 1);
    const View result = formula.result().view();
    Tensor most(result.dtype, {});
    Tensor expected = most;
    ASSERT_TRUE(fused("2 float32; amax x0", &result, 1, expected.view()).ok());
    ASSERT_STREQ(
        fused((formula.text + "; amax" + last).c_str(), in.data(), count, most.view()).message(),
        "");
    EXPECT_TRUE(has_same_memory(most, expected)) << formula.text;

    Tensor own(result.dtype, sizes_of(result.shape));
    Tensor flags(DType::boolean, sizes_of(result.shape));
    const MutableView outs[] = {flags.view(), own.view()};
    std::string both = formula.text;
    both.append("; gt" + last).append(" 0; out t" + std::to_string(steps)).append(last);
    ASSERT_STREQ(fused_multi(both.c_str(), in.data(), count, outs, 2).message(), "");
    EXPECT_TRUE(has_same_memory(own, formula.result())) << both;
    expected =
        op_step(Op::gt, {result, 0}, {}).value();  // NOLINT(bugprone-unchecked-optional-access)
    EXPECT_TRUE(has_same_memory(flags, expected)) << both;
  }
}

TEST_F(Quantized, BadArgumentsLeaveOutUntouched) {
  const int64_t shape[] = {3};
  const float values[] = {0.26F, NAN, 1e9F};
  float scales[] = {0.5F, 0.25F, 1};
  int8_t bytes[] = {9, 9, 9};
  const View x{values, DType::float32, shape};
  const View each{scales, DType::float32, shape};
  const MutableView out{bytes, DType::int8, shape};
  const auto error_of = [&](const Operand& scale, const Options& options = {}) {
    return std::string(apply_ternary(Op::quantize, x, scale, 1, out, options).message());
  };
  Options options;
  options.quant_max = 128;
  EXPECT_EQ(error_of(1, options),
            "quantize: quant_min -128 and quant_max 128 must be in order, and within int8");
  EXPECT_EQ(error_of(-0.5), "quantize: scale must be positive and finite, but has -0.5");
  scales[2] = 0;
  EXPECT_EQ(error_of(each), "quantize: scale must be positive and finite, but has 0");
  EXPECT_THAT(
      evaluate(quantize(x, each, 0, -128, 127, DType::int8), out).message(),
      testing::EndsWith("fused: step 0 (quantize): scale must be positive and finite, but has 0"));
  EXPECT_THAT(evaluate(quantize(x, each + 1, 0, -128, 127, DType::int8), out).message(),
              testing::EndsWith("fused: step 1 (quantize): scale must be an input or a number"));
  EXPECT_STREQ(fused("2 float32; quantize x0 1 0 -inf 5 int8 false", &x, 1, out).message(),
               "fused: expected an integer at byte 27 of program, but found '-inf'");
  EXPECT_EQ(bytes[0] + bytes[1] + bytes[2], 27);

  ASSERT_TRUE(evaluate(quantize(x, 0.1, 1, -100, 100, DType::int8), out).ok());
  EXPECT_EQ(std::vector<int>(bytes, bytes + 3), (std::vector<int>{4, -100, 100}));
  ASSERT_TRUE(evaluate(dequantize(out, 0.5, 1), MutableView{scales, DType::float32, shape}).ok());
  EXPECT_EQ(std::vector<float>(scales, scales + 3), (std::vector<float>{1.5, -50.5, 49.5}));
}

}  // namespace
}  // namespace lanewise::test
