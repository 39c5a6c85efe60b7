// Runs a planned call on the CPU.
#pragma once

#include "kernels/core/context.h"
#include "kernels/cpu/backend.h"
#include "kernels/device.h"

namespace lanewise::detail {

class CpuDevice final : public Device {
 public:
  // Keeps references to its arguments.
  CpuDevice(const Backend& backend, const Context& context)
      : Device(true), backend_(backend), context_(context) {}

  // Sink::all_true stops at the first tile that has a false result.
  Status run(const Recipe& recipe, const Views& views, Sink sink, Plan& plan) const override;
  Status scatter(const Scatter& job) const override;
  Status fill(void* to, uint8_t byte, int count) const override;

 private:
  const Backend& backend_;
  const Context& context_;
};

}  // namespace lanewise::detail
