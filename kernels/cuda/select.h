// Chooses the kernel for a planned call, and works out its arguments and its grid.
#pragma once

#include <variant>

#include "kernels/cuda/compare.h"
#include "kernels/cuda/complex.h"
#include "kernels/cuda/fused_launch.h"
#include "kernels/cuda/norm.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/scatter.h"
#include "kernels/cuda/strided.h"
#include "kernels/cuda/vector.h"
#include "kernels/device.h"

namespace lanewise::detail::gpu {

template <class T>
struct TwoPassKernel {
  using Thread = T;
};

template <class Body>
void with_two_pass_kernel(const TwoPassLaunch& launch, const Body& body) {
  if (launch.job == Pass::complex) return body(TwoPassKernel<ComplexThread>());
  if (launch.job <= Pass::norm_total) return body(TwoPassKernel<NormThread>());
  body(TwoPassKernel<ScatterThread>());
}

template <class Body>
void with_two_pass_kernel(const CompareLaunch& launch, const Body& body) {
  with_index<3>(static_cast<int>(launch.stage), [&](auto stage) {
    body(TwoPassKernel<CompareThread<static_cast<Stage>(decltype(stage)::value)>>());
  });
}

template <class Body>
void with_two_pass_kernel(const ReductionLaunch& /*launch*/, const Body& body) {
  body(TwoPassKernel<ReductionThread>());
}

using Launch = std::variant<VectorLaunch, StridedLaunch, TwoPassLaunch, CompareLaunch, FusedLaunch,
                            ReductionLaunch>;

// Reads no data but that of an input on the host. The iteration space has at least one element.
Launch select_launch(const KernelConfig& config, const Views& views, const IterationSpace& space);

// The first of two launches, without its scratch memory.
TwoPassLaunch select_norm(const KernelConfig& config, const Views& views,
                          const IterationSpace& space);
TwoPassLaunch select_scatter(const Scatter& job);
CompareLaunch select_compare(const ComparePlan& plan);  // It has no blocks for no elements.

// Fills in a zeroed launch.
void assemble(const ParsedProgram& program, const FusedViews& views, const FusedSpace& space,
              FusedLaunch& launch);

}  // namespace lanewise::detail::gpu
