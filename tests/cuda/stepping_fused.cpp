#include <vector>

#include "kernels/cuda/fused.h"
#include "tests/cuda/stepping.h"

namespace lanewise::test {

using namespace detail::gpu;

void step_block(const FusedLaunch& launch, unsigned block) {
  const auto run = launch.wide ? FusedThread<uint64_t>::run : FusedThread<uint32_t>::run;
  std::vector<Words<kPackBytes>> shared(launch.shared_bytes / kPackBytes, {{0xa5a5a5a5}});
  for (unsigned thread = kThreads; thread-- > 0;)
    run(launch, block, thread, reinterpret_cast<char*>(shared.data()));
}

}  // namespace lanewise::test
