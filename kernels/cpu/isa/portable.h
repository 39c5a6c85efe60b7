// Any processor, with no intrinsics.
#pragma once

#include "kernels/cpu/isa/narrow.h"

namespace lanewise::detail::LANEWISE_ISA {

// So many float16 values convert in one step. With none, the loops use widen and narrow.
constexpr Index kHalfLanes = 0;
void load_halves(void* to, const char* from);
void store_halves(char* to, const void* from);

LANEWISE_INLINE float half_to_float(Half value) { return widen(value); }
LANEWISE_INLINE Half float_to_half(float value) { return to_half(value); }

// Whether cheap float32 loops take four vectors at a time.
constexpr bool kUnrollsFloats = false;

}  // namespace lanewise::detail::LANEWISE_ISA
