#include "kernels/cpu/device.h"

#include "kernels/cpu/pacing.h"
#include "kernels/cpu/reduce.h"
#include "kernels/cpu/shortcut.h"

namespace lanewise::detail {
namespace {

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

[[gnu::noinline]] Status map_tiles(const Schedule& schedule, const View* views, Sink sink,
                                   const Arenas& arenas) {
  const Tiling tiling = arenas.tiling_for(schedule);
  const bool streams =
      schedule.traffic == Traffic::uncached && schedule.paced_elements == 0 &&
      sink == Sink::memory && schedule.program.ending.more_outputs == 0 &&
      reinterpret_cast<uintptr_t>(views[kOut].data) % size_of(views[kOut].dtype) == 0;
  ZeroDivisors divisors;
  const Pacer pacer(schedule, tiling);
  arenas.in_parallel(tiling.count, tiling.grain, [&](char* arena, Index tile, Index end) {
    for (TileExecutor executor(schedule, tiling, views, arena, tile, streams);;
         executor.advance()) {
      pacer.prefetch(executor.tensors());
      divisors.run_tile(executor);
      if (++tile == end) break;
    }
    if (streams) schedule.table.copy_kernels->fence();
  });
  return divisors.status(schedule.program);
}

Status execute_in(const Arenas& arenas, const Schedule& schedule, const View* views, Sink sink) {
  return reduces(sink) ? reduce(schedule, views, arenas) : map_tiles(schedule, views, sink, arenas);
}

template <int kSteps>
[[gnu::noinline]] Status run_steps(const KernelTable& table, const ParsedProgram& program,
                                   const FusedViews& views, Sink sink, const FusedSpace& space,
                                   const Arenas& arenas) {
  const SizedSchedule<kFusedSlots, kSteps> schedule(table, program, views, sink, space);
  return execute_in(arenas, schedule, views, sink);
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
  const auto run_as = [&](const ParsedProgram& steps, const Views& given)
                          __attribute__((noinline)) {
                            return execute({table_, steps, given, sink, space}, given, sink);
                          };
  if (!may_have_shortcut(program.last())) return run_as(program, views);
  Step step = program.last();
  Views changed = {views[0], views[1], views[2], views[3]};
  take_shortcut(table_, step, changed, space);
  return run_as({&step, nullptr, 1, program.input_count}, changed);
}

Status CpuDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                      FusedSpace& space) const {
  const auto run = program.count <= kFewSteps ? run_steps<kFewSteps> : run_steps<kMaxSteps>;
  return run(table_, program, views, sink, space, {context_, scratch_});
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
