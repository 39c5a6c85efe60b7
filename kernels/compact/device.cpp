// The CPU device of the compact build, which takes the place of the rest of kernels/cpu. It is for
// processors with no vectors, no cache and little memory: its loops read any strides in place, and
// only another dtype goes through a buffer.
#include "kernels/cpu/device.h"

#include <atomic>
#include <utility>

#include "kernels/compact/arm_double.h"
#include "kernels/compact/loops.h"
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/select.h"
#include "kernels/cpu/threads.h"
#include "kernels/functors/norm.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

using compact::StridedRow;

constexpr Index kBufferBytes = 128;

// The conversions between a tensor's memory and the loop, in the order in which they run.
struct Feed {
  Feed() = default;

  Feed(DType from, DType via, DType to) {
    if (via != from && via != to) {
      first = compact::converter_for(from, via);
      from = via;
    }
    if (from != to) last = compact::converter_for(from, to);
  }

  [[gnu::noinline]] void convert(const StridedRow& to, const StridedRow& through,
                                 const StridedRow& from, Index count) const {
    if (first != nullptr) first(through, from, count);
    if (last != nullptr) last(to, first != nullptr ? through : from, count);
  }

  compact::Convert first = nullptr;
  compact::Convert last = nullptr;
  Index pitch = 0;  // Bytes of the buffer for each element; 0 if it needs none.
};

class Executor {
 public:
  [[gnu::noinline]] Executor(const KernelConfig& config, const Views& views, Sink sink,
                             const IterationSpace& space)
      : arguments_{config.params, {}}, views_(views), space_(space), sink_(sink) {
    const OpInfo& row = selected::row_at(config.row);
    inputs_ = selected::input_count(row);
    if (casts()) {
      cast_ = compact::converter_for(views[kLeft].dtype, views[kOut].dtype);
      return;
    }
    loop_ = compact::loop_for(config.row, {config.cast_paths[inputs_ == 3 ? kRight : kLeft].loop,
                                           config.cast_paths[inputs_].loop});
    if (selected::is(row, Family::closeness)) arguments_.is_close.emplace(config.params);
    Index pitches = 0;
    for (int slot = 0; slot <= inputs_; ++slot) {
      auto [via, loop] = config.cast_paths[slot];
      if (selected::is_16_bit_float(loop) && !selected::selects(row)) loop = DType::float32;
      const bool is_reduced = slot == kOut && reduces(sink);
      DType from = is_reduced ? via = loop : views[slot].dtype;
      DType to = loop;
      if (slot == kOut) std::swap(from, to);
      Feed& feed = feeds_[slot] = {from, via, to};
      if (feed.last != nullptr || is_reduced) feed.pitch = larger(size_of(via), size_of(loop));
      pitches += feed.pitch;
    }
    if (pitches > 0) piece_ = kBufferBytes / pitches;
  }

  // Calls `reduce` with each piece of results, if those do not go to memory.
  template <class Reduce>
  [[gnu::noinline]] void walk(Index begin, Index end, Reduce&& reduce) const {
    alignas(double) char buffer[kBufferBytes];
    for (Index count = 0; begin < end; begin += count) {
      compact::StridedRows lines;
      count = smaller(smaller(locate(begin, lines), end - begin), piece_);
      run_piece(lines, count, buffer);
      if (reduces(sink_) && !reduce(lines[kOut], count)) return;
    }
  }

 private:
  bool casts() const { return holds(selected::kOps, Op::copy) && inputs_ == 1; }

  // Finds each tensor's row at this position, and returns how much of that is left. It keeps no
  // indices from one row to the next, for which the stack has no room.
  Index locate(Index position, compact::StridedRows& lines) const {
    const Dim& row = space_.dims[0];
    for (int slot = 0; slot < kSlotCount; ++slot) {
      lines[slot] = {static_cast<char*>(const_cast<void*>(views_[slot].data)), row.stride[slot]};
    }
    const Index left = row.size - position % row.size;
    for (const Dim* dim = &row; position != 0; position /= dim++->size) {
      for (int slot = 0; slot < kSlotCount; ++slot) {
        lines[slot].data += position % dim->size * dim->stride[slot];
      }
    }
    return left;
  }

  // A line that goes through the buffer is replaced by its place there.
  LANEWISE_ALWAYS_INLINE void run_piece(compact::StridedRows& lines, Index count,
                                        char* buffer) const {
    const StridedRow out = lines[kOut];
    for (int slot = 0; slot < kSlotCount; ++slot) {
      const Feed& feed = feeds_[slot];
      if (feed.pitch == 0) continue;
      const bool is_constant = slot != kOut && lines[slot].stride == 0;
      const StridedRow staged{buffer, is_constant ? 0 : feed.pitch};
      buffer += feed.pitch * count;
      if (slot != kOut) feed.convert(staged, staged, lines[slot], is_constant ? 1 : count);
      lines[slot] = staged;
    }
    const StridedRow& results = lines[kOut];
    if (casts()) {
      cast_(results, lines[kLeft], count);
    } else {
      loop_(lines, count, arguments_);
    }
    feeds_[kOut].convert(out, results, results, count);
  }

