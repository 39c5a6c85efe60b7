#include "kernels/cuda/locator.h"

#include <cstdlib>

namespace lanewise::detail::gpu {

Divider::Divider(uint64_t divisor) : shift_(divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1)) {
  const auto below =
      static_cast<uint64_t>((static_cast<__uint128_t>(1) << (63 + shift_)) / divisor);
  multiplier64_ = below + 1;
  multiplier32_ = static_cast<uint32_t>(below >> 32) + 1;
}

Locator::Locator(const Plan& plan, Slot slot, int element_size)
    : stride_(0), periods_(0), jumps_(0), term_count_(0), terms_() {
  uint64_t period = 1;
  uint64_t straight_on = 0;
  Index reach = 0;
  for (int d = 0; d < plan.rank; ++d) {
    const Index size = plan.dims[d].size;
    const Index stride = plan.dims[d].stride[slot] / element_size;
    const uint64_t jump = static_cast<uint64_t>(stride) - straight_on;
    if (d == 0) {
      stride_ = jump;
    } else if (jump != 0) {
      terms_[term_count_++] = {Divider(period), jump};
      periods_ |= period;
      jumps_ |= jump;
    }
    period *= size;
    straight_on = static_cast<uint64_t>(stride) * size;
    reach += std::abs(stride) * (size - 1);
  }
  is_narrow_ = plan.count - 1 <= INT32_MAX && reach <= INT32_MAX;
}

}  // namespace lanewise::detail::gpu
