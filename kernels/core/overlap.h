// Whether the output of a planned call shares memory that it must not.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

// The exact answer is a bounded integer search. Slices and permutations settle it in a few steps;
// strides that take more than a fixed number count as overlapping.

// Whether two elements of the output lie at one address.
bool output_overlaps_itself(const IterationSpace& space);

// Whether the input shares a byte with the output, without being the output element for element.
bool partly_overlaps_output(const IterationSpace& space, const Views& views, Slot input);

// The addresses from a tensor's lowest byte to just past its highest.
struct AddressRange {
  bool meets(AddressRange other) const { return begin < other.end && other.begin < end; }

  uintptr_t begin, end;
};

AddressRange address_range_of(const IterationSpace& space, const View& view, Slot slot);

}  // namespace lanewise::detail
