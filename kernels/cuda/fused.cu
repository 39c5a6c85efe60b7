// The fused kernel for words and positions of LANEWISE_WORD.
#include "kernels/cuda/fused.h"
#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Word>
__global__ void fused_kernel(const __grid_constant__ FusedLaunch launch) {
  extern __shared__ Words<kPackBytes> holders[];
  FusedThread<Word>::run(launch, blockIdx.x, threadIdx.x, reinterpret_cast<char*>(holders));
}

template <class Word>
const void* fused_kernel_address() {
  return reinterpret_cast<const void*>(fused_kernel<Word>);
}

template const void* fused_kernel_address<LANEWISE_WORD>();

}  // namespace lanewise::detail::gpu
