// One call of an op, in the steps between which an adapter allocates or resizes the output.
// Messages leave out the op's name, which the caller knows best.
#pragma once

#include "kernels/cpu/run.h"
#include "lanewise.h"

namespace lanewise::detail {

// Checks that the shape has its sizes, and that none is negative.
Status check_shape(const char* argument, Shape shape);

// The result's dtype, if the op takes these dtypes. Reads no data.
Status check_dtypes(Op op, const Operand& self, const Operand& other, DType default_float,
                    DType& result);

class Call {
 public:
  // Keeps references to its arguments. Between the steps an operand's data may move, but its dtype,
  // shape and values must stay.
  Call(Op op, const Operand& self, const Operand& other, const Context& context,
       const Backend& backend)
      : op_(op), self_(self), other_(other), context_(context), backend_(backend) {}

  // First step: finds every fault that does not concern the output, a zero divisor included.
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
  Status reduce(const MutableView& out) const;

  const Operand& left() const { return row_of(op_).has(kSwaps) ? other_ : self_; }
  const Operand& right() const { return row_of(op_).has(kSwaps) ? self_ : other_; }

  Op op_;
  const Operand& self_;
  const Operand& other_;
  const Context& context_;
  const Backend& backend_;
  DType result_ = DType::boolean;
  Recipe recipe_{};
  const Operand* overlapping_input_ = nullptr;
};

}  // namespace lanewise::detail
