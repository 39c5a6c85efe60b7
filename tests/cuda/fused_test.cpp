// The fused kernel, stepped on the host, against the CPU.
#include "ops/program_call.h"

#include <map>

#include "tests/cpp/random_outputs.h"
#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

using namespace detail::gpu;

constexpr char kPolynomial[] = "1 float32; pow x0 2; mul 3 t0; mul 4 x0; sub t1 t2; add t3 5";

class SteppedFused : public RandomOutputs {
 protected:
  Status run_all(const std::string& text, const std::vector<View>& in, const MutableView* outs) {
    Status status;
    detail::ProgramCall call(in.data(), static_cast<int>(in.size()), status);
    EXPECT_TRUE(call.read(text.data(), text.size()) && call.check_data(device_) &&
                call.run(device_, outs))
        << status.message();
    return status;
  }

  void run(const std::string& text, const std::vector<View>& in, const MutableView& out) {
    EXPECT_TRUE(run_all(text, in, &out).ok());
  }

  testing::AssertionResult agrees(const std::string& text, const std::vector<View>& in,
                                  Tensor out) {
    Tensor expected = out;
    const Status status =
        fused(text.c_str(), in.data(), static_cast<int>(in.size()), expected.view());
    if (!status.ok()) return testing::AssertionFailure() << status.message();
    run(text, in, out.view());
    return has_same_memory(out, expected);
  }

  FusedLaunch& launch() { return std::get<FusedLaunch>(device_.last); }

  std::vector<Instruction> instructions() {
    const Instruction* first = &launch().entry<Instruction>(launch().code);
    const Instruction* last = first;
    while (last->code() != kStop) ++last;
    return {first, last};
  }

  SteppedDevice device_;
};

TEST_F(SteppedFused, RandomProgramsGiveTheBitsOfTheCpu) {
  std::map<int, int> seen;
  for (int round = 0; round < rounds_of(1000); ++round) {
    // Even sizes give runs, and large ones whole chunks.
    const Sizes most =
        round % 4 == 0 ? Sizes{3 + below(6), 4 * (130 + below(50))} : random_shape(600);
    RandomProgram program = random_program(most);
    device_.singles_are_on_host = round % 3 == 0;
    const Tensor out = below(2) == 0 ? Tensor(program.result, program.shape) : random_out(program);
    ASSERT_TRUE(agrees(program.text, program.views(), out)) << round << ": " << program.described();
    if (!std::holds_alternative<FusedLaunch>(device_.last)) continue;
    for (const Instruction op : instructions()) ++seen[op.code()];
  }
  for (int code = kGather; code < kCompute; ++code) {
    EXPECT_TRUE(seen[code] > 0 || code == kCopy) << code;
  }
}

TEST_F(SteppedFused, QuantizedFormulasHaveTheBitsOfTheirSteps) {
  for (int round = 0; round < 60; ++round) {
    QuantizedFormula formula = random_formula(round % 4 == 0 ? Sizes{4, 600} : random_shape(300));
    Tensor out(formula.result().dtype(), sizes_of(formula.result().view().shape));
    run(formula.text, formula.views(), out.view());
    ASSERT_TRUE(has_same_memory(out, formula.result())) << formula.text;
  }
}

TEST_F(SteppedFused, SeveralOutputsHaveTheBitsOfTheirStepsEvenInPlace) {
  int updates = 0;
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    updates += check_outputs(round % 4 == 0 ? Sizes{4, 600} : random_shape(600),
                             [&](const std::string& text, const auto& in, const auto& outs) {
                               return run_all(text, in, outs.data());
                             });
  }
  EXPECT_GT(updates, 20);
}

TEST_F(SteppedFused, ReductionsGiveWhatTheirValuesDoInAnySlabs) {
  const Sizes shapes[] = {{}, {3, 0}, {5000}, {4, 1100}, {1100, 4}, {20, 7, 32}};
  for (int round = 0; round < 300; ++round) {
    RandomReduction reduction =
        random_reduction(round % 5 == 0 ? shapes[round / 5 % 6] : random_shape(600));
    const int64_t count = reduction.program.expected.count();
    device_.most_in_slab = round % 2 == 0 ? 1 << 22 : 4 + count / (1 + below(3));
    device_.singles_are_on_host = round % 3 == 0;
    Tensor out = random_layout(reduction.dtype, reduction.shape, false);
    run(reduction.program.text, reduction.program.views(), out.view());
    ASSERT_TRUE(reduction.is_in(out)) << device_.most_in_slab;
  }
}

