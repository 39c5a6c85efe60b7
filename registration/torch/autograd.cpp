#include "registration/torch/autograd.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>

namespace lanewise::torch_adapter {
namespace {

bool is_tracked(const c10::IValue& argument) {
  if (!argument.isTensor()) return false;
  const at::Tensor& tensor = argument.toTensor();
  if (!tensor.defined() || tensor.unsafeGetTensorImpl()->autograd_meta() == nullptr) return false;
  return (tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined();
}

// torch's fallback costs as much as the rest of a small call, so only tracked tensors go there.
void skip_untracked(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  if (std::any_of(arguments.begin(), arguments.end(), is_tracked)) {
    op.callBoxedForDispatchKey(c10::DispatchKey::AutogradOther, *stack);
  } else {
    op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
  }
}

}  // namespace

void register_autograd(torch::Library& library, const char* name, bool gives_bool) {
  using Key = c10::DispatchKey;
  if (gives_bool) {
    library.impl(name, Key::Autograd, torch::CppFunction::makeFallthrough());
    return;
  }
  // The second is within the first, but skip_untracked can only call a key that has its own kernel.
  for (const Key key : {Key::Autograd, Key::AutogradOther}) {
    library.impl(name, key, torch::autograd::autogradNotImplementedFallback());
  }
  for (const Key key : {Key::AutogradCPU, Key::AutogradCUDA}) {
    library.impl(name, key, torch::CppFunction::makeFromBoxedFunction<skip_untracked>());
  }
}

}  // namespace lanewise::torch_adapter
