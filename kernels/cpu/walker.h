// Walks a schedule's tiles, and stages each for the loop. See Note [Staging].
#pragma once

#include <atomic>

#include "kernels/cpu/schedule.h"
#include "kernels/functors/norm.h"

namespace lanewise::detail {

struct Job {
  const KernelTable& table;
  const Params& params;
  const Views& views;
  Sink sink;
  Schedule schedule;
  std::atomic<bool> all_true;
};

// Takes one thread's share of the tiles.
class Walker {
 public:
  // `total` is where a norm's terms are joined.
  Walker(Job& job, NormTotal* total) : job_(job), s_(job.schedule), total_(total) {}

  void run(Index begin, Index end) {
    seek(begin);
    for (Index tile = begin; tile < end; ++tile) {
      if (!job_.all_true.load(std::memory_order_relaxed)) break;
      run_tile();
      if (tile + 1 < end) advance();
    }
    if (s_.streams) job_.table.copy_kernels->fence();
  }

  // For Sink::tally. Calls `body` with each contiguous run of the two inputs, its length, and the
  // number of its first element in the order of the schedule's dimensions.
  template <class Body>
  void visit_inputs(Index begin, Index end, const Body& body) {
    seek(begin);
    for (Index tile = begin; tile < end; ++tile) {
      const Index height = s_.dims[s_.span].size;
      const Index cols = smaller(s_.cols, s_.width - col_);
      const Index rows = smaller(s_.rows, height - row_);
      const Place left = fetch(kLeft, cols, rows);
      const Place right = fetch(kRight, cols, rows);
      Index plane = 0;
      for (int d = s_.rank - 1; d > s_.span; --d) plane = plane * s_.dims[d].size + index_[d];
      const Index first = (plane * height + row_) * s_.width + col_;
      const bool is_one_run =
          s_.flat || (cols == s_.width && is_seamless(left, cols) && is_seamless(right, cols));
      for (Index row = 0; row < (is_one_run ? 1 : rows); ++row) {
        body(left.data + row * left.step, right.data + row * right.step,
             is_one_run ? cols * rows : cols, first + row * s_.width);
      }
      if (tile + 1 < end) advance();
    }
  }

 private:
  static constexpr int kSpare = 0;
  static constexpr Index kPadding = 1024;

  static int buffer_of(Slot slot) { return slot + 1; }

  // The last input tile that was staged. A repeated operand is staged only once.
  struct Staged {
    const char* source = nullptr;
    Index cols = 0, rows = 0;
  };

  void seek(Index tile) {
    for (int slot = 0; slot < kSlotCount; ++slot) {
      origin_[slot] = static_cast<char*>(const_cast<void*>(job_.views[slot].data));
    }
    for (int d = s_.span + 1; d < s_.rank; ++d) index_[d] = 0;
    if (tile == 0) return;
    const auto take = [&tile](Index size, Index piece) {
      const Index pieces = (size + piece - 1) / piece;
      const Index at = tile % pieces * piece;
      tile /= pieces;
      return at;
    };
    col_ = take(s_.width, s_.cols);
    row_ = take(s_.dims[s_.span].size, s_.rows);
    for (int d = s_.span + 1; d < s_.rank; ++d) move(d, take(s_.dims[d].size, 1));
  }

  void move(int d, Index by) {
    index_[d] += by;
    for (int slot = 0; slot < kSlotCount; ++slot) origin_[slot] += by * s_.dims[d].stride[slot];
  }

  void advance() {
    col_ += s_.cols;
    if (col_ < s_.width) return;
    col_ = 0;
    row_ += s_.rows;
    if (row_ < s_.dims[s_.span].size) return;
    row_ = 0;
    int d = s_.span + 1;
    for (; index_[d] + 1 == s_.dims[d].size; ++d) move(d, -index_[d]);
    move(d, 1);
  }

  Place in_memory(Slot slot) const {
    const Index stride = s_.dims[0].stride[slot];
    const Index step = s_.dims[s_.span].stride[slot];
    return {origin_[slot] + col_ * stride + row_ * step, stride, step};
  }

  // The padding keeps the buffers' first lines in different cache sets.
  char* buffer(int index) { return buffers_ + index * (s_.buffer_bytes + kPadding); }

  Place in_buffer(int index, Index size, Index cols) { return {buffer(index), size, cols * size}; }

  static bool is_seamless(Place place, Index cols) { return place.step == cols * place.stride; }

  void run_tile() {
    const Index cols = smaller(s_.cols, s_.width - col_);
    const Index rows = smaller(s_.rows, s_.dims[s_.span].size - row_);
    const Feed& feed = s_.feeds[kOut];
    const bool direct = !feed.staged() && !reduces(job_.sink);
    Rows tile{direct ? in_memory(kOut) : in_buffer(buffer_of(kOut), feed.loop_size, cols),
              fetch(kLeft, cols, rows),
              fetch(kRight, cols, rows),
              fetch(kThird, cols, rows),
              cols,
              rows,
              s_.streams};
    // Rows that follow each other in memory are one row to the loop, as a flat tile's always do.
    if (is_seamless(tile.out, cols) && is_seamless(tile.left, cols) &&
        is_seamless(tile.right, cols) && is_seamless(tile.third, cols)) {
      tile.cols *= rows;
      tile.rows = 1;
    }
    if (s_.loop != nullptr) {
      s_.loop(tile, job_.params);
    } else {
      convert(s_.cast, tile.out, tile.left, tile.cols, tile.rows);
    }
    if (!direct) deliver(cols, rows);
  }

