// The vector kernels for elements of LANEWISE_SIZE bytes.
#include "kernels/cuda/kernels.h"

namespace lanewise::detail::gpu {

// Given __launch_bounds__, the assembler would spill registers to fit one more block.
template <class Kernel>
__global__ void vector_kernel(const __grid_constant__ VectorLaunch launch) {
  Kernel::run(launch, blockIdx.x, threadIdx.x);
}

template <int kSize>
const void* vector_kernel_address(const VectorLaunch& launch) {
  const void* address = nullptr;
  with_vector_kernel<kSize>(launch, [&address](auto kernel) {
    address = reinterpret_cast<const void*>(vector_kernel<decltype(kernel)>);
  });
  return address;
}

template const void* vector_kernel_address<LANEWISE_SIZE>(const VectorLaunch&);

}  // namespace lanewise::detail::gpu
