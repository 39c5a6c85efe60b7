// A device that steps each launch on the host, and a comparison of its results with the CPU's.
#pragma once

#include "kernels/cuda/queue.h"
#include "tests/cpp/support.h"
#include "tests/cuda/stepping.h"

namespace lanewise::test {

using detail::gpu::Launch;
using detail::gpu::StridedLaunch;
using detail::gpu::VectorLaunch;

class SteppedDevice final : public detail::Device, private detail::gpu::Queue {
 public:
  SteppedDevice() : Device(false) {}

  Status run(const detail::ParsedProgram& program, const detail::Views& views, detail::Sink sink,
             detail::IterationSpace& space) const override {
    if (sink == detail::Sink::all_true) detail::store(const_cast<void*>(views[0].data), true);
    return Queue::run(program.last().config, views, space);
  }

  Status scatter(const detail::Scatter& job) const override { return Queue::scatter(job); }

  using Queue::compare;
  using Queue::most_in_slab;

  Status run(detail::ParsedProgram program, const detail::FusedViews& views, detail::Sink sink,
             detail::FusedSpace& space) const {
    if (sink == detail::Sink::all_true) detail::store(const_cast<void*>(views[0].data), true);
    for (int i = 0; singles_are_on_host && i < program.input_count; ++i) {
      if (views[1 + i].shape.rank == 0) program.on_host |= 1U << i;
    }
    return Queue::run(program, views, space);
  }

  Status fill(void* to, uint8_t byte, int count) const override {
    std::memset(to, byte, count);
    return {};
  }

  bool only_selects = false;
  bool singles_are_on_host = false;  // The 0-dim inputs of fused.
  mutable Launch last;

 private:
  Status launch(Launch& chosen) const override {
    last = chosen;
    if (only_selects) return {};
    // Real calls need gigabytes or many dimensions to reach the kernel with wide positions.
    if (auto* strided = std::get_if<StridedLaunch>(&chosen); strided && strided->wide_words) {
      strided->wide_positions |= ++wide_launches_ % 2 == 0;
    }
    std::visit([](const auto& any) { step_grid(any); }, chosen);
    return {};
  }

  Status take_scratch(size_t bytes, void*& scratch) const override {
    scratch = std::memset(::operator new(bytes), 0xa5, bytes);
    return {};
  }

  void give_back(void* scratch) const override { ::operator delete(scratch); }

  mutable int wide_launches_ = 0;
};

// Runs the op on both into copies of `blank`. They must agree on the status and on the memory.
inline testing::AssertionResult agrees_with_cpu(const SteppedDevice& device, Op op,
                                                const std::vector<Operand>& in, const Tensor& blank,
                                                const Options& options = {},
                                                detail::OnHost on_host = {}) {
  Tensor expected = blank;
  Tensor out = blank;
  const Status wanted = apply_all_on(*kernel_tables().back(), op, in, expected.view(), options);
  const Status status = apply_all_on(device, op, in, out.view(), options, on_host);
  const auto failure = [&] {
    return testing::AssertionFailure() << described(op, in) << " into " << name_of(out.dtype())
                                       << ", by kernel " << device.last.index() << ": ";
  };
  if (status.code() != wanted.code()) return failure() << status.message() << wanted.message();
  const testing::AssertionResult same = has_same_memory(out, expected);
  return same ? same : failure() << same.message();
}

}  // namespace lanewise::test
