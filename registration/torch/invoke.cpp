#include "registration/torch/invoke.h"

#include <ATen/MemoryOverlap.h>
#include <c10/core/GradMode.h>

#include "kernels/cpu/select.h"
#include "kernels/cpu/threads.h"
#include "ops/fast_path.h"
#include "ops/op_call.h"
#include "registration/torch/dispatch.h"
#include "registration/torch/fusion/steps.h"
#include "registration/torch/layout.h"
#include "registration/torch/output.h"
#include "registration/torch/placement.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace {

// The core's view of a request's operands and options. It follows a tensor's data only when told
// to.
class RequestOperands {
 public:
  explicit RequestOperands(const Request& request)
      : request_(request), all_{operand(0), operand(1), operand(2)}, options_(request.options()) {}

  detail::Operands pointers() const {
    const int count = request_.count();
    return {&all_[0], count > 1 ? &all_[1] : nullptr, count > 2 ? &all_[2] : nullptr};
  }

  const Options& options() const { return options_; }
  Operand& operator[](int i) { return all_[i]; }
  void follow(int i) { all_[i] = operand(i); }

  // For an output on the CPU.
  bool try_fast_path(const MutableView& out) const {
    for (int i = 0; i < request_.count(); ++i) {
      const at::Tensor* x = request_.tensor(i);
      if (x != nullptr && !x->is_cpu()) return false;
    }
    Status unused;
    const detail::KernelTable* table = detail::chosen_table(unused);
    return table != nullptr &&
           detail::try_fast_path(request_.op, pointers(), out, options_, *table);
  }

 private:
  Operand operand(int i) const {
    if (i >= request_.count()) return false;
    const at::Tensor* tensor = request_.tensor(i);
    return tensor != nullptr ? to_operand(request_.argument(i), *tensor)
                             : to_scalar(*request_.operands[i]);
  }

  const Request& request_;
  Operand all_[detail::kMaxOperands];
  Options options_;
};

// A call whose inputs have passed their checks.
class Invocation {
 public:
  Invocation(const Request& request, RequestOperands& operands)
      : request_(request),
        operands_(operands),
        placement_(request),
        call_(request.op, operands_.pointers(), placement_.device(), status_,
              placement_.on_host()) {
    check(request.out == nullptr ? call_.check_inputs_for_new(operands_.options())
                                 : call_.check_inputs(operands_.options()));
    if (!request.row().reduces()) shape_ = sizes_of(call_.broadcast());
    const DType result = call_.result_dtype();
    if (request.op == Op::copy && detail::is_complex(operands_[1].dtype()) &&
        !detail::is_complex(result) && result != DType::boolean) {
      TORCH_WARN_ONCE("lanewise::copy: Casting complex values to real discards the imaginary part");
    }
  }

  at::Tensor into_new() {
    const DType dtype = call_.result_dtype();
    at::Tensor out = new_output(shape_, result_strides(request_, shape_, dtype),
                                to_scalar_type(dtype), placement_.where());
    const MutableView view = to_mutable_view(out, dtype);
    check((placement_.is_host() && operands_.try_fast_path(view)) || call_.run_into_new(view));
    return out;
  }

  void into(const at::Tensor& out) {
    const DType dtype = to_dtype({request_.name(), "out"}, out.scalar_type());
    check(detail::check_out_dtype(request_.op, call_.result_dtype(), dtype, status_));
    const bool resizes =
        gives_verdict(request_.row()) ? out.numel() == 0 : out.sizes() != at::IntArrayRef(shape_);
    bool shares[detail::kMaxOperands] = {};
    for (int i = 0; i < request_.count(); ++i) {
      shares[i] = request_.tensor(i) != nullptr && request_.tensor(i)->is_alias_of(out);
      if (shares[i]) check_like_aten(i, out, resizes);
    }
    if (resizes) resize_output(shape_, result_strides(request_, shape_, call_.result_dtype()), out);
    const MutableView view = to_mutable_view(out, dtype);
    // A resize, or the first write to a lazy clone, moves a storage's data.
    for (int i = 0; i < request_.count(); ++i) {
      if (shares[i]) operands_.follow(i);
    }

    at::Tensor copies[detail::kMaxOperands];
    while (!call_.run(view)) {
      const int i = call_.overlapping_operand();
      check(i >= 0);
      copies[i] = copy_of(*request_.tensor(i));
      operands_[i] = to_operand(request_.argument(i), copies[i]);
    }
  }

 private:
  void check(bool passed) const {
    if (!passed) raise(request_.name(), status_);
  }

  void check_like_aten(int i, const at::Tensor& out, bool resizes) const {
    const at::Tensor& input = *request_.tensor(i);
    const auto [op, name] = request_.argument(i);
    TORCH_CHECK(!(resizes && input.is_same(out)), "lanewise::", op, ": out is also ", name,
                ", and its shape ", out.sizes(), " doesn't match the result's shape ",
                at::IntArrayRef(shape_));
    const detail::OpInfo& row = request_.row();
    if (row.reduces() || row.operands.slots[i] == detail::kOut) return;
    TORCH_CHECK(at::get_overlap_status(out, input) != at::MemOverlapStatus::Partial,
                "lanewise::", op, ": out ", out.sizes(), " partly overlaps ", name, " ",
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

  const Request& request_;
  RequestOperands& operands_;
  Placement placement_;
  Status status_;
  detail::OpCall call_;
  at::DimVector shape_;
};

at::Tensor invoke_now(const Request& request) {
  if (request.out == nullptr) {
    RequestOperands operands(request);
    return Invocation(request, operands).into_new();
  }
  const at::Tensor& out = *request.out;
  check_tensor({request.name(), request.overload.form == Form::out ? "out" : "self"}, out);
  const bool may_be_fast = request.row().kind == detail::Kind::map && out.is_cpu() &&
                           out.numel() <= detail::kGrain && has_dtype(out.scalar_type());
  // Before the operands, since the first write to a lazy clone moves its data.
  const MutableView view =
      may_be_fast ? to_mutable_view(out, to_dtype({request.name(), "out"}, out.scalar_type()))
                  : MutableView();
  RequestOperands operands(request);
  if (!may_be_fast || !operands.try_fast_path(view)) Invocation(request, operands).into(out);
  return out;
}

}  // namespace

at::Tensor invoke(const Request& request) {
  fusion::Recording* recording = fusion::Recording::current();
  if (recording == nullptr) return invoke_now(request);
  if (at::Tensor result = defer_op(*recording, request); result.defined()) return result;
  prepare_operands(*recording, request);
  const fusion::Pause pause;
  at::Tensor result = invoke_now(request);
  recording->count_op(false);
  return result;
}

void run_on_backend(const Overload& overload, c10::DispatchKeySet /*keys*/, c10::Stack& stack) {
  const Request request(overload, stack);
  check_policy(request);
  give(overload, stack, invoke(request));
}

}  // namespace lanewise::torch_adapter
