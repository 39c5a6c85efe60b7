// masked_scatter's kernel.
#pragma once

#include "kernels/cuda/two_pass.h"

namespace lanewise::detail::gpu {

// Its inputs are the mask, self and the source. The first three phases count the trues: those of
// the block's own span, or in the second launch those before it. Each further three do one chunk.
class ScatterThread : public TwoPassThread {
 public:
  using TwoPassThread::TwoPassThread;
  using Shared = BlockTotals<uint64_t>;

  LANEWISE_THREAD bool step(uint64_t phase, Shared& shared) {
    const auto add = [](uint64_t a, uint64_t b) { return a + b; };
    const bool scatters = launch_.job == Pass::scatter;
    const bool is_first = phase < 3;
    if (phase % 3 == 0) {
      shared.values[thread_] = !is_first  ? read_mask(begin_)
                               : scatters ? count_earlier()
                                          : count_own();
      return true;
    }
    if (phase % 3 == 1) {
      shared.gather(thread_, add);
      return true;
    }
    if (!is_first) {
      move_chunk(shared.before(thread_, taken_, add));
      begin_ += kChunk;
    }
    taken_ = shared.before(kThreads, taken_, add);
    if (!scatters && thread_ == 0) write(total_of<uint64_t>(block_), taken_);
    return scatters && begin_ < end_;
  }

 private:
  static constexpr int kCount = 4;
  static constexpr uint64_t kChunk = Positions<kCount>::kChunk;

  LANEWISE_THREAD Positions<kCount> positions(uint64_t chunk) const {
    return {chunk + uint64_t{thread_} * kCount, 1, end_};
  }

  // Returns how many are true.
  LANEWISE_THREAD uint64_t read_mask(uint64_t chunk) {
    const Positions<kCount> mine = positions(chunk);
    uint32_t bytes[kCount];
    fetch(launch_.in[0], mine.at, bytes);
    unsigned count = 0;
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      takes_[k] = bytes[k] != 0 && k <= mine.last;
      count += takes_[k] ? 1 : 0;
    }
    return count;
  }

  LANEWISE_THREAD uint64_t count_own() {
    uint64_t count = 0;
    for (uint64_t chunk = begin_; chunk < end_; chunk += kChunk) count += read_mask(chunk);
    return count;
  }

  LANEWISE_THREAD uint64_t count_earlier() const {
    uint64_t count = 0;
    for (unsigned block = thread_; block < block_; block += kThreads) {
      count += read<uint64_t>(total_of<uint64_t>(block));
    }
    return count;
  }

  LANEWISE_THREAD void move_chunk(uint64_t next) const {
    const Positions<kCount> mine = positions(begin_);
    if (mine.last < 0) return;
    uint64_t words[kCount];
    fetch(launch_.in[1], mine.at, words);
    if (next < launch_.source_count) {
      uint64_t at[kCount];
      uint64_t fresh[kCount];
      bool exists[kCount];
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) {
        at[k] = smaller(next, launch_.source_count - 1);
        exists[k] = takes_[k] && at[k] == next;
        next += takes_[k] ? 1 : 0;
      }
      fetch(launch_.in[2], at, fresh);
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) words[k] = exists[k] ? fresh[k] : words[k];
    }
    deliver(launch_.out, mine.at, words, mine.last);
  }

  uint64_t taken_ = 0;  // From the source, before the current chunk.
  bool takes_[kCount] = {};
};

}  // namespace lanewise::detail::gpu
