#include "registration/torch/fused.h"

#include <ATen/EmptyTensor.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/Resize.h>
#include <torch/csrc/autograd/functions/utils.h>

#include <span>

#include "registration/torch/dispatch.h"
#include "registration/torch/known_programs.h"
#include "registration/torch/layout.h"
#include "registration/torch/output.h"
#include "registration/torch/placement.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace fusing {
namespace {

constexpr char kName[] = "fused";

Argument input_at(size_t i) { return {kName, detail::name_of_input(static_cast<int>(i))}; }

// A program that has been read for the dtypes and shapes of some tensors.
class Reading {
 public:
  // Symbolic sizes count as 1, and are checked by whoever needs them.
  Reading(at::TensorList inputs, std::string_view program)
      : count_(std::min<size_t>(inputs.size(), detail::kMaxInputs)),
        call_(views_, static_cast<int>(std::min<size_t>(inputs.size(), INT_MAX)), status_) {
    static constexpr auto kOnes = [] {
      std::array<int64_t, kMaxRank + 1> ones{};
      ones.fill(1);
      return ones;
    }();
    for (size_t i = 0; i < count_; ++i) {
      const at::Tensor& x = inputs[i];
      if (!x.defined() || x.is_nested()) check_tensor(input_at(i), x);
      const Shape ones(kOnes.data(), static_cast<int>(std::min<size_t>(x.dim(), kOnes.size())));
      const bool is_symbolic = x.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
      views_[i] = {nullptr, to_dtype(input_at(i), x.scalar_type()),
                   is_symbolic ? ones : to_shape(x.sizes())};
    }
    check(KnownPrograms::read(call_, {views_, count_}, program));
    for (size_t i = 0; i < count_ && !gives_equality(); ++i) {
      for (size_t j = i + 1; j < count_; ++j) {
        const char* names[] = {input_at(i).name, input_at(j).name};
        check_policy(kName, names, {{views_[i].shape, views_[j].shape}});
      }
    }
  }

  detail::ParsedProgram program() const { return call_.program(); }
  bool reduces() const { return call_.reduces(); }
  at::ScalarType result_type() const { return to_scalar_type(call_.result_dtype()); }
  bool gives_equality() const { return program().last().op == Op::equal; }

 protected:
  void check(bool passed) const {
    if (!passed) raise(kName, status_);
  }

  size_t count_;
  View views_[detail::kMaxInputs];
  Status status_;
  detail::ProgramCall call_;
};

// A call on dense tensors, whose inputs have passed their checks.
class Running : private Reading {
 public:
  Running(at::TensorList inputs, std::string_view program, const at::Tensor* out)
      : Reading(inputs, program), inputs_(inputs), placement_(kName, named(inputs, out)) {
    point_at_inputs();
    check(call_.check_data(placement_.device()));
  }

  at::Tensor into_new() {
    at::Tensor out =
        new_output(shape(), strides_following(inputs_, shape()), result_type(), placement_.where());
    check(call_.run(placement_, to_mutable_view(out, call_.result_dtype()), true));
    return out;
  }

  void into(const at::Tensor& out) {
    check_out(out, result_type());
    if (reduces() ? out.numel() == 0 : out.sizes() != shape()) {
      for (size_t i = 0; i < count_; ++i) {
        TORCH_CHECK(!inputs_[i].is_same(out), "lanewise::fused: out is also ", input_at(i).name,
                    ", and its shape ", out.sizes(), " doesn't match the result's shape ", shape());
      }
      resize_output(shape(), strides_following(inputs_, shape()), out);
    }
    // A resize, or the first write to a lazy clone, moves a storage's data.
    const MutableView view = to_mutable_view(out, call_.result_dtype());
    for (point_at_inputs(); !call_.run(placement_, view); point_at_inputs()) {
      const int i = call_.overlapping_input();
      check(i >= 0);
      copies_[i] = inputs_[i].detach().clone();
    }
  }

  static void check_out(const at::Tensor& out, at::ScalarType type) {
    TORCH_CHECK(out.scalar_type() == type, "lanewise::fused: out must be ",
                c10::getDtypeNames(type).first, ", but is ",
                c10::getDtypeNames(out.scalar_type()).first);
  }

 private:
  using Named = c10::SmallVector<Placement::Named, detail::kFusedSlots>;

  static Named named(at::TensorList inputs, const at::Tensor* out) {
    Named all;
    for (size_t i = 0; i < inputs.size(); ++i) all.emplace_back(input_at(i).name, &inputs[i]);
    all.emplace_back("out", out);
    return all;
  }

  at::IntArrayRef shape() const {
    return {call_.result_shape().sizes, static_cast<size_t>(call_.result_shape().rank)};
  }

  void point_at_inputs() {
    for (size_t i = 0; i < count_; ++i)
      views_[i] = to_view(input_at(i), copies_[i].defined() ? copies_[i] : inputs_[i]);
  }

