// What the host lends to a call. The core owns no threads.
#pragma once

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

}  // namespace lanewise
