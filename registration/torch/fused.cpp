#include "registration/torch/fused.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/Resize.h>

#include <span>

#include "registration/torch/dispatch.h"
#include "registration/torch/fused_call.h"

namespace lanewise::torch_adapter {
namespace fusing {
namespace {

using Tensors = std::vector<at::Tensor>;

at::Tensor on_backend(at::TensorList inputs, std::string_view program) {
  at::Tensor result;
  ProgramRun(inputs, program, 1).into_new(&result);
  return result;
}

Tensors all_on_backend(at::TensorList inputs, std::string_view program) {
  ProgramRun run(inputs, program, ProgramRun::kAnyCount);
  Tensors results(run.output_count());
  run.into_new(results.data());
  return results;
}

at::Tensor on_meta(at::TensorList inputs, std::string_view program) {
  return ProgramReading(inputs, program, 1).meta_result(0);
}

Tensors all_on_meta(at::TensorList inputs, std::string_view program) {
  const ProgramReading reading(inputs, program);
  Tensors results(reading.output_count());
  for (int i = 0; i < reading.output_count(); ++i) results[i] = reading.meta_result(i);
  return results;
}

template <auto kKernel>
const auto& op_named(const char* name) {
  static const auto op = c10::Dispatcher::singleton()
                             .findSchemaOrThrow(name, "")
                             .typed<std::remove_pointer_t<decltype(kKernel)>>();
  return op;
}

const auto& fused() { return op_named<on_backend>("lanewise::fused"); }
const auto& fused_multi() { return op_named<all_on_backend>("lanewise::fused_multi"); }

std::optional<BareReduction> as_bare_reduction(const ProgramReading& reading) {
  return reading.program().count == 1 ? reading.reduction() : std::nullopt;
}

template <class Op>
auto below_autograd(const Op& op, c10::DispatchKeySet keys, at::TensorList inputs,
                    std::string_view program) {
  const at::AutoDispatchBelowADInplaceOrView below;
  return op.redispatch(keys & c10::after_autograd_keyset, inputs, program);
}

// A derivative needs the results on the way, which the one pass does not keep.
at::Tensor with_autograd(c10::DispatchKeySet keys, at::TensorList inputs,
                         std::string_view program) {
  if (std::ranges::none_of(inputs, is_tracked))
    return below_autograd(fused(), keys, inputs, program);
  const ProgramReading reading(inputs, program, 1);
  const std::optional<BareReduction> bare = as_bare_reduction(reading);
  if (!bare) return run_unfused(inputs, program, reading)[0];
  at::Tensor result = below_autograd(fused(), keys, inputs, program);
  bare->differentiate(inputs[0], result);
  return result;
}

Tensors all_with_autograd(c10::DispatchKeySet keys, at::TensorList inputs,
                          std::string_view program) {
  return std::ranges::any_of(inputs, is_tracked)
             ? run_step_by_step(inputs, program)
             : below_autograd(fused_multi(), keys, inputs, program);
}

at::Tensor batched(at::TensorList inputs, std::string_view program) {
  const ProgramReading reading(inputs, program, 1);
  const std::optional<BareReduction> bare = as_bare_reduction(reading);
  return bare ? bare->of_batch(inputs[0]) : run_unfused(inputs, program, reading)[0];
}

// Whatever traces, transforms or differentiates the call sees the functional form and copies.
void into_outs(at::TensorList inputs, std::string_view program, at::TensorList outs) {
  const auto is_plain = [](const at::Tensor& x) {
    return x.defined() && !at::isTensorSubclassLike(x) && !is_tracked(x) && !x.is_neg() &&
           !x._is_zerotensor();
  };
  const int count = static_cast<int>(std::min<size_t>(outs.size(), INT_MAX));
  if (std::ranges::all_of(outs, is_plain) && std::ranges::all_of(inputs, is_plain)) {
    for (const at::Tensor& out : outs) {
      check_tensor({"fused", "out"}, out);
      // Outside inference mode this raises.
      if (out.is_inference()) out.unsafeGetTensorImpl()->bump_version();
    }
    ProgramRun(inputs, program, count, outs).into(outs);
    for (const at::Tensor& out : outs) out.unsafeGetTensorImpl()->bump_version();
    return;
  }
  const ProgramReading reading(inputs, program, count);
  Tensors kept = inputs.vec();  // A derivative may need what a copy overwrites.
  for (int i = 0; i < count; ++i) {
    reading.check_out_type(i, outs[i]);
    for (at::Tensor& x : kept) {
      if (x.is_same(outs[i])) x = x.clone();
    }
  }
  const Tensors results =
      count == 1 ? Tensors{call_fused(kept, program)} : fused_multi().call(kept, program);
  for (int i = 0; i < count; ++i) {
    if (!reading.gives_verdict() || outs[i].sym_numel() != 1)
      at::native::resize_output_symint(outs[i], results[i].sym_sizes());
    outs[i].copy_(results[i]);
  }
}

at::Tensor& into_out(at::TensorList inputs, std::string_view program, at::Tensor& out) {
  into_outs(inputs, program, out);
  return out;
}

}  // namespace
}  // namespace fusing

at::Tensor call_fused(at::TensorList inputs, std::string_view program) {
  return fusing::fused().call(inputs, program);
}

std::vector<at::Tensor> run_step_by_step(at::TensorList inputs, std::string_view program) {
  return run_unfused(inputs, program, ProgramReading(inputs, program));
}

std::pair<Names, Names> needs_of(at::TensorList inputs, std::string_view program) {
  const ProgramReading reading(inputs, program);
  constexpr detail::Selection kFusedAlone{detail::op_set_of({Op::copy}), 0, true};
  Names ops;
  Names dtypes;
  const detail::ParsedProgram parsed = reading.program();
  for (const detail::Step& step : std::span(parsed.steps, parsed.count)) {
    if (!kFusedAlone.runs(step.op)) ops.emplace_back(detail::info_of(step.op).name);
    dtypes.emplace_back(name_of(step.dtype()));
  }
  if (reading.reduction()) dtypes.emplace_back(name_of(parsed.ending.reduced_dtype));
  return {ops, dtypes};
}

void define_fused(torch::Library& library) {
  using Key = c10::DispatchKey;
  for (const char* schema :
       {"fused(Tensor[] inputs, str program) -> Tensor",
        "fused.out(Tensor[] inputs, str program, *, Tensor(a!) out) -> Tensor(a!)",
        "fused_multi(Tensor[] inputs, str program) -> Tensor[]",
        "fused_multi.out(Tensor[] inputs, str program, *, Tensor(a!)[] out) -> ()"})
    library.def(schema, {at::Tag::pt2_compliant_tag});
  const auto implement = [&](Key key, auto one, auto all) {
    library.impl("fused", key, one);
    library.impl("fused_multi", key, all);
  };
  // With no tensor in the list, the dispatcher finds no backend.
  implement(Key::CompositeExplicitAutograd, fusing::on_backend, fusing::all_on_backend);
  for (const Key key : kBackendKeys) implement(key, fusing::on_backend, fusing::all_on_backend);
  implement(Key::Meta, fusing::on_meta, fusing::all_on_meta);
  implement(Key::Autograd, fusing::with_autograd, fusing::all_with_autograd);
  for (const Key key : {Key::FuncTorchBatched, Key::Batched})
    implement(key, fusing::batched, run_step_by_step);
  library.impl("fused.out", Key::CompositeImplicitAutograd, fusing::into_out);
  library.impl("fused_multi.out", Key::CompositeImplicitAutograd, fusing::into_outs);
}

}  // namespace lanewise::torch_adapter
