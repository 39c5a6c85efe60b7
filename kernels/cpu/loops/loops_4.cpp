// The loops for elements of 4 bytes.
#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kLoops4 = kLoopPart<2>;

}  // namespace lanewise::detail::LANEWISE_ISA
