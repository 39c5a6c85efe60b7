// The lanewise:: overloads, which follow from the op table and ATen's names.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <memory>
#include <string>
#include <vector>

#include "kernels/op_info.h"

// For what the Python module takes from this library.
#define LANEWISE_SHARED [[gnu::visibility("default")]]

namespace lanewise::torch_adapter {

enum class Form : uint8_t { functional, out, in_place };

// Its arguments are the op's operands, then its options, and then `out` if it has one.
struct Overload {
  const detail::OpInfo& row() const { return detail::info_of(op); }
  int operand_count() const { return row().operands.count(); }
  size_t argument_count() const {
    return operand_count() + option_count + (form == Form::out ? 1 : 0);
  }
  std::string full_name() const {
    return overload_name.empty() ? name : name + "." + overload_name;
  }

  Op op;
  Form form;
  std::string name;  // With the underscore of an in-place form.
  std::string overload_name;
  std::string signature;
  const char* kinds;  // Of the operands: T is a Tensor and S a Scalar, in lower case if optional.
  int option_count;
  std::unique_ptr<const c10::OperatorHandle> handle;  // Once it is defined.
};

// By op, in the order in which torch should try them.
using OverloadTable = std::array<std::vector<Overload>, detail::kOpCount>;
LANEWISE_SHARED OverloadTable& overloads();

// The first that takes these operands and leading options, or null.
LANEWISE_SHARED const Overload* find_overload(Op op, Form form,
                                              c10::ArrayRef<c10::IValue> arguments);

// Calls the functional overload for these arguments through the dispatcher.
at::Tensor call(Op op, c10::Stack arguments);

}  // namespace lanewise::torch_adapter
