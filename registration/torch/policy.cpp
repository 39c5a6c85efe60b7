#include "registration/torch/policy.h"

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include "registration/torch/layout.h"

namespace lanewise::torch_adapter {
namespace {

thread_local Policy current_policy;

PolicyHooks policy_hooks{[](const std::string& message) { TORCH_WARN(message); },
                         [] { return false; }};

bool is_stretched(Shape shape, const detail::Broadcast& all) {
  for (int back = 0; back < all.rank(); ++back) {
    if (detail::size_from_back(shape, back) != all.size(back)) return true;
  }
  return false;
}

}  // namespace

Policy exchange_policy(Policy policy) { return std::exchange(current_policy, policy); }

void set_policy_hooks(PolicyHooks hooks) { policy_hooks = hooks; }

void check_policy(const Request& request) {
  if (current_policy.level == Policy::allow || request.op == Op::equal) return;
  if (const auto all = concrete_shapes(request))
    check_policy(request.name(), request.row().operands.names, *all);
}

void check_policy(const char* op, const char* const* names, const detail::Broadcast& all) {
  // A backward pass broadcasts only what its forward pass did, or what a sum took away.
  if (current_policy.level == Policy::allow || torch::autograd::get_current_graph_task_id() != -1)
    return;
  if (Status unused; !all.check(names, unused)) return;

  const bool is_strict = current_policy.level == Policy::strict;
  std::string culprits;
  const Shape* first = nullptr;
  int count = 0;
  bool differ = false;
  for (int i = 0; i < detail::kMaxOperands; ++i) {
    const Shape& shape = all.shapes[i];
    if (shape.rank == 0 || !(is_strict || is_stretched(shape, all))) continue;
    if (first == nullptr) first = &shape;
    differ |= shape != *first;
    culprits += c10::str(count++ > 0 ? " and " : "", names[i], " ",
                         at::IntArrayRef(shape.sizes, shape.rank));
  }
  if (is_strict ? !differ : count < 2) return;
  if (!current_policy.checks_libraries && policy_hooks.is_library_call()) return;
  TORCH_CHECK(!is_strict, "lanewise::", op, ": ", culprits,
              " have different shapes, and broadcasting is \"strict\"");
  policy_hooks.warn(c10::str("lanewise::", op, ": ", culprits, " are each stretched, to ",
                             at::IntArrayRef(sizes_of(all))));
}

}  // namespace lanewise::torch_adapter
