#include "kernels/cuda/offset_calculator.h"

#include <cstdlib>

namespace lanewise::detail::gpu {

Divider::Divider(uint64_t divisor) : shift_(divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1)) {
  const auto below =
      static_cast<uint64_t>((static_cast<__uint128_t>(1) << (63 + shift_)) / divisor);
  multiplier64_ = below + 1;
  multiplier32_ = static_cast<uint32_t>(below >> 32) + 1;
}

OffsetCalculator::OffsetCalculator(const IterationSpace& space, Slot slot, int element_size,
                                   int run)
    : stride_(0), periods_(0), jumps_(0), term_count_(0), terms_() {
  const Index unit = space.rank > 0 && space.dims[0].stride[slot] != 0 ? run : 1;
  Index period = 1;
  Index straight_on = 0;
  Index reach = 0;
  for (int d = 0; d < space.rank; ++d) {
    const Index size = space.dims[d].size;
    const Index stride = space.dims[d].stride[slot] / element_size;
    const Index jump = stride - straight_on;
    if (d == 0) {
      stride_ = jump;
    } else if (jump != 0) {
      terms_[term_count_++] = {Divider(period / run), static_cast<uint64_t>(jump / unit)};
      periods_ |= period;
      jumps_ |= jump;
    }
    period *= size;
    straight_on = stride * size;
    reach += std::abs(stride) * (size - 1);
  }
  is_narrow_ = space.count / run <= INT32_MAX && reach / unit <= INT32_MAX;
}

}  // namespace lanewise::detail::gpu
