#include "kernels/cpu/tiling.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// The buffers that a tile passes through stay in L1 together, beside the lines of its tensors. One
// alone takes half of this.
constexpr Index kWorkingBytes = Index{16} * 1024;
constexpr Index kNormTileBytes = 8192;

// Of the widest dtype, in a tile that is transposed or not staged at all.
constexpr Index kLargeTileBytes = Index{32} * 1024;

// A flat tile's columns span dimensions up to this many elements, and every tile has room for them.
constexpr Index kMaxSpanWidth = 64;

// It keeps the buffers' first lines in different cache sets. Where room is short it is one line, or
// none.
constexpr Index kPadding = 192;
constexpr Index kLeastBuffer = kMaxSpanWidth * kSizeOf<double>;

static_assert(kLeastTotalBytes + (kMaxHeld + 1) * RegisterBlock::kBlockBytes +
                  kMaxBuffers * kLeastBuffer <=
              kStackArenaBytes);

Index divide_up(Index a, Index b) { return a <= b ? 1 : (a + b - 1) / b; }

// These ops end each row in scalar code, or convert each row by itself. See each_vector for the
// others.
bool has_slow_ends(const OpInfo& row) {
  return row.selects() || row.has(kDivides) || row.family == Family::closeness ||
         row.family == Family::logical || row.op == Op::bitwise_left_shift ||
         row.op == Op::bitwise_right_shift;
}

// A loop pays for each row, and so does a conversion. A flat tile pays to gather each input that is
// neither dense nor the same in every row, but only once for all steps.
bool prefers_flat(const ParsedProgram& program, const View* views, Sink sink,
                  const TileSpace& space) {
  if (space.rank < 2) return false;
  Index narrowest = kSizeOf<double>;
  for (int index = 0; index < program.count; ++index) {
    const KernelConfig& config = program.steps[index].config;
    for (const Slot slot : config.tensors())
      narrowest = smaller<Index>(narrowest, size_of(config.cast_paths[slot].loop));
  }
  const bool is_one_loop = program.count == 1 && !reduces(sink);
  for (int slot = 0; is_one_loop && slot < program.slot_count(); ++slot) {
    if (space.dims[0].stride[slot] != 0 && space.dims[1].stride[slot] != 0)
      narrowest = smaller<Index>(narrowest, size_of(views[slot].dtype));
  }
  const Index bytes = space.dims[0].size * narrowest;
  const Index vector = program.count > 1 ? 64 : 32;
  if (bytes < 2 * vector || (program.count > 1 && space.dims[0].size < 32) ||
      space.dims[0].size * space.dims[1].size <= kMaxSpanWidth)
    return true;
  if (bytes >= 512) return false;
  for (int slot = reduces(sink) ? 1 : 0; slot < program.slot_count(); ++slot) {
    if (space.dims[1].stride[slot] == 0 || is_dense(space, 2, slot, size_of(views[slot].dtype)))
      continue;
    const OpInfo& row = kOpInfos[program.last().config.row];
    if (is_one_loop && row.is_costly) return bytes < 256;
    if (is_one_loop && !has_slow_ends(row)) return false;
    return bytes < (program.count > 1 ? 384 : 128) && bytes % vector != 0;
  }
  return true;
}

// Another dimension than the innermost along which an input lies closer together; or else 0.
int transposed_dimension(int input_count, const TileSpace& space) {
  int closest = 0;
  for (int slot = 1; slot <= input_count && closest == 0; ++slot) {
    for (int d = 1; d < space.rank; ++d) {
      const Index stride = std::abs(space.dims[d].stride[slot]);
      if (stride != 0 && stride < std::abs(space.dims[closest].stride[slot])) closest = d;
    }
  }
  return closest;
}

// A large call in which every tensor is broadcast. They are then small, and may be read in any
// order.
bool is_outer_product(const ParsedProgram& program, const TileSpace& space) {
  bool is_one = space.count > kGrain;
  for (int slot = 0; is_one && slot < program.slot_count(); ++slot) {
    is_one = std::any_of(space.dims, space.dims + space.rank,
                         [=](const auto& dim) { return dim.stride[slot] == 0; });
  }
  return is_one;
}

// The tiles of a block have to follow each other.
void choose_order(Sink sink, TileSpace& space) {
  uint8_t* next = space.order;
  for (const bool is_inner : {true, false}) {
    for (int d = 0; d < space.rank; d = d == 0 ? space.span : d + 1) {
      if ((sink != Sink::reduced || space.is_reduced(d)) == is_inner) *next++ = d;
    }
  }
}

}  // namespace

