// Which kernel a call gets, and the index arithmetic up to its limits.
#include <sys/mman.h>

#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

using detail::gpu::Divider;

TEST(Divider, IsExactBesideMultiples) {
  Random random(3);
  for (int round = 0; round < 200000; ++round) {
    const uint64_t power = uint64_t{1} << random() % 63;
    const uint64_t near_power = std::max<uint64_t>(power + random() % 3 - 1, 1);
    const uint64_t divisor = round % 2 == 0 ? near_power : power + random() % power;
    const Divider divider(divisor);
    for (const uint64_t most : {uint64_t{INT32_MAX}, uint64_t{INT64_MAX}}) {
      const uint64_t multiple = (round % 3 == 0 ? most : random() % most) / divisor * divisor;
      for (const uint64_t n : {multiple, (multiple - 1) & most, most}) {
        ASSERT_EQ(divider.divide(n), n / divisor) << n << " / " << divisor;
        if (n > INT32_MAX || divisor > uint64_t{1} << 31) continue;
        ASSERT_EQ(divider.divide(static_cast<uint32_t>(n)), n / divisor) << n << " / " << divisor;
      }
    }
  }
}

// Address space that costs memory only where it is touched.
class Sparse {
 public:
  explicit Sparse(size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  ~Sparse() { munmap(data_, bytes_); }
  uint8_t* data() const { return static_cast<uint8_t*>(data_); }

 private:
  size_t bytes_;
  void* data_;
};

class Selection : public testing::Test {
 protected:
  Selection() { device_.only_selects = true; }

  // The way in which each input reaches its kernel.
  std::string ways(Op op, Tensor a, const Operand& b, const Sizes& shape) {
    Tensor out(result_type(op, a.view(), b).value(), shape);
    EXPECT_TRUE(apply_on(device_, op, a.view(), b, out.view()).ok());
    const auto both = [op](const std::string& left, const std::string& right) {
      return detail::info_of(op).operands.slots[0] == detail::kRight ? right + " " + left
                                                                     : left + " " + right;
    };
    if (const auto* strided = std::get_if<StridedLaunch>(&device_.last)) {
      return both(strided->in[0].transposed ? "tiled" : "strided",
                  strided->in[1].transposed ? "tiled" : "strided");
    }
    const char* names[] = {"packed", "repeated", "gathered", "wide", "constant"};
    const auto& vector = std::get<VectorLaunch>(device_.last);
    return both(names[static_cast<int>(vector.left.reach)],
                names[static_cast<int>(vector.right.reach)]);
  }

  SteppedDevice device_;
};

TEST_F(Selection, ContiguousRowsAndColumnsAreVectorizedForEveryOpAndDType) {
  const Sizes shape{6, 64, 48};
  for (int index = 0; index < static_cast<int>(kBinaryOps.size()) * detail::kRealDTypeCount;
       ++index) {
    const Op op = op_at(index / detail::kRealDTypeCount);
    Tensor a(dtype_at(index), shape);
    const Result<DType> result = result_type(op, a.view(), a.view());
    if (!result.ok() || detail::info_of(op).reduces()) continue;
    // A vector kernel does not narrow whole inputs.
    const detail::Family family = detail::info_of(op).family;
    if (family == detail::Family::floating && size_of(result.value()) < size_of(a.dtype()))
      continue;
    SCOPED_TRACE(std::string(detail::info_of(op).name) + " " + name_of(a.dtype()));
    EXPECT_EQ(ways(op, a, a.view(), shape), "packed packed");
    EXPECT_EQ(ways(op, a, Tensor(a.dtype(), {48}).view(), shape), "packed packed");
    EXPECT_EQ(ways(op, a, Tensor(a.dtype(), {64, 1}).view(), shape), "packed repeated");
  }
}

TEST_F(Selection, OtherLayouts) {
  const Sizes shape{99, 3};
  const Tensor floats(DType::float32, shape);
  const Tensor halves(DType::float16, shape);
  const auto view = [](Tensor&& tensor) { return tensor.view(); };
  EXPECT_EQ(ways(Op::sub, floats, 2, shape), "packed constant");
  EXPECT_EQ(ways(Op::sub, floats, view({DType::float32, {3}}), shape), "packed gathered");
  EXPECT_EQ(ways(Op::sub, floats, view({DType::float32, {99, 1}}), shape), "packed gathered");
  EXPECT_EQ(ways(Op::mul, floats, view({DType::boolean, shape}), shape), "packed packed");
  EXPECT_EQ(ways(Op::add, floats, view({DType::bfloat16, shape}), shape), "packed packed");
  EXPECT_EQ(ways(Op::sub, {DType::uint8, shape}, view({DType::float32, {3}}), shape),
            "packed gathered");
  EXPECT_EQ(ways(Op::mul, halves, 0.1, shape), "packed wide");
  EXPECT_EQ(ways(Op::mul, halves, view({DType::float32, {}}), shape), "packed wide");
  EXPECT_EQ(ways(Op::allclose, halves, view(Tensor(halves)), {}), "packed packed");
  EXPECT_EQ(ways(Op::sub, floats, view({DType::float32, shape, {1, 99}}), shape),
            "packed gathered");
  EXPECT_EQ(
      ways(Op::sub, {DType::float32, {3, 99}}, view({DType::float32, {3, 99}, {1, 3}}), {3, 99}),
      "strided tiled");
  EXPECT_EQ(ways(Op::mul, floats, view({DType::int64, shape}), shape), "strided strided");
}

TEST_F(Selection, AWiderZeroDimTensorIsVectorized) {
  const Sizes shape{99};
  for (const DType single : {DType::float64, DType::int64}) {
    for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32}) {
      EXPECT_EQ(ways(Op::mul, {dtype, shape}, Tensor(single, {}).view(), shape), "packed wide");
    }
  }
  EXPECT_EQ(ways(Op::add, {DType::int16, shape}, Tensor(DType::int64, {}).view(), shape),
            "packed repeated");
}

