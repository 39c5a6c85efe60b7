// The float32 fast paths have the bits of their definitions in double, and seldom fall back.
#include "kernels/cuda/float_paths.h"

#include "tests/cuda/support.h"

namespace lanewise::test {
namespace {

using detail::gpu::fast_hypot;
using detail::gpu::fast_power;

class FloatPaths : public testing::Test {
 protected:
  static constexpr int kRounds = 1000000;

  float between(float least, float most) {
    return least + (most - least) * static_cast<float>(random_() >> 40) * 0x1p-24F;
  }

  float any_bits() { return detail::bit_cast<float>(static_cast<uint32_t>(random_())); }

  void check(detail::FastResult<float, float> fast, float defined, float a, float b) {
    if (fast.fallback != 0) {
      ++fallbacks_;
    } else {
      ASSERT_EQ(detail::bits_of(fast.value), detail::bits_of(defined))
          << std::hexfloat << a << " " << b;
    }
  }

  void check_hypot(float a, float b) { check(fast_hypot(a, b), detail::Hypotenuse{}(a, b), a, b); }

  void check_power(float x, float y) {
    check(fast_power(x, y), detail::power_from(detail::log_of(x), y), x, y);
  }

  Random random_{13};
  int fallbacks_ = 0;
};

TEST_F(FloatPaths, Hypot) {
  for (int round = 0; round < kRounds && !HasFailure(); ++round)
    check_hypot(between(-100, 100), between(-100, 100));
  check_hypot(0, -0.0F);
  EXPECT_LT(fallbacks_, kRounds / 10000);
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    const float a = any_bits();
    check_hypot(a, round % 2 == 0 ? any_bits() : a * between(0, 1));
    // b² is about a × ulp(a), so the length is very near a tie.
    const float near_one = between(1, 2);
    check_hypot(near_one, std::sqrt(near_one * 0x1p-23F));
  }
}

TEST_F(FloatPaths, Power) {
  for (int round = 0; round < kRounds && !HasFailure(); ++round)
    check_power(between(0.01F, 100), between(-4, 4));
  EXPECT_LT(fallbacks_, kRounds / 1000);
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    // Results over the whole range and past it. The error is greatest for a base near √2.
    const float x = round % 2 == 0 ? std::abs(any_bits()) : between(0.7F, 1.42F);
    check_power(x, between(-160, 160) / std::log2(x));
    check_power(x, (std::floor(between(-9, 9)) + 0.5F) / std::log2(x));
  }
}

}  // namespace
}  // namespace lanewise::test