void arrange_dimensions(const ParsedProgram& program, const View* views, Sink sink,
                        TileSpace& space) {
  auto* dims = space.dims;
  space.flat = prefers_flat(program, views, sink, space);
  // That dimension becomes the rows, so that each cache line of the input is read once.
  int rows = space.flat ? 0 : transposed_dimension(program.input_count, space);
  space.transposes = rows > 0;
  while (space.rank < 2) dims[space.rank++] = {1, {}};
  space.span = 1;
  space.width = dims[0].size;
  // The columns of a reduction span only reduced dimensions.
  while (space.flat && space.span + 1 < space.rank &&
         space.width * space.height() <= kMaxSpanWidth &&
         (sink != Sink::reduced || (space.is_reduced(0) && space.is_reduced(space.span))))
    space.width *= dims[space.span++].size;

  // Each step has a cost for each tile, so a small plane gives way to a larger one.
  rows = larger(rows, space.span);
  const bool has_steps = program.count > 1 || sink == Sink::reduced;
  const Index least = !has_steps ? 0 : is_outer_product(program, space) ? 1024 : 128;
  for (int d = space.span + 1; d < space.rank && space.width * dims[rows].size < least; ++d) {
    if (dims[d].size > dims[rows].size) rows = d;
  }
  if (rows > space.span) std::rotate(dims + space.span, dims + rows, dims + rows + 1);
  choose_order(sink, space);
}

Tiling size_tiles(const Schedule& schedule, Index arena_bytes, Index threads) {
  const TileSpace& space = schedule.space;
  const int shift = __builtin_ctz(schedule.widest);
  Index bytes = kLargeTileBytes;
  if (schedule.sink == Sink::norm) {
    bytes = kNormTileBytes;
  } else if (schedule.busy_bytes > 0 && !space.transposes && space.count > kFewestElements) {
    bytes = smaller(larger(kWorkingBytes / larger(schedule.busy_bytes, 2 * schedule.widest_busy),
                           kFewestElements)
                        << shift,
                    bytes);
  }
  const bool has_totals = schedule.sink == Sink::reduced && space.keeps_any();
  const Index total_bytes = !has_totals                      ? 0
                            : arena_bytes > kStackArenaBytes ? kMostTotalBytes
                                                             : kLeastTotalBytes;
  const Index room = arena_bytes - total_bytes - schedule.cell_count * RegisterBlock::kBlockBytes;
  Index padding = kPadding;
  if ((bytes + padding) * schedule.buffer_count > room) {
    const Index each = room / schedule.buffer_count;
    if (each < 1024) padding = each < kLeastBuffer + 64 ? 0 : 64;
    bytes = smaller(bytes, each - padding);
  }
  Index capacity = bytes >> shift & (bytes >> shift >= 512 ? ~Index{255} : ~Index{63});
  if (schedule.paced_elements != 0) {
    capacity = smaller<Index>(capacity, schedule.paced_elements);
  } else if (space.count > kGrain && !reduces(schedule.sink) && !space.transposes) {
    // Tiles of one size, in a number that threads can share evenly.
    const Index pieces = divide_up(divide_up(space.count, capacity), 4) * 4;
    capacity = smaller(capacity, divide_up(divide_up(space.count, pieces), 256) * 256);
  }

  // Each output in a tile needs a total.
  const Index most_totals = has_totals ? total_bytes / schedule.reduction_loops->total_size : 0;
  const bool keeps_cols = has_totals && !space.is_reduced(0);
  const bool keeps_rows = has_totals && !space.is_reduced(space.span);
  const Index height = space.height();
  Tiling tiling{space.width, height, 1, 1, (capacity << shift) + padding};
  if (space.width * height > capacity || has_totals) {
    // A transposed tile covers whole cache lines in both directions, and whole rows if they are
    // short. Columns come in whole vectors, so that only the last tile of a row has a tail.
    const Index wanted_rows = !space.transposes ? 1 : space.width << shift <= 2048 ? 16 : 64;
    const Index most_cols = larger<Index>(capacity / smaller(wanted_rows, height) & ~Index{63}, 64);
    tiling.cols = smaller(space.width, most_cols);
    if (keeps_cols) {
      // Long pieces of rows are quicker to read, but each thread needs a block of its own.
      const bool is_shared = !keeps_rows && space.count > kGrain;
      const Index own = divide_up(space.width, 64 * (is_shared ? threads : 1)) * 64;
      tiling.cols = std::min({tiling.cols, most_totals, larger(own, kShortWidth)});
    }
    Index rows = space.flat && tiling.cols < space.width ? 1 : capacity / tiling.cols;
    // What is staged once for all of a tile's rows had better serve many.
    if (schedule.busy_bytes == 0 && schedule.buffer_count > 0) rows = larger<Index>(rows, 16);
    if (keeps_rows) rows = smaller(rows, most_totals / (keeps_cols ? tiling.cols : 1));
    if (rows > 16 && schedule.paced_elements == 0) rows &= rows > 64 ? ~Index{63} : ~Index{15};
    tiling.rows = smaller(rows, height);
  }
  for (int d = 0; d < space.rank; d = d == 0 ? space.span : d + 1) {
    const Index pieces = d == 0            ? divide_up(space.width, tiling.cols)
                         : d == space.span ? divide_up(height, tiling.rows)
                                           : space.dims[d].size;
    tiling.count *= pieces;
    if (space.is_reduced(d)) tiling.block *= pieces;
  }
  tiling.total_bytes = total_bytes;
  tiling.totals = (keeps_cols ? tiling.cols : 1) * (keeps_rows ? tiling.rows : 1);
  tiling.grain =
      space.count <= kGrain ? tiling.count : divide_up(kGrain, space.count / tiling.count);
  return tiling;
}

}  // namespace lanewise::detail
