#include "registration/torch/invoke.h"

#include <ATen/MemoryOverlap.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>

#include "ops/call.h"
#include "ops/promotion.h"
#include "registration/torch/output.h"
#include "registration/torch/placement.h"
#include "registration/torch/tensors.h"

namespace lanewise::torch_adapter {
namespace {

Operand operand_of(Argument argument, Input input) {
  if (input.tensor != nullptr) return to_operand(argument, *input.tensor);
  return to_scalar(argument, *input.scalar);
}

// A call whose inputs have passed their checks.
class Invocation {
 public:
  Invocation(Request& request, Input self, Input other, const at::Tensor* out)
      : name_(request.name),
        row_(detail::row_of(request.op)),
        inputs_{self, other},
        operands_{operand_of({name_, kNames[0]}, self), operand_of({name_, kNames[1]}, other)},
        placement_(name_, self, other, out),
        call_(request.op, operands_[0], operands_[1], placement_.device(), placement_.on_host()) {
    request.options.default_float = default_float_;
    check(call_.check_inputs(request.options));
    if (row_.has(detail::kReduces)) return;
    const Shape a = operands_[0].shape();
    const Shape b = operands_[1].shape();
    for (int back = std::max(a.rank, b.rank) - 1; back >= 0; --back) {
      shape_.push_back(detail::broadcast_size(a, b, back));
    }
  }

  at::Tensor into_new() {
    at::Tensor out = new_output(layout_inputs(), shape_, to_scalar_type(call_.result_dtype()),
                                placement_.where());
    check(call_.run_into_new(to_mutable_view(out, call_.result_dtype())));
    return out;
  }

  void into(const at::Tensor& out) {
    const DType dtype = to_dtype({name_, "out"}, out.scalar_type());
    check(call_.check_out_dtype(dtype));
    const bool reduces = row_.has(detail::kReduces);
    const bool resizes = reduces ? out.numel() == 0 : out.sizes() != at::IntArrayRef(shape_);
    bool shares[2];
    for (const int i : {0, 1}) {
      shares[i] = inputs_[i].tensor != nullptr && inputs_[i].tensor->is_alias_of(out);
      if (shares[i]) check_like_aten(i, out, resizes);
    }
    out.unsafeGetTensorImpl()->bump_version();
    if (resizes) resize_output(layout_inputs(), shape_, out);
    const MutableView view = to_mutable_view(out, dtype);
    // A resize, or the first write to a lazy clone, moves a storage's data.
    for (const int i : {0, 1}) {
      if (shares[i]) operands_[i] = operand_of({name_, kNames[i]}, inputs_[i]);
    }

    at::Tensor copies[2];
    while (true) {
      const Status status = call_.run(view);
      const Operand* overlapping = call_.overlapping_input();
      if (overlapping == nullptr) return check(status);
      const auto i = overlapping - operands_;
      copies[i] = copy_of(*inputs_[i].tensor);
      operands_[i] = to_operand({name_, kNames[i]}, copies[i]);
    }
  }

 private:
  static constexpr const char* kNames[] = {"self", "other"};

  void check(const Status& status) const { raise_if_error(name_, status); }

  // ATen computes rsub as sub(other, self), but gt and ge as they are written.
  Inputs layout_inputs() const {
    const bool swaps = row_.has(detail::kSwaps) && row_.has(detail::kSubtracts);
    DType common = call_.result_dtype();
    if (detail::gives_bool(row_.family)) {
      common = detail::promote(operands_[0], operands_[1], default_float_).value_or(common);
    }
    return {inputs_[swaps ? 1 : 0].tensor, inputs_[swaps ? 0 : 1].tensor, to_scalar_type(common)};
  }

  void check_like_aten(int i, const at::Tensor& out, bool resizes) const {
    const at::Tensor& input = *inputs_[i].tensor;
    TORCH_CHECK(!(resizes && input.is_same(out)), "lanewise::", name_, ": out is also ", kNames[i],
                ", and its shape ", out.sizes(), " doesn't match the result's shape ",
                at::IntArrayRef(shape_));
    if (row_.has(detail::kReduces)) return;  // Its `out` may lie within an input.
    TORCH_CHECK(at::get_overlap_status(out, input) != at::MemOverlapStatus::Partial,
                "lanewise::", name_, ": out ", out.sizes(), " partly overlaps ", kNames[i], " ",
                input.sizes(),
                ": some elements refer to a single memory location; clone() the input first");
  }

  // Copies each element once, however far the tensor is expanded.
  static at::Tensor copy_of(const at::Tensor& tensor) {
    const c10::AutoGradMode no_grad(false);
    at::DimVector sizes(tensor.sizes());
    for (int64_t d = 0; d < tensor.dim(); ++d) {
      if (tensor.stride(d) == 0) sizes[d] = 1;
    }
    return tensor.as_strided(sizes, tensor.strides()).clone().expand(tensor.sizes());
  }

  const char* name_;
  const detail::Row& row_;
  DType default_float_ = to_dtype({name_, "the default"}, c10::get_default_dtype_as_scalartype());
  Input inputs_[2];
  Operand operands_[2];
  Placement placement_;
  detail::Call call_;
  at::DimVector shape_;
};

}  // namespace

at::Tensor invoke(Request request, Input self, Input other) {
  return Invocation(request, self, other, nullptr).into_new();
}

void invoke_out(Request request, Input self, Input other, const at::Tensor& out) {
  check_tensor({request.name, "out"}, out);
  Invocation(request, self, other, &out).into(out);
}

}  // namespace lanewise::torch_adapter
