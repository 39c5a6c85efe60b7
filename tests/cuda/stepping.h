// Runs the CUDA kernels on the host, a thread at a time. See Note [Stepping on the host].
#pragma once

#include "kernels/cuda/select.h"

namespace lanewise::test {

void step_block(const detail::gpu::VectorLaunch& launch, unsigned block);
void step_block(const detail::gpu::StridedLaunch& launch, unsigned block);
void step_block(const detail::gpu::SmallStridedLaunch& launch, unsigned block);
void step_block(const detail::gpu::TwoPassLaunch& launch, unsigned block);
void step_block(const detail::gpu::CompareLaunch& launch, unsigned block);
void step_block(const detail::gpu::FusedLaunch& launch, unsigned block);
void step_block(const detail::gpu::ReductionLaunch& launch, unsigned block);

// A GPU promises no order, so this takes another than the obvious one.
template <class Launch>
void step_grid(const Launch& launch) {
  for (unsigned block = 0; block < launch.blocks; block += 2) step_block(launch, block);
  for (unsigned block = 1; block < launch.blocks; block += 2) step_block(launch, block);
}

}  // namespace lanewise::test
