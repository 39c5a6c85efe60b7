// A kernel's `out`.
#pragma once

#include "kernels/core/iteration_space.h"
#include "registration/executorch/request.h"

namespace lanewise::et {

// It can go back to the shape that it came with.
class Output {
 public:
  explicit Output(Status& status) : status_(status) {}

  bool read(EValue& value) {
    if (!value.isTensor())
      return detail::fail(status_, Code::invalid_argument, "out must be a tensor");
    return read(value.toTensor());
  }

  bool read(Tensor& tensor) {
    tensor_ = &tensor;
    return now_.read("out", *tensor_, status_);
  }

  // Gives it the shape of the result.
  bool fit(const Request& request) {
    const detail::OpInfo& row = request.row();
    if (row.reduces()) return true;
    detail::Broadcast whole{};
    for (int i = 0; i < row.arity; ++i) whole.shapes[i] = request.operands[i].shape();
    return fit(whole, row.operands.names);
  }

  bool fit(const detail::Broadcast& whole, const char* const* names) {
    const Shape before = view().shape;
    const Shape wanted(other_sizes_, whole.rank());
    for (int d = 0; d < wanted.rank; ++d) other_sizes_[d] = whole.size(wanted.rank - 1 - d);
    if (wanted == before) return true;

    if (!whole.check(names, status_)) return false;
    if (!resize(*tensor_, wanted)) {
      return detail::fail(status_, Code::shape_mismatch,
                          "out has shape %, and cannot be resized to the result's, %", before,
                          wanted);
    }
    for (int d = 0; d < before.rank; ++d) other_sizes_[d] = before.sizes[d];
    is_resized_ = true;
    return now_.read("out", *tensor_, status_);
  }

  void restore() {
    if (is_resized_) resize(*tensor_, {other_sizes_, view().shape.rank});
  }

  const MutableView& view() const { return now_.view(); }

 private:
  Status& status_;
  Tensor* tensor_ = nullptr;
  TensorView now_;
  int64_t other_sizes_[kMostDimensions];  // The result's, and after a resize the old ones.
  bool is_resized_ = false;
};

}  // namespace lanewise::et
