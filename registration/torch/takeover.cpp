// The kernels sit on the BackendSelect key, just above ATen's backends. So autograd, autocast and
// every transform have already done their part for the ATen op, ATen's kernels stay registered, and
// a call that we do not cover only has to be passed down.
//
// Note [Switching under running threads]
// The dispatcher reads an op's tables without a lock: first a mask of the keys to skip, and then
// the kernel of the first key that is left. A kernel that is removed between the two leaves a
// fallthrough to be called, which asserts. So our kernels are registered once and stay, and only
// the masks change. Whichever mask a thread reads leads to a kernel, and a key that is masked costs
// nothing.
#include "registration/torch/takeover.h"

#include <ATen/record_function.h>
#include <torch/library.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "registration/torch/fusion/interception.h"
#include "registration/torch/fusion/recording.h"
#include "registration/torch/invoke.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
struct KeyMask;
}

// torch has no public way to an op's mask, but every TypedOperatorHandle is a friend.
template <>
class c10::TypedOperatorHandle<lanewise::torch_adapter::KeyMask> {
 public:
  static void set_skipped(const OperatorHandle& op, DispatchKey key, bool is_skipped) {
    const_cast<DispatchKeyExtractor&>(op.operatorDef_->op.dispatchKeyExtractor())
        .setOperatorHasFallthroughForKey(key, is_skipped);
  }
};

namespace lanewise::torch_adapter {
namespace {

using Key = c10::DispatchKey;

// The masks follow it, but torch works them out anew when another library registers a kernel.
std::atomic<bool> is_on = false;

struct Twin {
  const Overload* ours;
  std::atomic<uint64_t> taken, left;
};

using Twins = std::unordered_map<c10::OperatorHandle, Twin>;

// The ATen ops with the arguments of this overload.
std::vector<c10::OperatorName> aten_names_of(const Overload& ours) {
  const bool is_functional = ours.form == Form::functional;
  if (gives_verdict(ours.row())) {
    if (ours.overload_name != "Tensor") return {};
    return {{"aten::" + ours.name, ""}};
  }
  // The functional copy keeps even the gaps in self's strides.
  if (ours.op == Op::copy && ours.form != Form::in_place) return {};
  std::vector<c10::OperatorName> names{{"aten::" + ours.name, ours.overload_name}};
  const bool shifts = ours.op == Op::bitwise_left_shift || ours.op == Op::bitwise_right_shift;
  if (shifts && ours.form != Form::out && ours.kinds[0] == 'T') {
    names.emplace_back(c10::str("aten::__", is_functional ? "" : "i",
                                ours.op == Op::bitwise_left_shift ? "l" : "r", "shift__"),
                       ours.kinds[1] == 'T' ? "Tensor" : "Scalar");
  }
  return names;
}

// A composite reaches us in its parts, which only for these is worth avoiding.
bool is_taken_whole(Op op) { return op == Op::isclose || op == Op::isfinite; }

Twins& twins() {
  static Twins& all = *[] {
    auto* found = new Twins;
    for (const auto& of_op : overloads()) {
      for (const Overload& ours : of_op) {
        for (const c10::OperatorName& name : aten_names_of(ours)) {
          const auto op = c10::Dispatcher::singleton().findSchema(name);
          if (!op || op->schema().arguments().size() != ours.argument_count()) continue;
          if (op->hasKernelForDispatchKey(Key::CompositeImplicitAutograd) &&
              !is_taken_whole(ours.op))
            continue;
          (*found)[*op].ours = &ours;
        }
      }
    }
    return found;
  }();
  return all;
}

bool is_bound_for_a_backend(c10::DispatchKeySet below) {
  const Key next = below.highestPriorityTypeId();
  return next == Key::CPU || next == Key::CUDA;
}

void tally(Twin& twin, bool is_taken) {
  if (is_on.load(std::memory_order_relaxed))
    (is_taken ? twin.taken : twin.left).fetch_add(1, std::memory_order_relaxed);
}

// A fused function's calls come here too, whatever the masks say.
void above_backend(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const c10::DispatchKeySet rest = below(Key::BackendSelect, keys);
  if (is_on.load(std::memory_order_relaxed) || fusion::Recording::current() != nullptr) {
    Twin& twin = twins().at(op);
    const bool is_taken = is_bound_for_a_backend(rest) && try_to_take(*twin.ours, *stack);
    if (rest.highestPriorityTypeId() != Key::Meta) tally(twin, is_taken);
    if (is_taken) return;
  }
  fusion::run_aten_op(op, rest, stack);
}

// A composite falls apart at the autograd keys, even if its result has no derivative. So those are
// skipped, and this kernel on the next key stands in for them.
void below_autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const c10::DispatchKeySet below = keys & c10::after_ADInplaceOrView_keyset;
  if (c10::impl::tls_is_dispatch_key_excluded(Key::AutogradFunctionality))
    return op.redispatchBoxed(below, stack);
  if (is_on.load(std::memory_order_relaxed)) {
    Twin& twin = twins().at(op);
    const bool is_taken =
        is_bound_for_a_backend(below.remove(Key::BackendSelect)) && try_to_take(*twin.ours, *stack);
    tally(twin, is_taken);
    if (is_taken) return;
  }
  op.callBoxedForDispatchKey(Key::CompositeImplicitAutograd, *stack);
}

void register_kernels() {
  auto* library =
      new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  for (const auto& [op, twin] : twins()) {
    const std::string name = c10::toString(op.operator_name());
    library->impl(name.c_str(), Key::BackendSelect,
                  torch::CppFunction::makeFromBoxedFunction<above_backend>());
    if (!is_taken_whole(twin.ours->op)) continue;
    library->impl(name.c_str(), Key::ADInplaceOrView,
                  torch::CppFunction::makeFromBoxedFunction<below_autograd>());
  }
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): a thread may be in a kernel even at exit.

}  // namespace

