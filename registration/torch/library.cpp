// Defines the lanewise:: schemas, and registers their kernels.
#include <torch/library.h>

#include "registration/torch/dispatch.h"
#include "registration/torch/fused.h"

namespace lanewise::torch_adapter {
namespace {

using Key = c10::DispatchKey;

class BoundKernel final : public c10::OperatorKernel {
 public:
  BoundKernel(Kernel kernel, const Overload& overload) : kernel_(kernel), overload_(overload) {}

  void operator()(const c10::OperatorHandle& /*op*/, c10::DispatchKeySet keys, c10::Stack* stack) {
    kernel_(overload_, keys, *stack);
  }

 private:
  Kernel kernel_;
  const Overload& overload_;
};

void define(torch::Library& library, Overload& overload) {
  const std::string name = overload.full_name();
  library.def((name + overload.signature).c_str(), {at::Tag::pt2_compliant_tag});
  overload.handle =
      std::make_unique<c10::OperatorHandle>(c10::Dispatcher::singleton().findSchemaOrThrow(
          ("lanewise::" + overload.name).c_str(), overload.overload_name.c_str()));
  const auto implement = [&](Key key, Kernel kernel) {
    library.impl(
        name.c_str(), key,
        torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoundKernel>(kernel, overload)));
  };

  for (const Key key : kBackendKeys) implement(key, run_on_backend);
  implement(Key::FuncTorchBatched, run_batched);
  if (overload.form == Form::functional) {
    implement(Key::Meta, run_on_meta);
    if (const Kernel autocast = cuda_autocast_of(overload.op))
      implement(Key::AutocastCUDA, autocast);
  } else {
    implement(Key::CompositeImplicitAutograd, run_as_functional);
    implement(Key::Functionalize, run_as_functional);
    implement(Key::ADInplaceOrView, run_and_bump_version);
  }
  if (overload.form == Form::functional && detail::gives_bool(overload.row().family)) {
    library.impl(name.c_str(), Key::Autograd, torch::CppFunction::makeFallthrough());
  } else {
    implement(Key::Autograd, run_with_autograd);
  }
}

}  // namespace

TORCH_LIBRARY(lanewise, library) {
  for (auto& of_op : overloads()) {
    for (Overload& overload : of_op) define(library, overload);
  }
  define_compare(library);
  define_fused(library);
}

}  // namespace lanewise::torch_adapter
