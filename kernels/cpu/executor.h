// Runs a schedule's instructions on each tile of one thread's share. See Note [Staging].
#pragma once

#include <atomic>

#include "kernels/cpu/threads.h"
#include "kernels/cpu/tiling.h"

namespace lanewise::detail {

class TileExecutor {
 public:
  static constexpr int kNoZero = -1;

  // Starts at that tile. It keeps references to its arguments.
  TileExecutor(const Schedule& schedule, const Tiling& tiling, const View* views, char* arena,
               Index tile, bool streams = false);

  // Returns the step that met a zero divisor, and at which the tile ended.
  int run_tile();

  // There must be another tile.
  void advance();

  // These describe the current tile.
  Index cols() const { return cols_; }
  Index rows() const { return rows_; }
  Place place_of(Value x) const;
  const Place* tensors() const { return tensors_; }

  // The number of its first element, in the order of the schedule's dimensions.
  Index position() const;

 private:
  // The tile of an input that was last staged.
  struct Staged {
    const char* data;
    Index cols, rows;
  };

  void move(int d, Index by);
  bool advance_along(int d);
  void choose_prefetch();
  void locate_tile();
  unsigned moved_inputs();
  Rows rows_of(const Instruction& instruction) const;
  void copy(const Instruction& instruction, Place to, Place from, int d, Index width) const;
  [[gnu::noinline]] const Instruction* run_register_block(const Instruction* first, unsigned moved);
  void run_staging(const Instruction& instruction) const;

  const Schedule& s_;
  const TileSpace& space_;
  const Tiling& tiling_;
  char* cells_;
  char* buffers_;
  bool streams_;
  Index col_ = 0, row_ = 0;
  Index cols_ = 0, rows_ = 0;
  Index index_[kMaxRank];       // Along the dimensions outside the tile.
  char* origins_[kFusedSlots];  // Of the current plane of tiles.
  Place tensors_[kFusedSlots];
  Staged staged_[kFusedSlots];
  Prefetch prefetch_;
  alignas(16) mutable char singles_[kMaxBuffers][sizeof(Complex<double>)];
};

LANEWISE_ALWAYS_INLINE Place TileExecutor::place_of(Value x) const {
  if (x.home() == Value::tensor) return tensors_[x.index()];
  if (x.home() == Value::single) return {singles_[x.index()], 0, 0};
  if (x.home() == Value::number) return {reinterpret_cast<char*>(s_.numbers + x.index()), 0, 0};
  if (x.home() == Value::cell)
    return {cells_ + Index{x.index()} * RegisterBlock::kBlockBytes, 0, 0};
  char* data = buffers_ + x.index() * tiling_.pitch;
  if (x.extent() == kAlongRows) return {data, 0, x.size()};
  return {data, x.size(), x.extent() == kWhole ? cols_ * x.size() : 0};
}

// The steps that met a zero divisor, on any thread. Every tile still runs, so the step that is
// named does not depend on the threads.
class ZeroDivisors {
 public:
  // Returns whether the tile ran to its end.
  bool run_tile(TileExecutor& executor) {
    const int step = executor.run_tile();
    if (step == TileExecutor::kNoZero) return true;
    by_step_[step].store(true, std::memory_order_relaxed);
    any_.store(true, std::memory_order_relaxed);
    return false;
  }

  bool has_met_zero() const { return any_.load(std::memory_order_relaxed); }

  Status status(const ParsedProgram& program) const {
    if (!has_met_zero()) return {};
    int step = 0;
    while (!by_step_[step].load(std::memory_order_relaxed)) ++step;
    return refuse_zero_divisor(program, step);
  }

 private:
  // One index for all would need a compare-and-swap, which is a call to libgcc on aarch64.
  std::atomic<bool> by_step_[kMaxSteps] = {};
  std::atomic<bool> any_{false};
};

// The memory in which a call's threads stage their tiles.
class Arenas {
 public:
  Arenas(const Context& context, const Memory* scratch)
      : context_(context),
        lent_(scratch != nullptr ? static_cast<char*>(scratch->data) : nullptr),
        count_(lent_ != nullptr ? static_cast<Index>(scratch->bytes / kScratchBytesPerThread) : 0) {
  }

  template <Index kStackBytes = kStackArenaBytes>
  Tiling tiling_for(const Schedule& schedule) const {
    if (count_ == 0 && kStackBytes != kStackArenaBytes) return size_tiles(schedule, kStackBytes);
    return count_ == 0 || schedule.tiling.count == 1
               ? schedule.tiling
               : size_tiles(schedule, kLentArenaBytes, count_);
  }

  // Calls `body` with an arena and each of some disjoint ranges that cover [0, count).
  template <Index kStackBytes = kStackArenaBytes, class Body>
  void in_parallel(Index count, Index grain, const Body& body) const {
    const bool is_shared = context_.parallel_for != nullptr && count > grain;
    if (count_ == 0) {
      return detail::in_parallel(context_, count, grain, [&](Index begin, Index end) {
        on_stack<kStackBytes>(body, begin, end);
      });
    }
    if (!is_shared) return in_arena(body, arena(0), 0, count);
    const Index shares = smaller((count + grain - 1) / grain, count_);
    detail::in_parallel(context_, shares, 1, [&](Index begin, Index end) {
      in_arena(body, arena(begin), start_of_share(begin, shares, count),
               start_of_share(end, shares, count));
    });
  }

 private:
  // Out of line, so that only one frame holds what the body does.
  template <class Body>
  [[gnu::noinline]] static void in_arena(const Body& body, char* arena, Index begin, Index end) {
    body(arena, begin, end);
  }

  template <Index kBytes, class Body>
  [[gnu::noinline]] static void on_stack(const Body& body, Index begin, Index end) {
    alignas(64) char arena[kBytes];
    in_arena(body, arena, begin, end);
  }

  char* arena(Index index) const {
    return lent_ + -reinterpret_cast<uintptr_t>(lent_) % 64 + index * kScratchBytesPerThread;
  }

  const Context& context_;
  char* lent_;
  Index count_;
};

}  // namespace lanewise::detail
