// The overlap checks, against a list of every byte that each tensor touches.
#include <set>

#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

std::vector<const char*> addresses(const View& view) {
  std::vector<const char*> all{static_cast<const char*>(view.data)};
  for (int d = 0; d < view.shape.rank; ++d) {
    std::vector<const char*> next;
    for (const char* first : all) {
      for (int64_t i = 0; i < view.shape.sizes[d]; ++i) {
        next.push_back(first + i * view.strides[d] * size_of(view.dtype));
      }
    }
    all = next;
  }
  return all;
}

bool must_refuse(const View& in, const View& out) {
  std::set<const char*> written;
  for (const char* element : addresses(out)) {
    for (int i = 0; i < size_of(out.dtype); ++i) {
      if (!written.insert(element + i).second) return true;
    }
  }
  if (addresses(in) == addresses(out) && size_of(in.dtype) == size_of(out.dtype)) return false;
  for (const char* element : addresses(in)) {
    for (int i = 0; i < size_of(in.dtype); ++i) {
      if (written.count(element + i) > 0) return true;
    }
  }
  return false;
}

TEST(Overlap, IsRefusedExactlyWhenBytesAreShared) {
  Random random(3);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  int refused = 0;
  constexpr int kRounds = 10000;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<char> memory(2048, 1);
    const std::vector<char> before = memory;
    int64_t sizes[3];
    int64_t in_strides[3];
    int64_t out_strides[3];
    for (int d = 0; d < 3; ++d) {
      sizes[d] = between(1, 4);
      out_strides[d] = between(-12, 12);
      in_strides[d] = between(0, 1) == 0 ? out_strides[d] : between(-12, 12);
    }
    const Shape shape(sizes, between(0, 3));
    const View in{&memory[1024 + between(0, 3) * between(-9, 9)],
                  between(0, 1) == 0 ? DType::int16 : DType::int32, shape, in_strides};
    const MutableView out{&memory[1024], DType::int32, shape, out_strides};
    const Status status = apply(Op::add, in, 1, out);
    ASSERT_EQ(status.code(), must_refuse(in, out) ? Code::overlap : Code::ok) << "round " << round;
    ASSERT_EQ(memory == before, !status.ok());
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

TEST(Overlap, DisjointSlicesOfALargeBufferAreAccepted) {
  std::vector<float> memory(400000, 1);
  const int64_t shape[] = {50000};
  const int64_t every_2[] = {2};
  const int64_t every_8[] = {8};
  const View odd{&memory[1], DType::float32, shape, every_8};
  ASSERT_TRUE(apply(Op::add, odd, 1, {memory.data(), DType::float32, shape, every_2}).ok());
  EXPECT_EQ(memory[99998], 2);

  const int64_t half[] = {50000, 4};
  const int64_t rows[] = {8, 1};
  const View right{&memory[4], DType::float32, half, rows};
  ASSERT_TRUE(apply(Op::mul, right, 5, {memory.data(), DType::float32, half, rows}).ok());
  EXPECT_EQ(memory[399995], 5);
}

}  // namespace
}  // namespace lanewise::test
