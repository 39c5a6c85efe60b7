#include "kernels/cpu/device.h"

#include <algorithm>
#include <atomic>

#include "kernels/cpu/executor.h"
#include "kernels/functors/norm.h"

namespace lanewise::detail {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

[[gnu::noinline]] void take_norm(const Schedule& schedule, const View* views,
                                 const Arenas& arenas) {
  const Tiling& tiling = schedule.tiling;
  const Value distances = schedule.results[0];
  const auto join_terms = schedule.table.scans->join_terms[distances.size() / sizeof(double)];
  const double p = schedule.program.last().config.params.p;
  const Index shares = std::clamp<Index>(tiling.count / tiling.grain, 1, kMaxShares);
  NormTotal totals[kMaxShares];
  arenas.in_parallel(shares, 1, [&](char* arena, Index begin, Index end) {
    Index tile = start_of_share(begin, shares, tiling.count);
    TileExecutor executor(schedule, tiling, views, arena, tile);
    for (Index share = begin; share < end; ++share) {
      NormTotal total = empty_total(p);
      for (const Index last = start_of_share(share + 1, shares, tiling.count); tile < last;) {
        executor.run_tile();
        total =
            join_terms(total, executor.place_of(distances).data, executor.count_of(distances), p);
        if (++tile < tiling.count) executor.advance();
      }
      totals[share] = total;
    }
  });
  const double result = with_norm(p, [&](auto norm) {
    for (Index share = 1; share < shares; ++share) totals[0] = norm.join(totals[0], totals[share]);
    return norm.finish(totals[0]);
  });
  run_cast(schedule.table, {const_cast<void*>(views[kOut].data), views[kOut].dtype},
           {&result, DType::float64}, 1);
}

// Of a small call that stages nothing.
bool run_only_loop(const Schedule& schedule, const View* views) {
  const Instruction& only = schedule.instructions[0];
  const TileSpace& space = schedule.space;
  if (schedule.instruction_count != 1 || only.kind != Instruction::loop ||
      only.to.home() != Value::tensor || schedule.program.number_count != 0 ||
      space.count > kGrain || space.count != space.width)
    return false;
  const auto place_of = [&](int i) {
    const int slot = i < 0 || i >= only.count ? kOut : only.from[i].index();
    return Place{static_cast<char*>(const_cast<void*>(views[slot].data)),
                 space.dims[0].stride[slot], 0};
  };
  only.looper({place_of(-1), place_of(0), place_of(1), place_of(2), space.count, 1, false},
              schedule.program.steps->config.params);
  return true;
}

[[gnu::noinline]] Status execute_in(const Arenas& arenas, const Schedule& schedule,
                                    const View* views, Sink sink) {
  if (sink == Sink::norm) {
    take_norm(schedule, views, arenas);
    return {};
  }
  const Tiling tiling = arenas.tiling_for(schedule);
  const bool streams =
      schedule.may_stream && sink == Sink::memory &&
      reinterpret_cast<uintptr_t>(views[kOut].data) % size_of(views[kOut].dtype) == 0;
  const bool may_stop = sink == Sink::all_true && schedule.program.may_stop_early();
  std::atomic<bool> all_true{true};
  // By step. One index for all would need a compare-and-swap, which is a call to libgcc on aarch64.
  std::atomic<bool> has_met_zero[kMaxSteps] = {};
  arenas.in_parallel(tiling.count, tiling.grain, [&](char* arena, Index tile, Index end) {
    TileExecutor executor(schedule, tiling, views, arena, tile, streams);
    while (!may_stop || all_true.load(kRelaxed)) {
      // Every tile still runs, so the step that is named does not depend on the threads.
      if (const int step = executor.run_tile(); step != TileExecutor::kNoZero) {
        has_met_zero[step].store(true, kRelaxed);
      } else if (const Value bools = schedule.results[0];
                 sink == Sink::all_true &&
                 !schedule.table.scans->all_true(executor.place_of(bools).data,
                                                 executor.count_of(bools))) {
        all_true.store(false, kRelaxed);
      }
      if (++tile == end) break;
      executor.advance();
    }
    if (streams) schedule.table.copy_kernels->fence();
  });
  for (int step = 0; step < schedule.program.count; ++step) {
    if (has_met_zero[step].load(kRelaxed)) return refuse_zero_divisor(schedule.program, step);
  }
  if (sink == Sink::all_true) store(const_cast<void*>(views[kOut].data), all_true.load(kRelaxed));
  return {};
}

}  // namespace

Status CpuDevice::execute(const ScheduleOf<kSlotCount>& schedule, const Views& views,
                          Sink sink) const {
  if (run_only_loop(schedule, views)) return {};
  return execute_in({context_, scratch_}, schedule, views, sink);
}

Status CpuDevice::execute(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views,
                          Sink sink) const {
  return execute_in({context_, scratch_}, schedule, views, sink);
}

Status CpuDevice::run(const ParsedProgram& program, const Views& views, Sink sink,
                      IterationSpace& space) const {
  return execute({table_, program, views, sink, space}, views, sink);
}

Status CpuDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                      FusedSpace& space) const {
  return execute({table_, program, views, sink, space}, views, sink);
}

bool run_loop(const KernelTable& table, int row, const Params* params, DType dtype, Access access,
              Rows& rows) {
  if (dtype < DType::float16 && kOpInfos[row].has(kDivides)) {
    const auto has_zero = table.scans->has_zero[__builtin_ctz(size_of(dtype))];
    const Index count =
        (rows.right.stride != 0 ? rows.cols : 1) * (rows.right.step != 0 ? rows.rows : 1);
    if (has_zero(rows.right.data, count)) return false;
  }
  table.loops_of(row, {dtype, dtype})[static_cast<int>(access)](
      rows, params != nullptr ? *params : kDefaultParams);
  return true;
}

void run_cast(const KernelTable& table, const MutableView& to, const View& from, Index count) {
  table.converter(from.dtype, to.dtype)(static_cast<char*>(to.data),
                                        static_cast<const char*>(from.data), count);
}

}  // namespace lanewise::detail
