// Whether the output of a planned call shares memory that it must not.
#pragma once

#include "kernels/core/plan.h"

namespace lanewise::detail {

// The exact answer is a bounded integer search. Slices and permutations settle it in a few steps;
// strides that take more than a fixed number count as overlapping.

// Whether two elements of the output lie at one address.
bool output_overlaps_itself(const Plan& plan);

// Whether the input shares a byte with the output, without being the output element for element.
bool partly_overlaps_output(const Plan& plan, const Views& views, Slot input);

// The addresses from a tensor's lowest byte to just past its highest.
struct Span {
  bool meets(Span other) const { return begin < other.end && other.begin < end; }

  uintptr_t begin, end;
};

Span span_of(const Plan& plan, const View& view, Slot slot);

}  // namespace lanewise::detail
