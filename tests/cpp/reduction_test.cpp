// Programs that end in a reduction.
#include <gmock/gmock.h>

#include "tests/cpp/random_reductions.h"

namespace lanewise::test {
namespace {

class Reductions : public RandomReductions {
 protected:
  // Every path, with threads and without, has to give the same bits.
  void check(const Sizes& most) {
    RandomReduction reduction = random_reduction(most);
    RandomProgram& program = reduction.program;
    const Tensor blank = random_layout(reduction.dtype, reduction.shape, false);
    Tensor first = blank;
    const std::vector<View> in = program.views();
    ASSERT_STREQ(
        fused(program.text.c_str(), in.data(), static_cast<int>(in.size()), first.view()).message(),
        "")
        << program.described();
    ASSERT_TRUE(reduction.is_in(first));
    for (const KernelTable* table : kernel_tables()) {
      Tensor out = blank;
      ASSERT_TRUE(fused_on(*table, program.text, in, {out.view()}, {on_three_threads}).ok());
      ASSERT_TRUE(has_same_memory(out, first)) << table->name << " " << program.described();
    }
  }
};

TEST_F(Reductions, GiveWhatTheirValuesDo) {
  for (int round = 0; round < 1500 && !HasFailure(); ++round)
    check(random_shape(round % 8 == 0 ? 5000 : 300));
}

TEST_F(Reductions, RunManyTilesAndShares) {
  const Sizes shapes[] = {{140001},        {40000, 3},    {600, 229},  {5, 29001},
                          {170, 33, 4, 5}, {3, 25000, 2}, {40, 50, 64}};
  for (int round = 0; round < rounds_of(63) && !HasFailure(); ++round)
    check(shapes[round % std::size(shapes)]);
}

TEST_F(Reductions, TakeEmptyAndSingleTensors) {
  const Sizes shapes[] = {{},     {1},       {1, 1, 1}, {0},
                          {3, 0}, {0, 5, 1}, {2, 0, 3}, Sizes(kMaxRank, 1)};
  for (int round = 0; round < 600 && !HasFailure(); ++round)
    check(shapes[round % std::size(shapes)]);
}

TEST_F(Reductions, KeepWhatCancellationWouldLose) {
  const int64_t shape[] = {4001};
  std::vector<double> doubles(4001, 0x1p300);
  std::vector<float> floats(4001, 1e9F);
  for (int i = 0; i < 2000; ++i) doubles[i] *= -1, floats[i] *= -1;
  doubles[2000] = floats[2000] = 0.25;
  for (const KernelTable* table : kernel_tables()) {
    double sum = 0;
    float single = 0;
    EXPECT_TRUE(fused_on(*table, "2 float32; sum x0", {{doubles.data(), DType::float64, shape}},
                         {{&sum, DType::float64}})
                    .ok());
    EXPECT_TRUE(
        fused_on(*table, "2 float32; sum x0", {{floats.data(), DType::float32, shape}}, {{&single}})
            .ok());
    EXPECT_EQ(sum, 0.25);
    EXPECT_EQ(single, 0.25);
  }
}

// Every value would take hours.
TEST_F(Reductions, AnyAndAllStopAtTheValueThatDecides) {
  const int64_t shape[] = {sizeof(void*) == 8 ? int64_t{1} << 44 : 1 << 30};
  const int64_t still[] = {0};
  const float one = 1;
  for (const KernelTable* table : kernel_tables()) {
    for (const bool is_any : {true, false}) {
      bool result = !is_any;
      const char* text = is_any ? "2 float32; lt x0 2; any t0" : "2 float32; gt x0 2; all t0";
      ASSERT_TRUE(fused_on(*table, text, {{&one, DType::float32, shape, still}},
                           {{&result, DType::boolean}}, {on_three_threads})
                      .ok());
      EXPECT_EQ(result, is_any);
    }
  }
}

TEST_F(Reductions, TakeAnyByteButZeroAsTrue) {
  const int64_t shape[] = {67, 2};
  const std::vector<uint8_t> bytes(134, 0x82);
  const View x{bytes.data(), DType::boolean, shape};
  for (const KernelTable* table : kernel_tables()) {
    int64_t counts[2] = {};
    uint8_t truth = 0;
    EXPECT_TRUE(
        fused_on(*table, "2 float32; sum x0 0", {x}, {{counts, DType::int64, {shape + 1, 1}}})
            .ok());
    EXPECT_THAT(counts, testing::Each(67));
    EXPECT_TRUE(fused_on(*table, "2 float32; sum x0", {x}, {{counts, DType::int64}}).ok());
    EXPECT_EQ(counts[0], 134);
    EXPECT_TRUE(fused_on(*table, "2 float32; amax x0", {x}, {{&truth, DType::boolean}}).ok());
    EXPECT_EQ(truth, 1);
  }
}

TEST_F(Reductions, FindAZeroDivisorAfterTheValueThatDecides) {
  Tensor x(DType::int32, {70001});
  detail::store(x.at(70000), 1);
  for (const KernelTable* table : kernel_tables()) {
    bool result = false;
    const char* text = "2 float32; sub x0 1; floor_divide x0 t0; any t1";
    EXPECT_EQ(
        fused_on(*table, text, {x.view()}, {{&result, DType::boolean}}, {on_three_threads}).code(),
        Code::division_by_zero);
    EXPECT_FALSE(result);
  }
}

TEST_F(Reductions, RunFromAPlan) {
  std::vector<char> storage(plan_bytes(""));
  for (int round = 0; round < 100; ++round) {
    RandomReduction reduction =
        random_reduction(round % 20 == 0 ? Sizes{3, 0} : random_shape(2000));
    Tensor out = random_layout(reduction.dtype, reduction.shape, false);
    const MutableView to = out.view();
    const std::vector<View> in = reduction.program.views();
    const auto count = static_cast<int>(in.size());
    const Result<const Plan*> plan = prepare(reduction.program.text.c_str(), in.data(), count, &to,
                                             1, {storage.data(), storage.size()});
    std::vector<const void*> data;
    data.reserve(count);
    for (const View& x : in) data.push_back(x.data);
    ASSERT_STREQ(run(plan.value(), data.data(), count, &to.data, 1).message(), "");
    ASSERT_TRUE(reduction.is_in(out));
  }
}

}  // namespace
}  // namespace lanewise::test
