// What the host lends to a call. The core owns no threads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise {

using Task = void (*)(int64_t begin, int64_t end, void* argument);

struct Context {
  // Calls `task` on disjoint ranges that cover [0, count), on any threads, and returns when all are
  // done. Ranges shorter than `grain` are not worth a thread. Null runs on the caller's thread.
  void (*parallel_for)(void* pool, int64_t count, int64_t grain, Task task,
                       void* argument) = nullptr;
  void* pool = nullptr;
};

// Memory of the caller's, at any alignment.
struct Memory {
  void* data = nullptr;
  size_t bytes = 0;
};

// The scratch memory with which a thread takes larger tiles than its stack has room for.
inline constexpr size_t kScratchBytesPerThread = size_t{136} * 1024;

}  // namespace lanewise
