#include "tests/cuda/stepping.h"

#include <cstdlib>
#include <cstring>
#include <vector>

namespace lanewise::test {

using namespace detail::gpu;

void step_block(const VectorLaunch& launch, unsigned block) {
  void (*run)(const VectorLaunch&, unsigned, unsigned) = nullptr;
  const auto take = [&run](auto kernel) { run = decltype(kernel)::run; };
  with_vector_kernel<1>(launch, take);
  with_vector_kernel<2>(launch, take);
  with_vector_kernel<4>(launch, take);
  with_vector_kernel<8>(launch, take);
  with_vector_kernel<16>(launch, take);
  for (unsigned thread = kThreads; thread-- > 0;) run(launch, block, thread);
}

// The loop of strided.cu, with the end of each inner loop for a barrier.
template <class Strided>
void step_tiles(const Strided& launch, unsigned block) {
  with_strided_kernel(launch, [&](auto kernel) {
    using Thread = typename decltype(kernel)::Thread;
    typename Thread::Shared shared;
    std::vector<Thread> threads;
    threads.reserve(kThreads);
    bool stops = false;
    unsigned round = 0;
    for (uint64_t tile = block; tile < launch.tiling.count && !stops; tile += launch.blocks) {
      std::memset(&shared, 0xa5, sizeof(shared));
      threads.clear();
      for (unsigned thread = kThreads; thread-- > 0;) {
        threads.emplace_back(launch, tile, thread, shared);
      }
      for (Thread& thread : threads) stops |= thread.finish(round, shared);
      ++round;
    }
  });
}

void step_block(const SmallStridedLaunch& launch, unsigned block) { step_tiles(launch, block); }

void step_block(const StridedLaunch& launch, unsigned block) {
  launch.wide_positions ? step_tiles(launch, block) : step_tiles(shrink(launch), block);
}

// The loop of two_pass.cu. Threads that disagreed on a barrier would hang a GPU.
template <class Phased>
void step_phases(const Phased& launch, unsigned block) {
  with_two_pass_kernel(launch, [&](auto kernel) {
    using Thread = typename decltype(kernel)::Thread;
    typename Thread::Shared shared;
    std::memset(&shared, 0xa5, sizeof(shared));
    std::vector<Thread> threads;
    threads.reserve(kThreads);
    for (unsigned thread = 0; thread < kThreads; ++thread)
      threads.emplace_back(launch, block, thread);
    for (uint64_t phase = 0, waiting = kThreads; waiting > 0; ++phase) {
      waiting = 0;
      for (unsigned i = 0; i < kThreads; ++i) {
        waiting += threads[block % 2 == 0 ? i : kThreads - 1 - i].step(phase, shared) ? 1 : 0;
      }
      if (waiting % kThreads != 0) std::abort();
    }
  });
}

void step_block(const TwoPassLaunch& launch, unsigned block) { step_phases(launch, block); }
void step_block(const CompareLaunch& launch, unsigned block) { step_phases(launch, block); }
void step_block(const ReductionLaunch& launch, unsigned block) { step_phases(launch, block); }

}  // namespace lanewise::test
