#include "kernels/cpu/pacing.h"

#include <cstdlib>

namespace lanewise::detail {
namespace {

// Of all the tensors together, in a tile.
constexpr Index kTileFootprint = 4096;

constexpr Index kLeastAhead = 4096;
constexpr Index kLongestStride = 4096;

// The bytes of memory that a tensor takes for each element of a tile, with its gaps.
double footprint_of(const TileSpace& space, int slot) {
  const Index along = smaller<Index>(std::abs(space.dims[0].stride[slot]), kCacheLine);
  if (!space.flat) return static_cast<double>(along);
  const Index step = std::abs(space.dims[space.span].stride[slot]);
  return static_cast<double>(smaller(step, space.width * along + kCacheLine)) /
         static_cast<double>(space.width);
}

}  // namespace

int paced_elements_of(const Schedule& s) {
  if (reduces(s.sink) || s.program.slot_count() > kSlotCount) return 0;
  bool gathers = false;
  bool has_passes = s.busy_bytes > 0;
  for (const Instruction* x = s.instructions; x != s.instructions + s.instruction_count; ++x) {
    gathers |= x->kind == Instruction::copy && x->guard == Instruction::kAlways;
    has_passes |= x->kind == Instruction::find_zero;
  }
  // Writing past the cache saves more, unless the inputs have gaps.
  const bool streams = s.traffic == Traffic::uncached && s.sink == Sink::memory &&
                       s.instructions[s.instruction_count - 1].kind == Instruction::loop;
  if (!has_passes || (streams && !gathers)) return 0;
  double footprint = 1;
  double total = 0;
  for (int slot = 0; slot < s.program.slot_count(); ++slot) {
    const double own = footprint_of(s.space, slot);
    Index distinct = s.space.count;
    for (int d = s.space.flat ? s.space.span : 0; d < s.space.rank; ++d)
      distinct /= s.space.dims[d].stride[slot] == 0 ? s.space.dims[d].size : 1;
    footprint += own;
    total += own * static_cast<double>(distinct);
  }
  if (2 * total < static_cast<double>(s.table.streaming_bytes())) return 0;
  // Each row of a transposed tile takes half of the footprint, so that it is not too short.
  const int rows = s.space.transposes ? static_cast<int>(s.space.height()) : 1;
  if (s.space.transposes) footprint *= 2;
  return ((static_cast<int>(kTileFootprint / footprint) + 64) & ~63) * rows;
}

void Pacer::find_streams(const Schedule& schedule, const Tiling& tiling) {
  const TileSpace& space = schedule.space;
  const bool goes_down = tiling.cols == space.width && space.height() > 1;
  for (int slot = 0; slot < schedule.program.slot_count(); ++slot) {
    // From one row of the tile to the next, or else from one element.
    const Index stride = space.dims[goes_down ? space.span : 0].stride[slot];
    const Index used = goes_down ? space.width * std::abs(space.dims[0].stride[slot]) : 0;
    if (stride <= 0 || stride > kLongestStride || used > stride + kCacheLine) continue;
    const int count = static_cast<int>(goes_down ? tiling.rows : tiling.cols);
    const int bytes = static_cast<int>(stride) * count;
    Stream x{0, 1, bytes, static_cast<int>((kLeastAhead + bytes - 1) / bytes * bytes), slot};
    const Index step = space.dims[space.span].stride[slot];
    if (stride - used > (goes_down ? 2 : 1) * kCacheLine) {
      x = {stride, count, static_cast<int>(used + kCacheLine / 2), x.ahead, slot};
    } else if (space.transposes && !goes_down && std::abs(step) > bytes) {
      x = {step, static_cast<int>(tiling.rows), bytes, x.ahead, slot};
    }
    streams_[count_++] = x;
  }
}

}  // namespace lanewise::detail
