// Asks the processor, or the system, what this machine has.
#pragma once

#include "kernels/core/bits.h"

namespace lanewise::detail {

// How many of the paths in select.cpp it runs, counted from the first.
int count_runnable();

// The largest cache that this core reaches, or PTRDIFF_MAX if that is unknown.
Index last_cache_bytes();

}  // namespace lanewise::detail
