// prepare and run, in C++ and in C, against apply and against programs run step by step.
#include <gmock/gmock.h>

#include "lanewise_c.h"
#include "tests/cpp/random_programs.h"

namespace lanewise::test {
namespace {

using testing::HasSubstr;

// Copies of some views' layouts, which it spoils once prepare has seen them.
class SpoiledLayouts {
 public:
  ~SpoiledLayouts() {
    for (Sizes& each : arrays_) std::fill(each.begin(), each.end(), -1);
  }

  MutableView without_data(const View& x) {
    const int64_t* sizes = arrays_.emplace_back(sizes_of(x.shape)).data();
    return {nullptr,
            x.dtype,
            {sizes, x.shape.rank},
            arrays_.emplace_back(x.strides, x.strides + x.shape.rank).data()};
  }

 private:
  std::vector<Sizes> arrays_;
};

class Plans : public RandomPrograms {
 protected:
  Memory storage(size_t bytes) {
    bytes_.assign(bytes + 1, 0x5a);
    return {&bytes_[1], bytes};
  }

  Status run_on(const Plan* plan, const std::vector<const void*>& in, void* out) {
    const Memory* scratch = scratch_in_turn();
    return run(plan, in.data(), static_cast<int>(in.size()), &out, 1, {on_three_threads},
               scratch != nullptr ? *scratch : Memory());
  }

  const Plan* plan_for(Op op, const std::vector<Operand>& in, const MutableView& out) {
    const Result<const Plan*> plan =
        prepare(op, in.data(), static_cast<int>(in.size()), &out, 1, storage(plan_bytes(op)));
    EXPECT_STREQ(plan.status().message(), "");
    return plan.value();
  }