TEST_F(SteppedFused, ReadsAndWritesRunsOfEveryDType) {
  for (int index = 0; index < detail::kRealDTypeCount; ++index) {
    const DType dtype = dtype_at(index);
    Tensor whole(dtype, {5, 516});
    Tensor row(dtype, {516});
    Tensor column(dtype, {5, 1});
    for (Tensor* x : {&whole, &row, &column}) x->fill(random_, false);
    for (const std::string widens : {"", "; cast x0 float64; eq t3 t3; where t4 t2 x0"}) {
      const std::string text = "1 float32; lt x1 x2; where t0 x0 x1; add x2 t1" + widens;
      ASSERT_TRUE(agrees(text, {whole.view(), row.view(), column.view()}, whole)) << name_of(dtype);
      EXPECT_TRUE(launch().entry<FusedTensor>(0).is_packed);
      for (const Instruction op : instructions()) {
        EXPECT_NE(op.code(), kGather);
        if (op.code() >= kGather) continue;
        const auto& in = launch().entry<FusedTensor>(op.operand());
        EXPECT_TRUE(in.elements.data == column.at(0) ? in.repeats : in.is_packed);
      }
    }
  }
}

TEST_F(SteppedFused, RunsInPlaceAtEachSideOfAChunk) {
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::int8, DType::float64}) {
    for (const int64_t count : {1, 3, 1023, 1024, 1025, 2047, 2048, 2049, 4101}) {
      Tensor x(dtype, {count});
      x.fill(random_, false);
      Tensor expected = x;
      const View in = x.view();
      ASSERT_TRUE(fused(kPolynomial, &in, 1, expected.view()).ok());
      run(kPolynomial, {in}, x.view());
      ASSERT_TRUE(has_same_memory(x, expected)) << name_of(dtype) << " " << count;
    }
  }
}

TEST_F(SteppedFused, ThePolynomialTakesTenInstructionsAndOneHolder) {
  Tensor x(DType::float32, {4096});
  run(kPolynomial, {x.view()}, x.view());
  EXPECT_EQ(instructions().size(), 10U);
  EXPECT_EQ(launch().shared_bytes, kHolderBytes);
  EXPECT_FALSE(launch().wide);
}

TEST_F(SteppedFused, ProgramsOfEachLengthRunOnEitherSideOfTheSmallArguments) {
  Tensor x(DType::float16, {2100});
  x.fill(random_, false);
  std::string text = "2 float32; neg x0";
  for (int steps = 2; steps <= detail::kMaxSteps; ++steps) {
    text += "; affine t" + std::to_string(steps - 2) + " -1 " + std::to_string(steps);
    ASSERT_TRUE(agrees(text, {x.view()}, x)) << steps;
    EXPECT_TRUE(launch().is_small() || steps > 48) << steps;
    EXPECT_EQ(launch().wide, !launch().is_small()) << steps;
  }
  EXPECT_FALSE(launch().is_small());
}

TEST_F(SteppedFused, TheMostInputsRunWithDimensionsThatDoNotMerge) {
  for (const int rank : {2, 12}) {
    const Sizes shape(rank, 2);
    Sizes reversed;
    for (int d = 0; d < rank; ++d) reversed.push_back(int64_t{1} << d);
    std::vector<Tensor> in;
    std::string text = "2 float32; neg x0";
    for (int i = 0; i < detail::kMaxInputs; ++i) {
      in.emplace_back(DType::int16, shape, i % 2 == 0 ? Sizes{} : reversed).fill(random_, false);
      text += "; sub x" + std::to_string(i) + " t" + std::to_string(i);
    }
    std::vector<View> views;
    views.reserve(in.size());
    for (Tensor& x : in) views.push_back(x.view());
    ASSERT_TRUE(agrees(text, views, in[0])) << rank;
    EXPECT_EQ(launch().is_small(), rank == 2);
  }
}

TEST_F(SteppedFused, IntegerDivisionByZeroGivesZero) {
  const int64_t shape[] = {3};
  const int32_t values[] = {7, 0, -7};
  for (const char* text : {"1 float32; floor_divide x0 0", "1 float32; remainder 14 x0",
                           "1 float32; sub x0 x0; trunc_divide x0 t0"}) {
    std::vector<int32_t> out(3, 1);
    run(text, {{values, DType::int32, shape}}, {out.data(), DType::int32, shape});
    EXPECT_EQ(out, std::vector<int32_t>(3, 0)) << text;
  }
}

TEST_F(SteppedFused, AReductionReachesPositionsPast32BitsAndStopsEarly) {
  constexpr int64_t kSide = 70000;
  Tensor column(DType::uint8, {kSide, 1});
  Tensor row(DType::uint8, {kSide});
  *column.at(kSide - 1) = *row.at(kSide - 1) = 0;
  const char* text = "1 float32; logical_or x0 x1; logical_not t0; ne t0 t1; equal t0 t2";
  const std::vector<View> in = {column.view(), row.view()};
  bool verdict = false;
  device_.only_selects = true;
  run(text, in, {&verdict, DType::boolean});
  ASSERT_TRUE(launch().wide);

  // With a block for each chunk, only the last meets both zeros.
  FusedLaunch spread = launch();
  spread.blocks = (spread.count - 1) / (kHolderBytes / sizeof(uint64_t)) + 1;
  step_block(spread, spread.blocks - 2);
  EXPECT_TRUE(verdict);
  step_block(spread, spread.blocks - 1);
  EXPECT_FALSE(verdict);
  step_grid(launch());  // This would take minutes if the blocks did not stop.
}

}  // namespace
}  // namespace lanewise::test
