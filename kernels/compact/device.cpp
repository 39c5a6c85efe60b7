// The CPU device of the compact build, which takes the place of the rest of kernels/cpu. It is for
// processors with no vectors, no cache and little memory: its loops read any strides in place, and
// only another dtype goes through a buffer.
#include "kernels/cpu/device.h"

#include <atomic>
#include <utility>

#include "kernels/compact/arm_double.h"
#include "kernels/compact/schedule.h"
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/select.h"
#include "kernels/cpu/threads.h"
#include "kernels/functors/norm.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

using compact::StridedRow;

constexpr Index kBufferBytes = 128;

using Schedule = ScheduleOf<kSlotCount>;

class Executor {
 public:
  Executor(const Schedule& schedule, const Views& views) : s_(schedule), views_(views) {}

  // Calls `reduce` with each piece of results, until that returns false.
  template <class Reduce>
  [[gnu::noinline]] void walk(Index begin, Index end, Reduce&& reduce) const {
    alignas(double) char buffer[kBufferBytes];
    for (Index count = 0; begin < end; begin += count) {
      compact::StridedRows lines;
      count = smaller(smaller(locate(begin, lines), end - begin), s_.piece);
      run_piece(lines, count, buffer);
      if (!reduce(lines[kOut], count)) return;
    }
  }

 private:
  // Finds each tensor's row at this position, and returns how much of that is left. It keeps no
  // indices from one row to the next, for which the stack has no room.
  Index locate(Index position, compact::StridedRows& lines) const {
    const Dim& row = s_.space.dims[0];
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
      const compact::Feed& feed = s_.feeds[slot];
      if (feed.pitch == 0) continue;
      const bool is_constant = slot != kOut && lines[slot].stride == 0;
      const StridedRow staged{buffer, is_constant ? 0 : feed.pitch};
      buffer += feed.pitch * count;
      if (slot != kOut) feed.convert(staged, staged, lines[slot], is_constant ? 1 : count);
      lines[slot] = staged;
    }
    const StridedRow& results = lines[kOut];
    if (selected::Ops::has(Op::copy) && s_.cast != nullptr) {
      s_.cast(results, lines[kLeft], count);
    } else {
      s_.loop(lines, count, s_.arguments);
    }
    s_.feeds[kOut].convert(out, results, results, count);
  }

  const Schedule& s_;
  const Views& views_;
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

constexpr KernelTable kTable{"compact", {}, nullptr, nullptr, nullptr, nullptr, nullptr};

LANEWISE_ALWAYS_INLINE void execute_on(const Context& context, const Schedule& schedule,
                                       const Views& views, Sink sink) {
  const Executor executor(schedule, views);
  if (selected::Ops::has(Op::dist) && sink == Sink::norm) {
    NormSoFar norm(schedule.arguments.params.p);
    executor.walk(0, schedule.space.count, norm);
    return norm.finish(views[kOut]);
  }
  std::atomic<bool> all_true{true};
  in_parallel(context, schedule.space.count, kGrain, [&](Index begin, Index end) {
    executor.walk(begin, end, [&](const StridedRow& bools, Index count) {
      if (sink != Sink::all_true) return true;
      while (count > 0 && bools.data[count - 1] != 0) --count;
      if (count > 0) all_true.store(false, std::memory_order_relaxed);
      return all_true.load(std::memory_order_relaxed);
    });
  });
  if (sink == Sink::all_true)
    store(const_cast<void*>(views[kOut].data), all_true.load(std::memory_order_relaxed));
}

}  // namespace

const KernelTable* chosen_table(Status& /*status*/) { return &kTable; }

const KernelTable* available_table(int index) { return index == 0 ? &kTable : nullptr; }

[[gnu::noinline]] ScheduleOf<kSlotCount>::ScheduleOf(const KernelTable& /*table*/,
                                                     const ParsedProgram& program,
                                                     const Views& views, Sink sink,
                                                     IterationSpace& given)
    : arguments{program.steps->config.params, {}}, space(given) {
  lengthen_runs(given);
  const KernelConfig& config = program.steps->config;
  const SelectedOp op(config.row);
  if (op.is(Op::copy)) {
    cast = compact::converter_for(views[kLeft].dtype, views[kOut].dtype);
    return;
  }
  loop = compact::loop_for(config.row, config.signature(op.arity()));
  if (op.is(Family::closeness)) arguments.is_close.emplace(config.params);
  Index pitches = 0;
  for (int slot = 0; slot <= op.arity(); ++slot) {
    auto [via, computed] = config.cast_paths[slot];
    if (selected::is_16_bit_float(computed) && !op.selects()) computed = DType::float32;
    const bool is_reduced = slot == kOut && reduces(sink);
    DType from = is_reduced ? via = computed : views[slot].dtype;
    DType to = computed;
    if (slot == kOut) std::swap(from, to);
    compact::Feed& feed = feeds[slot] = {from, via, to};
    if (feed.last != nullptr || is_reduced) feed.pitch = larger(size_of(via), size_of(computed));
    pitches += feed.pitch;
  }
  if (pitches > 0) piece = kBufferBytes / pitches;
}

Status CpuDevice::execute(const Schedule& schedule, const Views& views, Sink sink) const {
  static_cast<void>(scratch_);  // It has no use for more room.
  execute_on(context_, schedule, views, sink);
  return {};
}

Status CpuDevice::run(const ParsedProgram& program, const Views& views, Sink sink,
                      IterationSpace& space) const {
  execute_on(context_, {table_, program, views, sink, space}, views, sink);
  return {};
}

// Its loops read the 16-bit floats only through a buffer.
bool run_loop(const KernelTable& /*table*/, int index, const Params& params, DType dtype,
              Access /*access*/, const Rows& rows) {
  const SelectedOp op(index);
  if (selected::is_16_bit_float(dtype) || op.is(Family::closeness) ||
      (op.has(kDivides) && selected::is_integral(dtype)))
    return false;
  const compact::Loop loop = compact::loop_for(index, {dtype, dtype});
  const compact::Arguments arguments{params, {}};
  for (Index row = 0; row < rows.rows; ++row) {
    const auto at = [row](const Place& x) { return StridedRow{x.data + row * x.step, x.stride}; };
    loop({at(rows.out), at(rows.left), at(rows.right), at(rows.third)}, rows.cols, arguments);
  }
  return true;
}

void run_cast(const KernelTable& /*table*/, const MutableView& to, const View& from, Index count) {
  compact::converter_for(from.dtype, to.dtype)(
      {static_cast<char*>(to.data), size_of(to.dtype)},
      {static_cast<char*>(const_cast<void*>(from.data)), size_of(from.dtype)}, count);
}

Status CpuDevice::scatter(const Scatter& job) const {
  if (!selected::Ops::has(Op::masked_scatter)) return {};
  Cursor cursor(job.space, job.views, 0);
  Index wanted = 0;
  for (Index i = 0; i < job.space.count; ++i, cursor.advance(1)) wanted += *cursor.at[kLeft] != 0;
  if (wanted > job.source_space.count) return refuse_short_source(job, wanted);

  const Views only_source = {{}, job.source};
  Cursor source(job.source_space, only_source, 0);
  const int size = size_of(job.source.dtype);
  for (Index i = 0; i < job.space.count; ++i, cursor.advance(1)) {
    const bool takes = *cursor.at[kLeft] != 0;
    __builtin_memmove(cursor.at[kOut], takes ? source.at[kLeft] : cursor.at[kRight], size);
    if (takes) source.advance(1);
  }
  return {};
}

}  // namespace lanewise::detail
