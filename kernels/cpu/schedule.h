// Cuts a planned call into tiles, and decides how each tensor reaches the inner loop.
//
// Note [Staging]
// Vector loops exist only for contiguous and constant operands of one dtype. Most others are
// staged: a tile of it is gathered, repeated, transposed or converted into a small buffer, and the
// same loop runs on that. So code grows as ops × dtypes + dtypes², not as their product.
//
// A tile is `cols` by `rows`. Its columns are a piece of the innermost dimension, and its rows a
// piece of the next. Where the innermost dimension is too short for a vector loop the tile is
// flat: its columns span one or more whole dimensions, and the loop sees it as a single long row.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/device.h"

namespace lanewise::detail {

// The size of one staging buffer. A thread has one for each tensor and a spare, on its stack. With
// three inputs they are smaller, and take the same room.
constexpr Index kBufferBytes = Index{32} * 1024;
constexpr Index kTernaryBufferBytes = kBufferBytes / 4 * 3;

// The steps between a tensor's memory and the loop.
struct Feed {
  bool staged() const { return copy != nullptr || convert_count > 0; }

  bool constant;  // One value for each row of the loop.
  Copy copy;      // Null where the loop's rows are contiguous in memory.
  int convert_count;
  Convert converts[2];  // In the order in which they run.
  Index stored_size, via_size, loop_size;
};

struct Schedule {
  const Dim* dims;
  int rank;  // More than `span`.
  int span;  // How many dimensions the columns cover.
  bool flat;
  bool streams;  // Whether the output is written past the cache.
  Index width;   // Elements in the dimensions that the columns cover.
  Index cols, rows;
  Index tile_count;
  Index grain;  // Tiles that are worth a thread.
  Index buffer_bytes;
  Loop loop;
  Convert cast;  // For copy, which has no loop.
  Feed feeds[kSlotCount];
};

// Reorders and pads the iteration space's dimensions, which the schedule goes on to refer to.
void make_schedule(const KernelTable& table, const KernelConfig& config, const Views& views,
                   Sink sink, IterationSpace& space, Schedule& schedule);

}  // namespace lanewise::detail
