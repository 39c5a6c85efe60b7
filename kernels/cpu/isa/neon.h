// NEON on 64-bit Arm.
#pragma once

#include <arm_neon.h>

#include "kernels/cpu/isa/narrow.h"

namespace lanewise::detail::LANEWISE_ISA {

constexpr bool kUnrollsFloats = true;
constexpr Index kHalfLanes = 4;

LANEWISE_INLINE void load_halves(void* to, const char* from) {
  vst1q_f32(static_cast<float*>(to), vcvt_f32_f16(load<float16x4_t>(from)));
}

LANEWISE_INLINE void store_halves(char* to, const void* from) {
  store(to, vcvt_f16_f32(vld1q_f32(static_cast<const float*>(from))));
}

LANEWISE_INLINE float half_to_float(Half value) { return bit_cast<float16_t>(value); }
LANEWISE_INLINE Half float_to_half(float value) {
  return bit_cast<Half>(static_cast<float16_t>(value));
}

}  // namespace lanewise::detail::LANEWISE_ISA
