// Every kind of call on a thread with a stack of 64 KiB.
#include <pthread.h>

#include "tests/cpp/random_reductions.h"

namespace lanewise::test {
namespace {

constexpr size_t kStackBytes = size_t{64} * 1024;

// What a thread takes before the call, and a caller beside it.
constexpr size_t kCallerBytes = 4096;

// The thread has more, since some systems allow no less. Paint shows how much of it was used.
template <class Call>
size_t stack_used_by(Call call) {
  constexpr uint64_t kPaint = 0xc5a3c5a3c5a3c5a3;
  std::vector<uint64_t> stack(4 * kStackBytes / sizeof(kPaint), kPaint);
  struct Thread {
    Call& call;
    const void* top;
  } thread{call, nullptr};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), 4 * kStackBytes);
  pthread_t handle{};
  const auto start = [](void* argument) -> void* {
    static_cast<Thread*>(argument)->top = __builtin_frame_address(0);
    static_cast<Thread*>(argument)->call();
    return nullptr;
  };
  EXPECT_EQ(pthread_create(&handle, &attributes, start, &thread), 0);
  pthread_join(handle, nullptr);
  pthread_attr_destroy(&attributes);
  const auto deepest =
      std::find_if(stack.begin(), stack.end(), [=](uint64_t word) { return word != kPaint; });
  return static_cast<const char*>(thread.top) - reinterpret_cast<const char*>(&*deepest);
}

class Stack : public RandomReductions {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "ASan makes every frame larger";
#endif
  }

  template <class Call>
  void check(const Call& call, size_t limit = kStackBytes) {
    Status status;
    const size_t used = stack_used_by([&] { status = call(); });
    ASSERT_STREQ(status.message(), "");
    EXPECT_GT(used, 0U);
    EXPECT_LE(used, limit - kCallerBytes);
  }
};

TEST_F(Stack, IsEnoughForEveryOpAndDType) {
  const Sizes shape{70, 90};
  for (int index = 0; index < detail::kDTypeCount; ++index) {
    Tensor x(any_dtype_at(index), shape, {1, 70});
    Tensor mask(DType::boolean, shape);
    x.fill(random_, true);
    for (int row = 0; row < detail::kOpCount; ++row) {
      const Op op = any_op_at(row);
      const detail::OpInfo& info = detail::info_of(op);
      std::vector<Operand> in(info.operands.count(), x.view());
      if (info.selects()) in[info.operands.mask] = mask.view();
      if (op == Op::masked_fill) in[2] = 1;
      if (info.family == detail::Family::quantization) in[1] = in[2] = 2;
      const Result<DType> result = result_of(op, in);
      if (!result.ok()) continue;
      SCOPED_TRACE(described(op, in));
      Tensor out(result.value(), info.reduces() ? Sizes{} : shape);
      check([&] { return apply_all(op, in, out.view()); });
    }
    Tensor other(DType::float32, shape);
    check([&] { return compare(x.view(), other.view()).status(); });
  }
}

TEST_F(Stack, IsEnoughForPrograms) {
  for (int round = 0; round < 200; ++round) {
    RandomReduction reduction = random_reduction({19, 70});
    RandomProgram program = round % 2 == 0 ? random_program({9, 70}) : reduction.program;
    const std::vector<View> in = program.views();
    Tensor out = round % 2 == 0 ? random_out(program) : Tensor(reduction.dtype, reduction.shape);
    SCOPED_TRACE(program.described());
    const bool is_long = std::count(program.text.begin(), program.text.end(), ';') > 32;
    check(
        [&] {
          return fused(program.text.c_str(), in.data(), static_cast<int>(in.size()), out.view());
        },
        is_long && sizeof(void*) == 8 ? size_t{80} * 1024 : kStackBytes);
  }
}

TEST_F(Stack, IsEnoughToFillALookupTable) {
  Tensor x(DType::int8, {5000});
  const View in = x.view();
  check([&] {
    return fused("2 float32; dequantize x0 2 0; gelu t0; quantize t1 2 0", &in, 1, x.view());
  });
}

}  // namespace
}  // namespace lanewise::test
