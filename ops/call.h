// One call of an op, in the steps between which an adapter allocates or resizes the output.
// Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/device.h"
#include "ops/rules.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative.
Status check_shape(const char* argument, Shape shape);

// Runs the steps of an op, and puts its name in front of their error.
template <class Steps>
Status named(Op op, const Operands& operands, const Steps& steps) {
  if (static_cast<int>(op) >= kOpCount) {
    return Status(Code::invalid_argument, "there is no op ", static_cast<int>(op));
  }
  const Row& row = row_of(op);
  const int given = operands[2] == nullptr ? 2 : 3;
  if (given != row.operands.count()) {
    return Status(Code::invalid_argument, row.name, ": takes ", row.operands.count(),
                  " operands, but was given ", given);
  }
  const Status status = steps();
  if (status.ok()) return {};
  return Status(status.code(), row.name, ": ", status.message());
}

// Which operands are 0-dim tensors in the host's memory, although the call runs elsewhere.
using OnHost = std::array<bool, kMaxOperands>;

class Call {
 public:
  // Keeps references to the operands and the device. Between the steps an operand's data may move,
  // but its dtype, shape and values must stay.
  Call(Op op, const Operands& operands, const Device& device, OnHost on_host = {})
      : op_(op), row_(row_of(op)), operands_(operands), device_(device), on_host_(on_host) {}

  // First step: finds every fault that does not concern the output, and on the host that includes a
  // zero divisor.
  Status check_inputs(const Options& options);

  DType result_dtype() const { return result_; }

  // The operands that are broadcast. The result has their shape, unless the op reduces.
  Broadcast broadcast() const {
    const bool has_third = row_.inputs == 3;
    return {{operands_[0]->shape(), operands_[1]->shape(),
             has_third ? operands_[2]->shape() : Shape()}};
  }

  // Last step. A new output overlaps nothing and has the right dtype and shape.
  Status run_into_new(const MutableView& out) { return launch(out, true); }
  Status run(const MutableView& out);

  // The operand for which the last run() failed, because it partly overlaps the output; or −1.
  int overlapping_operand() const { return overlapping_; }

 private:
  Status check_shapes() const;
  Status check_divisor() const;
  Status check_out_shape(Shape shape) const;
  Status check_overlap(const Plan& plan, const Views& views);
  Status refuse_overlap(int operand, Shape out);
  void fill_views(const View& out, Views& views) const;

  Status launch(const MutableView& out, bool is_new);
  Status reduce(const MutableView& out);
  Status scatter(const MutableView& out);

  Op op_;
  const Row& row_;
  Operands operands_;
  const Device& device_;
  OnHost on_host_;
  DType result_ = DType::boolean;
  Recipe recipe_{};
  int overlapping_ = -1;
};

}  // namespace lanewise::detail
