#include "kernels/cpu/run.h"

#include <algorithm>

#include "kernels/cpu/threads.h"
#include "kernels/cpu/walker.h"
#include "kernels/math/norm.h"

namespace lanewise::detail {
namespace {

// A small call whose tensors are contiguous, and need no staging, needs no schedule.
bool run_as_one_row(const Backend& backend, const Recipe& recipe, const Views& views,
                    const Plan& plan) {
  if (plan.rank != 1 || plan.count > kGrain) return false;
  const bool casts = kRows[recipe.row].inputs == 1;
  Place places[kSlotCount] = {};
  for (const Slot slot : recipe.tensors()) {
    const DType dtype = views[slot].dtype;
    const Route route = recipe.routes[slot];
    const Index stride = plan.dims[0].stride[slot];
    if (stride != size_of(dtype) || (!casts && (dtype != route.via || dtype != route.loop)))
      return false;
    places[slot] = {static_cast<char*>(const_cast<void*>(views[slot].data)), stride, 0};
  }
  if (casts) {
    const auto& from_source = (*backend.converters)[static_cast<int>(views[kLeft].dtype)];
    from_source[static_cast<int>(views[kOut].dtype)](places[kOut].data, places[kLeft].data,
                                                     plan.count);
    return true;
  }
  const Loop loop = (*backend.loops)[recipe.row][index_of(recipe.signature())]
                                    [static_cast<int>(Access::contiguous)];
  loop({places[kOut], places[kLeft], places[kRight], places[kThird], plan.count, 1, false},
       recipe.params);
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

Status CpuDevice::run(const Recipe& recipe, const Views& views, Sink sink, Plan& plan) const {
  if (!reduces(sink) && run_as_one_row(backend_, recipe, views, plan)) return {};
  Job job{backend_, recipe.params, views, sink, {}, true};
  make_schedule(backend_, recipe, views, sink, plan, job.schedule);
  char* out = static_cast<char*>(const_cast<void*>(views[kOut].data));
  if (sink == Sink::norm) {
    const double norm = norm_of(job, context_);
    const auto& from_double = (*backend_.converters)[static_cast<int>(DType::float64)];
    from_double[static_cast<int>(views[kOut].dtype)](out, reinterpret_cast<const char*>(&norm), 1);
    return {};
  }
  in_parallel(context_, job.schedule.tile_count, job.schedule.grain,
              [&job](Index begin, Index end) { Walker(job, nullptr).run(begin, end); });
  if (sink == Sink::all_true) store(out, job.all_true.load());
  return {};
}

}  // namespace lanewise::detail
