// The second pass of a reduction, after the fused kernel has written a slab of values. It needs no
// barrier: each thread has a lane of one output, and adds every `lanes`-th of its values to a total
// of its own. Further launches join the lanes' totals in the same way.
#pragma once

#include "kernels/cuda/tensor.h"
#include "kernels/functors/reduction.h"

namespace lanewise::detail::gpu {

struct ReductionLaunch {
  unsigned blocks;
  AnyReduction reduction;
  const char* values;  // Null if it joins totals.
  int size;            // Of a value.
  bool by_rows;        // Whether an output's values are neighbours, or else those of the outputs.
  bool is_first;       // Whether the totals start anew.
  bool is_last;        // Whether there is one lane, which then writes its output.
  unsigned outputs, lanes;
  unsigned depth;               // The values, or totals, of each output.
  AnyReduction::Total* totals;  // By lane, and then by output.
  uint64_t first_output;
  StridedTensor out;
};

class ReductionThread {
 public:
  struct Shared {};

  LANEWISE_THREAD ReductionThread(const ReductionLaunch& launch, unsigned block, unsigned thread)
      : launch_(launch), id_(block * kThreads + thread) {}

  LANEWISE_THREAD bool step(uint64_t /*phase*/, Shared& /*shared*/) const {
    const ReductionLaunch& job = launch_;
    if (id_ >= job.outputs * job.lanes) return false;
    const unsigned output = job.by_rows ? id_ / job.lanes : id_ % job.outputs;
    const unsigned lane = job.by_rows ? id_ % job.lanes : id_ / job.outputs;
    AnyReduction::Total total = job.is_first ? job.reduction.start() : total_of(output, lane);
    if (job.values != nullptr) {
      for (unsigned i = lane; i < job.depth; i += job.lanes)
        total = job.reduction.add(total, value_of(output, i));
    } else {
      for (unsigned i = lane + job.lanes; i < job.depth; i += job.lanes)
        total = job.reduction.join(total, total_of(output, i));
    }
    if (job.is_last) {
      uint64_t word[] = {job.reduction.finish(total)};
      convert_along(job.out.path, word);
      const uint64_t at[] = {job.first_output + output};
      deliver(job.out, at, word, 0);
    } else {
      total_of(output, lane) = total;
    }
    return false;
  }

 private:
  LANEWISE_THREAD AnyReduction::Total& total_of(unsigned output, unsigned lane) const {
    return launch_.totals[lane * launch_.outputs + output];
  }

  LANEWISE_THREAD uint64_t value_of(unsigned output, unsigned i) const {
    const unsigned at = launch_.by_rows ? output * launch_.depth + i : i * launch_.outputs + output;
    uint64_t word = 0;
    with_size<uint64_t>(launch_.size, [&](auto type) {
      word = read<decltype(type)>(element_at(launch_.values, at, sizeof(type)));
    });
    return word;
  }

  const ReductionLaunch& launch_;
  unsigned id_;
};

}  // namespace lanewise::detail::gpu
