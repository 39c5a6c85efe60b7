#include "kernels/cpu/schedule.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// Bytes of the widest dtype in a tile. One that is staged stays in L1; any other may be as large as
// a buffer.
constexpr Index kStagedTileBytes = 8192;

// Past this many elements a strided call waits for memory, not for instructions.
constexpr Index kMemoryBoundCount = Index{1} << 18;

// A flat tile's columns span dimensions up to this many elements.
constexpr Index kMaxSpanWidth = 64;

Index divide_up(Index a, Index b) { return a <= b ? 1 : (a + b - 1) / b; }

// Whether the first `count` dimensions of a tensor are one contiguous run.
bool is_dense(const Dim* dims, int count, int slot, Index size) {
  for (int d = 0; d < count; ++d) {
    if (dims[d].size > 1 && dims[d].stride[slot] != size) return false;
    size *= dims[d].size;
  }
  return true;
}

// How many dimensions make up one row of the loop.
int loop_rank(const Schedule& schedule) { return schedule.flat ? schedule.span + 1 : 1; }

bool is_constant(const Dim* dims, int count, int slot) {
  return std::all_of(dims, dims + count, [=](const Dim& dim) { return dim.stride[slot] == 0; });
}

// If an input lies closer together along another dimension than the innermost, makes that one the
// rows of the tile, so that each cache line of it is read once.
bool put_transposed_dimension_second(const KernelConfig& config, IterationSpace& space) {
  for (const Slot slot : config.inputs()) {
    int closest = 0;
    for (int d = 1; d < space.rank; ++d) {
      const Index stride = std::abs(space.dims[d].stride[slot]);
      if (stride != 0 && stride < std::abs(space.dims[closest].stride[slot])) closest = d;
    }
    if (closest == 0) continue;
    std::rotate(space.dims + 1, space.dims + closest, space.dims + closest + 1);
    return true;
  }
  return false;
}

// A loop pays for each row, and runs its end in scalar code; a flat tile pays to gather each input
// that is neither dense nor the same in every row.
bool prefers_flat(const IterationSpace& space, const Views& views, Index narrowest) {
  if (space.rank < 2) return false;
  const Index bytes = space.dims[0].size * narrowest;
  if (bytes < 64 || space.dims[0].size * space.dims[1].size <= kMaxSpanWidth) return true;
  if (bytes >= 512) return false;
  for (int slot = 0; slot < kSlotCount; ++slot) {
    const bool is_free = space.dims[1].stride[slot] == 0 ||
                         is_dense(space.dims, 2, slot, size_of(views[slot].dtype));
    if (!is_free) return bytes < 128 && bytes % 32 != 0;
  }
  return true;
}

// Gathering and scattering are passes of their own, during which the other tensors' memory is idle.
// So the strided loop wins for wide elements that lie far apart, and in large calls for most
// others.
bool prefers_strided(const KernelConfig& config, const Views& views, const IterationSpace& space) {
  const bool large = space.count > kMemoryBoundCount;
  bool far_apart = false;
  for (const Slot slot : {kOut, kLeft, kRight}) {
    const CastPath cast_path = config.cast_paths[slot];
    const Index stride = std::abs(space.dims[0].stride[slot]);
    const Index size = size_of(cast_path.loop);
    if (slot == kOut && kOpInfos[config.row].takes_norm()) continue;
    const bool converts = views[slot].dtype != cast_path.via || cast_path.via != cast_path.loop;
    if (converts && (stride != 0 || is_16_bit_float(cast_path.loop))) return false;
    const Index least = large ? 8 : size >= 4 && slot != kOut ? 16 : PTRDIFF_MAX;
    far_apart |= stride > size && stride >= least;
  }
  return far_apart;
}

Access choose_access(const KernelConfig& config, const Schedule& schedule) {
  const int count = loop_rank(schedule);
  const int inputs = kOpInfos[config.row].inputs;
  if (inputs == 1) return Access::contiguous;
  if (config.cast_paths[kLeft].is_wide_constant()) return Access::left_constant;
  const bool right = is_constant(schedule.dims, count, kRight);
  if (inputs == 3 && is_constant(schedule.dims, count, kThird)) {
    return right ? Access::last_two_constant : Access::third_constant;
  }
  if (right || inputs == 3) return right ? Access::right_constant : Access::contiguous;
  return is_constant(schedule.dims, count, kLeft) ? Access::left_constant : Access::contiguous;
}

