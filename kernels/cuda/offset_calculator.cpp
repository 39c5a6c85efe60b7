#include "kernels/cuda/offset_calculator.h"

#include <cstdlib>

namespace lanewise::detail::gpu {

Divider::Divider(uint64_t divisor) {
  shift = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
  const auto below = static_cast<uint64_t>((static_cast<__uint128_t>(1) << (63 + shift)) / divisor);
  multiplier64_ = below + 1;
  multiplier = static_cast<uint32_t>(below >> 32) + 1;
}

SmallFormula shrink(const OffsetFormula& formula) {
  SmallFormula small{static_cast<uint32_t>(formula.stride), formula.term_count, {}};
  for (int t = 0; t < formula.term_count; ++t)
    small.terms[t] = {formula.terms[t].period, static_cast<uint32_t>(formula.terms[t].jump)};
  return small;
}

OffsetCalculator::OffsetCalculator(const IterationSpace& space, Slot slot, int element_size,
                                   int run)
    : formula_(), periods_(0), jumps_(0) {
  const Index unit = space.rank > 0 && space.dims[0].stride[slot] != 0 ? run : 1;
  Index period = 1;
  Index straight_on = 0;
  Index reach = 0;
  for (int d = 0; d < space.rank; ++d) {
    const Index size = space.dims[d].size;
    const Index stride = space.dims[d].stride[slot] / element_size;
    const Index jump = stride - straight_on;
    if (d == 0) {
      formula_.stride = jump;
    } else if (jump != 0) {
      formula_.terms[formula_.term_count++] = {Divider(period / run),
                                               static_cast<uint64_t>(jump / unit)};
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
