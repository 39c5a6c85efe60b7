#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Thread, class Launch>
__global__ void two_pass_kernel(const __grid_constant__ Launch launch) {
  __shared__ typename Thread::Shared shared;
  Thread thread(launch, blockIdx.x, threadIdx.x);
  for (uint64_t phase = 0; thread.step(phase, shared); ++phase) __syncthreads();
}

template <class Launch>
const void* two_pass_kernel_address(const Launch& launch) {
  const void* address = nullptr;
  with_two_pass_kernel(launch, [&address](auto kernel) {
    using Thread = typename decltype(kernel)::Thread;
    address = reinterpret_cast<const void*>(two_pass_kernel<Thread, Launch>);
  });
  return address;
}

template const void* two_pass_kernel_address(const TwoPassLaunch&);
template const void* two_pass_kernel_address(const CompareLaunch&);
template const void* two_pass_kernel_address(const ReductionLaunch&);

}  // namespace lanewise::detail::gpu
