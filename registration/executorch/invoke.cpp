#include "registration/executorch/invoke.h"

#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>
#include <executorch/runtime/platform/log.h>

#include <optional>

#ifdef ET_USE_THREADPOOL
#include <executorch/runtime/kernel/thread_parallel_interface.h>
#endif

#include "kernels/core/fail.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "ops/compare.h"
#include "ops/fast_path.h"
#include "ops/op_call.h"
#include "ops/program_call.h"
#include "registration/executorch/decomposed.h"
#include "registration/executorch/output.h"
#include "registration/executorch/registry.h"

namespace lanewise::et {
namespace {

using detail::fail;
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

void report(KernelRuntimeContext& context, const Status& status) {
  ET_LOG(Error, "lanewise::%s", status.message());
  const Code code = status.code();
  const bool is_unsupported =
      code == Code::unsupported_dtype || code == Code::limit_exceeded || code == Code::left_out;
  context.fail(is_unsupported ? Error::NotSupported : Error::InvalidArgument);
}

// invoke_compare and invoke_fused are like invoke, for the ops that are no row of the table.

void invoke_compare(KernelRuntimeContext& context, Arguments arguments, EValue& out) {
  static constexpr int64_t kShape[] = {detail::kReportWords};
  Status status;
  Request request(Op::isclose, status);
  Output output(status);
  Tolerance tolerance;
  lanewise_report words;
  const MutableView& to = output.view();
  const bool is_ready =
      output.read(out) && request.read_compare(arguments, tolerance) &&
      (to.dtype == DType::int64 ||
       fail(status, Code::invalid_argument, "out must be %, but is %", DType::int64, to.dtype)) &&
      output.fit({{kShape}}, detail::kCompareNames) && detail::check_memory("out", to, status);
  if (!is_ready) {
    detail::Message::prefix(status, "compare");
  } else if (detail::passes(status, [&] {
               return detail::compare_into(request.operands[0].view(), request.operands[1].view(),
                                           tolerance, kThreads, words);
             })) {
    return detail::store(to.data, words);
  }
  output.restore();
  report(context, status);
}

bool read_outputs(EValue& out, std::optional<Output> (&outputs)[1], int& /*count*/,
                  Status& status) {
  return outputs[0].emplace(status).read(out);
}

// The count may be past the limit, which the call refuses.
bool read_outputs(EValue& out, std::optional<Output> (&outputs)[detail::kMaxOutputs], int& count,
                  Status& status) {
  const auto list = out.tryToTensorList();
  if (!list.ok()) return fail(status, Code::invalid_argument, "out must be a list of tensors");
  count = static_cast<int>(list->size());
  for (int i = 0; i < detail::smaller(count, detail::kMaxOutputs); ++i) {
    if (!outputs[i].emplace(status).read(const_cast<Tensor&>((*list)[i]))) return false;
  }
  return true;
}

template <int kMostOutputs>
void invoke_fused(KernelRuntimeContext& context, Arguments arguments, EValue& out) {
  Status status;
  std::optional<Output> outputs[kMostOutputs];
  int count = 1;
  FusedRequest request(status);
  const detail::KernelTable* table = detail::chosen_table(status);
  if (table != nullptr && read_outputs(out, outputs, count, status) && request.read(arguments)) {
    const detail::CpuDevice device(*table, kThreads);
    detail::ProgramCall call(request.inputs, request.count, status);
    bool is_ready = call.read(request.program.data(), request.program.size()) &&
                    call.check_output_count(count) && call.check_data(device);
    MutableView views[kMostOutputs];
    int64_t sizes[kMaxRank];
    for (int i = 0; is_ready && i < kMostOutputs; ++i) {
      std::optional<Output>& output = outputs[i];
      if (!output) break;
      is_ready = call.reduces() ||
                 output->fit({{call.result_shape(sizes)}}, detail::operands::pair.names) ||
                 call.name_output(i, status);
      views[i] = output->view();
    }
    if (is_ready && call.run(device, views)) return;
  }
  detail::Message::prefix(status, "fused");
  for (std::optional<Output>& output : outputs) {
    if (output) output->restore();
  }
  report(context, status);
}

template <class Kernel>
void unbox(KernelRuntimeContext& context, const char* event, Arguments stack,
           const Kernel& kernel) {
  namespace tracing = executorch::runtime::internal;
  if (stack.size() < 2) {
    EValue none;
    return kernel({}, none);
  }
  const tracing::EventTracerProfileOpScope scope(context.internal_event_tracer(), event);
  EValue& out = *stack[stack.size() - 2];
  kernel({stack.data(), stack.size() - 2}, out);
  if (context.failure_state() != Error::Ok) return;
  tracing::event_tracer_log_evalue(context.internal_event_tracer(), out);
}

bool read(Request& request, KernelKind form, Arguments arguments, DType out) {
  return form == KernelKind::cast ? request.read_cast(arguments, out) : request.read(arguments);
}

bool read(DecomposedRequest& request, KernelKind form, Arguments arguments, DType out) {
  return request.read(form, arguments, out);
}

template <class SomeRequest>
[[gnu::noinline]] bool try_as(Op op, KernelKind form, Arguments arguments, EValue& out,
                              Status& status) {
  SomeRequest request(op, status);
  Output output(status);
  const MutableView& to = output.view();
  const detail::KernelTable* table = detail::chosen_table(status);
  if (table != nullptr && output.read(out) && read(request, form, arguments, to.dtype)) {
    // Integers divide into the default dtype of the export, which only `out` still knows.
    if (detail::is_float(to.dtype)) request.options.default_float = to.dtype;
    const detail::Operands operands = request.pointers();
    if (detail::try_fast_path(request.op, operands, to, request.options, *table)) return true;
    if (detail::check_op(request.op, operands, status) && output.fit(request)) {
      const detail::CpuDevice device(*table, kThreads);
      detail::OpCall call(request.op, operands, device, status);
      if (call.check_inputs(request.options) && call.run(to)) return true;
    }
  }
  detail::name_error(request.op, status);
  output.restore();
  return false;
}

bool is_decomposed(KernelKind form) { return form >= KernelKind::per_tensor; }

bool try_op(Op op, KernelKind form, Arguments arguments, EValue& out, Status& status) {
  return (is_decomposed(form) ? try_as<DecomposedRequest> : try_as<Request>)(op, form, arguments,
                                                                             out, status);
}

// ExecuTorch's kernels abort where they have to promote any other dtype.
bool has_only_promotable_dtypes(Arguments stack) {
  namespace runtime = executorch::runtime;
  for (const EValue* value : stack) {
    if (!value->isTensor()) continue;
    if (value->toTensor().unsafeGetTensorImpl() == nullptr) return false;
    const auto type = value->toTensor().scalar_type();
    if (!runtime::isRealHBBF16Type(type) && !runtime::isComplexType(type)) return false;
  }
  return true;
}

}  // namespace

void invoke(KernelRuntimeContext& context, Op op, KernelKind form, Arguments arguments,
            EValue& out) {
  if (Status status; !try_op(op, form, arguments, out, status)) report(context, status);
}

void invoke_boxed(KernelRuntimeContext& context, Op op, KernelKind form, const char* event,
                  Arguments stack, const char* drop_in) {
  unbox(context, event, stack, [&](Arguments arguments, EValue& out) {
    Status status;
    if (try_op(op, form, arguments, out, status)) return;
    const bool passes_on = drop_in != nullptr && status.code() == Code::unsupported_dtype &&
                           (is_decomposed(form) ? has_dtype_of_executorch(op, stack)
                                                : has_only_promotable_dtypes(stack));
    if (const auto replaced = passes_on ? replaced_kernel(drop_in) : nullptr) {
      replaced(context, stack);
      if (context.failure_state() == Error::Ok) return;
    }
    report(context, status);
  });
}

void compare_boxed(KernelRuntimeContext& context, Arguments stack) {
  unbox(context, "native_call_lanewise::compare", stack,
        [&](Arguments arguments, EValue& out) { invoke_compare(context, arguments, out); });
}

void fused_boxed(KernelRuntimeContext& context, Arguments stack) {
  unbox(context, "native_call_lanewise::fused", stack,
        [&](Arguments arguments, EValue& out) { invoke_fused<1>(context, arguments, out); });
}

void fused_multi_boxed(KernelRuntimeContext& context, Arguments stack) {
  unbox(context, "native_call_lanewise::fused_multi", stack, [&](Arguments arguments, EValue& out) {
    invoke_fused<detail::kMaxOutputs>(context, arguments, out);
  });
}

}  // namespace lanewise::et
