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

// These only meet products, which are never a NaN that signals.
LANEWISE_INLINE Vector<float, 16> at_least(Vector<float, 16> x, Vector<float, 16> bound) {
  return vmaxnmq_f32(x, bound);
}

LANEWISE_INLINE Vector<float, 16> at_most(Vector<float, 16> x, Vector<float, 16> bound) {
  return vminnmq_f32(x, bound);
}

LANEWISE_INLINE Vector<uint8_t, 16> pack_rounded(const Vector<float, 16> (&x)[4], int16_t offset) {
  const auto shorts = [&](int i) __attribute__((always_inline)) {
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(x[i])), vcvtnq_s32_f32(x[i + 1])),
                      vdupq_n_s16(offset));
  };
  return vqmovun_high_s16(vqmovun_s16(shorts(0)), shorts(2));
}

template <class Byte, class V, size_t kCount>
LANEWISE_INLINE void load_bytes(V (&to)[kCount], const char* from) {
  const uint8x8_t bytes = vcreate_u8(load<UnsignedOfSize<4 * kCount>>(from));
  const int16x8_t shorts = std::is_signed_v<Byte> ? vmovl_s8(vreinterpret_s8_u8(bytes))
                                                  : vreinterpretq_s16_u16(vmovl_u8(bytes));
  to[0] = vmovl_s16(vget_low_s16(shorts));
  if constexpr (kCount == 2) to[1] = vmovl_high_s16(shorts);
}

template <class V, size_t kCount>
LANEWISE_INLINE void store_low_bytes(char* to, const V (&from)[kCount]) {
  const int8x8_t bytes = vmovn_s16(
      vuzp1q_s16(vreinterpretq_s16_s32(from[0]), vreinterpretq_s16_s32(from[kCount - 1])));
  __builtin_memcpy(to, &bytes, 4 * kCount);
}

// One instruction searches a quarter of it, and passes over the keys outside that.
struct ByteTable {
  static constexpr Index kKeys = 16;

  LANEWISE_INLINE explicit ByteTable(const uint8_t* table)
      : first(vld1q_u8_x4(table)),
        second(vld1q_u8_x4(table + 64)),
        third(vld1q_u8_x4(table + 128)),
        fourth(vld1q_u8_x4(table + 192)) {}

  LANEWISE_INLINE void look_up(char* to, const char* keys) const {
    const auto key = load<uint8x16_t>(keys);
    const uint8x16_t half = vqtbx4q_u8(vqtbl4q_u8(first, key), second, key ^ 64);
    store(to, vqtbx4q_u8(vqtbx4q_u8(half, third, key ^ 128), fourth, key ^ 192));
  }

  uint8x16x4_t first, second, third, fourth;
};

}  // namespace lanewise::detail::LANEWISE_ISA
