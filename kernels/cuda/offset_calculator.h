// From an element's position in the iteration space to its offset in one tensor, with no divide
// instruction.
#pragma once

#include "kernels/core/iteration_space.h"
#include "kernels/cuda/thread.h"
#include "kernels/functors/integer_division.h"

namespace lanewise::detail::gpu {

// Granlund and Montgomery's division, for dividends whose top bit is clear. This one needs a
// divisor of at most 2^31.
struct NarrowDivider {
  LANEWISE_THREAD uint32_t divide(uint32_t n) const {
#ifdef __CUDA_ARCH__
    return __umulhi(2 * n, multiplier) >> shift;
#else
    return ScalarSteps::high(2 * n, multiplier) >> shift;
#endif
  }

  uint32_t multiplier, shift;
};

// The same for dividends of either width.
class Divider : public NarrowDivider {
 public:
  Divider() = default;
  explicit Divider(uint64_t divisor);

  using NarrowDivider::divide;

  LANEWISE_THREAD uint64_t divide(uint64_t n) const {
#ifdef __CUDA_ARCH__
    return __umul64hi(2 * n, multiplier64_) >> shift;
#else
    return static_cast<uint64_t>(static_cast<__uint128_t>(2 * n) * multiplier64_ >> 64) >> shift;
#endif
  }

 private:
  uint64_t multiplier64_;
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
template <class Offset, class Period, int kMostTerms>
struct BasicFormula {
  // Turns positions into offsets, which wrap where they are negative. The sums may wrap on the way.
  template <class Position, int kCount>
  LANEWISE_THREAD void locate(const Position (&at)[kCount], Position (&offsets)[kCount]) const {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) offsets[k] = at[k] * static_cast<Position>(stride);
    LANEWISE_ROLLED
    for (int t = 0; t < term_count; ++t) {
      const Term term = terms[t];
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) {
        offsets[k] += term.period.divide(at[k]) * static_cast<Position>(term.jump);
      }
    }
  }

  struct Term {
    Period period;
    Offset jump;
  };

  Offset stride;
  int term_count;
  Term terms[kMostTerms];
};

// Every launch copies its kernel's arguments, so the kernels of common calls take the small form.
constexpr int kMostSmallTerms = 4;
using SmallFormula = BasicFormula<uint32_t, NarrowDivider, kMostSmallTerms>;
using OffsetFormula = BasicFormula<uint64_t, Divider, kMaxRank - 1>;

// Of an OffsetCalculator that is_small().
SmallFormula shrink(const OffsetFormula& formula);

// Works out a tensor's formula on the host.
class OffsetCalculator {
 public:
  OffsetCalculator() = default;

  // With a `run`, positions count runs of that many. So do offsets, unless a run is all one
  // element. The tensor must have even runs with a stride of 0, or aligned runs with a stride of 1.
  OffsetCalculator(const IterationSpace& space, Slot slot, int element_size, int run = 1);

  const OffsetFormula& formula() const { return formula_; }

  // Whether positions and offsets fit in 31 bits, and whether the terms fit a SmallFormula too.
  bool is_narrow() const { return is_narrow_; }
  bool is_small() const { return is_narrow_ && formula_.term_count <= kMostSmallTerms; }

  // Whether every run of `count` positions that starts at a multiple of it has only the innermost
  // stride, and whether it then starts at an offset that is such a multiple too.
  bool has_even_runs(int count) const { return periods_ % count == 0; }
  bool has_aligned_runs(int count) const { return (periods_ | jumps_) % count == 0; }
  int64_t stride() const { return static_cast<int64_t>(formula_.stride); }

 private:
  OffsetFormula formula_;
  uint64_t periods_, jumps_;  // The bits of all of them.
  bool is_narrow_;
};

template <class Byte, class Position>
LANEWISE_THREAD Byte* element_at(Byte* data, Position offset, int size) {
  return data + static_cast<int64_t>(static_cast<std::make_signed_t<Position>>(offset)) * size;
}

}  // namespace lanewise::detail::gpu
