// The loops for elements of 2 bytes.
#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kLoops2 = kLoopPart<1>;

}  // namespace lanewise::detail::LANEWISE_ISA
