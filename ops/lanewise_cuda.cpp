#include "lanewise_cuda.h"

#include "kernels/cuda/device.h"
#include "ops/call.h"

namespace lanewise::cuda {
namespace {

// Missing data is left to the call's own checks.
Status check_reachable(const char* argument, const Operand& operand) {
  const View view = operand.view();
  LANEWISE_RETURN_IF_ERROR(detail::check_shape(argument, view.shape));
  if (operand.is_scalar() || view.data == nullptr || detail::is_empty(view.shape)) return {};
  return detail::CudaDevice::check_reachable(argument, view.data);
}

}  // namespace

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             Stream stream, const Options& options) {
  return detail::named(op, [&]() -> Status {
    const detail::CudaDevice device(stream);
    detail::Call call(op, self, other, device);
    LANEWISE_RETURN_IF_ERROR(call.check_inputs(options));
    LANEWISE_RETURN_IF_ERROR(check_reachable("self", self));
    LANEWISE_RETURN_IF_ERROR(check_reachable("other", other));
    LANEWISE_RETURN_IF_ERROR(check_reachable("out", out));
    return call.run(out);
  });
}

}  // namespace lanewise::cuda
