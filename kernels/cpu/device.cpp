#include "kernels/cpu/device.h"

#include <algorithm>

#include "kernels/cpu/threads.h"
#include "kernels/cpu/walker.h"
#include "kernels/functors/norm.h"

namespace lanewise::detail {
namespace {

// A small call whose tensors are contiguous, and need no staging, needs no schedule.
bool run_as_one_row(const KernelTable& table, const KernelConfig& config, const Views& views,
                    const IterationSpace& space) {
  if (space.rank != 1 || space.count > kGrain) return false;
  const bool casts = kOpInfos[config.row].inputs == 1;
  Place places[kSlotCount] = {};
  for (const Slot slot : config.tensors()) {
    const DType dtype = views[slot].dtype;
    const CastPath cast_path = config.cast_paths[slot];
    const Index stride = space.dims[0].stride[slot];
    if (stride != size_of(dtype) || (!casts && (dtype != cast_path.via || dtype != cast_path.loop)))
      return false;
    places[slot] = {static_cast<char*>(const_cast<void*>(views[slot].data)), stride, 0};
  }
  if (casts) {
    const auto& from_source = (*table.converters)[static_cast<int>(views[kLeft].dtype)];
    from_source[static_cast<int>(views[kOut].dtype)](places[kOut].data, places[kLeft].data,
                                                     space.count);
    return true;
  }
  const Loop loop = (*table.loops)[config.row][index_of(config.signature())]
                                  [static_cast<int>(Access::contiguous)];
  loop({places[kOut], places[kLeft], places[kRight], places[kThird], space.count, 1, false},
       config.params);
  return true;
}

double norm_of(Job& job, const Context& context) {
  const Index tiles = job.schedule.tile_count;
  const Index shares = smaller(larger<Index>(tiles / job.schedule.grain, 1), kMaxShares);
  NormTotal totals[kMaxShares];
  std::fill_n(totals, shares, empty_total(job.params.p));
  in_parallel(context, shares, 1, [&](Index begin, Index end) {
    for (Index share = begin; share < end; ++share) {
      Walker(job, &totals[share])
          .run(start_of_share(share, shares, tiles), start_of_share(share + 1, shares, tiles));
    }
  });
  return with_norm(job.params.p, [&](auto norm) {
    for (Index share = 1; share < shares; ++share) totals[0] = norm.join(totals[0], totals[share]);
    return norm.finish(totals[0]);
  });
}

}  // namespace

Status CpuDevice::run(const KernelConfig& config, const Views& views, Sink sink,
                      IterationSpace& space) const {
  if (!reduces(sink) && run_as_one_row(table_, config, views, space)) return {};
  Job job{table_, config.params, views, sink, {}, true};
  make_schedule(table_, config, views, sink, space, job.schedule);
  char* out = static_cast<char*>(const_cast<void*>(views[kOut].data));
  if (sink == Sink::norm) {
    const double norm = norm_of(job, context_);
    const auto& from_double = (*table_.converters)[static_cast<int>(DType::float64)];
    from_double[static_cast<int>(views[kOut].dtype)](out, reinterpret_cast<const char*>(&norm), 1);
    return {};
  }
  in_parallel(context_, job.schedule.tile_count, job.schedule.grain,
              [&job](Index begin, Index end) { Walker(job, nullptr).run(begin, end); });
  if (sink == Sink::all_true) store(out, job.all_true.load());
  return {};
}

}  // namespace lanewise::detail
