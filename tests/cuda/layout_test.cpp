// Whole grids over every kind of layout give the CPU's bits, and touch nothing else.
#include <map>

#include "tests/cpp/random_layouts.h"
#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

class CudaLayouts : public RandomLayouts {
 protected:
  Op elementwise_op() {
    const Op op = op_at(random_());
    return detail::info_of(op).reduces() ? Op::sub : op;
  }

  void check(Op op, Tensor a, Tensor b, const Tensor& out) {
    a.fill(random_, false);
    b.fill(random_, true);
    ASSERT_TRUE(agrees_with_cpu(device_, op, {a.view(), b.view()}, out));
    if (const auto* vector = std::get_if<VectorLaunch>(&device_.last)) {
      ++seen_["reach " + std::to_string(static_cast<int>(vector->right.reach))];
      ++seen_[vector->right.converts ? "converted" : "as it is"];
    } else {
      ++seen_[std::get<StridedLaunch>(device_.last).in[1].transposed ? "tiled" : "strided"];
    }
  }

  void check_one(Sizes shape) {
    const Op op = elementwise_op();
    Tensor a = random_layout(dtype_at(random_()), shape, true);
    Tensor b = random_layout(below(3) > 0 ? a.dtype() : dtype_at(random_()), shape, true);
    const Result<DType> result = result_type(op, a.view(), b.view());
    if (!result.ok()) return;
    const auto both = broadcast_shapes(a.view().shape, b.view().shape, shape.data(),
                                       static_cast<int>(shape.size()));
    shape.resize(both.value().rank);
    const DType dtype = below(6) == 0 ? DType::float64 : result.value();
    check(op, a, b, below(2) == 0 ? Tensor(dtype, shape) : random_layout(dtype, shape, false));
  }

  bool holds(Op op, Tensor& a, Tensor& b) {
    uint8_t verdict = 7;
    EXPECT_TRUE(apply_on(device_, op, a.view(), b.view(), {&verdict, DType::boolean}).ok());
    EXPECT_LE(verdict, 1);
    return verdict == 1;
  }

  SteppedDevice device_;
  std::map<std::string, int> seen_;
};

TEST_F(CudaLayouts, SmallTensors) {
  for (int round = 0; round < rounds_of(6000) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(3000));
  }
  for (const char* way : {"reach 0", "reach 1", "reach 2", "converted", "tiled", "strided"}) {
    EXPECT_GT(seen_[way], 20) << way;
  }
}

TEST_F(CudaLayouts, EveryOpAndDType) {
  for (int round = 0; round < rounds_of(12000); ++round) {
    RandomCall call = random_call(random_shape(round % 40 == 0 ? 120000 : 3000));
    const Tensor out = below(2) == 0 ? Tensor(call.result, call.shape) : random_out(call);
    ASSERT_TRUE(agrees_with_cpu(device_, call.op, views_of(call.in), out)) << "round " << round;
    ++seen_[std::to_string(device_.last.index()) + std::to_string(call.in.size())];
  }
  for (const char* kernel_and_operands : {"02", "03", "12", "13", "22", "23"}) {
    EXPECT_GT(seen_[kernel_and_operands], 50) << kernel_and_operands;
  }
}

// More chunks than blocks, so that a block carries its count from one to the next.
TEST_F(CudaLayouts, ALongScatterAndItsShortSource) {
  const Sizes shape{1100, 1001};
  std::vector<Tensor> in{{DType::int16, shape}, {DType::boolean, shape}, {DType::int16, shape}};
  for (Tensor& x : in) x.fill(random_, false);
  ASSERT_TRUE(agrees_with_cpu(device_, Op::masked_scatter, views_of(in), in[0]));

  Tensor out = in[0];
  const int64_t length[] = {5000};
  const View source{in[2].at(0), DType::int16, length};
  ASSERT_TRUE(
      apply_all_on(device_, Op::masked_scatter, {in[0].view(), in[1].view(), source}, out.view())
          .ok());
  for (int64_t i = 0, taken = 0; i < out.count(); ++i) {
    const char* expected = *in[1].at(i) != 0 && taken < length[0] ? in[2].at(taken++) : in[0].at(i);
    ASSERT_EQ(std::memcmp(out.at(i), expected, 2), 0) << i;
  }
}

