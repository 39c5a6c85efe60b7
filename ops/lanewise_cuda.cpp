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

Status apply_to(Op op, const detail::Operands& operands, const MutableView& out, Stream stream,
                const Options& options) {
  return detail::named(op, operands, [&]() -> Status {
    const detail::CudaDevice device(stream, detail::CudaDevice::stream_pool());
    detail::Call call(op, operands, device);
    LANEWISE_RETURN_IF_ERROR(call.check_inputs(options));
    const detail::OperandList& list = detail::row_of(op).operands;
    for (int i = op == Op::copy ? 1 : 0; i < list.count(); ++i) {
      LANEWISE_RETURN_IF_ERROR(check_reachable(list.names[i], *operands[i]));
    }
    LANEWISE_RETURN_IF_ERROR(check_reachable("out", out));
    return call.run(out);
  });
}

}  // namespace

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             Stream stream, const Options& options) {
  return apply_to(op, {&self, &other}, out, stream, options);
}

Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, Stream stream, const Options& options) {
  return apply_to(op, {&first, &second, &third}, out, stream, options);
}

}  // namespace lanewise::cuda
