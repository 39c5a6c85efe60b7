#include <cstring>
#include <vector>

#include "kernels/cuda/fused.h"
#include "tests/cuda/stepping.h"

namespace lanewise::test {

using namespace detail::gpu;

template <class Word, size_t kBytes>
void step_threads(FusedKernel<Word, kBytes> /*kernel*/, const FusedLaunch& launch, unsigned block) {
  FusedLaunch passed;
  std::memset(&passed, 0xa5, sizeof(passed));
  std::memcpy(&passed, &launch, kBytes);
  std::vector<Words<kPackBytes>> shared(launch.shared_bytes / kPackBytes, {{0xa5a5a5a5}});
  for (unsigned thread = kThreads; thread-- > 0;)
    FusedThread<Word>::run(passed, block, thread, reinterpret_cast<char*>(shared.data()));
}

void step_block(const FusedLaunch& launch, unsigned block) {
  with_fused_kernel(launch, [&](auto kernel) { step_threads(kernel, launch, block); });
}

}  // namespace lanewise::test
