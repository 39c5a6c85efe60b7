// The core's own arithmetic, against the C library and the compiler.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

template <class T>
void check_fused(DType dtype, T (*fused)(T, T, T)) {
  Random random(5);
  const auto any = [&] { return detail::bit_cast<T>(static_cast<detail::Bits<T>>(random())); };
  for (int round = 0; round < 200000; ++round) {
    const T a = round % 2 == 0 ? any() : edge_heavy<T>(random);
    T b = round % 3 == 0 ? any() : edge_heavy<T>(random);
    // Products among the subnormals, sums that cancel, and addends of every size near the product.
    if (round % 7 == 0)
      b = std::numeric_limits<T>::denorm_min() * static_cast<T>(random() % 999) / a;
    const int shift = static_cast<int>(random() % 241) - 120;
    const T addends[] = {edge_heavy<T>(random), -a * b, std::ldexp(a * b, shift),
                         std::ldexp(T{-1}, std::ilogb(a * b) / 2 * 2 % 2000 + shift)};
    for (const T c : addends) {
      const T results[] = {fused(a, b, c), std::fma(a, b, c)};
      const auto* bytes = reinterpret_cast<const char*>(results);
      ASSERT_EQ(canonical_bits(dtype, bytes), canonical_bits(dtype, bytes + sizeof(T)))
          << std::hexfloat << a << " * " << b << " + " << c;
    }
  }
}

TEST(Software, FusedFloat32RoundsOnce) {
  check_fused<float>(DType::float32, detail::fused_in_software);
  check_fused<float>(DType::float32,
                     [](float a, float b, float c) { return detail::fused_in_double(a, b, c); });
}

TEST(Software, FusedFloat64RoundsOnce) {
  check_fused<double>(DType::float64, detail::fused_in_software);
}

TEST(Software, AWideIntegerBecomesTheNearestFloat) {
  Random random(8);
  for (int round = 0; round < 100000; ++round) {
    // At a tie, or just beside one.
    const uint64_t bits = ((random() >> 39 | 1) << random() % 40) + random() % 3 - 1;
    ASSERT_EQ(detail::float_by_halving(bits, false), static_cast<float>(bits));
    ASSERT_EQ(detail::float_by_halving(bits, true), static_cast<float>(static_cast<int64_t>(bits)));
  }
}

}  // namespace
}  // namespace lanewise::test
