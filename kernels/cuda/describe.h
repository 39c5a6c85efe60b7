// What the host needs to fill in the arguments of any kernel.
#pragma once

#include "kernels/cuda/tensor.h"

namespace lanewise::detail::gpu {

constexpr uint64_t kMostBlocks = INT32_MAX;

// Several times what a large GPU runs at once, which evens out the work. The bound is what keeps an
// early exit from growing with the size.
constexpr uint64_t kMostReducingBlocks = 4096;

inline uint64_t pieces(uint64_t count, uint64_t piece) { return (count + piece - 1) / piece; }

inline bool is_aligned(const void* data, int bytes) {
  return reinterpret_cast<uintptr_t>(data) % bytes == 0;
}

inline CastSteps path_through(DType from, DType via, DType to) {
  CastSteps path{0, {part_of(from)}};
  for (const DType next : {part_of(via), part_of(to)}) {
    if (next != path.dtypes[path.steps]) path.dtypes[++path.steps] = next;
  }
  return path;
}

inline void describe(const View& view, const OffsetCalculator& calculator, StridedTensor& tensor) {
  tensor.data = static_cast<char*>(const_cast<void*>(view.data));
  tensor.size = size_of(part_of(view.dtype));
  tensor.parts = is_complex(view.dtype) ? 2 : 1;
  tensor.aligned = is_aligned(tensor.data, tensor.size);
  tensor.formula = calculator.formula();
}

}  // namespace lanewise::detail::gpu
