// What the kernels of dist, masked_scatter and strided complex calls build on.
//
// A thread's work is a series of phases, with a barrier after each. step() runs one, and returns
// whether there are more, which is the same for the whole block.
//
// dist and masked_scatter take two launches. The first leaves a total for each block in scratch
// memory, and the second joins those in a fixed order, so the result is the same on every run.
#pragma once

#include "kernels/cuda/evaluate.h"
#include "kernels/cuda/tensor.h"

namespace lanewise::detail::gpu {

constexpr unsigned kMostTotals = 1024;
constexpr size_t kScratchBytes = 2 * sizeof(double) * kMostTotals;  // A NormTotal each.

enum class Pass : uint8_t { complex, norm_terms, norm_total, mask_counts, scatter };

struct TwoPassLaunch {
  Pass job;
  unsigned blocks;
  int row;
  DType dtype;  // That it computes in.
  bool reduces;
  AnyFunctor functor;
  double p;
  uint64_t count;
  uint64_t span;  // The positions that one block takes, a whole number of chunks.
  uint64_t source_count;
  unsigned total_count;
  char* totals;
  StridedTensor out, in[kMaxOperands];
};

// A thread's positions in a chunk of its block's span. Those past the end stand for the last one.
template <int kCount>
struct Positions {
  static constexpr uint64_t kChunk = uint64_t{kThreads} * kCount;

  LANEWISE_THREAD Positions(uint64_t first, unsigned step, uint64_t count) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      const uint64_t position = first + uint64_t{step} * k;
      at[k] = smaller(position, count - 1);
      last += position < count ? 1 : 0;
    }
  }

  uint64_t at[kCount];
  int last = -1;  // That exists.
};

constexpr uint64_t kSpanUnit = Positions<4>::kChunk;

class TwoPassThread {
 public:
  LANEWISE_THREAD TwoPassThread(const TwoPassLaunch& launch, unsigned block, unsigned thread)
      : launch_(launch),
        block_(block),
        thread_(thread),
        begin_(block * launch.span),
        end_(smaller(begin_ + launch.span, launch.count)) {}

 protected:
  template <class T>
  LANEWISE_THREAD char* total_of(unsigned block) const {
    return launch_.totals + block * sizeof(T);
  }

  const TwoPassLaunch& launch_;
  unsigned block_, thread_;
  uint64_t begin_, end_;
};

// Joins a value from each thread of a block, in three phases: fill `values`, gather, and read.
template <class T>
struct BlockTotals {
  static constexpr unsigned kGroup = 16;

  template <class Join>
  LANEWISE_THREAD void gather(unsigned thread, const Join& join) {
    if (thread >= kThreads / kGroup) return;
    T total = values[thread * kGroup];
    for (unsigned i = 1; i < kGroup; ++i) total = join(total, values[thread * kGroup + i]);
    groups[thread] = total;
  }

  // `total` joined with the values of all the threads before this one, which may be kThreads.
  template <class Join>
  LANEWISE_THREAD T before(unsigned thread, T total, const Join& join) const {
    for (unsigned g = 0; g < thread / kGroup; ++g) total = join(total, groups[g]);
    for (unsigned i = thread / kGroup * kGroup; i < thread; ++i) total = join(total, values[i]);
    return total;
  }

  T values[kThreads];
  T groups[kThreads / kGroup];
};

}  // namespace lanewise::detail::gpu
