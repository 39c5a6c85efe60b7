// Runs a checked call on the CPU. kernels/compact has another implementation of this class.
#pragma once

#include "detail/context.h"
#include "detail/report_words.h"
#include "kernels/cpu/kernel_table.h"
#include "kernels/device.h"

namespace lanewise::detail {

// All that the device works out before it reads any data.
template <int kTensors>
struct ScheduleOf;

class CpuDevice final : public Device {
 public:
  // Keeps references to its arguments.
  CpuDevice(const KernelTable& table, const Context& context, const Memory* scratch = nullptr)
      : Device(true), table_(table), context_(context), scratch_(scratch) {}

  // Each makes a schedule and executes it. allclose, equal, and any and all of a whole tensor
  // stop soon after the value that decides them.
  Status run(const ParsedProgram& program, const Views& views, Sink sink,
             IterationSpace& space) const override;
  Status run(const ParsedProgram& program, const FusedViews& views, Sink sink,
             FusedSpace& space) const;

  // The sink may differ from the schedule's in whether the output is cached.
  Status execute(const ScheduleOf<kSlotCount>& schedule, const Views& views, Sink sink) const;
  Status execute(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views, Sink sink) const;

  Status scatter(const Scatter& job) const override;
  void compare(ComparePlan& plan, lanewise_report& report) const;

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
  const Memory* scratch_;
};

// The compact core has one path, and tables of its own.
extern const KernelTable kCompactTable;

// For dense operands that need no staging. The row has a loop for this dtype, null params are the
// defaults, and a constant beside 16-bit floats is a float32. The first returns false if it cannot
// run, or an integer divisor is 0.
bool run_loop(const KernelTable& table, int row, const Params* params, DType dtype, Access access,
              Rows& rows);
void run_cast(const KernelTable& table, const MutableView& to, const View& from, Index count);

}  // namespace lanewise::detail
