// The arguments of a vector kernel, and how its threads share the packs.
#pragma once

#include "kernels/cuda/evaluate.h"
#include "kernels/cuda/offset_calculator.h"
#include "kernels/cuda/pack.h"

namespace lanewise::detail::gpu {

constexpr int kPacks = 2;  // For each thread at a time, usually a block's worth of packs apart.

enum class Reach : uint8_t {
  packed,    // A pack's elements are contiguous and aligned: one load.
  repeated,  // They are all one element, as in a broadcast column.
  gathered,  // A load for each, as in a short row. It has the kernel's dtype.
  wide,      // One value beside narrower floats, taken as float32; from the host without data.
  constant,  // A value from the host.
};

struct VectorInput {
  const char* data;
  uint64_t value[2];  // A constant's bits, repeated to fill it.
  Reach reach;
  bool converts;
  DType dtype;  // No wider than the kernel's, unless its reach is wide.
  int size;
  int load_size;
  SmallFormula formula;  // Of packs, or of elements if they are gathered.

  // The formula finds the elements of the tail too, from this position and this address.
  uint32_t tail_position;
  const char* tail_data;
};

enum class VectorKind : uint8_t {
  row,      // The row's own functor.
  cast,     // A copy to a dtype that is no wider.
  logical,  // A logical op on two tensors of a dtype other than bool.
};

// A chunk is one block's work at a time. The elements that fill no pack are the tail: a last chunk,
// where each has a thread. Since 32-bit positions count packs, they reach 32 GiB.
struct VectorLaunch {
  int row;
  DType dtype;
  VectorKind form;
  DType out_dtype;
  unsigned blocks;
  unsigned joined;  // The packs whose results make one store. See Share.
  unsigned packs, tail_count;
  unsigned packed_chunks, chunks;
  AnyFunctor functor;
  char* out;
  SmallFormula out_formula;
  VectorInput left, right, third;
};

// A thread's packs. One that lies past the end is moved back onto the last, so that loads need no
// guard, and is not written.
//
// The bools of one pack do not fill a 128-bit store. So a thread may join those of several packs,
// which are then neighbours. It takes them in rounds of kPacks, so that they fit its registers.
struct Share {
  LANEWISE_THREAD Share(const VectorLaunch& launch, unsigned chunk, unsigned thread,
                        unsigned joined = 1, unsigned round = 0)
      : is_tail(chunk == launch.packed_chunks) {
    const bool are_neighbours = joined > 1 && !is_tail;
    const unsigned step = are_neighbours ? 1 : kThreads;
    const unsigned first = is_tail          ? thread
                           : are_neighbours ? (chunk * kThreads + thread) * joined
                                            : chunk * kThreads * kPacks + thread;
    const unsigned last = (is_tail ? launch.tail_count : launch.packs) - 1;
    joins = are_neighbours && first + joined - 1 <= last;
    LANEWISE_UNROLLED
    for (int p = 0; p < kPacks; ++p) {
      const unsigned pack = first + (round * kPacks + p) * step;
      exists[p] = pack <= last;
      at[p] = smaller(pack, last);
    }
  }

  bool joins;    // Only if the packs of all its rounds exist.
  bool is_tail;  // Then a pack stands for one element, and `at` is its place in the tail.
  uint32_t at[kPacks];
  bool exists[kPacks];
};

// Writes the start of a thread's pack number `p`, which holds kCount results.
template <class Out, int kCount>
LANEWISE_THREAD void write_pack(const VectorLaunch& launch, const Share& share, int p,
                                uint32_t offset, const Pack& results) {
  if (!share.exists[p]) return;
  constexpr int kBytes = kCount * sizeof(Out);
  if (share.is_tail) {
    // Only a contiguous output has one.
    char* tail = element_at(launch.out, launch.packs, kBytes);
    results.write_start<sizeof(Out)>(element_at(tail, share.at[p], sizeof(Out)));
  } else {
    results.write_start<kBytes>(element_at(launch.out, offset, kBytes));
  }
}

}  // namespace lanewise::detail::gpu
