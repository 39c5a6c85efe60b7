#include "lanewise_cuda.h"

#include "kernels/cuda/device.h"
#include "ops/compare.h"
#include "ops/op_call.h"
#include "ops/program_call.h"

namespace lanewise::cuda {
namespace {

// Missing data is left to the call's own checks.
bool check_reachable(const char* argument, const Operand& operand, Status& status) {
  const View view = operand.view();
  if (!detail::check_shape(argument, view.shape, status)) return false;
  if (operand.is_scalar() || view.data == nullptr || detail::is_empty(view.shape)) return true;
  status = detail::CudaDevice::check_reachable(argument, view.data);
  return status.ok();
}

Status apply_to(Op op, const detail::Operands& operands, const MutableView& out, Stream stream,
                const Options& options) {
  return detail::named(op, operands, [&](Status& status) {
    const detail::CudaDevice device(stream, detail::CudaDevice::stream_pool());
    detail::OpCall call(op, operands, device, status);
    if (!call.check_inputs(options)) return false;
    const detail::OperandList& list = detail::info_of(op).operands;
    for (int i = op == Op::copy ? 1 : 0; i < list.count(); ++i) {
      if (!check_reachable(list.names[i], *operands[i], status)) return false;
    }
    return check_reachable("out", out, status) && call.run(out);
  });
}

}  // namespace

Status apply_unary(Op op, const Operand& self, const MutableView& out, Stream stream,
                   const Options& options) {
  return apply_to(op, {&self}, out, stream, options);
}

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             Stream stream, const Options& options) {
  return apply_to(op, {&self, &other}, out, stream, options);
}

Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, Stream stream, const Options& options) {
  return apply_to(op, {&first, &second, &third}, out, stream, options);
}

Status fused_multi(const char* program, const View* inputs, int count, const MutableView* outputs,
                   int output_count, Stream stream) {
  const detail::CudaDevice device(stream, detail::CudaDevice::stream_pool());
  Status status;
  detail::ProgramCall call(inputs, count, status);
  bool is_usable =
      (outputs != nullptr || detail::fail(status, Code::invalid_argument, "outputs is null")) &&
      call.read(program, detail::length_of_program(program)) &&
      call.check_output_count(output_count) && call.check_data(device);
  for (int i = 0; is_usable && i < count; ++i)
    is_usable = check_reachable(detail::name_of_input(i), inputs[i], status);
  for (int i = 0; is_usable && i < output_count; ++i)
    is_usable = check_reachable("out", outputs[i], status) || call.name_output(i, status);
  if (!is_usable || !call.run(device, outputs)) detail::Message::prefix(status, "fused");
  return status;
}

Status fused(const char* program, const View* inputs, int count, const MutableView& out,
             Stream stream) {
  return fused_multi(program, inputs, count, &out, 1, stream);
}

Status compare(const View& actual, const View& expected, Report* report, Stream stream,
               const Tolerance& tolerance) {
  const detail::CudaDevice device(stream, detail::CudaDevice::stream_pool());
  detail::ComparePlan plan;
  Status status;
  const bool is_usable = report != nullptr && reinterpret_cast<uintptr_t>(report) % 8 == 0;
  const bool is_queued =
      (is_usable || detail::fail(status, Code::invalid_argument, "report is null or misaligned")) &&
      detail::plan_compare(actual, expected, tolerance, report, plan, status) &&
      check_reachable("actual", actual, status) && check_reachable("expected", expected, status) &&
      check_reachable("report", View{report}, status) &&
      detail::passes(status, [&] { return device.compare(plan, report); });
  if (!is_queued) detail::Message::prefix(status, "compare");
  return status;
}

}  // namespace lanewise::cuda
