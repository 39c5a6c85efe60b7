// Finds the runs of steps that can stay in registers, and writes their micro-ops.
#pragma once

#include "kernels/cpu/stager.h"

namespace lanewise::detail {

// Schedules the longest register block that starts at this step and ends before `end`, and returns
// its last step. That is the step before the first if there is no such block.
int add_register_block(Stager<false>& stager, int first, int end);

}  // namespace lanewise::detail