TEST_F(CudaLayouts, DistIsTheCpusToTheLastFewBits) {
  const double orders[] = {2, 1, 0, HUGE_VAL, -HUGE_VAL, 3, 0.5, -1};
  for (int round = 0; round < 240; ++round) {
    const Sizes shape = round < 2 ? Sizes{1100, 1001} : random_shape(9000);
    std::vector<Tensor> in{random_layout(dtype_at(9 + below(4)), shape, round >= 2),
                           random_layout(dtype_at(1 + below(12)), shape, true)};
    for (Tensor& x : in) {
      for (int64_t i = 0; i < x.count(); ++i) {
        const MutableView element{x.at(i), x.dtype()};
        ASSERT_TRUE(apply(Op::copy, element, static_cast<double>(below(9000)) / 900, element).ok());
      }
    }
    Options options;
    options.p = orders[round % std::size(orders)];
    Tensor expected(result_of(Op::dist, views_of(in)).value(), {}, {}, round % 3);
    Tensor out = expected;
    ASSERT_TRUE(apply(Op::dist, in[0].view(), in[1].view(), expected.view(), options).ok());
    ASSERT_TRUE(apply_all_on(device_, Op::dist, views_of(in), out.view(), options).ok());
    const auto gap = static_cast<int64_t>(canonical_bits(out.dtype(), out.at(0)) -
                                          canonical_bits(out.dtype(), expected.at(0)));
    ASSERT_LE(std::abs(gap), out.dtype() == DType::float64 ? 1000 : 1) << "round " << round;
  }
}

TEST_F(CudaLayouts, ManyBlocks) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(120000));
  }
}

TEST_F(CudaLayouts, EachLengthAroundAPackAndABlockAtEachOffset) {
  for (const DType dtype : {DType::uint8, DType::float16, DType::float32, DType::int64}) {
    const int lanes = 16 / size_of(dtype);
    for (const int around : {0, 256 * lanes, 512 * lanes}) {
      for (int64_t count = std::max(around - lanes - 1, 0); count <= around + 2 * lanes; ++count) {
        const Tensor aligned(dtype, {count});
        const Tensor shifted(dtype, {count}, {}, static_cast<int>(count % 16));
        const Tensor next(dtype, {count}, {}, size_of(dtype));
        check(Op::sub, aligned, aligned, aligned);
        check(Op::sub, next, shifted, aligned);
        check(Op::sub, aligned, aligned, shifted);
        check(Op::lt, aligned, next, Tensor(DType::boolean, {count}));
      }
    }
  }
}

TEST_F(CudaLayouts, AComparisonJoinsItsStoresWhereTheOutputIsAligned) {
  const auto joined = [&](const Tensor& a, const Tensor& b, const Tensor& out) {
    check(detail::is_complex(a.dtype()) ? Op::eq : Op::lt, a, b, out);
    return static_cast<int>(std::get<VectorLaunch>(device_.last).joined);
  };
  for (const DType dtype : {DType::float16, DType::float32, DType::int64, DType::complex128}) {
    const int size = size_of(dtype);
    for (const int around : {18, 4096, 8192}) {
      for (int64_t count = around - 16; count <= around + 17; ++count) {
        const Tensor x(dtype, {count});
        EXPECT_EQ(joined(x, x, {DType::boolean, {count}}), size);
        EXPECT_EQ(joined(x, x, {DType::boolean, {count}, {}, 8}), 1);
      }
    }
    for (const int64_t width : {8, 16, 24, 48}) {
      const Sizes shape{301, width};
      const Tensor row(dtype, {width});
      const Tensor column(dtype, {301, 1});
      EXPECT_EQ(joined(row, column, {DType::boolean, shape}), size);
      EXPECT_EQ(joined(row, column, {DType::boolean, shape, {64, 1}}), width % 16 == 0 ? size : 1);
    }
  }
}

TEST_F(CudaLayouts, RowsAndColumnsOfEachWidth) {
  for (const DType dtype : {DType::int8, DType::bfloat16, DType::float32, DType::float64}) {
    for (int64_t width = 1; width <= 48; ++width) {
      const Tensor dense(dtype, {37, width});
      const Tensor padded(dtype, {37, width}, {64, 1});
      for (const DType other : {dtype, DType::boolean}) {
        check(Op::mul, dense, Tensor(other, {width}), dense);
        check(Op::mul, Tensor(other, {37, 1}), padded, padded);
        check(Op::mul, Tensor(other, {37, 1}), Tensor(dtype, {width}), dense);
      }
    }
  }
}

TEST_F(CudaLayouts, TransposesOfEachHeight) {
  for (const DType dtype : {DType::uint8, DType::float32, DType::float64}) {
    for (const int64_t height : {2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 70}) {
      for (const int64_t width : {32, 65, 1025}) {
        const Tensor dense(dtype, {2, height, width});
        const Tensor turned(dtype, {2, height, width}, {height * width, 1, height});
        check(Op::sub, dense, turned, dense);
        check(Op::sub, turned, turned, dense);
      }
    }
  }
  EXPECT_EQ(seen_["tiled"], 3 * 11 * 3 * 2);
}

