// Whether the output of a planned call shares memory that it must not.
#pragma once

#include "kernels/core/plan.h"

namespace lanewise::detail {

// The exact answer is a bounded integer search. Slices and permutations settle it in a few steps;
// strides that take more than a fixed number count as overlapping.

// Whether two elements of the output lie at one address.
bool output_overlaps_itself(const Plan& plan);

// Whether the input shares a byte with the output, without being the output element for element.
bool partly_overlaps_output(const Plan& plan, const View (&views)[kSlotCount], Slot input);

}  // namespace lanewise::detail
