// The launches that make up a call, apart from the runtime that takes them.
#pragma once

#include "kernels/cuda/select.h"

namespace lanewise::detail::gpu {

class Queue {
 public:
  Status run(const KernelConfig& config, const Views& views, const IterationSpace& space) const;
  Status scatter(const Scatter& job) const;
  Status compare(const ComparePlan& plan, lanewise_report* report) const;
  Status run(const ParsedProgram& program, const FusedViews& views, FusedSpace& space) const;

  virtual Status launch(Launch& chosen) const = 0;

  // Memory that what is launched before give_back() may use.
  virtual Status take_scratch(size_t bytes, void*& scratch) const = 0;
  virtual void give_back(void* scratch) const = 0;

  // The values of a reduction that are in scratch memory at one time. Tests make it small.
  uint64_t most_in_slab = uint64_t{1} << 22;

 protected:
  ~Queue() = default;

 private:
  Status copy(KernelConfig config, const Views& given, const IterationSpace& space) const;
  Status reduce(const ParsedProgram& program, const FusedViews& views, FusedSpace& space) const;
  Status launch_twice(Launch first, Pass second) const;
};

}  // namespace lanewise::detail::gpu
