// Keeps the memory busy while a large op stages its tensors one after another.
//
// Note [Pacing]
// One core reaches its bandwidth only while it has lines of all of a call's tensors in flight. A
// single loop has that by itself, but a gather or a conversion reads one tensor while the others
// wait. So such a call takes small tiles, and before each one prefetches a later tile of every
// tensor. Neither helps alone, and for tensors in the cache the small tiles only cost time.
#pragma once

#include "kernels/cpu/schedule.h"

namespace lanewise::detail {

// A transposed call is paced if it has at most so many rows.
constexpr int kMostPacedRows = 8;

// For the schedule of an op, with its instructions and traffic. 0 if it should not be paced.
int paced_elements_of(const Schedule& schedule);

class Pacer {
 public:
  Pacer(const Schedule& schedule, const Tiling& tiling) {
    if (schedule.paced_elements != 0) find_streams(schedule, tiling);
  }

  // Takes the places of the current tile.
  LANEWISE_ALWAYS_INLINE void prefetch(const Place* tensors) const {
    for (const Stream* x = streams_; x != streams_ + count_; ++x) {
      const char* piece = tensors[x->slot].data + x->ahead;
      for (int i = 0; i < x->pieces; ++i, piece += x->step) {
        for (int at = 0; at < x->bytes; at += kCacheLine) __builtin_prefetch(piece + at);
      }
    }
  }

 private:
  // A tile of one tensor is so many pieces of so many bytes, a step apart.
  struct Stream {
    Index step;
    int pieces, bytes, ahead, slot;
  };

  void find_streams(const Schedule& schedule, const Tiling& tiling);

  Stream streams_[kSlotCount];
  int count_ = 0;
};

}  // namespace lanewise::detail
