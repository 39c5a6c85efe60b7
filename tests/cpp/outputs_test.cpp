// Programs with several outputs.
#include <gmock/gmock.h>

#include "lanewise_c.h"
#include "tests/cpp/random_outputs.h"

namespace lanewise::test {
namespace {

using SeveralOutputs = RandomOutputs;

TEST_F(SeveralOutputs, HaveTheBitsOfTheirStepsEvenInPlace) {
  const std::vector<const KernelTable*> tables = kernel_tables();
  int updates = 0;
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    const Sizes most =
        round % 150 == 0 ? Sizes{300, 129} : random_shape(round % 4 == 0 ? 3000 : 200);
    updates += check_outputs(most, [&](const std::string& text, const auto& in, const auto& outs) {
      return fused_on(*tables[round % tables.size()], text, in, outs, {on_three_threads});
    });
  }
  EXPECT_GT(updates, 200);
}

TEST_F(SeveralOutputs, RunFromAPlan) {
  std::vector<char> storage(plan_bytes(""));
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    check_outputs(
        random_shape(1500), [&](const std::string& text, const auto& in, const auto& outs) {
          const auto count = static_cast<int>(in.size());
          const auto output_count = static_cast<int>(outs.size());
          std::vector<const void*> from(count);
          std::vector<void*> to(output_count);
          for (int i = 0; i < count; ++i) from[i] = in[i].data;
          for (int i = 0; i < output_count; ++i) to[i] = outs[i].data;
          const Result<const Plan*> plan = prepare(text.c_str(), in.data(), count, outs.data(),
                                                   output_count, {storage.data(), storage.size()});
          return run(plan.value(), from.data(), count, to.data(), output_count);
        });
  }
}

TEST_F(SeveralOutputs, AreNamedInAnErrorAndAllLeftAlone) {
  const int64_t two[] = {2};
  const int64_t three[] = {3};
  const int64_t still[] = {0};
  float memory[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const MutableView x{memory, DType::float32, two};
  const MutableView y{memory + 2, DType::float32, two};
  const MutableView z{memory + 4, DType::float32, two};
  const auto refuses = [&](const MutableView& second, const View& other, const char* message) {
    const View in[] = {x, other};
    const MutableView outs[] = {z, second};
    EXPECT_THAT(fused_multi("2 float32; neg x0; abs x1; out t1 t0", in, 2, outs, 2).message(),
                testing::StartsWith(message));
    EXPECT_THAT(memory, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  };
  refuses(z, y, "fused: outputs[0] and outputs[1] share memory");
  refuses({memory + 5, z.dtype, two}, y, "fused: outputs[0] and outputs[1] share memory");
  refuses({memory + 1, z.dtype, two}, y, "fused: outputs[1]: out [2] partly overlaps inputs[0]");
  refuses({memory + 6, z.dtype, two, still}, y, "fused: outputs[1]: out overlaps itself");
  refuses({memory + 6, DType::int32, two}, y,
          "fused: outputs[1]: out must be float32, but is int32");
  refuses({memory + 6}, y, "fused: outputs[1]: out has shape [], but the inputs broadcast to [2]");
  refuses({nullptr, z.dtype, two}, y, "fused: outputs[1]: out has shape [2] but no data");
  refuses(x, {memory, z.dtype, three}, "fused: inputs[0] [2] and inputs[1] [3] do not broadcast");
  const View in = x;
  EXPECT_STREQ(fused_multi("1 float32; neg x0", &in, 1, nullptr, 1).message(),
               "fused: outputs is null");
}

TEST_F(SeveralOutputs, SwapTwoTensorsFromC) {
  const int64_t shape[] = {2};
  float x[] = {1, 2};
  float y[] = {30, 40};
  const lanewise_input in[] = {{x, lanewise_float32, 1, shape, nullptr, {}},
                               {y, lanewise_float32, 1, shape, nullptr, {}}};
  const lanewise_output outs[] = {{x, lanewise_float32, 1, shape, nullptr},
                                  {y, lanewise_float32, 1, shape, nullptr}};
  const char* text = "2 float32; cast x1 float32; cast x0 float32; out t0 t1";
  EXPECT_STREQ(lanewise_fused_multi(text, in, 2, outs, 2, nullptr).message, "");
  EXPECT_THAT(x, testing::ElementsAre(30, 40));
  EXPECT_THAT(y, testing::ElementsAre(1, 2));
  EXPECT_STREQ(lanewise_fused_multi(text, in, 2, outs, -1, nullptr).message,
               "fused: program has 2 outputs, but the call has -1");
}

}  // namespace
}  // namespace lanewise::test
