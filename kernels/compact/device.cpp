// The CPU device of the compact build, which takes the place of the rest of kernels/cpu. It is for
// processors with no cache and little memory: its loops read any strides in place, and only another
// dtype goes through a buffer.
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

using compact::lengthen_runs;
using compact::line_of;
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
    while (begin < end) {
      Rows rows;
      locate(begin, end, rows);
      begin += rows.cols * rows.rows;
      if (!reduce(run_piece(rows, buffer), rows.cols)) return;
    }
  }

 private:
  // Finds the piece that starts at this position: a part of a row, or whole rows. It keeps no
  // indices from one piece to the next, for which the stack has no room.
  [[gnu::noinline]] void locate(Index begin, Index end, Rows& rows) const {
    const Dim* dims = s_.space.dims;
    for (int slot = 0; slot < kSlotCount; ++slot) {
      rows[slot] = {static_cast<char*>(const_cast<void*>(views_[slot].data)), dims[0].stride[slot],
                    dims[1].stride[slot]};
    }
    rows.cols = smaller(dims[0].size - begin % dims[0].size, end - begin);
    rows.rows = 1;
    if (s_.stages_rows) {
      rows.cols = smaller(rows.cols, kBufferBytes / s_.pitches);
    } else if (rows.cols == dims[0].size && !s_.casts()) {
      rows.rows =
          smaller(dims[1].size - begin / rows.cols % dims[1].size, (end - begin) / rows.cols);
    }
    for (const Dim* dim = dims; begin != 0; begin /= dim++->size) {
      for (int slot = 0; slot < kSlotCount; ++slot)
        rows[slot].data += begin % dim->size * dim->stride[slot];
    }
  }

  // A line that goes through the buffer is replaced by its place there. Returns the results.
  LANEWISE_ALWAYS_INLINE StridedRow run_piece(Rows& rows, char* buffer) const {
    const StridedRow out = line_of(rows.out);
    for (int slot = 0; slot < kSlotCount; ++slot) {
      const compact::Feed& feed = s_.feeds[slot];
      if (feed.pitch == 0) continue;
      const bool is_constant = slot != kOut && rows[slot].stride == 0;
      const Index count = is_constant ? 1 : rows.cols;
      const StridedRow staged{buffer, is_constant ? 0 : feed.pitch};
      buffer += feed.pitch * count;
      if (slot != kOut) feed.convert(staged, staged, line_of(rows[slot]), count);
      rows[slot] = {staged.data, staged.stride, 0};
    }
    const StridedRow results = line_of(rows.out);
    if (s_.casts()) {
      s_.cast(results, line_of(rows.left), rows.cols);
    } else if (!compact::run_dense(s_.dense, rows)) {
      compact::run_strided(s_.loop, rows, s_.arguments);
    }
    s_.feeds[kOut].convert(out, results, results, rows.cols);
    return results;
  }

  const Schedule& s_;
  const Views& views_;
};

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

// Whether the fast path can come to an op that has no dense loops.
constexpr bool kHasCostlyOps = [] {
  for (const bool is_costly : compact::tabulate<compact::LoopTable>([](auto row, auto signature) {
         return row() < kOpCount && kOpInfos[row()].kind == Kind::map &&
                kNeedsLoop<row(), signature()> && !compact::has_dense_loops<row(), signature()>();
       })) {
    if (is_costly) return true;
  }
  return false;
}();

// Its loops read the 16-bit floats only through a buffer.
[[gnu::noinline]] bool run_costly(int index, DType dtype, Rows& rows) {
  const SelectedOp op(index);
  if (selected::is_16_bit_float(dtype) || op.is(Family::closeness) ||
      (op.has(kDivides) && selected::is_integral(dtype)))
    return false;
  compact::run_strided(compact::loop_for(index, {dtype, dtype}), rows, {kDefaultParams, {}});
  return true;
}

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

constexpr KernelTable kCompactTable{"compact", {}, nullptr, nullptr, nullptr, nullptr, nullptr};

const KernelTable* chosen_table(Status& /*status*/) { return &kCompactTable; }

const KernelTable* available_table(int index) { return index == 0 ? &kCompactTable : nullptr; }

[[gnu::noinline]] ScheduleOf<kSlotCount>::ScheduleOf(const KernelTable& /*table*/,
                                                     const ParsedProgram& program,
                                                     const Views& views, Sink sink,
                                                     IterationSpace& given)
    : arguments{program.steps->config.params, {}}, space(given) {
  if (given.rank < 2) given.dims[1] = {1, {}};
  if (given.rank < 1) given.dims[0] = given.dims[1];
  const KernelConfig& config = program.steps->config;
  const SelectedOp op(config.row);
  if (op.is(Op::copy)) {
    cast = compact::converter_for(views[kLeft].dtype, views[kOut].dtype);
    lengthen_runs(given);
    return;
  }
  const Signature signature = config.signature(op.arity());
  loop = compact::loop_for(config.row, signature);
  dense = compact::dense_loops_for(config.row, signature);
  if (op.is(Family::closeness)) arguments.is_close.emplace(config.params);
  bool is_dense = dense != nullptr;
  for (int slot = 0; slot <= op.arity(); ++slot) {
    auto [via, computed] = config.cast_paths[slot];
    if (selected::is_16_bit_float(computed) && !op.selects()) computed = DType::float32;
    const bool is_reduced = slot == kOut && reduces(sink);
    DType from = is_reduced ? via = computed : views[slot].dtype;
    DType to = computed;
    if (slot == kOut) std::swap(from, to);
    const Index stride = given.dims[0].stride[slot];
    if (stride != 0 && stride != size_of(computed)) is_dense = false;
    compact::Feed& feed = feeds[slot];
    if (!feed.set(from, via, to) && !is_reduced) continue;
    feed.pitch = larger(size_of(via), size_of(computed));
    pitches += feed.pitch;
    if (slot == kOut || views[slot].shape.rank > 0) stages_rows = true;
  }
  if (stages_rows || !is_dense) lengthen_runs(given);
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

// The fast path has seen that the operands are aligned, and takes no options here.
bool run_loop(const KernelTable& /*table*/, int index, const Params* /*params*/, DType dtype,
              Access access, Rows& rows) {
  const compact::DenseLoops* dense = compact::dense_loops_for(index, {dtype, dtype});
  if (dense != nullptr && !compact::may_join(rows) && dense->of(access) != nullptr) {
    dense->of(access)(rows);
    return true;
  }
  return compact::run_dense(dense, rows) || (kHasCostlyOps && run_costly(index, dtype, rows));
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
