// The recording key is above autograd, so it sees a composite op before that can read any data. An
// op that may be deferred is sent down with the key BackendSelect added, where it is recorded after
// autograd has done its part. So the gradients are those of eager mode.
#include "registration/torch/fusion/interception.h"

#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/div.h>
#include <torch/library.h>

#include "registration/torch/fusion/steps.h"
#include "registration/torch/fusion/treatment.h"
#include "registration/torch/layout.h"
#include "registration/torch/policy.h"
#include "registration/torch/takeover.h"

namespace lanewise::torch_adapter::fusion {
namespace {

using Key = c10::DispatchKey;
// The commonest ops that touch no data skip the recording key.
constexpr const char* kUnseen[] = {"alias",         "as_strided",  "detach",  "empty.memory_format",
                                   "empty_strided", "expand",      "permute", "select.int",
                                   "slice.Tensor",  "squeeze.dim", "t",       "transpose.int",
                                   "unsqueeze",     "view"};

void prepare_arguments(Recording& recording, const c10::OperatorHandle& op, Treatment::Kind kind,
                       const c10::Stack& stack) {
  if (recording.is_idle()) return;
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  const Arguments given = torch::jit::last(stack, declared.size());
  const char* name = op.operator_name().name.c_str();
  c10::SmallVector<Recording::Use, 4> uses;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].isStorage()) return recording.flush(name);
    const c10::AliasInfo* alias = declared[i].alias_info();
    const bool is_written = kind == Treatment::writer || (alias != nullptr && alias->isWrite());
    for (const c10::IValue& x : given[i].isList() ? given[i].toListRef() : Arguments(given[i])) {
      if (x.isTensor()) uses.push_back({&x.toTensor(), is_written});
    }
  }
  kind == Treatment::unknown && !uses.empty() ? recording.flush(name)
                                              : recording.prepare(uses, name);
}

void run_now(Recording& recording, const c10::OperatorHandle& op, Treatment::Kind kind,
             c10::DispatchKeySet keys, c10::Stack* stack) {
  prepare_arguments(recording, op, kind, *stack);
  recording.count_op(false);
  const Pause pause;
  op.redispatchBoxed(keys, stack);
}

// Whether nothing but autograd and autocast stands between the call and a dense backend.
bool is_ordinary(c10::DispatchKeySet keys) {
  constexpr c10::DispatchKeySet kOrdinary{
      Key::CPU,         Key::CUDA,         Key::BackendSelect, Key::ADInplaceOrView,
      Key::AutogradCPU, Key::AutogradCUDA, Key::AutocastCPU,   Key::AutocastCUDA};
  return (keys.raw_repr() & ~kOrdinary.raw_repr()) == 0;
}

// Under a transform, a mode or a tracer, Lanewise's op keeps the bits that a program would give.
bool try_to_call(const Overload& twin, c10::Stack& stack) {
  if (twin.form != Form::functional || gives_verdict(twin.row())) return false;
  const Request request(twin, stack);
  const std::optional<detail::Broadcast> shapes = concrete_shapes(request);
  if (Status unused; !seems_covered(request) || !request.result_dtype().ok() || !shapes ||
                     !shapes->check(request.row().operands.names, unused))
    return false;
  // Python would see a wrapped number as a number, which only ATen takes for a tensor.
  c10::Stack arguments = torch::jit::last(stack, twin.argument_count()).vec();
  for (c10::IValue& x : arguments) {
    if (x.isTensor() && x.toTensor().unsafeGetTensorImpl()->is_wrapped_number())
      x = at::native::_local_scalar_dense_cpu(x.toTensor());
  }
  if (find_overload(twin.op, Form::functional, arguments) == nullptr) return false;
  give(twin, stack, call(twin.op, std::move(arguments)));
  return true;
}

// The short way, for a call in which autograd and autocast have nothing to do.
bool try_to_defer(Recording& recording, const Overload& own, c10::DispatchKeySet keys,
                  c10::Stack& stack) {
  if (own.form != Form::functional || gives_verdict(own.row()) ||
      keys.has_any(c10::autocast_dispatch_keyset))
    return false;
  const Request request(own, stack);
  for (int i = 0; i < request.count(); ++i) {
    if (request.tensor(i) != nullptr && is_tracked(*request.tensor(i))) return false;
  }
  at::Tensor result = defer_op(recording, request);
  if (!result.defined()) return false;
  check_policy(request);
  give(own, stack, std::move(result));
  return true;
}

