#include "kernels/cpu/reduce.h"

#include <algorithm>

namespace lanewise::detail {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr Index kShareBytes = 2048;  // For the totals of all shares.
static_assert(kShortWidth * sizeof(Split) <= kLeastTotalBytes &&
              2 * kShortWidth * sizeof(double) > kShareBytes);

// Of a buffer on the stack that is as large as the totals. Those take at most kMostTotalBytes, and
// only kLeastTotalBytes if the arena is on the stack too.
constexpr size_t kAlignmentBits = 512;

// The totals of one block.
class Totals {
 public:
  // The executor is at a tile of the block, and stays with it while this lives.
  Totals(const Schedule& schedule, const TileExecutor& executor, char* memory)
      : s_(schedule),
        loops_(*schedule.reduction_loops),
        executor_(executor),
        memory_(memory),
        keeps_cols_(!schedule.space.is_reduced(0)),
        keeps_rows_(!schedule.space.is_reduced(schedule.space.span)),
        cols_(keeps_cols_ ? executor.cols() : 1),
        rows_(keeps_rows_ ? executor.rows() : 1) {}

  Index bytes() const { return cols_ * rows_ * loops_.total_size; }

  void start() {
    // Short rows go side by side, each with totals of its own, so that they fill vectors.
    const Place values = executor_.place_of(s_.results[0]);
    if (keeps_cols_ && !keeps_rows_ && cols_ == s_.space.width &&
        values.step == cols_ * values.stride)
      abreast_ = std::clamp<Index>(kShortWidth / cols_, 1, executor_.rows() / 4 + 1);
    run(loops_.start, 0, {}, cols_ * rows_ * abreast_, 1);
  }

  void add_tile() const {
    Place values = executor_.place_of(s_.results[0]);
    const Index cols = executor_.cols();
    const Index rows = executor_.rows();
    const Index step = keeps_rows_ ? cols_ * loops_.total_size : 0;
    const auto loop = keeps_cols_ ? loops_.down : loops_.across;
    if (keeps_cols_ == keeps_rows_ && values.step == cols * values.stride)
      return run(loop, 0, values, cols * rows, 1);
    if (!keeps_cols_ && keeps_rows_ && cols <= 8 && rows >= 16) return add_columns(values, cols);
    if (abreast_ == 1) return run(loop, step, values, cols, rows);
    values.step *= abreast_;
    run(loop, 0, values, cols * abreast_, rows / abreast_);
    values.data += rows / abreast_ * values.step;
    run(loop, 0, values, rows % abreast_ * cols, 1);
  }

  // After the last tile.
  void end() const {
    if (abreast_ > 1) join(memory_ + bytes(), bytes(), abreast_ - 1);
  }

  // Takes in more totals of the same outputs, `count` times.
  void join(char* others, Index step, Index count) const {
    run(loops_.join, 0, {others, 0, step}, cols_ * rows_, count);
  }

  // Of any or all, for one output: whether no further value can change it.
  bool is_decided() const {
    char result = 0;
    finish(&result);
    return (result != 0) == (s_.reduction.reduction == Reduction::any);
  }

  // This spoils the totals.
  [[gnu::noinline]] void write(DType dtype) const {
    auto* results = static_cast<char*>(__builtin_alloca_with_align(bytes(), kAlignmentBits));
    finish(results);
    // A selective build may have none for a verdict, which needs none.
    const Convert convert = s_.table.converter(s_.reduction.made_dtype(), dtype);
    if (convert != nullptr) convert(memory_, results, cols_ * rows_);
    const Index size = size_of(dtype);
    const Place out = executor_.place_of({Value::tensor, kOut, kWhole, size_of(dtype)});
    s_.table.copy_kernels->copy[__builtin_ctz(size)](
        {out.data, convert != nullptr ? memory_ : results, out.stride, out.step, size, cols_ * size,
         cols_, rows_});
  }

 private:
  void run(ReductionLoops::Loop loop, Index step, Place values, Index cols, Index rows) const {
    loop({{memory_, 0, step}, values, {}, {}, cols, rows, false}, s_.reduction);
  }

  void finish(char* results) const {
    loops_.finish({{results, 0, 0}, {memory_, 0, 0}, {}, {}, cols_ * rows_, 1, false},
                  s_.reduction);
  }

  // Rows of a few values, such as coordinates, are added a column at a time.
  [[gnu::noinline]] void add_columns(Place values, Index cols) const {
    auto* column = static_cast<char*>(__builtin_alloca_with_align(bytes(), kAlignmentBits));
    const Index size = s_.results[0].size();
    for (Index col = 0; col < cols; ++col) {
      s_.table.copy_kernels->copy[__builtin_ctz(size)](
          {column, values.data + col * size, size, 0, values.step, 0, rows_, 1});
      run(loops_.down, 0, {column, size, 0}, rows_, 1);
    }
  }

