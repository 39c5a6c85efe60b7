// Note [Vectors that flush]
// Helium, and NEON on 32-bit Arm, take a subnormal float32 as 0, and give 0 in place of one. Scalar
// instructions on the same processors do not. Each flush sets a flag in the status register, so
// vector code runs first, and scalar code does a block again if a flag is then set.
#pragma once

#include "kernels/core/bits.h"

namespace lanewise::detail {

#if defined(__arm__) && (defined(__ARM_NEON) || (__ARM_FEATURE_MVE & 2))

constexpr bool kVectorsFlush = true;

LANEWISE_ALWAYS_INLINE uint32_t float_status() {
  uint32_t status;
  asm volatile("vmrs %0, fpscr" : "=r"(status) : : "memory");
  return status;
}

LANEWISE_ALWAYS_INLINE void set_float_status(uint32_t status) {
  asm volatile("vmsr fpscr, %0" : : "r"(status) : "memory");
}

#else

constexpr bool kVectorsFlush = false;

LANEWISE_ALWAYS_INLINE uint32_t float_status() { return 0; }
LANEWISE_ALWAYS_INLINE void set_float_status(uint32_t /*status*/) {}

#endif

// IDC for an input, and UFC for a result.
constexpr uint32_t kFlushFlags = 1U << 7 | 1U << 3;

// Clears the flags, and gives the caller's back at its end.
class FlushWatch {
 public:
  LANEWISE_ALWAYS_INLINE FlushWatch() : callers_(take_flags()) {}
  LANEWISE_ALWAYS_INLINE ~FlushWatch() {
    if (callers_ != 0) set_float_status(float_status() | callers_);
  }

  FlushWatch(const FlushWatch&) = delete;
  FlushWatch& operator=(const FlushWatch&) = delete;

  // Those set since the last time. It sees the work whose results have been stored.
  LANEWISE_ALWAYS_INLINE static uint32_t take_flags() {
    const uint32_t status = float_status();
    if ((status & kFlushFlags) != 0) set_float_status(status & ~kFlushFlags);
    return status & kFlushFlags;
  }

 private:
  uint32_t callers_;
};

}  // namespace lanewise::detail
