// The loops for real elements of 8 bytes.
#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kLoops8 = kLoopPart<3>;

}  // namespace lanewise::detail::LANEWISE_ISA
