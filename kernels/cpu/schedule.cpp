#include "kernels/cpu/schedule.h"

#include <algorithm>
#include <cstdlib>

namespace lanewise::detail {
namespace {
Index knob(const char* name, Index d) { const char* v = std::getenv(name); return v ? std::atol(v) : d; }

// Bytes of the widest dtype in a tile: one that is staged stays in L1, one that is transposed covers
// whole cache lines in both directions, and any other is just a unit of work.
const Index kStagedTileBytes = knob("STAGED", 8192);
const Index kDirectTileBytes = knob("DIRECT", 32768);
const Index kTransposedRows = knob("TROW", 64);
const Index kFar = knob("FAR", 16);
const Index kTransposedTileBytes = knob("TTILE", 32768);

// A thread is worth starting for this many elements.
constexpr Index kGrain = 32768;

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

bool is_constant(const Dim* dims, int count, int slot) {
  return std::all_of(dims, dims + count, [=](const Dim& dim) { return dim.stride[slot] == 0; });
}

// If an input lies closer together along another dimension than the innermost, makes that one the
// rows of the tile, so that each cache line of it is read once.
bool put_transposed_dimension_second(Plan& plan) {
  for (const int slot : {kLeft, kRight}) {
    int closest = 0;
    for (int d = 1; d < plan.rank; ++d) {
      const Index stride = std::abs(plan.dims[d].stride[slot]);
      if (stride != 0 && stride < std::abs(plan.dims[closest].stride[slot])) closest = d;
    }
    if (closest == 0) continue;
    std::rotate(plan.dims + 1, plan.dims + closest, plan.dims + closest + 1);
    return true;
  }
  return false;
}

// A loop pays for each row, and runs its end in scalar code; a flat tile pays to gather each input
// that is neither dense nor the same in every row.
bool prefers_flat(const Plan& plan, const View (&views)[kSlotCount], Index narrowest) {
  if (plan.rank < 2) return false;
  const Index bytes = plan.dims[0].size * narrowest;
  if (bytes < 64 || plan.dims[0].size * plan.dims[1].size <= kMaxSpanWidth) return true;
  if (bytes >= 512) return false;
  for (int slot = 0; slot < kSlotCount; ++slot) {
    const bool is_free =
        plan.dims[1].stride[slot] == 0 || is_dense(plan.dims, 2, slot, size_of(views[slot].dtype));
    if (!is_free) return bytes < 128 && bytes % 32 != 0;
  }
  return true;
}

// Gathering is a pass of its own, which does not overlap the loop's. For elements this far apart it
// is no faster than the strided loop's reads, either.
bool is_better_read_in_place(const Recipe& recipe, const View (&views)[kSlotCount], const Dim& dim) {
  return views[kLeft].dtype == recipe.routes[kLeft].loop &&
         views[kRight].dtype == recipe.routes[kRight].loop &&
         recipe.routes[kLeft].via == recipe.routes[kLeft].loop &&
         recipe.routes[kRight].via == recipe.routes[kRight].loop &&
         larger(std::abs(dim.stride[kLeft]), std::abs(dim.stride[kRight])) >= kFar;
}

Access choose_access(const Recipe& recipe, const Schedule& schedule) {
  const int count = schedule.flat ? schedule.span + 1 : 1;
  if (recipe.wide_constant == kLeft) return Access::left_constant;
  if (is_constant(schedule.dims, count, kRight)) return Access::right_constant;
  return is_constant(schedule.dims, count, kLeft) ? Access::left_constant : Access::contiguous;
}

void set_converts(const Backend& backend, DType from, DType via, DType to, Feed& feed) {
  feed.convert_count = 0;
  for (const DType next : {via, to}) {
    if (next == from) continue;
    feed.converts[feed.convert_count++] =
        (*backend.converters)[static_cast<int>(from)][static_cast<int>(next)];
    from = next;
  }
}

void set_feed(const Backend& backend, Route route, DType stored, Slot slot, bool constant,
              Schedule& schedule) {
  Feed& feed = schedule.feeds[slot];
  if (constant && is_16_bit_float(route.loop)) route.loop = DType::float32;
  feed.constant = constant;
  feed.stored_size = size_of(stored);
  feed.via_size = size_of(route.via);
  feed.loop_size = size_of(route.loop);
  if (slot == kOut) {
    set_converts(backend, route.loop, route.via, stored, feed);
  } else {
    set_converts(backend, stored, route.via, route.loop, feed);
  }

  bool in_place = true;
  if (!constant) {
    in_place = is_dense(schedule.dims, schedule.flat ? schedule.span + 1 : 1, slot, feed.stored_size);
  } else if (feed.convert_count > 0) {
    // A column of constants is converted in one go, so it must be contiguous.
    const Index step = schedule.dims[schedule.span].stride[slot];
    in_place = step == 0 || step == feed.stored_size;
  }
  feed.copy = in_place ? nullptr : backend.movers->copy[__builtin_ctz(size_of(stored))];
}

// Streaming pays for an aligned output of a call that moves more than the cache holds.
bool is_worth_streaming(const Backend& backend, const Plan& plan, const View (&views)[kSlotCount]) {
  if (plan.count < backend.streaming_bytes / (kSlotCount * kSizeOf<double>)) return false;
  double bytes[kSlotCount];
  for (int slot = 0; slot < kSlotCount; ++slot) {
    bytes[slot] = size_of(views[slot].dtype);
    for (int d = 0; d < plan.rank; ++d) {
      if (plan.dims[d].stride[slot] != 0) bytes[slot] *= static_cast<double>(plan.dims[d].size);
    }
  }
  const double total = bytes[kOut] + bytes[kLeft] + bytes[kRight];
  return total > static_cast<double>(backend.streaming_bytes) &&
         reinterpret_cast<uintptr_t>(views[kOut].data) % size_of(views[kOut].dtype) == 0;
}

void size_tiles(Index capacity, Index wanted_rows, Schedule& schedule) {
  const Index height = schedule.dims[schedule.span].size;
  schedule.cols = schedule.width;
  schedule.rows = height;
  schedule.tile_count = 1;
  if (schedule.width * height > capacity) {
    if (!schedule.flat) {
      // Whole vectors, so that only the last tile of a row has a tail.
      const Index most = larger<Index>(capacity / smaller(wanted_rows, height) & ~Index{63}, 64);
      schedule.cols = smaller(schedule.width, most);
    }
    Index rows = larger<Index>(capacity / schedule.cols, 1);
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

void make_schedule(const Backend& backend, const Recipe& recipe, const View (&views)[kSlotCount],
                   Sink sink, Plan& plan, Schedule& schedule) {
  Index narrowest = 8;
  for (const Route& route : recipe.routes) narrowest = smaller<Index>(narrowest, size_of(route.loop));

  schedule.dims = plan.dims;
  schedule.flat = prefers_flat(plan, views, narrowest);
  const bool transposed = !schedule.flat && put_transposed_dimension_second(plan);
  while (plan.rank < 2) plan.dims[plan.rank++] = {1, {}};
  schedule.rank = plan.rank;
  schedule.span = 1;
  schedule.width = plan.dims[0].size;
  while (schedule.flat && schedule.span + 1 < plan.rank &&
         schedule.width * plan.dims[schedule.span].size <= kMaxSpanWidth) {
    schedule.width *= plan.dims[schedule.span++].size;
  }

  const int signature = index_of({recipe.routes[kLeft].loop, recipe.routes[kRight].loop});
  const LoopsOfSignature& loops = (*backend.loops)[recipe.row][signature];
  const bool strided = !schedule.flat && !transposed && loops[static_cast<int>(Access::strided)] != nullptr &&
                       is_better_read_in_place(recipe, views, plan.dims[0]);
  const Access access = strided ? Access::strided : choose_access(recipe, schedule);
  schedule.loop = loops[static_cast<int>(access)];

  Index widest = 1;
  bool stages = false;
  for (const Slot slot : {kOut, kLeft, kRight}) {
    const bool is_fixed = slot != kOut && access == (slot == kLeft ? Access::left_constant : Access::right_constant);
    set_feed(backend, recipe.routes[slot], views[slot].dtype, slot, is_fixed, schedule);
    Feed& feed = schedule.feeds[slot];
    if (slot == kOut ? sink == Sink::all_true : strided) feed.copy = nullptr;
    if (is_fixed) continue;
    widest = std::max<Index>({widest, feed.stored_size, feed.via_size, feed.loop_size});
    stages |= feed.staged();
  }

  schedule.streams = sink == Sink::memory && !transposed && !schedule.feeds[kOut].staged() &&
 is_worth_streaming(backend, plan, views);
  Index tile_bytes = stages ? kStagedTileBytes : kDirectTileBytes;
  if (transposed) tile_bytes = kTransposedTileBytes;
  const int log_widest = __builtin_ctzl(widest);
  size_tiles(tile_bytes >> log_widest, !transposed ? 1 : schedule.width * widest <= 2048 ? 16 : kTransposedRows, schedule);
  schedule.grain = plan.count <= kGrain ? schedule.tile_count
                                        : divide_up(kGrain, plan.count / schedule.tile_count);
}

}  // namespace lanewise::detail