  const Schedule& s_;
  const ReductionLoops& loops_;
  const TileExecutor& executor_;
  char* memory_;
  bool keeps_cols_, keeps_rows_;
  Index cols_, rows_;  // Of the outputs.
  Index abreast_ = 1;
};

// A piece of work is one share of one block.
class Reducer {
 public:
  Reducer(const Schedule& schedule, const View* views, const Tiling& tiling)
      : s_(schedule),
        views_(views),
        tiling_(tiling),
        blocks_(tiling.count / tiling.block),
        pitch_(tiling.totals * schedule.reduction_loops->total_size),
        shares_(larger<Index>(
            std::min({grains_in_block(), kMaxShares, kShareBytes / pitch_ / blocks_}), 1)),
        may_stop_(blocks_ * tiling.totals == 1 && schedule.reduction.reduction >= Reduction::any &&
                  schedule.program.may_stop_early()) {}

  Index piece_count() const { return blocks_ * shares_; }
  Index grain() const { return (tiling_.grain + tiling_.block - 1) / tiling_.block; }

  void run_pieces(char* arena, Index begin, Index end) {
    alignas(Split) char only[sizeof(Split)];
    char* memory = s_.space.keeps_any() ? std::exchange(arena, arena + tiling_.total_bytes) : only;
    Index tile = first_tile_of(begin);
    TileExecutor executor(s_, tiling_, views_, arena, tile);
    for (Index piece = begin; piece < end; ++piece) {
      Totals totals(s_, executor, memory);
      totals.start();
      for (const Index last = first_tile_of(piece + 1); !is_decided_.load(kRelaxed);) {
        if (divisors_.run_tile(executor)) totals.add_tile();
        if (may_stop_ && totals.is_decided()) is_decided_.store(true, kRelaxed);
        if (++tile == last) break;
        executor.advance();
      }
      totals.end();
      if (shares_ > 1) {
        __builtin_memcpy(shared_ + piece * pitch_, memory, totals.bytes());
      } else if (!divisors_.has_met_zero()) {
        totals.write(views_[kOut].dtype);
      }
      if (piece + 1 < end && !is_decided_.load(kRelaxed)) executor.advance();
    }
  }

  [[gnu::noinline]] Status join_shares() {
    for (Index block = 0; shares_ > 1 && block < blocks_ && !divisors_.has_met_zero(); ++block) {
      const TileExecutor executor(s_, tiling_, views_, shared_, block * tiling_.block);
      char* first = shared_ + block * shares_ * pitch_;
      const Totals totals(s_, executor, first);
      totals.join(first + pitch_, pitch_, shares_ - 1);
      totals.write(views_[kOut].dtype);
    }
    return divisors_.status(s_.program);
  }

 private:
  // A sum's shares fix its order. Any other may give a thread the part of a grain that is left.
  Index grains_in_block() const {
    const Index rest = is_sum(s_.reduction.reduction) ? 0 : tiling_.grain - 1;
    return (tiling_.block + rest) / tiling_.grain;
  }

  Index first_tile_of(Index piece) const {
    if (shares_ == 1) return piece * tiling_.block;
    return piece / shares_ * tiling_.block +
           start_of_share(piece % shares_, shares_, tiling_.block);
  }

  const Schedule& s_;
  const View* views_;
  const Tiling& tiling_;
  Index blocks_;
  Index pitch_;   // Bytes of one piece's totals.
  Index shares_;  // Of each block.
  bool may_stop_;
  std::atomic<bool> is_decided_{false};
  ZeroDivisors divisors_;
  alignas(64) char shared_[kShareBytes];
};

}  // namespace

Status reduce(const Schedule& schedule, const View* views, const Arenas& arenas) {
  // Only where the order cannot show may the host's scratch memory decide the tiles.
  const TileSpace& space = schedule.space;
  const bool is_ordered = is_float(schedule.reduction.dtype) &&
                          is_sum(schedule.reduction.reduction) &&
                          (space.is_reduced(0) || space.width <= kShortWidth);
  const Tiling tiling = is_ordered ? schedule.tiling : arenas.tiling_for(schedule);
  Reducer reducer(schedule, views, tiling);
  arenas.in_parallel(
      reducer.piece_count(), reducer.grain(),
      [&](char* arena, Index begin, Index end) { reducer.run_pieces(arena, begin, end); });
  return reducer.join_shares();
}

}  // namespace lanewise::detail
