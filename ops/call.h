// One call of an op, in the steps between which an adapter allocates or resizes the output.
// Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/device.h"
#include "ops/rules.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative.
[[nodiscard]] bool check_shape(const char* argument, const Shape& shape, Status& status);

// The same, and that the tensor has data, all of which can be addressed.
[[nodiscard]] bool check_memory(const char* argument, const View& view, Status& status);

// Checks the op, runs its steps, and puts its name in front of their error.
template <class Steps>
Status named(Op op, const Operands& operands, const Steps& steps) {
  Status status;
  if (!check_op(op, operands, status) || !steps(status)) name_error(op, status);
  return status;
}

// Which operands are 0-dim tensors in the host's memory, although the call runs elsewhere.
using OnHost = std::array<bool, kMaxOperands>;

// A step that fails returns false, and leaves its error in the Status.
class Call {
 public:
  // Keeps references to the operands, the device and the status. Between the steps an operand's
  // data may move, but its dtype, shape and values must stay.
  Call(Op op, const Operands& operands, const Device& device, Status& status, OnHost on_host = {});

  // First step: finds every fault that does not concern the output, and on the host that includes a
  // zero divisor.
  [[nodiscard]] bool check_inputs(const Options& options);

  DType result_dtype() const { return result_; }

  // The operands that are broadcast. The result has their shape, unless the op reduces.
  const Broadcast& broadcast() const { return whole_; }

  // Last step. A new output overlaps nothing and has the right dtype and shape.
  [[nodiscard]] bool run_into_new(const MutableView& out) { return launch(out, true); }
  [[nodiscard]] bool run(const MutableView& out);

  // The operand for which the last run() failed, because it partly overlaps the output; or −1.
  int overlapping_operand() const { return overlapping_; }

 private:
  bool is_on_host() const;
  bool shapes_differ() const;
  bool check_shapes() const;
  bool check_divisor() const;
  bool is_broadcast_shape(const Shape& shape) const;
  bool check_out_shape(const Shape& shape) const;
  bool check_overlap(const IterationSpace& space, const Views& views);
  bool refuse_overlap(int operand, const Shape& out);
  void fill_views(const View& out, Views& views) const;

  bool launch(const MutableView& out, bool is_new);
  bool run_plan(const MutableView& out, bool is_new);
  bool check_scatter_overlap(const MutableView& out);
  bool scatter(const MutableView& out);

  Op op_;
  DType result_ = DType::boolean;
  OnHost on_host_;
  int overlapping_ = -1;
  const OpInfo& row_;
  const Device& device_;
  Status& status_;
  Operands operands_;
  Broadcast whole_;
  KernelConfig config_{};
};

}  // namespace lanewise::detail
