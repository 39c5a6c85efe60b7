// A device that steps each launch on the host, and a comparison of its results with the CPU's.
#pragma once

#include "tests/cpp/support.h"
#include "tests/cuda/stepping.h"

namespace lanewise::test {

using detail::gpu::Launch;
using detail::gpu::StridedLaunch;
using detail::gpu::VectorLaunch;

class SteppedDevice final : public detail::Device {
 public:
  SteppedDevice() : Device(false) {}

  Status run(const detail::Recipe& recipe, const View (&views)[detail::kSlotCount],
             detail::Sink sink, detail::Plan& plan) const override {
    launch = detail::gpu::select_launch(recipe, views, plan);
    if (only_selects) return {};
    if (sink == detail::Sink::all_true) detail::store(const_cast<void*>(views[0].data), true);
    // Real calls need gigabytes to reach the kernel with wide positions.
    if (auto* strided = std::get_if<StridedLaunch>(&launch); strided && strided->wide_words) {
      strided->wide_positions |= ++wide_launches_ % 2 == 0;
    }
    std::visit([](const auto& chosen) { step_grid(chosen); }, launch);
    return {};
  }

  Status write_bool(void* to, bool value) const override {
    detail::store(to, value);
    return {};
  }

  bool only_selects = false;
  mutable Launch launch;  // The last.

 private:
  mutable int wide_launches_ = 0;
};

// Runs the op on both into copies of `blank`. They must agree on the status and on the memory.
inline testing::AssertionResult agrees_with_cpu(const SteppedDevice& device, Op op,
                                                const Operand& a, const Operand& b,
                                                const Tensor& blank, const Options& options = {},
                                                detail::OnHost on_host = {}) {
  Tensor expected = blank;
  Tensor out = blank;
  const Status wanted = apply(op, a, b, expected.view(), options);
  const Status status = apply_on(device, op, a, b, out.view(), options, on_host);
  const auto failure = [&] {
    return testing::AssertionFailure()
           << detail::row_of(op).name << " of " << name_of(a.dtype()) << " (rank " << a.shape().rank
           << ") and " << name_of(b.dtype()) << " (rank " << b.shape().rank << ") into "
           << name_of(out.dtype()) << ", by kernel " << device.launch.index() << ": ";
  };
  if (status.code() != wanted.code()) return failure() << status.message() << wanted.message();
  const testing::AssertionResult same = has_same_memory(out, expected);
  return same ? same : failure() << same.message();
}

}  // namespace lanewise::test
