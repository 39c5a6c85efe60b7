// The addresses of the __global__ functions, for a launch from code that nvcc does not compile.
#pragma once

#include "kernels/cuda/select.h"

namespace lanewise::detail::gpu {

// Each instantiation is compiled apart, so that the build runs in parallel.
template <int kSize>
const void* vector_kernel_address(const VectorLaunch& launch);

template <class Word, class Position, int kInputs>
const void* strided_kernel_address(StridedKernel<Word, Position, kInputs> kernel);

template <class Word, size_t kBytes>
const void* fused_kernel_address(FusedKernel<Word, kBytes> kernel);

template <class Launch>
const void* two_pass_kernel_address(const Launch& launch);

}  // namespace lanewise::detail::gpu
