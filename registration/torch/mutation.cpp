// What the out and in-place forms need besides their backend kernel.
#include <ATen/native/Resize.h>
#include <c10/core/SymBool.h>

#include "ops/rules.h"
#include "registration/torch/dispatch.h"

namespace lanewise::torch_adapter {

void run_as_functional(const Overload& overload, c10::DispatchKeySet /*keys*/, c10::Stack& stack) {
  const Request request(overload, stack);
  const at::Tensor out = *request.out;
  const auto given = torch::jit::last(stack, overload.argument_count());
  c10::Stack arguments(given.begin(), given.end() - (overload.form == Form::out ? 1 : 0));

  // A derivative may need the value that the copy is about to overwrite.
  const auto tracks = [](const c10::IValue& x) {
    return x.isTensor() && x.toTensor().requires_grad();
  };
  const bool is_tracked = c10::GradMode::is_enabled() && std::ranges::any_of(arguments, tracks);
  bool is_an_input = false;
  for (c10::IValue& argument : arguments) {
    if (!argument.isTensor() || !argument.toTensor().is_same(out)) continue;
    is_an_input = true;
    if (is_tracked) argument = out.clone();
  }

  const at::Tensor result = call(overload.op, std::move(arguments));
  const Argument name{request.name(), "out"};
  Status status;
  if (!detail::check_out_dtype(request.op, to_dtype(name, result.scalar_type()),
                               to_dtype(name, out.scalar_type()), status))
    raise(name.op, status);
  if (gives_verdict(request.row()) && out.sym_numel() != 0) {
    TORCH_CHECK(out.sym_numel() == 1, "lanewise::", name.op,
                ": out must have one element, but has shape ", out.sym_sizes());
  } else if (is_an_input) {
    const c10::SymBool matches = c10::sym_equals(out.sym_sizes(), result.sym_sizes());
    TORCH_SYM_CHECK(matches, "lanewise::", name.op, ": the output is also an input, and its shape ",
                    out.sym_sizes(), " doesn't match the result's shape ", result.sym_sizes());
  } else {
    at::native::resize_output_symint(out, result.sym_sizes());
  }
  out.copy_(result);
  give(overload, stack, out);
}

void run_and_bump_version(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  c10::TensorImpl* out = Request(overload, stack).out->unsafeGetTensorImpl();
  if (out->is_inference()) out->bump_version();  // Outside inference mode this refuses the call.
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    overload.handle->redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, &stack);
  }
  stack.back().toTensor().unsafeGetTensorImpl()->bump_version();
}

}  // namespace lanewise::torch_adapter
