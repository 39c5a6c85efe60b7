// The loops for elements of 1 byte.
#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kLoops1 = kLoopPart<0>;

}  // namespace lanewise::detail::LANEWISE_ISA
