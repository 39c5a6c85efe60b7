// A kernel's arguments, taken apart into the core's op, operands and options.
#pragma once

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/span.h>

#include "kernels/math/table.h"
#include "registration/executorch/tensors.h"

namespace lanewise::et {

using executorch::runtime::EValue;

// The operands and then the options, without `out`.
using Arguments = executorch::runtime::Span<EValue*>;

// A program can put any value in any place, and EValue's accessors abort on the wrong one. So every
// read here follows a check.
class Request {
 public:
  explicit Request(Op called) : op(called) {}

  Status read(Arguments arguments);

  // For ExecuTorch's casts, which are a copy that takes its dtype from `out`.
  Status read_cast(Arguments arguments, DType to);

  const detail::Row& row() const { return detail::row_of(op); }

  Op op;  // Not the one called for a rounding mode, or for a clamp with one bound.
  Operand operands[detail::kMaxOperands] = {false, false, false};
  Options options;

 private:
  Status read_operand(int index, const char* name, const EValue& value);
  Status read_options(Arguments values);
  Status read_rounding_mode(const EValue& value);

  TensorView tensors_[detail::kMaxOperands];
};

}  // namespace lanewise::et
