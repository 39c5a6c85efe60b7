// One call of an op, in the steps between which an adapter allocates or resizes the output.
// Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/device.h"
#include "lanewise.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative.
Status check_shape(const char* argument, Shape shape);

// The result's dtype, if the op takes these dtypes. Reads no data.
Status check_dtypes(Op op, const Operand& self, const Operand& other, DType default_float,
                    DType& result);

// Runs the steps of an op, and puts its name in front of their error.
template <class Steps>
Status named(Op op, const Steps& steps) {
  if (static_cast<int>(op) >= kOpCount) {
    return Status(Code::invalid_argument, "there is no op ", static_cast<int>(op));
  }
  const Status status = steps();
  if (status.ok()) return {};
  return Status(status.code(), row_of(op).name, ": ", status.message());
}

// Which operands are 0-dim tensors in the host's memory, although the call runs elsewhere.
struct OnHost {
  bool self = false;
  bool other = false;
};

class Call {
 public:
  // Keeps references to its arguments. Between the steps an operand's data may move, but its dtype,
  // shape and values must stay.
  Call(Op op, const Operand& self, const Operand& other, const Device& device, OnHost on_host = {})
      : op_(op), self_(self), other_(other), device_(device), on_host_(on_host) {}

  // First step: finds every fault that does not concern the output, and on the host that includes a
  // zero divisor.
  Status check_inputs(const Options& options);

  DType result_dtype() const { return result_; }
  Status check_out_dtype(DType dtype) const;

  // Last step. A new output overlaps nothing and has the right dtype and shape.
  Status run_into_new(const MutableView& out);
  Status run(const MutableView& out);

  // The input for which the last run() failed, because it partly overlaps the output; or null.
  const Operand* overlapping_input() const { return overlapping_input_; }

 private:
  Status set_alpha(Scalar alpha);
  Status set_tolerances(const Options& options);
  Status check_divisor() const;
  Status check_out_shape(Shape shape) const;
  Status reduce(const MutableView& out);
  Status refuse_overlap(Slot input, Shape out);

  const Operand& left() const { return row_of(op_).has(kSwaps) ? other_ : self_; }
  const Operand& right() const { return row_of(op_).has(kSwaps) ? self_ : other_; }

  Op op_;
  const Operand& self_;
  const Operand& other_;
  const Device& device_;
  OnHost on_host_;
  DType result_ = DType::boolean;
  Recipe recipe_{};
  const Operand* overlapping_input_ = nullptr;
};

}  // namespace lanewise::detail
