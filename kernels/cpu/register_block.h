// Finds the runs of steps that can stay in registers, and writes their micro-ops.
#pragma once

#include "kernels/cpu/stager.h"

namespace lanewise::detail {

// Schedules the longest register block that starts at this step, and returns its last step. If that
// would be the same step, it schedules nothing.
int add_register_block(Stager<false>& stager, int first);

}  // namespace lanewise::detail
