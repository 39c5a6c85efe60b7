// The loops for elements of 2 bytes.
#include "kernels/cpu/loops/loops.h"

#ifdef __aarch64__
#include "kernels/cpu/loops/native_halves.h"
#endif

namespace lanewise::detail::LANEWISE_ISA {

constexpr LoopPart kLoops2 = kLoopPart<1>;

#ifdef __aarch64__
constexpr LoopPart kNativeLoops2 = with_native_halves(kLoops2);
#endif

}  // namespace lanewise::detail::LANEWISE_ISA
