// Cuts a call into tiles. See Note [Staging].
#pragma once

#include "kernels/cpu/schedule.h"

namespace lanewise::detail {

// In a tile of fewer, the cost of each instruction shows.
constexpr Index kFewestElements = 512;

// In a reduction that keeps more columns than this, each has one total, which takes its values in
// turn. So the size of the tiles cannot change a sum.
constexpr Index kShortWidth = 192;

// Orders and pads the dimensions, and chooses whether tiles are flat.
void arrange_dimensions(const ParsedProgram& program, const View* views, Sink sink,
                        TileSpace& space);

// Whether the first `count` dimensions of a tensor are one contiguous run.
inline bool is_dense(const TileSpace& space, int count, int slot, Index size) {
  for (const auto* dim = space.dims; dim < space.dims + count; size *= dim++->size) {
    if (dim->size > 1 && dim->stride[slot] != size) return false;
  }
  return true;
}

Tiling size_tiles(const Schedule& schedule, Index arena_bytes, Index threads = 1);

}  // namespace lanewise::detail
