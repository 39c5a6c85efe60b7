#include "registration/executorch/invoke.h"

#include <executorch/runtime/platform/log.h>

#ifdef ET_USE_THREADPOOL
#include <executorch/runtime/kernel/thread_parallel_interface.h>
#endif

namespace lanewise::et {
namespace {

using executorch::runtime::Error;

#ifdef ET_USE_THREADPOOL
void on_pool(void* /*pool*/, int64_t count, int64_t grain, Task task, void* argument) {
  executorch::extension::parallel_for(
      0, count, grain > 0 ? grain : 1,
      [&](int64_t begin, int64_t end) { task(begin, end, argument); });
}
constexpr Context kThreads{on_pool};
#else
constexpr Context kThreads{};
#endif

// A call's outcome. The core's messages begin with the op's name, and the adapter's do not.
bool succeeded(KernelRuntimeContext& context, const char* unsaid_name, const Status& status) {
  if (status.ok()) return true;
  ET_LOG(Error, "lanewise::%s%s%s", unsaid_name, *unsaid_name != '\0' ? ": " : "",
         status.message());
  const bool is_unsupported =
      status.code() == Code::unsupported_dtype || status.code() == Code::limit_exceeded;
  context.fail(is_unsupported ? Error::NotSupported : Error::InvalidArgument);
  return false;
}

// Gives `out` the shape of the result. Operands that do not broadcast are left for the op to
// refuse, since it knows their names.
Status fit(const Request& request, Shape before, Tensor& out) {
  if (request.row().has(detail::kReduces)) return {};
  int64_t sizes[2][kMaxRank];
  Shape shape = request.operands[0].shape();
  for (int i = 1; i < request.row().inputs; ++i) {
    const Result<Shape> both =
        broadcast_shapes(shape, request.operands[i].shape(), sizes[i - 1], kMaxRank);
    if (!both.ok()) return {};
    shape = both.value();
  }
  if (shape == before || resize(out, shape)) return {};
  return Status(Code::shape_mismatch, "out has shape ", before,
                ", and cannot be resized to the result's, ", shape);
}

Status read(Request& request, Form form, Arguments arguments, const EValue& out, TensorView& view) {
  if (!out.isTensor()) return Status(Code::invalid_argument, "out must be a tensor");
  LANEWISE_RETURN_IF_ERROR(view.read("out", out.toTensor()));
  return form == Form::cast ? request.read_cast(arguments, view.view().dtype)
                            : request.read(arguments);
}

Status run(const Request& request, const MutableView& out) {
  const Operand* in = request.operands;
  // Integers divide into the default dtype of the export, which only `out` still knows.
  Options options = request.options;
  if (detail::is_float(out.dtype)) options.default_float = out.dtype;
  return request.row().operands.count() == 2
             ? apply(request.op, in[0], in[1], out, options, kThreads)
             : apply_ternary(request.op, in[0], in[1], in[2], out, options, kThreads);
}

}  // namespace

void invoke(KernelRuntimeContext& context, Op op, Form form, Arguments arguments, EValue& out) {
  const char* name = detail::row_of(op).name;
  Request request(op);
  TensorView before;
  TensorView after;
  if (!succeeded(context, name, read(request, form, arguments, out, before))) return;
  Tensor& tensor = out.toTensor();
  if (succeeded(context, name, fit(request, before.view().shape, tensor)) &&
      succeeded(context, name, after.read("out", tensor)) &&
      succeeded(context, "", run(request, after.view()))) {
    return;
  }
  resize(tensor, before.view().shape);
}

void invoke_boxed(KernelRuntimeContext& context, Op op, Form form, const char* event,
                  Arguments stack) {
  namespace tracing = executorch::runtime::internal;
  if (stack.size() < 2) {
    succeeded(context, detail::row_of(op).name, Status(Code::invalid_argument, "has no out"));
    return;
  }
  const tracing::EventTracerProfileOpScope scope(context.internal_event_tracer(), event);
  EValue& out = *stack[stack.size() - 2];
  invoke(context, op, form, {stack.data(), stack.size() - 2}, out);
  if (context.failure_state() != Error::Ok) return;
  tracing::event_tracer_log_evalue(context.internal_event_tracer(), out);
}

}  // namespace lanewise::et