TEST_F(CudaLayouts, NarrowTransposesCrossTheTileInStrips) {
  const auto in_strips = [&](const Tensor& a, const Tensor& b) {
    Tensor x = a;
    Tensor y = b;
    check(Op::sub, a, b,
          {result_type(Op::sub, x.view(), y.view()).value(), sizes_of(x.view().shape)});
    return std::get<StridedLaunch>(device_.last).in[1].in_strips;
  };
  for (const DType dtype : {DType::int8, DType::float16}) {
    for (const int64_t height : {4, 8, 12, 16, 24, 32, 40, 72}) {
      for (const int64_t width : {32, 65, 300}) {
        const Sizes shape{2, height, width};
        const Sizes strides{height * width, 1, height};
        const Tensor dense(dtype, shape);
        const Tensor turned(dtype, shape, strides);
        EXPECT_EQ(in_strips(dense, turned), height % 8 == 0);
        EXPECT_EQ(in_strips(turned, turned), height % 8 == 0);
        EXPECT_EQ(in_strips({DType::float32, shape, strides}, turned), height % 8 == 0);
        EXPECT_TRUE(in_strips({DType::float64, shape}, turned));  // Its strips are of four.
        EXPECT_FALSE(in_strips(dense, {dtype, shape, strides, size_of(dtype)}));
        EXPECT_FALSE(in_strips(dense, {dtype, shape, {(height + 1) * width, 1, height + 1}}));
        EXPECT_FALSE(in_strips(dense, {dtype, shape, {2 * height * width, 2, 2 * height}}));
      }
    }
  }
}

TEST_F(CudaLayouts, SixteenDimensionsThatDoNotMerge) {
  const Sizes shape(kMaxRank, 2);
  Sizes reversed;
  for (int d = 0; d < kMaxRank; ++d) reversed.push_back(int64_t{1} << d);
  const Tensor dense(DType::int16, shape);
  check(Op::sub, dense, Tensor(DType::int16, shape, reversed), dense);
}

TEST_F(CudaLayouts, OutMayBeEitherInput) {
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const Op op = elementwise_op();
    check_in_place(device_, op, random_shape(9000));
  }
}

TEST_F(CudaLayouts, ReductionsSeeASingleDifference) {
  for (int round = 0; round < 600; ++round) {
    const Sizes shape = random_shape(round % 20 == 0 ? 120000 : 3000);
    Tensor a = random_layout(dtype_at(random_()), shape, false);
    Tensor b = random_layout(below(3) > 0 ? a.dtype() : dtype_at(random_()), shape, false);
    // Values that vary, so that an element set against the wrong one is noticed.
    Tensor bits(DType::boolean, shape);
    for (int64_t i = 0; i < bits.count(); ++i) *bits.at(i) = static_cast<char>(below(2));
    for (Tensor* copy : {&a, &b}) ASSERT_TRUE(apply(Op::mul, bits.view(), true, copy->view()).ok());
    const Op op = round % 2 == 0 ? Op::equal : Op::allclose;
    ASSERT_TRUE(holds(op, a, b)) << "round " << round;
    const int64_t odd_one = below(2) == 0 ? b.count() - 1 : below(b.count());
    const View bit{bits.at(odd_one), DType::boolean};
    ASSERT_TRUE(apply(Op::eq, bit, false, {b.at(odd_one), b.dtype()}).ok());
    ASSERT_FALSE(holds(op, a, b)) << "round " << round;
  }
}

TEST_F(CudaLayouts, ReductionsOverMoreChunksThanBlocks) {
  for (const int misalignment : {0, 1}) {
    Tensor column(DType::int64, {2101, 1}, {}, misalignment);
    Tensor row(DType::int64, {2048});
    EXPECT_TRUE(holds(Op::allclose, column, row));
    std::memset(column.at(2100), 0, 8);
    EXPECT_FALSE(holds(Op::allclose, column, row));
  }
}

// 2^31 and 2^40 pairs, too many to step, and only the first rows differ.
TEST_F(CudaLayouts, OneDifferenceStopsEveryBlock) {
  for (const int columns : {1 << 11, 1 << 20}) {
    Tensor column(DType::int64, {1 << 20, 1});
    Tensor row(DType::int64, {columns});
    std::memset(column.at(0), 0, 8192);
    EXPECT_FALSE(holds(Op::allclose, column, row));
    EXPECT_EQ(std::holds_alternative<VectorLaunch>(device_.last), columns < 1 << 20);
  }
}

TEST_F(CudaLayouts, AVerdictMayNotLieWithinAnInput) {
  Tensor x(DType::boolean, {5}, {2});
  const auto code = [&](const View& input, char* out) {
    return apply_on(device_, Op::equal, input, input, {out, DType::boolean}).code();
  };
  EXPECT_EQ(code(x.view(), x.at(3)), Code::overlap);
  EXPECT_EQ(code({x.at(3), DType::boolean}, x.at(3)), Code::overlap);
  EXPECT_EQ(*x.at(3), 0x5a);
  EXPECT_EQ(code(x.view(), x.at(3) + 1), Code::ok);
}

}  // namespace
}  // namespace lanewise::test
