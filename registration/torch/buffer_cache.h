// Keeps the memory of large CPU results for the next one, which is then spared its page faults.
#pragma once

#include <c10/core/Allocator.h>

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

// Any thread may call these, also in the child of a fork.

c10::Allocator* result_allocator();

// Most of the time of a large allocating call goes to page faults, unless the pages are huge.
void ask_for_huge_pages(void* data, size_t bytes);

struct CacheInfo {
  size_t limit, bytes;
  bool serves_all_ops;
  uint64_t hits, misses;
};

LANEWISE_SHARED CacheInfo cache_info();
LANEWISE_SHARED void configure_cache(size_t limit, bool serves_all_ops);

// A buffer that is in use now will not enter the cache either.
LANEWISE_SHARED void empty_cache();

}  // namespace lanewise::torch_adapter
