// One call of a program on torch's tensors.
#pragma once

#include "ops/program_call.h"
#include "registration/torch/placement.h"
#include "registration/torch/reduction.h"

namespace lanewise::torch_adapter {

// A program that has been read for the dtypes and shapes of some tensors.
class ProgramReading {
 public:
  static constexpr int kAnyCount = -1;

  // Symbolic sizes count as 1, and are checked by whoever needs them.
  ProgramReading(at::TensorList inputs, std::string_view program, int output_count = kAnyCount);

  detail::ParsedProgram program() const { return call_.program(); }
  int output_count() const { return call_.output_count(); }
  bool gives_verdict() const { return call_.reduces(); }
  at::ScalarType result_type(int output) const {
    return to_scalar_type(call_.result_dtype(output));
  }

  // Raises unless the tensor has that dtype.
  void check_out_type(int output, const at::Tensor& out) const;

  // That of every output.
  c10::SymDimVector symbolic_shape() const;
  at::Tensor meta_result(int output) const;

  // The one that it ends in, if any.
  std::optional<BareReduction> reduction() const;

 protected:
  void check(bool passed) const;
  bool gives_equality() const { return program().last().op == Op::equal; }

  at::TensorList inputs_;
  View views_[detail::kMaxInputs];
  Status status_;
  detail::ProgramCall call_;
};

// A call on dense tensors, whose inputs have passed their checks.
class ProgramRun : public ProgramReading {
 public:
  // Without `outs` it makes new ones.
  ProgramRun(at::TensorList inputs, std::string_view program, int output_count,
             at::TensorList outs = {});

  // There is room for each output.
  void into_new(at::Tensor* results);

  void into(at::TensorList outs);

 private:
  at::DimVector strides_for(at::IntArrayRef shape) const;
  at::IntArrayRef shape();
  void point_at_inputs();

  Placement placement_;
  int64_t sizes_[kMaxRank];
  c10::SmallVector<at::Tensor, 0> copies_;  // By input, once one partly overlaps an output.
};

}  // namespace lanewise::torch_adapter
