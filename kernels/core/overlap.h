// Whether the output of a planned call shares memory that it must not.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

// The exact answer is a bounded integer search. Slices and permutations settle it in a few steps;
// strides that take more than a fixed number count as overlapping.

// Whether two elements of the output lie at one address.
bool output_overlaps_itself(const IterationSpace& space);

// Whether a tensor shares a byte with an output, without being that element for element. The output
// of an op is always in kOut.
template <int kTensors>
bool partly_overlaps_output(const IterationSpaceOf<kTensors>& space, const ViewsOf<kTensors>& views,
                            int input, int output);

// The addresses from a tensor's lowest byte to just past its highest.
struct AddressRange {
  bool meets(AddressRange other) const { return begin < other.end && other.begin < end; }

  uintptr_t begin, end;
};

template <int kTensors>
AddressRange address_range_of(const IterationSpaceOf<kTensors>& space, const View& view, int slot) {
  const auto address = reinterpret_cast<uintptr_t>(view.data);
  AddressRange range{address, address + size_of(view.dtype)};
  for (int d = 0; d < space.rank; ++d) {
    const Index reach = space.dims[d].stride[slot] * (space.dims[d].size - 1);
    range.begin += smaller<Index>(reach, 0);
    range.end += larger<Index>(reach, 0);
  }
  return range;
}

}  // namespace lanewise::detail
