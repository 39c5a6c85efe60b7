// Autocast as ATen has it. On the CPU it touches none of these ops.
#include <ATen/autocast_mode.h>

#include <span>

#include "registration/torch/dispatch.h"

namespace lanewise::torch_adapter {
namespace {

enum class CastTo : uint8_t { float32, widest };

template <CastTo kTarget>
void run_with_autocast(const Overload& overload, c10::DispatchKeySet /*keys*/, c10::Stack& stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(c10::DispatchKey::AutocastCUDA);
  const std::span arguments = std::span(stack).last(overload.argument_count());
  at::ScalarType type =
      kTarget == CastTo::float32 ? at::kFloat : at::autocast::get_autocast_dtype(at::kCUDA);
  for (const c10::IValue& argument : arguments) {
    if (kTarget != CastTo::widest || !argument.isTensor()) continue;
    type = at::autocast::prioritize(type, argument.toTensor(), at::kCUDA);
  }
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor())
      argument = at::autocast::cached_cast(type, argument.toTensor(), at::kCUDA);
  }
  overload.handle->callBoxed(stack);
}

}  // namespace

Kernel cuda_autocast_of(Op op) {
  const detail::OpInfo& row = detail::info_of(op);
  if (row.has(detail::kAutocastsToFloat32)) return run_with_autocast<CastTo::float32>;
  return row.has(detail::kAutocastsToWidest) ? run_with_autocast<CastTo::widest> : nullptr;
}

}  // namespace lanewise::torch_adapter
