#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Thread>
__global__ void phased_kernel(const __grid_constant__ PhasedLaunch launch) {
  __shared__ typename Thread::Shared shared;
  Thread thread(launch, blockIdx.x, threadIdx.x);
  for (uint64_t phase = 0; thread.step(phase, shared); ++phase) __syncthreads();
}

const void* phased_kernel_address(const PhasedLaunch& launch) {
  const void* address = nullptr;
  with_phased_kernel(launch, [&address](auto kernel) {
    address = reinterpret_cast<const void*>(phased_kernel<typename decltype(kernel)::Thread>);
  });
  return address;
}

}  // namespace lanewise::detail::gpu
