// Chooses the kernel for a planned call, and works out its arguments and its grid.
#pragma once

#include <variant>

#include "kernels/cuda/compare.h"
#include "kernels/cuda/complex.h"
#include "kernels/cuda/fused_launch.h"
#include "kernels/cuda/norm.h"
#include "kernels/cuda/scatter.h"
#include "kernels/cuda/strided.h"
#include "kernels/cuda/vector.h"
#include "kernels/device.h"

namespace lanewise::detail::gpu {

template <class T>
struct PhasedKernel {
  using Thread = T;
};

template <class Body>
void with_phased_kernel(const PhasedLaunch& launch, const Body& body) {
  if (launch.job == Job::complex) return body(PhasedKernel<ComplexThread>());
  if (launch.job <= Job::norm_total) return body(PhasedKernel<NormThread>());
  body(PhasedKernel<ScatterThread>());
}

template <class Body>
void with_phased_kernel(const CompareLaunch& launch, const Body& body) {
  with_index<3>(static_cast<int>(launch.stage), [&](auto stage) {
    body(PhasedKernel<CompareThread<static_cast<Stage>(decltype(stage)::value)>>());
  });
}

using Launch = std::variant<VectorLaunch, StridedLaunch, PhasedLaunch, CompareLaunch, FusedLaunch>;

// Reads no data but that of an input on the host. The plan has at least one element.
Launch select_launch(const Recipe& recipe, const Views& views, const Plan& plan);

// The first of two launches, without its scratch memory.
PhasedLaunch select_norm(const Recipe& recipe, const Views& views, const Plan& plan);
PhasedLaunch select_scatter(const Scatter& job);
CompareLaunch select_compare(const Survey& survey);  // It has no blocks for no elements.

// Fills in a zeroed launch.
void assemble(Fusion& fusion, FusedLaunch& launch);

}  // namespace lanewise::detail::gpu
