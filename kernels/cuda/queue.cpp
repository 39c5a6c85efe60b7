#include "kernels/cuda/queue.h"

namespace lanewise::detail::gpu {

Status Queue::run(const Recipe& recipe, const Views& views, const Plan& plan) const {
  if (kRows[recipe.row].takes_norm())
    return launch_twice(select_norm(recipe, views, plan), Job::norm_total);
  Launch chosen = select_launch(recipe, views, plan);
  return launch(chosen);
}

Status Queue::scatter(const Scatter& job) const {
  return launch_twice(select_scatter(job), Job::scatter);
}

Status Queue::compare(const Survey& survey, lanewise_report* report) const {
  Launch chosen = select_compare(survey);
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

Status Queue::launch_twice(Launch first, Job second) const {
  void* scratch = nullptr;
  LANEWISE_RETURN_IF_ERROR(take_scratch(kScratchBytes, scratch));
  auto& phased = std::get<PhasedLaunch>(first);
  phased.totals = static_cast<char*>(scratch);
  Status status = launch(first);
  phased.job = second;
  if (second == Job::norm_total) phased.blocks = 1;
  if (status.ok()) status = launch(first);
  give_back(scratch);
  return status;
}

}  // namespace lanewise::detail::gpu