const Overload* twin_of(const c10::OperatorHandle& op) {
  const auto found = twins().find(op);
  return found != twins().end() ? found->second.ours : nullptr;
}

bool seems_covered(const Request& request) {
  const at::Tensor* leader = request.out;
  if (leader != nullptr && !is_plain(*leader)) return false;
  for (int i = 0; i < request.count(); ++i) {
    const at::Tensor* x = request.tensor(i);
    if (x == nullptr) continue;
    if (!is_plain(*x)) return false;
    // A captured copy from the host reads its source at each replay, so that is left to ATen.
    if (x->is_cpu() && x->dim() == 0 && request.op != Op::copy) continue;
    if (leader != nullptr && leader->device() != x->device()) return false;
    leader = x;
  }
  if (leader != nullptr && leader->is_cuda() && !kHasCuda) return false;
  const auto is_exotic = [&](int i) {
    const at::Tensor* x = i < request.count() ? request.tensor(i) : nullptr;
    return x != nullptr && (x->is_complex() || c10::isFloat8Type(x->scalar_type()));
  };
  return !(is_exotic(0) || is_exotic(1)) || request.result_dtype().ok();
}

bool try_to_take(const Overload& ours, c10::Stack& stack) {
  const Request request(ours, stack);
  if (!seems_covered(request)) return false;
  // ATen copies for its own ends, which are not the user's broadcasts.
  if (ours.op != Op::copy) check_policy(request);
  at::Tensor result;
  try {
    RECORD_FUNCTION("lanewise::taken", c10::ArrayRef<const c10::IValue>());
    result = invoke(request);
  } catch (const c10::Error&) {
    return false;
  }
  give(ours, stack,
       gives_verdict(ours.row()) ? c10::IValue(result.item<bool>()) : std::move(result));
  return true;
}

void set_skipped(const c10::OperatorHandle& op, Key key, bool is_skipped) {
  c10::TypedOperatorHandle<KeyMask>::set_skipped(op, key, is_skipped);
}

void set_takeover(bool on) {
  static std::mutex mutex;
  static bool is_registered = false;
  const std::lock_guard lock(mutex);
  if (!std::exchange(is_registered, true)) {
    register_kernels();
  } else if (is_on == on) {
    return;
  }
  is_on = on;
  for (const auto& [op, twin] : twins()) {
    set_skipped(op, Key::BackendSelect, !on);
    if (!is_taken_whole(twin.ours->op)) continue;
    // In this order, no call skips both.
    if (on) set_skipped(op, Key::ADInplaceOrView, false);
    for (const Key key : {Key::AutogradCPU, Key::AutogradCUDA}) set_skipped(op, key, on);
    if (!on) set_skipped(op, Key::ADInplaceOrView, true);
  }
}

void clear_takeover_tallies() {
  for (auto& [op, twin] : twins()) twin.taken = twin.left = 0;
}

std::vector<Tally> takeover_tallies() {
  std::vector<Tally> tallies;
  for (const auto& [op, twin] : twins()) {
    if (twin.taken + twin.left > 0)
      tallies.push_back({c10::toString(op.operator_name()), twin.taken, twin.left});
  }
  return tallies;
}

}  // namespace lanewise::torch_adapter