  Place fetch(Slot slot, Index cols, Index rows) {
    const Feed& feed = s_.feeds[slot];
    const Place source = in_memory(slot);
    if (!feed.staged()) return source;
    const bool repeats = source.step == 0 && (feed.constant || !s_.flat);
    if (repeats) rows = 1;
    if (feed.constant) cols = 1;
    Staged& last = staged_[slot];
    if (last.source != source.data || last.cols != cols || last.rows < rows) {
      last = {source.data, cols, rows};
      stage(slot, source, cols, rows);
    }
    return {buffer(buffer_of(slot)), feed.constant ? 0 : feed.loop_size,
            repeats ? 0 : cols * feed.loop_size};
  }

  // The steps alternate between the slot's buffer and the spare, and end in the slot's.
  void stage(Slot slot, Place source, Index cols, Index rows) {
    const Feed& feed = s_.feeds[slot];
    const int buffer_by_steps_left[] = {buffer_of(slot), kSpare, buffer_of(slot)};
    int left = feed.convert_count;
    source.stride = feed.stored_size;
    if (feed.copy != nullptr) {
      const Place target = in_buffer(buffer_by_steps_left[left], feed.stored_size, cols);
      copy(slot, source.data, target.data, cols, rows, s_.span - 1, cols);
      source = target;
    }
    for (int step = 0; step < feed.convert_count; ++step) {
      const Index size = --left == 0 ? feed.loop_size : feed.via_size;
      const Place target = in_buffer(buffer_by_steps_left[left], size, cols);
      convert(feed.converts[step], target, source, cols, rows);
      source = target;
    }
  }

  // Takes the loop's results from their buffer to where they belong.
  void deliver(Index cols, Index rows) {
    const Feed& feed = s_.feeds[kOut];
    Place results = in_buffer(buffer_of(kOut), feed.loop_size, cols);
    const Scans& scans = *job_.table.scans;
    if (job_.sink == Sink::all_true) {
      if (!scans.all_true(results.data, cols * rows)) job_.all_true.store(false);
      return;
    }
    if (job_.sink == Sink::norm) {
      const auto join_terms = scans.join_terms[feed.loop_size / kSizeOf<double>];
      *total_ = join_terms(*total_, results.data, cols * rows, job_.params.p);
      return;
    }
    const Place out = in_memory(kOut);
    for (int step = 0; step < feed.convert_count; ++step) {
      const bool last = step + 1 == feed.convert_count;
      if (last && feed.copy == nullptr)
        return convert(feed.converts[step], out, results, cols, rows);
      const Place target = in_buffer(step == 0 ? kSpare : buffer_of(kOut),
                                     last ? feed.stored_size : feed.via_size, cols);
      convert(feed.converts[step], target, results, cols, rows);
      results = target;
    }
    copy(kOut, out.data, results.data, cols, rows, s_.span - 1, cols);
  }

  static void convert(Convert function, Place to, Place from, Index cols, Index rows) {
    if (is_seamless(to, cols) && is_seamless(from, cols)) {
      return function(to.data, from.data, cols * rows);
    }
    for (Index row = 0; row < rows; ++row) {
      function(to.data + row * to.step, from.data + row * from.step, cols);
    }
  }

  // Gathers an input's tile into a dense buffer, or scatters the output's from one. `width` is the
  // number of columns in dimensions 0 to `d`.
  void copy(Slot slot, char* memory, char* buffer, Index cols, Index rows, int d, Index width) {
    const Feed& feed = s_.feeds[slot];
    const Index size = feed.stored_size;
    const Index stride = s_.dims[d].stride[slot];
    if (d > 0) {
      const Index inner = width / s_.dims[d].size;
      for (Index i = 0; i < s_.dims[d].size; ++i) {
        copy(slot, memory + i * stride, buffer + i * inner * size, cols, rows, d - 1, inner);
      }
      return;
    }
    const Index step = s_.dims[s_.span].stride[slot];
    if (slot == kOut) {
      feed.copy({memory, buffer, stride, step, size, cols * size, width, rows});
    } else {
      feed.copy({buffer, memory, size, cols * size, stride, step, width, rows});
    }
  }

  Job& job_;
  const Schedule& s_;
  NormTotal* total_;
  char* origin_[kSlotCount];  // Of the current plane of tiles.
  Index col_ = 0, row_ = 0;
  Index index_[kMaxRank];  // Along the dimensions outside the tile.
  Staged staged_[kSlotCount];
  alignas(64) char buffers_[4 * (kBufferBytes + kPadding)];
};

}  // namespace lanewise::detail