  at::TensorList inputs_;
  Placement placement_;
  at::Tensor copies_[detail::kMaxInputs];
};

at::Tensor on_backend(at::TensorList inputs, std::string_view program) {
  return Running(inputs, program, nullptr).into_new();
}

at::Tensor on_meta(at::TensorList inputs, std::string_view program) {
  const Reading reading(inputs, program);
  c10::SymDimVector shape;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_beside_meta(input_at(i), inputs[i]);
    if (!reading.gives_equality()) broadcast_with(input_at(i), inputs[i].sym_sizes(), shape);
  }
  if (reading.reduces()) shape.clear();
  return at::detail::empty_strided_symint_meta(shape, strides_following(inputs, shape),
                                               reading.result_type());
}

bool is_tracked(const at::Tensor& x) {
  return x.defined() && x.unsafeGetTensorImpl()->autograd_meta() != nullptr &&
         ((x.requires_grad() && c10::GradMode::is_enabled()) ||
          torch::autograd::isFwGradDefined(x));
}

const auto& functional() {
  static const auto op = c10::Dispatcher::singleton()
                             .findSchemaOrThrow("lanewise::fused", "")
                             .typed<decltype(on_backend)>();
  return op;
}

// A derivative needs the results on the way, which the one pass does not keep.
at::Tensor with_autograd(c10::DispatchKeySet keys, at::TensorList inputs,
                         std::string_view program) {
  if (std::ranges::any_of(inputs, is_tracked)) return run_step_by_step(inputs, program);
  const at::AutoDispatchBelowADInplaceOrView below;
  return functional().redispatch(keys & c10::after_autograd_keyset, inputs, program);
}

// Whatever traces, transforms or differentiates the call sees the functional form and a copy.
at::Tensor& into_out(at::TensorList inputs, std::string_view program, at::Tensor& out) {
  const auto is_plain = [](const at::Tensor& x) {
    return x.defined() && !at::isTensorSubclassLike(x) && !is_tracked(x) && !x.is_neg() &&
           !x._is_zerotensor();
  };
  if (is_plain(out) && std::ranges::all_of(inputs, is_plain)) {
    check_tensor({kName, "out"}, out);
    if (out.is_inference())
      out.unsafeGetTensorImpl()->bump_version();  // Outside inference mode it raises.
    Running(inputs, program, &out).into(out);
    out.unsafeGetTensorImpl()->bump_version();
    return out;
  }
  std::vector<at::Tensor> kept = inputs.vec();  // A derivative may need what the copy overwrites.
  for (at::Tensor& x : kept) {
    if (x.is_same(out)) x = x.clone();
  }
  const at::Tensor result = call_fused(kept, program);
  Running::check_out(out, result.scalar_type());
  if (!Reading(inputs, program).reduces() || out.sym_numel() != 1)
    at::native::resize_output_symint(out, result.sym_sizes());
  return out.copy_(result);
}

}  // namespace
}  // namespace fusing

at::Tensor call_fused(at::TensorList inputs, std::string_view program) {
  return fusing::functional().call(inputs, program);
}

at::Tensor run_step_by_step(at::TensorList inputs, std::string_view program) {
  return run_unfused(inputs, program, fusing::Reading(inputs, program).program());
}

std::pair<Names, Names> needs_of(at::TensorList inputs, std::string_view program) {
  const fusing::Reading reading(inputs, program);
  constexpr detail::Selection kFusedAlone{detail::op_set_of({Op::copy}), 0, true};
  Names ops;
  Names dtypes;
  const detail::ParsedProgram parsed = reading.program();
  for (const detail::Step& step : std::span(parsed.steps, parsed.count)) {
    if (!kFusedAlone.runs(step.op)) ops.emplace_back(detail::info_of(step.op).name);
    dtypes.emplace_back(name_of(step.dtype()));
  }
  return {ops, dtypes};
}

void define_fused(torch::Library& library) {
  using Key = c10::DispatchKey;
  library.def("fused(Tensor[] inputs, str program) -> Tensor", {at::Tag::pt2_compliant_tag});
  library.def("fused.out(Tensor[] inputs, str program, *, Tensor(a!) out) -> Tensor(a!)",
              {at::Tag::pt2_compliant_tag});
  // With no tensor in the list, the dispatcher finds no backend.
  library.impl("fused", Key::CompositeExplicitAutograd, fusing::on_backend);
  for (const Key key : kBackendKeys) library.impl("fused", key, fusing::on_backend);
  library.impl("fused", Key::Meta, fusing::on_meta);
  library.impl("fused", Key::Autograd, fusing::with_autograd);
  for (const Key key : {Key::FuncTorchBatched, Key::Batched})
    library.impl("fused", key, run_step_by_step);
  library.impl("fused.out", Key::CompositeImplicitAutograd, fusing::into_out);
}

}  // namespace lanewise::torch_adapter
