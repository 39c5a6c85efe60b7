// Every op on every mix of dtypes, through both kinds of kernel, has the CPU's bits.
#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

using detail::info_of;
using detail::kDTypeCount;

class CudaValues : public testing::TestWithParam<int> {
 protected:
  Tensor filled(DType dtype, const Sizes& shape, int misalignment = 0) {
    Tensor tensor(dtype, shape, {}, misalignment);
    tensor.fill(random_, info_of(op_).has(detail::kDivides) && !detail::is_float(dtype));
    return tensor;
  }

  // An odd address leaves only the strided kernel, and so does a cast.
  void check(const Operand& a, const Operand& b, const Sizes& shape, const Options& options = {},
             detail::OnHost on_host = {}) {
    const Result<DType> result = result_type(op_, a, b, options);
    if (!result.ok()) return;
    const Sizes sizes = info_of(op_).reduces() ? Sizes{} : shape;
    for (const Tensor& out : {Tensor(result.value(), sizes), Tensor(result.value(), sizes, {}, 1),
                              Tensor(any_dtype_at(random_()), sizes)}) {
      ASSERT_TRUE(agrees_with_cpu(device_, op_, {a, b}, out, options, on_host));
    }
  }

  const Op op_ = op_at(GetParam());
  Random random_{11};
  SteppedDevice device_;
};

TEST_P(CudaValues, EveryPairOfDTypes) {
  const Sizes shape{1003};
  for (int pair = 0; pair < kDTypeCount * kDTypeCount && !HasFailure(); ++pair) {
    check(filled(any_dtype_at(pair / kDTypeCount), shape).view(),
          filled(any_dtype_at(pair), shape).view(), shape,
          {pair % 2 == 0 ? 1 : -3, 0.25, 1, pair % 3 == 0});
  }
}

TEST_P(CudaValues, ManyValuesOfOneDType) {
  const Sizes shape{30011};
  for (int dtype = 0; dtype < kDTypeCount && !HasFailure(); ++dtype) {
    Tensor a = filled(any_dtype_at(dtype), shape);
    Tensor b = filled(any_dtype_at(dtype), shape);
    check(a.view(), b.view(), shape);
    if (info_of(op_).takes(detail::Option::alpha)) check(a.view(), b.view(), shape, {3});
  }
}

// The host narrows the loop by the value of a 0-dim tensor, which it cannot do for one on a GPU.
TEST_P(CudaValues, ZeroDimTensorsOnTheDeviceAndOnTheHost) {
  const Sizes shape{67};
  const Options options{1, 0, 5};
  for (int pair = 0; pair < kDTypeCount * kDTypeCount && !HasFailure(); ++pair) {
    Tensor many = filled(any_dtype_at(pair / kDTypeCount), shape);
    for (const bool on_host : {false, true}) {
      Tensor single = filled(any_dtype_at(pair), {});
      check(many.view(), single.view(), shape, options, {false, on_host});
      check(single.view(), many.view(), shape, options, {on_host, false});
      check(filled(many.dtype(), {}).view(), single.view(), {}, options, {false, on_host});
    }
  }
}

TEST_P(CudaValues, Scalars) {
  const Sizes shape{67};
  const Scalar scalars[] = {true,
                            3,
                            -1,
                            200,
                            -129,
                            70000,
                            INT64_MIN,
                            UINT64_MAX,
                            0.1,
                            0.0,
                            70000.0,
                            1e300,
                            INFINITY,
                            NAN,
                            2,
                            0.5,
                            Scalar::complex(1, 0),
                            Scalar::complex(0.1, -3)};
  for (int dtype = 0; dtype < kDTypeCount && !HasFailure(); ++dtype) {
    Tensor many = filled(any_dtype_at(dtype), shape);
    for (const Scalar scalar : scalars) {
      check(many.view(), scalar, shape);
      check(scalar, many.view(), shape);
      check(filled(many.dtype(), {}).view(), scalar, {});
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, CudaValues, testing::Range(0, static_cast<int>(kBinaryOps.size())),
                         [](const auto& info) { return info_of(op_at(info.param)).name; });

TEST(CudaCopy, EveryPairOfDTypes) {
  const SteppedDevice device;
  Random random(7);
  for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    Tensor out(any_dtype_at(pair), {1003});
    for (const Sizes& shape : {Sizes{1003}, Sizes{}}) {
      Tensor source(any_dtype_at(pair / kDTypeCount), shape);
      source.fill(random, false);
      ASSERT_TRUE(agrees_with_cpu(device, Op::copy, {out.view(), source.view()}, out));
    }
  }
}

TEST(CudaTernary, NumbersAndZeroDimTensorsInEachPlace) {
  const SteppedDevice device;
  Random random(5);
  const Scalar scalars[] = {true,       3,   -1,      200, -70000,
                            UINT64_MAX, 0.1, 70000.0, NAN, Scalar::complex(1, 2)};
  for (int round = 0; round < 30000; ++round) {
    const Op ops[] = {Op::where, Op::clamp, Op::lerp, Op::addcmul, Op::addcdiv, Op::affine};
    const Op op = ops[round % std::size(ops)];
    const DType usual = any_dtype_at(random());
    const int whole = static_cast<int>(random() % 3);
    std::vector<Tensor> tensors;
    tensors.reserve(3);
    std::vector<Operand> in;
    detail::OnHost on_host{};
    for (int i = 0; i < 3; ++i) {
      const uint64_t kind = i == whole ? 0 : random() % 4;
      const DType dtype = op == Op::where && i == 0 ? DType::boolean
                          : kind == 0               ? usual
                                                    : any_dtype_at(random());
      tensors.emplace_back(dtype, kind == 0 ? Sizes{67} : Sizes{}).fill(random, false);
      in.push_back(kind == 1 ? Operand(scalars[random() % std::size(scalars)]) : tensors[i].view());
      on_host[i] = kind == 2;
    }
    Options options;
    options.value = round % 5 - 2;
    const Tensor out(result_of(op, in).value(), {67}, {}, random() % 4 == 0 ? 1 : 0);
    ASSERT_TRUE(agrees_with_cpu(device, op, in, out, options, on_host)) << "round " << round;
  }
}

TEST(CudaDivision, AnIntegerDivisorOfZeroGivesZero) {
  const SteppedDevice device;
  for (const Op op : {Op::trunc_divide, Op::floor_divide, Op::remainder, Op::fmod}) {
    for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
      Tensor a(any_dtype_at(pair / kDTypeCount), {67});  // Every byte is 0x5a.
      Tensor zeros(any_dtype_at(pair), {67});
      std::memset(zeros.at(0), 0, zeros.bytes().size());
      for (const Operand& b :
           {Operand(zeros.view()), Operand(View{zeros.at(0), zeros.dtype()}), Operand(0)}) {
        const Result<DType> result = result_type(op, a.view(), b);
        if (!result.ok() || !detail::is_integral(result.value())) continue;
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
