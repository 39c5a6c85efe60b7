// From an element's position in the iteration space to its offset in one tensor, with no divide
// instruction.
#pragma once

#include "kernels/core/iteration_space.h"
#include "kernels/cuda/thread.h"
#include "kernels/functors/integer_division.h"

namespace lanewise::detail::gpu {

// Granlund and Montgomery's division, for dividends whose top bit is clear.
class Divider {
 public:
  Divider() = default;
  explicit Divider(uint64_t divisor);

  // The 32-bit form needs a divisor of at most 2^31.
  LANEWISE_THREAD uint32_t divide(uint32_t n) const {
#ifdef __CUDA_ARCH__
    return __umulhi(2 * n, multiplier32_) >> shift_;
#else
    return ScalarSteps::high(2 * n, multiplier32_) >> shift_;
#endif
  }

  LANEWISE_THREAD uint64_t divide(uint64_t n) const {
#ifdef __CUDA_ARCH__
    return __umul64hi(2 * n, multiplier64_) >> shift_;
#else
    return static_cast<uint64_t>(static_cast<__uint128_t>(2 * n) * multiplier64_ >> 64) >> shift_;
#endif
  }

 private:
  uint64_t multiplier64_;
  uint32_t multiplier32_;
  uint32_t shift_;
};

// Positions count through the iteration space, innermost dimension first, and offsets count
// elements. Then
//
//   offset = position × stride + Σ (position / period) × jump
//
// with a term for each dimension: its period is the number of positions inside it, and its jump is
// how far its stride differs from carrying straight on. Where the tensor does carry straight on,
// the term is left out. So a contiguous tensor divides nothing, whatever the other tensors do, and
// a broadcast row or column divides once.
class OffsetCalculator {
 public:
  OffsetCalculator() = default;

  // With a `run`, positions count runs of that many. So do offsets, unless a run is all one
  // element. The tensor must have even runs with a stride of 0, or aligned runs with a stride of 1.
  OffsetCalculator(const IterationSpace& space, Slot slot, int element_size, int run = 1);

  // Whether positions and offsets fit in 31 bits.
  bool is_narrow() const { return is_narrow_; }

  // Whether every run of `count` positions that starts at a multiple of it has only the innermost
  // stride, and whether it then starts at an offset that is such a multiple too.
  bool has_even_runs(int count) const { return periods_ % count == 0; }
  bool has_aligned_runs(int count) const { return (periods_ | jumps_) % count == 0; }
  int64_t stride() const { return static_cast<int64_t>(stride_); }

  // Turns positions into offsets, which wrap where they are negative. The sums may wrap on the way.
  template <class Position, int kCount>
  LANEWISE_THREAD void locate(const Position (&at)[kCount], Position (&offsets)[kCount]) const {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) offsets[k] = at[k] * static_cast<Position>(stride_);
    LANEWISE_ROLLED
    for (int t = 0; t < term_count_; ++t) {
      const Term term = terms_[t];
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) {
        offsets[k] += term.period.divide(at[k]) * static_cast<Position>(term.jump);
      }
    }
  }

 private:
  struct Term {
    Divider period;
    uint64_t jump;
  };

  uint64_t stride_;
  uint64_t periods_, jumps_;  // The bits of all of them.
  bool is_narrow_;
  int term_count_;
  Term terms_[kMaxRank - 1];
};

template <class Byte, class Position>
LANEWISE_THREAD Byte* element_at(Byte* data, Position offset, int size) {
  return data + static_cast<int64_t>(static_cast<std::make_signed_t<Position>>(offset)) * size;
}

}  // namespace lanewise::detail::gpu
