// Cuts a call into tiles. See Note [Staging].
#pragma once

#include "kernels/cpu/schedule.h"

namespace lanewise::detail {

// Orders and pads the dimensions, and chooses whether tiles are flat.
void arrange_dimensions(const ParsedProgram& program, const View* views, TileSpace& space);

// Whether the first `count` dimensions of a tensor are one contiguous run.
bool is_dense(const TileSpace& space, int count, int slot, Index size);

Tiling size_tiles(const Schedule& schedule, Index arena_bytes);

}  // namespace lanewise::detail
