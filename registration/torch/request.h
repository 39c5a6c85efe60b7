// A call as the dispatcher passes it, taken apart into the core's op, operands and options.
#pragma once

#include "ops/promotion.h"
#include "registration/torch/overloads.h"
#include "registration/torch/tensors.h"

namespace lanewise::torch_adapter {

// It refers to the arguments, which must outlive it.
struct Request {
  Request(const Overload& called, c10::ArrayRef<c10::IValue> arguments);
  Request(const Overload& called, const c10::Stack& stack)
      : Request(called, torch::jit::last(stack, called.argument_count())) {}

  const char* name() const { return overload.name.c_str(); }
  const detail::OpInfo& row() const { return detail::info_of(op); }
  int count() const { return row().operands.count(); }
  Argument argument(int i) const { return {name(), row().operands.names[i]}; }

  // Null for a scalar.
  const at::Tensor* tensor(int i) const {
    return operands[i]->isTensor() ? &operands[i]->toTensor() : nullptr;
  }

  // A symbolic scalar counts as a 1 of its type.
  Options options() const;

  // Makes the checks that need no sizes and no data, and gives the result's dtype.
  Result<DType> result_dtype() const;

  const Overload& overload;
  Op op;  // Not the overload's for a rounding mode, gelu's tanh, or a clamp with one bound.
  const c10::IValue* operands[detail::kMaxOperands] = {};
  c10::ArrayRef<c10::IValue> option_values;
  const at::Tensor* out = nullptr;  // For an in-place form, self.
};

// Replaces a call's arguments by its result.
inline void give(const Overload& overload, c10::Stack& stack, c10::IValue result) {
  torch::jit::drop(stack, overload.argument_count());
  stack.push_back(std::move(result));
}

}  // namespace lanewise::torch_adapter
