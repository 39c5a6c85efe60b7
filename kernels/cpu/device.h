// Runs a planned call on the CPU.
#pragma once

#include "detail/context.h"
#include "detail/report_words.h"
#include "kernels/cpu/kernel_table.h"
#include "kernels/device.h"

namespace lanewise::detail {

class CpuDevice final : public Device {
 public:
  // Keeps references to its arguments.
  CpuDevice(const KernelTable& table, const Context& context)
      : Device(true), table_(table), context_(context) {}

  // Sink::all_true stops at the first tile that has a false result.
  Status run(const KernelConfig& config, const Views& views, Sink sink,
             IterationSpace& space) const override;
  Status scatter(const Scatter& job) const override;

  // These are not Device's, so that a program that never calls them does not carry them.
  void compare(ComparePlan& plan, lanewise_report& report) const;
  Status fuse(Fusion& fusion) const;

  Status fill(void* to, uint8_t byte, int count) const override {
    __builtin_memset(to, byte, count);
    return {};
  }

 private:
  static Status refuse_short_source(const Scatter& job, Index wanted) {
    return Status(Code::invalid_argument, "mask is true in ", wanted, " places, but source ",
                  job.source.shape, " has only ", job.source_space.count, " elements");
  }

  const KernelTable& table_;
  const Context& context_;
};

}  // namespace lanewise::detail
