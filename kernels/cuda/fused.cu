// The fused kernel for words and positions of LANEWISE_WORD. With LANEWISE_LARGE, it takes the
// arguments of any program.
#include "kernels/cuda/fused.h"
#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

template <class Word, size_t kBytes>
__global__ void fused_kernel(const __grid_constant__ FusedArguments<kBytes> arguments) {
  extern __shared__ Words<kPackBytes> holders[];
  FusedThread<Word>::run(reinterpret_cast<const FusedLaunch&>(arguments), blockIdx.x, threadIdx.x,
                         reinterpret_cast<char*>(holders));
}

template <class Word, size_t kBytes>
const void* fused_kernel_address(FusedKernel<Word, kBytes> /*kernel*/) {
  return reinterpret_cast<const void*>(fused_kernel<Word, kBytes>);
}

#ifdef LANEWISE_LARGE
template const void* fused_kernel_address(FusedKernel<LANEWISE_WORD, kLargeFusedBytes>);
#else
template const void* fused_kernel_address(FusedKernel<LANEWISE_WORD, kSmallFusedBytes>);
#endif

}  // namespace lanewise::detail::gpu