void set_converts(const KernelTable& table, DType from, DType via, DType to, Feed& feed) {
  feed.convert_count = 0;
  for (const DType next : {via, to}) {
    if (next == from) continue;
    feed.converts[feed.convert_count++] =
        (*table.converters)[static_cast<int>(from)][static_cast<int>(next)];
    from = next;
  }
}

void set_feed(const KernelTable& table, const OpInfo& row, CastPath cast_path, DType stored,
              Slot slot, Access access, Schedule& schedule) {
  Feed& feed = schedule.feeds[slot];
  if (access == Access::strided) {
    feed.constant = slot != kOut && (stored != cast_path.via || stored != cast_path.loop);
  } else {
    feed.constant = is_constant_in(access, slot);
  }
  if (feed.constant && is_16_bit_float(cast_path.loop) && !row.selects())
    cast_path.loop = DType::float32;
  feed.stored_size = size_of(stored);
  feed.via_size = size_of(cast_path.via);
  feed.loop_size = size_of(cast_path.loop);
  if (slot == kOut) {
    set_converts(table, cast_path.loop, cast_path.via, stored, feed);
  } else {
    set_converts(table, stored, cast_path.via, cast_path.loop, feed);
  }

  bool gathers = false;
  if (feed.constant) {
    // A column of constants is converted in one go, so it must be contiguous.
    const Index step = schedule.dims[schedule.span].stride[slot];
    gathers = feed.convert_count > 0 && step != 0 && step != feed.stored_size;
  } else if (access != Access::strided) {
    gathers = !is_dense(schedule.dims, loop_rank(schedule), slot, feed.stored_size);
  }
  feed.copy = gathers ? table.copy_kernels->copy[__builtin_ctz(size_of(stored))] : nullptr;
}

// Streaming pays for an aligned output of a call that moves more than the cache holds.
bool is_worth_streaming(const KernelTable& table, const IterationSpace& space, const Views& views) {
  const Index cache = table.streaming_bytes();
  if (space.count < cache / (kSlotCount * kSizeOf<Complex<double>>)) return false;
  double bytes[kSlotCount];
  for (int slot = 0; slot < kSlotCount; ++slot) {
    bytes[slot] = size_of(views[slot].dtype);
    for (int d = 0; d < space.rank; ++d) {
      if (space.dims[d].stride[slot] != 0) bytes[slot] *= static_cast<double>(space.dims[d].size);
    }
  }
  const double total = bytes[kOut] + bytes[kLeft] + bytes[kRight] + bytes[kThird];
  return total > static_cast<double>(cache) &&
         reinterpret_cast<uintptr_t>(views[kOut].data) % size_of(views[kOut].dtype) == 0;
}

// Chooses whether tiles are flat and what their columns span. Returns whether they transpose.
bool arrange_dimensions(const KernelConfig& config, const Views& views, IterationSpace& space,
                        Schedule& schedule) {
  Index narrowest = kSizeOf<double>;
  for (const Slot slot : config.tensors()) {
    narrowest = smaller<Index>(narrowest, size_of(config.cast_paths[slot].loop));
  }
  schedule.flat = prefers_flat(space, views, narrowest);
  const bool transposes = !schedule.flat && put_transposed_dimension_second(config, space);
  while (space.rank < 2) space.dims[space.rank++] = {1, {}};
  schedule.dims = space.dims;
  schedule.rank = space.rank;
  schedule.span = 1;
  schedule.width = space.dims[0].size;
  while (schedule.flat && schedule.span + 1 < space.rank &&
         schedule.width * space.dims[schedule.span].size <= kMaxSpanWidth) {
    schedule.width *= space.dims[schedule.span++].size;
  }
  return transposes;
}

