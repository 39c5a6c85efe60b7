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

Status Queue::launch_twice(Launch first, Job second) const {
  void* scratch = nullptr;
  LANEWISE_RETURN_IF_ERROR(take_scratch(scratch));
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
