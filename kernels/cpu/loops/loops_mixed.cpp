// The loops for complex numbers, and for pairs of dtypes.
#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kMixedLoops = kLoopPart<4>;

}  // namespace lanewise::detail::LANEWISE_ISA
