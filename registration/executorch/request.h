// A kernel's arguments, taken apart into the core's op, operands and options.
#pragma once

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/span.h>

#include <string_view>

#include "kernels/program.h"
#include "ops/promotion.h"
#include "registration/executorch/tensors.h"

namespace lanewise::et {

using executorch::runtime::EValue;

// The operands and then the options, without `out`.
using Arguments = executorch::runtime::Span<EValue*>;

// How a kernel's arguments differ from its op's. The last three are quantized_decomposed's.
enum class KernelKind : uint8_t { plain, cast, per_tensor, per_channel, per_token };

[[nodiscard]] bool check_count(Arguments arguments, size_t least, size_t most, Status& status);

// Says that the value is not of the expected type, and returns false.
bool refuse(const char* name, const char* expected, const EValue& value, Status& status);

// A program can put any value in any place, and EValue's accessors abort on the wrong one. So every
// read here follows a check.
class Request {
 public:
  Request(Op called, Status& status) : op(called), status_(status) {}

  [[nodiscard]] bool read(Arguments arguments);

  // For ExecuTorch's casts, which are a copy that takes its dtype from `out`.
  [[nodiscard]] bool read_cast(Arguments arguments, DType to);

  // For compare, whose arguments are those of isclose and then a rule and ULPs.
  [[nodiscard]] bool read_compare(Arguments arguments, Tolerance& tolerance);

  const detail::OpInfo& row() const { return detail::info_of(op); }

  detail::Operands pointers() const {
    const int count = row().operands.count();
    return {&operands[0], count > 1 ? &operands[1] : nullptr, count > 2 ? &operands[2] : nullptr};
  }

  Op op;  // Not the one called for a rounding mode, or for a clamp with one bound.
  Operand operands[detail::kMaxOperands] = {View{}, View{}, View{}};
  Options options;

 protected:
  bool read_operand(int index, const char* name, const EValue& value);
  bool read_option(detail::Option option, const EValue& value);

  Status& status_;

 private:
  bool read_options(Arguments values);
  bool read_rounding_mode(const EValue& value);
  bool read_approximation(const EValue& value);

  TensorView tensors_[detail::kMaxOperands];
};

// The same for fused, whose arguments are a list of tensors and a program.
class FusedRequest {
 public:
  explicit FusedRequest(Status& status) : status_(status) {}

  [[nodiscard]] bool read(Arguments arguments);

  View inputs[detail::kMaxInputs];
  int count = 0;  // It may be past the limit, which the call refuses.
  std::string_view program;

 private:
  Status& status_;
  TensorView tensors_[detail::kMaxInputs];
};

}  // namespace lanewise::et
