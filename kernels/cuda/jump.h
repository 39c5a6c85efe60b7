// with_index for many cases. nvcc compares its way through those one by one, and jumps through a
// table only for a switch statement.
#pragma once

#include "kernels/cuda/thread.h"

namespace lanewise::detail::gpu {

#define LANEWISE_CASE(n)                                                  \
  case (n):                                                               \
    if constexpr ((n) < kCount) body(std::integral_constant<int, (n)>()); \
    return (n) < kCount;
#define LANEWISE_4_CASES(n) \
  LANEWISE_CASE(n) LANEWISE_CASE((n) + 1) LANEWISE_CASE((n) + 2) LANEWISE_CASE((n) + 3)
#define LANEWISE_16_CASES(n) \
  LANEWISE_4_CASES(n) LANEWISE_4_CASES((n) + 4) LANEWISE_4_CASES((n) + 8) LANEWISE_4_CASES((n) + 12)
#define LANEWISE_64_CASES(n) \
  LANEWISE_16_CASES(n)       \
  LANEWISE_16_CASES((n) + 16) LANEWISE_16_CASES((n) + 32) LANEWISE_16_CASES((n) + 48)

// Returns whether the index was below kCount.
template <int kCount, class Body>
LANEWISE_THREAD bool jump_to(int index, const Body& body) {
  static_assert(kCount <= 512);
  switch (index) {
    LANEWISE_64_CASES(0)
    LANEWISE_64_CASES(64)
    LANEWISE_64_CASES(128)
    LANEWISE_64_CASES(192)
    LANEWISE_64_CASES(256)
    LANEWISE_64_CASES(320)
    LANEWISE_64_CASES(384)
    LANEWISE_64_CASES(448)
    default:
      return false;
  }
}

#undef LANEWISE_CASE
#undef LANEWISE_4_CASES
#undef LANEWISE_16_CASES
#undef LANEWISE_64_CASES

}  // namespace lanewise::detail::gpu
