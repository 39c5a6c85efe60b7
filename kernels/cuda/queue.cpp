#include "kernels/cuda/queue.h"

namespace lanewise::detail::gpu {

Status Queue::run(const KernelConfig& config, const Views& views,
                  const IterationSpace& space) const {
  if (kOpInfos[config.row].takes_norm())
    return launch_twice(select_norm(config, views, space), Pass::norm_total);
  Launch chosen = select_launch(config, views, space);
  return launch(chosen);
}

Status Queue::scatter(const Scatter& job) const {
  return launch_twice(select_scatter(job), Pass::scatter);
}

Status Queue::compare(const ComparePlan& plan, lanewise_report* report) const {
  Launch chosen = select_compare(plan);
  auto& both = std::get<CompareLaunch>(chosen);
  void* scratch = nullptr;
  LANEWISE_RETURN_IF_ERROR(take_scratch((both.tally_count + 1) * sizeof(Tally), scratch));
  both.tallies = static_cast<Tally*>(scratch);
  both.report = report;
  Status status = both.blocks > 0 ? launch(chosen) : Status();
  both.stage = Stage::tallies;
  both.blocks = 1;
  if (status.ok()) status = launch(chosen);
  give_back(scratch);
  return status;
}

Status Queue::fuse(Fusion& fusion) const {
  Launch chosen(std::in_place_type<FusedLaunch>);
  assemble(fusion, std::get<FusedLaunch>(chosen));
  return launch(chosen);
}

Status Queue::launch_twice(Launch first, Pass second) const {
  void* scratch = nullptr;
  LANEWISE_RETURN_IF_ERROR(take_scratch(kScratchBytes, scratch));
  auto& two_pass = std::get<TwoPassLaunch>(first);
  two_pass.totals = static_cast<char*>(scratch);
  Status status = launch(first);
  two_pass.job = second;
  if (second == Pass::norm_total) two_pass.blocks = 1;
  if (status.ok()) status = launch(first);
  give_back(scratch);
  return status;
}

}  // namespace lanewise::detail::gpu