TEST_F(Selection, ACopyToADTypeThatIsNoWiderIsVectorized) {
  for (int pair = 0; pair < detail::kRealDTypeCount * detail::kRealDTypeCount; ++pair) {
    Tensor source(dtype_at(pair / detail::kRealDTypeCount), {99});
    Tensor out(dtype_at(pair), {99});
    if (size_of(source.dtype()) < std::max(size_of(out.dtype()), 2)) continue;
    ASSERT_TRUE(apply_on(device_, Op::copy, out.view(), source.view(), out.view()).ok());
    EXPECT_TRUE(std::holds_alternative<VectorLaunch>(device_.last))
        << name_of(source.dtype()) << " to " << name_of(out.dtype());
  }
}

// The whole grid would take minutes, so this steps the blocks at each end and around 2^31 and 2^32.
TEST_F(Selection, MoreThan2To32Elements) {
  const int64_t width = 65536 + 16;
  const int64_t shape[] = {65601, width};
  const int64_t count = shape[0] * width;
  Tensor column(DType::uint8, {shape[0], 1});
  Tensor row(DType::uint8, {width});
  Random random(5);
  column.fill(random, false);
  row.fill(random, false);
  for (const int misalignment : {0, 1}) {
    const Sparse memory(count + 1);
    uint8_t* out = memory.data() + misalignment;
    ASSERT_TRUE(
        apply_on(device_, Op::sub, column.view(), row.view(), {out, DType::uint8, shape}).ok());
    ASSERT_EQ(std::holds_alternative<VectorLaunch>(device_.last), misalignment == 0);
    const int64_t per_block = misalignment == 0 ? 8192 : 1024;
    for (const int64_t at :
         {int64_t{0}, int64_t{INT32_MAX}, int64_t{1} << 31, int64_t{1} << 32, count - 1}) {
      const int64_t block = at / per_block;
      std::visit([=](const auto& launch) { step_block(launch, block); }, device_.last);
      for (int64_t i = block * per_block; i < std::min((block + 1) * per_block, count); ++i) {
        ASSERT_EQ(out[i], static_cast<uint8_t>(*column.at(i / width) - *row.at(i % width))) << i;
      }
    }
  }
}

TEST_F(Selection, VectorKernelsEndAt2To31Packs) {
  Tensor row(DType::float32, {int64_t{1} << 17});
  const Tensor below(DType::float32, {(int64_t{1} << 16) - 1, 1});
  const Tensor at(DType::float32, {int64_t{1} << 16, 1});
  EXPECT_EQ(ways(Op::allclose, row, Tensor(below).view(), {}), "packed repeated");
  EXPECT_EQ(ways(Op::allclose, row, Tensor(at).view(), {}), "strided strided");
  EXPECT_TRUE(std::get<StridedLaunch>(device_.last).wide_positions);
}

// With every other dimension broadcast, each but the innermost has a term.
TEST_F(Selection, OnlyMoreThanFourTermsNeedTheLargeArguments) {
  device_.only_selects = false;
  Random random(9);
  for (size_t rank = 2; rank <= 7; ++rank) {
    Sizes shape(rank, 4);
    Tensor whole(DType::float32, shape);
    for (size_t d = 0; d < rank; d += 2) shape[d] = 1;
    for (const DType dtype : {DType::float32, DType::int64}) {
      Tensor other(dtype, shape);
      for (Tensor* x : {&whole, &other}) x->fill(random, false);
      ASSERT_TRUE(agrees_with_cpu(device_, Op::sub, {whole.view(), other.view()}, whole));
      const auto* strided = std::get_if<StridedLaunch>(&device_.last);
      EXPECT_EQ(strided == nullptr, rank <= 5 && dtype == DType::float32) << rank;
      EXPECT_EQ(strided != nullptr && strided->wide_positions, rank > 5) << rank;
    }
  }
}

// Two rows far apart, whose offsets are counted in packs (16 columns) or in elements (17).
TEST(Offsets, OfEitherSignUpToAndPast32Bits) {
  const Sparse memory((size_t{1} << 35) + 17);
  const SteppedDevice device;
  for (const int64_t limit : {int64_t{1} << 31, int64_t{1} << 35}) {
    for (const int64_t step : {limit - 32, limit - 16, limit}) {
      uint8_t* rows[] = {memory.data(), memory.data() + step};
      std::memset(rows[0], 10, 17);
      std::memset(rows[1], 20, 17);
      for (int variant = 0; variant < 8; ++variant) {
        const int first = variant % 2;
        const int64_t shape[] = {2, 16 + variant / 2 % 2};
        const int64_t strides[] = {first == 0 ? step : -step, 1};
        Tensor out(DType::uint8, {2, shape[1]}, {}, variant / 4);
        const View in{rows[first], DType::uint8, shape, strides};
        ASSERT_TRUE(apply_on(device, Op::add, in, 1, out.view()).ok());
        for (int64_t i = 0; i < out.count(); ++i) {
          ASSERT_EQ(*out.at(i), i / shape[1] == first ? 11 : 21) << step << " " << variant;
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
