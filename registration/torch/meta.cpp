// The shape, strides and dtype of a result, for tensors without data. Sizes may be symbolic.
#include <ATen/EmptyTensor.h>
#include <c10/core/SymBool.h>

#include "registration/torch/dispatch.h"
#include "registration/torch/layout.h"

namespace lanewise::torch_adapter {
namespace {

void check_devices(const Request& request) {
  for (int i = 0; i < request.count(); ++i) {
    if (const at::Tensor* x = request.tensor(i)) check_beside_meta(request.argument(i), *x);
  }
}

c10::SymDimVector broadcast_shape(const Request& request) {
  if (const auto concrete = concrete_shapes(request)) {
    Status status;
    if (!concrete->check(request.row().operands.names, status)) raise(request.name(), status);
  }
  c10::SymDimVector shape;
  for (int i = 0; i < request.row().broadcast_count(); ++i) {
    if (const at::Tensor* x = request.tensor(i))
      broadcast_with(request.argument(i), x->sym_sizes(), shape);
  }
  return shape;
}

}  // namespace

void run_on_meta(const Overload& overload, c10::DispatchKeySet /*keys*/, c10::Stack& stack) {
  const Request request(overload, stack);
  check_devices(request);
  const Result<DType> dtype = request.result_dtype();
  raise_if_error(request.name(), dtype.status());
  c10::SymDimVector shape;
  if (request.op != Op::equal) shape = broadcast_shape(request);
  if (request.row().reduces()) shape.clear();
  if (request.op == Op::copy) {
    const c10::SymIntArrayRef self = request.tensor(0)->sym_sizes();
    TORCH_SYM_CHECK(c10::sym_equals(self, shape), "lanewise::", request.name(),
                    ": src does not broadcast to the shape of self, ", self, ", but to ",
                    c10::SymIntArrayRef(shape));
  }
  const c10::SymDimVector strides = symbolic_result_strides(request, shape, dtype.value());
  give(overload, stack,
       at::Tensor(
           at::detail::empty_strided_symint_meta(shape, strides, to_scalar_type(dtype.value()))));
}

}  // namespace lanewise::torch_adapter