  std::vector<char> bytes_;
};

TEST_F(Plans, GiveWhatApplyGivesForEachNewData) {
  const Scalar numbers[] = {2, -3, 0, 0.1, true, 70000};
  int ran = 0;
  for (int round = 0; round < 4000; ++round) {
    const Op op = any_op_at(random_());
    const detail::OpInfo& row = detail::info_of(op);
    if (op == Op::masked_scatter) continue;
    const Sizes most = random_shape(round % 50 == 0 ? 70000 : 300);
    const DType usual = any_dtype_at(random_());
    std::vector<Tensor> tensors;
    for (int i = 0; i < row.operands.count(); ++i) {
      const DType dtype = i == row.operands.mask ? DType::boolean
                          : below(4) == 0        ? dtype_at(random_())
                                                 : usual;
      tensors.push_back(random_layout(dtype, below(5) == 0 ? Sizes{} : most, i > 0));
    }
    std::vector<Operand> in = views_of(tensors);
    if (in.size() > 1 && below(4) == 0) in.back() = numbers[below(std::size(numbers))];
    Options options;
    options.alpha = options.value = 1 + below(2);
    const bool is_whole = !row.reduces() && in[0].shape().rank > 0;
    const Tensor blank = random_layout(result_of(op, in).value(), is_whole ? most : Sizes{}, false);
    Tensor out = blank;

    const Result<const Plan*> plan = [&] {
      SpoiledLayouts layouts;
      std::vector<Operand> described = in;
      for (Operand& x : described) x = x.is_scalar() ? x : layouts.without_data(x.view());
      const MutableView to = layouts.without_data(out.view());
      return prepare(op, described.data(), static_cast<int>(in.size()), &to, 1,
                     storage(plan_bytes(op)), options);
    }();
    for (const bool without_zeros : {true, false}) {
      std::vector<const void*> data;
      for (size_t i = 0; i < in.size(); ++i) {
        tensors[i].fill(random_, without_zeros);
        data.push_back(in[i].is_scalar() ? nullptr : in[i].view().data);
      }
      Tensor expected = out = blank;
      const Status wanted = apply_all(op, in, expected.view(), options);
      ASSERT_TRUE(plan.ok() || !wanted.ok()) << plan.status().message();
      if (!plan.ok()) break;
      ASSERT_STREQ(run_on(plan.value(), data, out.view().data).message(), wanted.message());
      ASSERT_TRUE(has_same_memory(out, expected)) << described(op, in);
      ran += wanted.ok() ? 1 : 0;
    }
  }
  EXPECT_GT(ran, 2000);
}

TEST_F(Plans, RunProgramsWithoutTheirText) {
  for (int round = 0; round < 300; ++round) {
    RandomProgram program = random_program(random_shape(round % 50 == 0 ? 70000 : 300));
    Tensor out = random_out(program);
    Tensor expected = program.expected_in(out);
    std::vector<const void*> data;
    const Result<const Plan*> plan = [&, text = program.text] {
      SpoiledLayouts layouts;
      std::vector<View> in = program.views();
      for (View& x : in) data.push_back(std::exchange(x, layouts.without_data(x)).data);
      const MutableView to = layouts.without_data(out.view());
      return prepare(text.c_str(), in.data(), static_cast<int>(in.size()), &to, 1,
                     storage(plan_bytes(text.c_str())));
    }();
    ASSERT_STREQ(plan.status().message(), "");
    ASSERT_STREQ(run_on(plan.value(), data, out.view().data).message(), "");
    ASSERT_TRUE(has_same_memory(out, expected)) << program.described();
  }
}

constexpr int64_t kFour[] = {4};
constexpr MutableView kIntegers{nullptr, DType::int32, kFour};

TEST_F(Plans, RefuseBadPointersAndLeaveTheOutput) {
  int32_t x[] = {8, 6, 4, 2, 1};
  const int32_t zero[] = {1, 1, 0, 1};
  const Plan* plan = plan_for(Op::floor_divide, {kIntegers, kIntegers}, kIntegers);
  const auto message = [&](const std::vector<const void*>& in, void* out) -> std::string {
    return run_on(plan, in, out).message();
  };
  EXPECT_EQ(message({x, nullptr}, x), "floor_divide: other has shape [4] but no data");
  EXPECT_EQ(message({x, x}, nullptr), "floor_divide: out has shape [4] but no data");
  EXPECT_EQ(message({x, x + 1}, x),
            "floor_divide: out [4] partly overlaps other [4]; copy that input first");
  EXPECT_EQ(message({x}, x), "floor_divide: the plan has 2 inputs, but was given 1");
  EXPECT_THAT(message({x, zero}, x), HasSubstr("other (int32, shape [4]) holds a 0"));
  EXPECT_EQ(run_on(nullptr, {x, x}, x).code(), Code::invalid_argument);
  EXPECT_THAT(x, testing::ElementsAre(8, 6, 4, 2, 1));
  EXPECT_EQ(message({x, x}, x), "");
  EXPECT_THAT(x, testing::ElementsAre(1, 1, 1, 1, 1));
}

TEST_F(Plans, SayHowMuchStorageTheyTake) {
  const Operand in[] = {kIntegers, 2};
  const Status status = prepare(Op::add, in, 2, &kIntegers, 1, storage(8)).status();
  EXPECT_EQ(status.code(), Code::limit_exceeded);
  EXPECT_THAT(bytes_, testing::Each(0x5a));
  const size_t bytes =
      std::stoul(std::string(status.message()).substr(sizeof("add: the plan takes")));
  EXPECT_LT(bytes, plan_bytes(Op::add));
  EXPECT_FALSE(prepare(Op::add, in, 2, &kIntegers, 1, storage(bytes - 1)).ok());
  EXPECT_TRUE(prepare(Op::add, in, 2, &kIntegers, 1, storage(bytes)).ok());
}

TEST_F(Plans, AreRefusedForFaultsThatShowWithoutData) {
  const auto message = [&](Op op, const std::vector<Operand>& in, int outputs) -> std::string {
    return prepare(op, in.data(), static_cast<int>(in.size()), &kIntegers, outputs,
                   storage(plan_bytes(op)))
        .status()
        .message();
  };
  EXPECT_THAT(message(Op::remainder, {kIntegers, 0}, 1), HasSubstr("remainder: ZeroDivisionError"));
  EXPECT_EQ(message(Op::add, {kIntegers, 1}, 2), "add: has 1 output, but was given 2");
  EXPECT_EQ(message(Op::add, {kIntegers}, 1), "add: takes 2 operands, but was given 1");
  EXPECT_THAT(message(Op::add, {}, 1), HasSubstr("count is 0"));
  EXPECT_THAT(message(Op::masked_scatter, {kIntegers, true, kIntegers}, 1),
              HasSubstr("only an elementwise op"));
}

TEST_F(Plans, WorkInC) {
  float x[] = {1, 4, 9, 16};
  const lanewise_input in[] = {{nullptr, lanewise_float32, 1, kFour, nullptr, {}},
                               {nullptr, 0, 0, nullptr, nullptr, lanewise_real(4)}};
  const lanewise_output out{nullptr, lanewise_float32, 1, kFour, nullptr};
  const void* const from[] = {x, nullptr};
  void* const to[] = {x};
  const lanewise_plan* plan = nullptr;
  Memory room = storage(lanewise_plan_bytes(lanewise_op_mul));
  EXPECT_STREQ(
      lanewise_prepare(lanewise_op_mul, in, 2, &out, 1, nullptr, {room.data, room.bytes}, &plan)
          .message,
      "");
  EXPECT_STREQ(lanewise_run(plan, from, 2, to, 1, nullptr, nullptr).message, "");
  EXPECT_THAT(x, testing::ElementsAre(4, 16, 36, 64));

  const char* text = "1 float32; sqrt x0; neg t0";
  room = storage(lanewise_fused_plan_bytes(text));
  EXPECT_STREQ(lanewise_prepare_fused(text, in, 1, &out, 1, {room.data, room.bytes}, &plan).message,
               "");
  EXPECT_STREQ(lanewise_run(plan, from, 1, to, 1, nullptr, nullptr).message, "");
  EXPECT_THAT(x, testing::ElementsAre(-2, -4, -6, -8));
  EXPECT_EQ(lanewise_prepare_fused(text, in, 1, &out, 1, {room.data, room.bytes}, nullptr).code,
            lanewise_invalid_argument);
}

}  // namespace
}  // namespace lanewise::test
