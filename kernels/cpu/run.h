// Runs a planned call on the CPU.
#pragma once

#include "kernels/core/context.h"
#include "kernels/cpu/schedule.h"

namespace lanewise::detail {

// With Sink::all_true nothing is written: it returns whether every result is true, and stops at the
// first tile that has a false one. With another sink it returns true.
bool run_on_cpu(const Backend& backend, const Recipe& recipe, const View (&views)[kSlotCount],
                Sink sink, Plan& plan, const Context& context);

}  // namespace lanewise::detail
