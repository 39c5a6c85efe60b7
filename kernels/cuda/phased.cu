#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Thread, class Launch>
__global__ void phased_kernel(const __grid_constant__ Launch launch) {
  __shared__ typename Thread::Shared shared;
  Thread thread(launch, blockIdx.x, threadIdx.x);
  for (uint64_t phase = 0; thread.step(phase, shared); ++phase) __syncthreads();
}

template <class Launch>
const void* phased_kernel_address(const Launch& launch) {
  const void* address = nullptr;
  with_phased_kernel(launch, [&address](auto kernel) {
    using Thread = typename decltype(kernel)::Thread;
    address = reinterpret_cast<const void*>(phased_kernel<Thread, Launch>);
  });
  return address;
}

template const void* phased_kernel_address(const PhasedLaunch&);
template const void* phased_kernel_address(const CompareLaunch&);

}  // namespace lanewise::detail::gpu