  compact::Arguments arguments_;
  const Views& views_;
  const IterationSpace& space_;
  Sink sink_;
  int inputs_;
  Index piece_ = PTRDIFF_MAX;  // The most elements that the buffer holds.
  compact::Loop loop_ = nullptr;
  compact::Convert cast_ = nullptr;  // For copy, which has no loop.
  Feed feeds_[kSlotCount];
};

// Each run costs as much as a dozen elements, so a short row gives way to a longer dimension.
void lengthen_runs(IterationSpace& space) {
  if (space.rank == 0) space.dims[0] = {1, {}};
  for (int d = 1; d < space.rank && space.dims[0].size < 16; ++d) {
    if (space.dims[d].size > space.dims[0].size) std::swap(space.dims[0], space.dims[d]);
  }
}

// One term after the other. It takes the steps of with_distance in frames of their own, since pow
// needs the stack that one frame for all would take.
struct NormSoFar {
  explicit NormSoFar(double power) : p(power), total(empty_total(power)) {}

  [[gnu::noinline]] bool operator()(const StridedRow& distances, Index count) {
    for (const char* at = distances.data; count > 0; --count, at += distances.stride) {
      const double distance = distances.stride == 4 ? load<float>(at) : load<double>(at);
      const double ratio = align(distance, term_of(distance));
      if (ratio != 1) next.sum *= term_of(ratio);
      join();
    }
    return true;
  }

  [[gnu::noinline]] void finish(const View& out) {
    double result = with_norm(p, [&](auto norm) { return norm.finish(total); });
    compact::converter_for(DType::float64, out.dtype)(
        {static_cast<char*>(const_cast<void*>(out.data)), 0}, {reinterpret_cast<char*>(&result), 0},
        1);
  }

  [[gnu::noinline]] double term_of(double distance) const {
    return with_norm(p, [=](auto norm) { return norm.term(distance); });
  }

  [[gnu::noinline]] double align(double distance, double term) {
    return with_norm(p, [&](auto norm) {
      next = norm.total_of(distance, term);
      return norm.align(total, next);
    });
  }

  [[gnu::noinline]] void join() {
    total.sum = with_norm(p, [&](auto norm) { return norm.join(total.sum, next.sum); });
  }

  double p;
  NormTotal total, next{};
};

constexpr KernelTable kTable{"compact", nullptr, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

const KernelTable* chosen_table(Status& /*status*/) { return &kTable; }

const KernelTable* available_table(int index) { return index == 0 ? &kTable : nullptr; }

Status CpuDevice::run(const KernelConfig& config, const Views& views, Sink sink,
                      IterationSpace& space) const {
  static_cast<void>(table_);  // It has no tables.
  lengthen_runs(space);
  const Executor job(config, views, sink, space);
  if (holds(selected::kOps, Op::dist) && sink == Sink::norm) {
    NormSoFar norm(config.params.p);
    job.walk(0, space.count, norm);
    norm.finish(views[kOut]);
    return {};
  }
  std::atomic<bool> all_true{true};
  in_parallel(context_, space.count, kGrain, [&](Index begin, Index end) {
    job.walk(begin, end, [&](const StridedRow& bools, Index count) {
      while (count > 0 && bools.data[count - 1] != 0) --count;
      if (count > 0) all_true.store(false, std::memory_order_relaxed);
      return all_true.load(std::memory_order_relaxed);
    });
  });
  if (sink == Sink::all_true)
    store(const_cast<void*>(views[kOut].data), all_true.load(std::memory_order_relaxed));
  return {};
}

Status CpuDevice::scatter(const Scatter& job) const {
  if (!holds(selected::kOps, Op::masked_scatter)) return {};
  Cursor cursor(job.space, job.views, 0);
  Index wanted = 0;
  for (Index i = 0; i < job.space.count; ++i, cursor.advance(1)) wanted += *cursor.at[kLeft] != 0;
  if (wanted > job.source_space.count) return refuse_short_source(job, wanted);

  Cursor source(job.source_space, {{}, job.source}, 0);
  const int size = size_of(job.source.dtype);
  for (Index i = 0; i < job.space.count; ++i, cursor.advance(1)) {
    const bool takes = *cursor.at[kLeft] != 0;
    __builtin_memmove(cursor.at[kOut], takes ? source.at[kLeft] : cursor.at[kRight], size);
    if (takes) source.advance(1);
  }
  return {};
}

}  // namespace lanewise::detail