void size_tiles(const KernelConfig& config, bool transposes, Sink sink, Schedule& schedule) {
  Index widest = 1;
  bool stages_rows = false;
  bool stages_one_row = false;  // The same one for every row of a tile.
  for (const Slot slot : config.tensors()) {
    const Feed& feed = schedule.feeds[slot];
    if (feed.constant) continue;
    widest = std::max({widest, feed.stored_size, feed.via_size, feed.loop_size});
    const bool repeats =
        !schedule.flat && schedule.dims[1].size > 1 && schedule.dims[1].stride[slot] == 0;
    (repeats ? stages_one_row : stages_rows) |= feed.staged();
  }
  schedule.buffer_bytes = kOpInfos[config.row].inputs == 3 ? kTernaryBufferBytes : kBufferBytes;
  stages_rows |= sink == Sink::norm;
  const Index bytes = stages_rows && !transposes ? kStagedTileBytes : schedule.buffer_bytes;
  const Index capacity = bytes >> __builtin_ctzl(widest);
  const Index height = schedule.dims[schedule.span].size;
  schedule.cols = schedule.width;
  schedule.rows = height;
  schedule.tile_count = 1;
  if (schedule.width * height > capacity) {
    // A transposed tile covers whole cache lines in both directions, and whole rows if they are
    // short. Columns come in whole vectors, so that only the last tile of a row has a tail.
    const Index wanted_rows = !transposes ? 1 : schedule.width * widest <= 2048 ? 16 : 64;
    const Index most_cols = larger<Index>(capacity / smaller(wanted_rows, height) & ~Index{63}, 64);
    schedule.cols = smaller(schedule.width, most_cols);
    Index rows = capacity / schedule.cols;
    if (stages_one_row && !stages_rows && sink != Sink::all_true) rows = larger<Index>(rows, 16);
    if (rows > 16) rows &= rows > 64 ? ~Index{63} : ~Index{15};
    schedule.rows = smaller(rows, height);
    schedule.tile_count =
        divide_up(schedule.width, schedule.cols) * divide_up(height, schedule.rows);
  }
  for (int d = schedule.span + 1; d < schedule.rank; ++d) {
    schedule.tile_count *= schedule.dims[d].size;
  }
}

}  // namespace

void make_schedule(const KernelTable& table, const KernelConfig& config, const Views& views,
                   Sink sink, IterationSpace& space, Schedule& schedule) {
  const bool transposes = arrange_dimensions(config, views, space, schedule);

  const OpInfo& row = kOpInfos[config.row];
  const LoopsOfSignature& loops = (*table.loops)[config.row][index_of(config.signature())];
  const bool strided = !schedule.flat && !transposes && loops[static_cast<int>(Access::strided)] &&
                       prefers_strided(config, views, space);
  const Access access = sink == Sink::tally ? Access::contiguous
                        : strided           ? Access::strided
                                            : choose_access(config, schedule);
  schedule.loop = loops[static_cast<int>(access)];

  for (const Slot slot : config.tensors()) {
    CastPath cast_path = config.cast_paths[slot];
    DType stored = views[slot].dtype;
    if (slot == kOut && reduces(sink)) stored = cast_path.via = cast_path.loop;
    if (slot == kLeft && row.inputs == 1) {
      // The cast takes the place of a loop, unless a single value can be cast once beforehand.
      if (!is_constant(space.dims, space.rank, kLeft)) cast_path = {stored, stored};
      schedule.cast = (*table.converters)[static_cast<int>(cast_path.loop)]
                                         [static_cast<int>(config.cast_paths[kOut].loop)];
    }
    set_feed(table, row, cast_path, stored, slot, access, schedule);
  }
  if (reduces(sink)) schedule.feeds[kOut].copy = nullptr;
  schedule.streams = sink == Sink::memory && !transposes && !schedule.feeds[kOut].staged() &&
                     is_worth_streaming(table, space, views);

  size_tiles(config, transposes, sink, schedule);
  schedule.grain = space.count <= kGrain ? schedule.tile_count
                                         : divide_up(kGrain, space.count / schedule.tile_count);
}

}  // namespace lanewise::detail
