#include "kernels/cuda/queue.h"

namespace lanewise::detail::gpu {

Status Queue::run(const KernelConfig& config, const Views& views,
                  const IterationSpace& space) const {
  if (kOpInfos[config.row].takes_norm())
    return launch_twice(select_norm(config, views, space), Pass::norm_total);
  if (config.casts()) return copy(config, views, space);
  Launch chosen = select_launch(config, views, space);
  return launch(chosen);
}

// The kernels convert 16-bit floats through float32, and complex numbers one part at a time.
Status Queue::copy(KernelConfig config, const Views& given, const IterationSpace& space) const {
  static constexpr bool kZero = false;
  Views views = {given[kOut], given[kLeft], {&kZero, DType::boolean}};
  const DType from = views[kLeft].dtype;
  if (from == views[kOut].dtype && is_16_bit_float(from)) {
    // Moving them as integers keeps even the payload of a NaN.
    views[kOut].dtype = views[kLeft].dtype = DType::uint16;
    for (CastPath& each : config.cast_paths) each = {DType::uint16, DType::uint16};
  } else if (is_complex(from) && views[kOut].dtype == DType::boolean) {
    config.row = static_cast<int>(Op::ne);
    config.cast_paths[kLeft] = config.cast_paths[kRight] = {from, from};
    config.on_host[kRight] = true;
  }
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

Status Queue::run(const ParsedProgram& program, const FusedViews& views, FusedSpace& space) const {
  if (program.ending.reduction != Reduction::none) return reduce(program, views, space);
  Launch chosen(std::in_place_type<FusedLaunch>);
  assemble(program, views, space, std::get<FusedLaunch>(chosen));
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
