// Every op on every mix of dtypes, through both kinds of kernel, has the CPU's bits.
#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

using detail::kDTypeCount;
using detail::row_of;

class CudaValues : public testing::TestWithParam<int> {
 protected:
  Tensor filled(DType dtype, const Sizes& shape, int misalignment = 0) {
    Tensor tensor(dtype, shape, {}, misalignment);
    tensor.fill(random_, row_of(op_).has(detail::kDivides) && !detail::is_float(dtype));
    return tensor;
  }

  // An odd address leaves only the strided kernel, and so does a cast.
  void check(const Operand& a, const Operand& b, const Sizes& shape, const Options& options = {},
             detail::OnHost on_host = {}) {
    const Result<DType> result = result_type(op_, a, b, options);
    if (!result.ok()) return;
    const Sizes sizes = row_of(op_).has(detail::kReduces) ? Sizes{} : shape;
    for (const Tensor& out : {Tensor(result.value(), sizes), Tensor(result.value(), sizes, {}, 1),
                              Tensor(dtype_at(random_()), sizes)}) {
      ASSERT_TRUE(agrees_with_cpu(device_, op_, a, b, out, options, on_host));
    }
  }

  const Op op_ = op_at(GetParam());
  Random random_{11};
  SteppedDevice device_;
};

TEST_P(CudaValues, EveryPairOfDTypes) {
  const Sizes shape{1003};
  for (int pair = 0; pair < kDTypeCount * kDTypeCount && !HasFailure(); ++pair) {
    check(filled(dtype_at(pair / kDTypeCount), shape).view(), filled(dtype_at(pair), shape).view(),
          shape, {pair % 2 == 0 ? 1 : -3, 0.25, 1, pair % 3 == 0});
  }
}

TEST_P(CudaValues, ManyValuesOfOneDType) {
  const Sizes shape{30011};
  for (int dtype = 0; dtype < kDTypeCount && !HasFailure(); ++dtype) {
    Tensor a = filled(dtype_at(dtype), shape);
    Tensor b = filled(dtype_at(dtype), shape);
    check(a.view(), b.view(), shape);
    if (row_of(op_).has(detail::kAlpha)) check(a.view(), b.view(), shape, {3});
  }
}

// The host narrows the loop by the value of a 0-dim tensor, which it cannot do for one on a GPU.
TEST_P(CudaValues, ZeroDimTensorsOnTheDeviceAndOnTheHost) {
  const Sizes shape{67};
  const Options options{1, 0, 5};
  for (int pair = 0; pair < kDTypeCount * kDTypeCount && !HasFailure(); ++pair) {
    Tensor many = filled(dtype_at(pair / kDTypeCount), shape);
    for (const bool on_host : {false, true}) {
      Tensor single = filled(dtype_at(pair), {});
      check(many.view(), single.view(), shape, options, {false, on_host});
      check(single.view(), many.view(), shape, options, {on_host, false});
      check(filled(many.dtype(), {}).view(), single.view(), {}, options, {false, on_host});
    }
  }
}

TEST_P(CudaValues, Scalars) {
  const Sizes shape{67};
  const Scalar scalars[] = {true,       3,   -1,  200,     -129,  70000,    INT64_MIN,
                            UINT64_MAX, 0.1, 0.0, 70000.0, 1e300, INFINITY, NAN};
  for (int dtype = 0; dtype < kDTypeCount && !HasFailure(); ++dtype) {
    Tensor many = filled(dtype_at(dtype), shape);
    for (const Scalar scalar : scalars) {
      check(many.view(), scalar, shape);
      check(scalar, many.view(), shape);
      check(filled(many.dtype(), {}).view(), scalar, {});
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, CudaValues, testing::Range(0, detail::kOpCount),
                         [](const auto& info) { return row_of(op_at(info.param)).name; });

TEST(CudaDivision, AnIntegerDivisorOfZeroGivesZero) {
  const SteppedDevice device;
  for (const Op op : {Op::trunc_divide, Op::floor_divide, Op::remainder, Op::fmod}) {
    for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
      Tensor a(dtype_at(pair / kDTypeCount), {67});  // Every byte is 0x5a.
      Tensor zeros(dtype_at(pair), {67});
      std::memset(zeros.at(0), 0, zeros.bytes().size());
      for (const Operand& b :
           {Operand(zeros.view()), Operand(View{zeros.at(0), zeros.dtype()}), Operand(0)}) {
        const Result<DType> result = result_type(op, a.view(), b);
        if (!result.ok() || detail::is_float(result.value())) continue;
        for (const int misalignment : {0, 1}) {
          Tensor out(result.value(), {67}, {}, misalignment);
          ASSERT_TRUE(apply_on(device, op, a.view(), b, out.view()).ok());
          for (int i = 0; i < 67; ++i) ASSERT_EQ(canonical_bits(out.dtype(), out.at(i)), 0U);
        }
      }
    }
  }
}

TEST(CudaCloseness, TheDistanceOfA0DimInt64IsExactWhereverItLies) {
  const float just_negative = -1e-30F;
  const int64_t five = 5;
  const int64_t one[] = {1};
  const View a{&just_negative, DType::float32, one};
  const View b{&five, DType::int64};
  const Options options{1, 0, 5};
  bool on_cpu = true;
  bool on_gpu = true;
  ASSERT_TRUE(apply(Op::allclose, a, b, {&on_cpu, DType::boolean}, options).ok());
  ASSERT_TRUE(
      apply_on(SteppedDevice(), Op::allclose, a, b, {&on_gpu, DType::boolean}, options).ok());
  EXPECT_FALSE(on_cpu);
  EXPECT_FALSE(on_gpu);
}

}  // namespace
}  // namespace lanewise::test
