#include "kernels/cpu/executor.h"

#include <cstdlib>
#include <utility>

namespace lanewise::detail {
namespace {

constexpr Index kPrefetchDistance = 4096;

// The hardware keeps up with fewer, while they are in the last-level cache.
constexpr int kLeastStreamsInCache = 3;

bool is_seamless(Place place, Index cols) { return place.step == cols * place.stride; }

// A value that varies only from row to row is a single row itself.
Place as_seen_over(Extent extent, Place place) {
  return extent == kAlongRows ? Place{place.data, place.step, 0} : place;
}

}  // namespace

TileExecutor::TileExecutor(const Schedule& schedule, const Tiling& tiling, const View* views,
                           char* arena, Index tile, bool streams)
    : s_(schedule),
      space_(schedule.space),
      tiling_(tiling),
      cells_(arena),
      buffers_(arena + schedule.cell_count * RegisterBlock::kBlockBytes),
      streams_(streams) {
  for (int slot = 0; slot < s_.program.slot_count(); ++slot) {
    origins_[slot] = static_cast<char*>(const_cast<void*>(views[slot].data));
    tensors_[slot] = {nullptr, space_.dims[0].stride[slot], space_.dims[space_.span].stride[slot]};
    staged_[slot].cols = 0;
  }
  for (int d = space_.span + 1; d < space_.rank; ++d) index_[d] = 0;
  for (const uint8_t* d = space_.order; tile != 0; ++d) {
    const auto take = [&tile](Index size, Index piece) {
      const Index pieces = (size + piece - 1) / piece;
      return std::exchange(tile, tile / pieces) % pieces * piece;
    };
    if (*d == 0) col_ = take(space_.width, tiling.cols);
    if (*d == space_.span) row_ = take(space_.height(), tiling.rows);
    if (*d > space_.span) move(*d, take(space_.dims[*d].size, 1));
  }
  if (s_.traffic != Traffic::small && s_.program.count > 1) choose_prefetch();
  locate_tile();
}

// The tensors that the tiles read or write from end to end, and only once.
void TileExecutor::choose_prefetch() {
  int micro_ops = 0;
  for (int i = 0; i < s_.instruction_count; ++i)
    micro_ops += s_.instructions[i].kind == Instruction::micro_op ? 1 : 0;
  if (micro_ops == 0) return;
  prefetch_.pace = (RegisterBlock::kBlockBytes + micro_ops - 1) / micro_ops;
  for (int slot = streams_ ? 1 : 0; slot < s_.program.slot_count(); ++slot) {
    const Place own = tensors_[slot];
    const Index row = space_.width * own.stride;
    bool is_stream = own.stride > 0 && own.stride <= s_.widest &&
                     (own.stride & (own.stride - 1)) == 0 &&
                     (tiling_.rows == 1 || (own.step >= row && own.step <= row + row / 8));
    for (int d = 1; d < space_.rank; ++d)
      is_stream &= space_.dims[d].size == 1 || space_.dims[d].stride[slot] != 0;
    for (int i = 0; i < prefetch_.count; ++i)
      is_stream &=
          std::abs(origins_[prefetch_.streams[i].slot] - origins_[slot]) > kPrefetchDistance;
    if (!is_stream) continue;
    prefetch_.streams[prefetch_.count++] = {
        nullptr, static_cast<uint8_t>(slot),
        static_cast<uint8_t>(__builtin_ctz(s_.widest / own.stride))};
  }
  if (s_.traffic == Traffic::cached && prefetch_.count < kLeastStreamsInCache) prefetch_.count = 0;
}

void TileExecutor::move(int d, Index by) {
  index_[d] += by;
  for (int slot = 0; slot < s_.program.slot_count(); ++slot)
    origins_[slot] += by * space_.dims[d].stride[slot];
}

// Returns false if it had to start that dimension again.
inline bool TileExecutor::advance_along(int d) {
  if (d > space_.span) {
    move(d, index_[d] + 1 < space_.dims[d].size ? 1 : -index_[d]);
    return index_[d] != 0;
  }
  Index& at = d == 0 ? col_ : row_;
  at += d == 0 ? tiling_.cols : tiling_.rows;
  if (at >= (d == 0 ? space_.width : space_.height())) at = 0;
  return at != 0;
}

void TileExecutor::advance() {
  for (const uint8_t* d = space_.order; !advance_along(*d);) ++d;
  locate_tile();
}

void TileExecutor::locate_tile() {
  cols_ = smaller(tiling_.cols, space_.width - col_);
  rows_ = smaller(tiling_.rows, space_.height() - row_);
  for (int slot = 0, count = s_.program.slot_count(); slot < count; ++slot) {
    Place& place = tensors_[slot];
    place.data = origins_[slot] + col_ * place.stride + row_ * place.step;
  }
  for (Prefetch::Stream* x = prefetch_.streams; x != prefetch_.streams + prefetch_.count; ++x) {
    x->data = tensors_[x->slot].data + (kPrefetchDistance >> x->shift);
    prefetch_.offset = 0;
    prefetch_.end = cols_ * rows_ * s_.widest;
  }
}

Index TileExecutor::position() const {
  Index plane = 0;
  for (int d = space_.rank - 1; d > space_.span; --d)
    plane = plane * space_.dims[d].size + index_[d];
  return (plane * space_.height() + row_) * space_.width + col_;
}

// A bit for each guard whose instructions have to run.
inline unsigned TileExecutor::moved_inputs() {
  unsigned moved = 0;
  for (unsigned rest = s_.guards; rest != 0; rest &= rest - 1) {
    const int slot = __builtin_ctz(rest);
    const char* data = slot == kOut ? nullptr : tensors_[slot].data;
    Staged& last = staged_[slot];
    if (last.cols == cols_ && last.data == data && last.rows >= rows_) continue;
    last = {data, cols_, rows_};
    moved |= 1U << slot;
  }
  return moved;
}

LANEWISE_ALWAYS_INLINE Rows TileExecutor::rows_of(const Instruction& instruction) const {
  const Extent extent = instruction.to.extent();
  const auto operand = [&](int i) __attribute__((always_inline)) {
    return i < instruction.count ? as_seen_over(extent, place_of(instruction.from[i])) : Place{};
  };
  Rows tile{as_seen_over(extent, place_of(instruction.to)),
            operand(0),
            operand(1),
            operand(2),
            extent == kSingle      ? 1
            : extent == kAlongRows ? rows_
                                   : cols_,
            extent == kWhole ? rows_ : 1,
            streams_ && instruction.to.home() == Value::tensor};
  // Rows that follow each other in memory are one row to the loop, as a flat tile's always do.
  if (tile.rows > 1 && is_seamless(tile.out, tile.cols) && is_seamless(tile.left, tile.cols) &&
      is_seamless(tile.right, tile.cols) && is_seamless(tile.third, tile.cols)) {
    tile.cols *= std::exchange(tile.rows, 1);
  }
  return tile;
}

// For a flat tile. `width` is the number of columns in dimensions 0 to `d`.
void TileExecutor::copy(const Instruction& instruction, Place to, Place from, int d,
                        Index width) const {
  if (d == 0)
    return instruction.copier(
        {to.data, from.data, to.stride, to.step, from.stride, from.step, width, rows_});
  const Index inner = width / space_.dims[d].size;
  const auto stride_of = [&](Value x, Place place) {
    return x.home() == Value::tensor ? space_.dims[d].stride[x.index()] : inner * place.stride;
  };
  const Index to_stride = stride_of(instruction.to, to);
  const Index from_stride = stride_of(instruction.from[0], from);
  for (Index i = 0; i < space_.dims[d].size; ++i) {
    copy(instruction, {to.data + i * to_stride, to.stride, to.step},
         {from.data + i * from_stride, from.stride, from.step}, d - 1, inner);
  }
}

inline void TileExecutor::run_staging(const Instruction& instruction) const {
  const Extent extent = instruction.to.extent();
  const Place to = place_of(instruction.to);
  const Place from = place_of(instruction.from[0]);
  Index cols = (extent & kAlongCols) != 0 ? cols_ : 1;
  Index rows = (extent & kAlongRows) != 0 ? rows_ : 1;
  if (instruction.kind == Instruction::copy) {
    if (space_.span > 1) return copy(instruction, to, from, space_.span - 1, cols);
    return instruction.copier(
        {to.data, from.data, to.stride, to.step, from.stride, from.step, cols, rows});
  }
  if (extent == kAlongRows || (is_seamless(to, cols) && is_seamless(from, cols)))
    cols *= std::exchange(rows, 1);
  for (Index row = 0; row < rows; ++row)
    instruction.converter(to.data + row * to.step, from.data + row * from.step, cols);
}

// Returns the block's last instruction. Those that gather its inputs lie among its micro-ops.
const Instruction* TileExecutor::run_register_block(const Instruction* first, unsigned moved) {
  const Instruction* last = first;
  while (last->kind != Instruction::register_block) ++last;
  const Extent extent = last->to.extent();
  MicroOp micro_ops[kMaxBlockSteps * kMicroOpsPerStep];
  RegisterBlock block{micro_ops, 0, extent == kAlongRows ? rows_ : cols_,
                      extent == kWhole ? rows_ : 1, &prefetch_};
  bool is_one_row = true;
  for (const Instruction* at = first; at < last; ++at) {
    if (at->kind != Instruction::micro_op) {
      if (at->guard == Instruction::kAlways || holds(moved, at->guard)) run_staging(*at);
      continue;
    }
    if (at->micro_kind == MicroOp::params) {
      const Params* params = &s_.program.steps[at->step].config.params;
      micro_ops[block.count++].data = reinterpret_cast<char*>(const_cast<Params*>(params));
      continue;
    }
    const Place place = as_seen_over(extent, place_of(at->from[0]));
    const bool streams =
        streams_ && at->micro_kind == MicroOp::store && at->from[0].home() == Value::tensor;
    micro_ops[block.count++] = {place.data, place.step, place.stride != 0 ? -1 : 0,
                                streams ? MicroOp::stream : at->micro_kind};
    is_one_row &= is_seamless(place, block.cols);
  }
  if (is_one_row) block.cols *= std::exchange(block.rows, 1);
  last->runner(block);
  return last;
}

int TileExecutor::run_tile() {
  const unsigned moved = moved_inputs();
  const Instruction* end = s_.instructions + s_.instruction_count;
  for (const Instruction* at = s_.instructions; at < end; ++at) {
    if (at->kind == Instruction::loop) {
      at->looper(rows_of(*at), s_.program.steps[at->step].config.params);
    } else if (at->kind == Instruction::micro_op) {
      at = run_register_block(at, moved);
    } else if (at->kind == Instruction::find_zero) {
      const Rows t = rows_of(*at);
      for (Index row = 0; row < t.rows; ++row) {
        if (at->finder(t.left.data + row * t.left.step, t.cols)) return at->step;
      }
    } else if (at->guard == Instruction::kAlways || holds(moved, at->guard)) {
      run_staging(*at);
    }
  }
  return kNoZero;
}

}  // namespace lanewise::detail
