// Chooses the CPU path, once.
#pragma once

#include "detail/status.h"
#include "kernels/cpu/kernel_table.h"

namespace lanewise::detail {

// The widest path that this machine runs, or the one that LANEWISE_CPU names. It is an error to
// name one that the machine lacks, and then this is null.
const KernelTable* chosen_table(Status& status);

// The paths that this machine runs, narrowest first; null after the last.
const KernelTable* available_table(int index);

}  // namespace lanewise::detail
