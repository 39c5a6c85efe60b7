// The strided kernels for words of LANEWISE_WORD and positions of LANEWISE_POSITION.
#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Thread, class Launch>
__global__ void strided_kernel(const __grid_constant__ Launch launch) {
  __shared__ typename Thread::Shared shared;
  unsigned round = 0;
  for (uint64_t tile = blockIdx.x; tile < launch.tiling.count; tile += launch.blocks) {
    Thread thread(launch, tile, threadIdx.x, shared);
    __syncthreads();
    if (__syncthreads_or(thread.finish(round++, shared))) return;
  }
}

template <class Word, class Position, int kInputs>
const void* strided_kernel_address(StridedKernel<Word, Position, kInputs> /*kernel*/) {
  using Thread = StridedThread<Word, Position, kInputs>;
  return reinterpret_cast<const void*>(strided_kernel<Thread, typename Thread::Launch>);
}

template const void* strided_kernel_address(StridedKernel<LANEWISE_WORD, LANEWISE_POSITION, 2>);
template const void* strided_kernel_address(StridedKernel<LANEWISE_WORD, LANEWISE_POSITION, 3>);

}  // namespace lanewise::detail::gpu