bool (*is_dividing)() = nullptr;

// torch computes `number / tensor` as a reciprocal and a product. Here it is one division.
bool try_to_divide(Recording& recording, const Overload& twin, c10::Stack& stack) {
  if (twin.op != Op::mul || !recording.quotient.first.defined()) return false;
  const auto [divisor, reciprocal] = std::exchange(recording.quotient, {});
  const Request request(twin, stack);
  const at::Tensor* number = request.tensor(1);
  if (!request.tensor(0)->is_same(reciprocal) || number == nullptr || !is_dividing()) return false;
  give(twin, stack, at::div(*number, divisor));
  return true;
}

void treat(Recording& recording, const c10::OperatorHandle& op, const Treatment& treatment,
           c10::DispatchKeySet keys, c10::Stack* stack) {
  if (!is_ordinary(keys)) {
    recording.flush(op.operator_name().name.c_str());
    recording.count_op(false);
    const Pause pause;
    if (treatment.twin == nullptr || !try_to_call(*treatment.twin, *stack))
      op.redispatchBoxed(keys, stack);
    return;
  }
  if (treatment.kind >= Treatment::opaque)
    return run_now(recording, op, treatment.kind, keys, stack);
  if (treatment.own != nullptr && try_to_defer(recording, *treatment.own, keys, *stack)) return;
  // These have no derivatives, and some would fall apart at autograd's key.
  if (const Overload* twin = treatment.twin;
      twin != nullptr && twin->form == Form::functional && gives_bool(twin->row().family)) {
    if (!try_to_take(*twin, *stack)) run_now(recording, op, Treatment::opaque, keys, stack);
    return;
  }
  const bool is_stopped = treatment.twin != nullptr || treatment.deferrer != nullptr;
  op.redispatchBoxed(is_stopped ? keys.add(Key::BackendSelect) : keys, stack);
  if (treatment.kind == Treatment::maker) recording.release_memory(stack->back().toTensor());
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  keys = below(kRecordingKey, keys);
  Recording* recording = Recording::current();
  if (recording == nullptr) return op.redispatchBoxed(keys, stack);
  const Treatment treatment = treatment_of(op);
  const Overload* twin = treatment.twin;
  if (twin != nullptr && twin->op == Op::reciprocal && is_dividing()) {
    at::Tensor divisor = stack->back().toTensor();
    treat(*recording, op, treatment, keys, stack);
    recording->quotient = {std::move(divisor), stack->back().toTensor()};
  } else if (twin == nullptr || !try_to_divide(*recording, *twin, *stack)) {
    treat(*recording, op, treatment, keys, stack);
  }
}

void defer_or_run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  Recording* recording = Recording::current();
  if (recording == nullptr) return op.redispatchBoxed(below(Key::BackendSelect, keys), stack);
  const size_t count = op.schema().arguments().size();
  Results results = treatment_of(op).deferrer(*recording, torch::jit::last(*stack, count));
  if (!results[0].defined())
    return run_now(*recording, op, Treatment::opaque, below(Key::BackendSelect, keys), stack);
  torch::jit::drop(*stack, count);
  for (at::Tensor& result : results) stack->emplace_back(std::move(result));
}

}  // namespace

void run_aten_op(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  Recording* recording = Recording::current();
  recording != nullptr ? run_now(*recording, op, Treatment::opaque, keys, stack)
                       : op.redispatchBoxed(keys, stack);
}

void register_interception(bool (*is_in_reflected_division)()) {
  is_dividing = is_in_reflected_division;
  using torch::Library;
  static auto& any = *new Library(Library::IMPL, "_", kRecordingKey, __FILE__, __LINE__);
  any.fallback(torch::CppFunction::makeFromBoxedFunction<intercept>());
  static auto& aten = *new Library(Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  for (const char* name : kUnseen)
    aten.impl(name, kRecordingKey, torch::CppFunction::makeFallthrough());
  for (const auto& [name, deferrer] : deferrers()) {
    aten.impl(name.c_str(), Key::BackendSelect,
              torch::CppFunction::makeFromBoxedFunction<defer_or_run>());
    const size_t dot = std::min(name.find('.'), name.size());
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(
        name.substr(0, dot).c_str(), name.c_str() + std::min(dot + 1, name.size()));
    set_skipped(op, Key::BackendSelect, true);
  }
}

}  // namespace lanewise::torch_adapter::fusion
