// Defines the lanewise:: schemas from the op table, and registers their kernels.
#include <torch/library.h>

#include <string>

#include "kernels/math/table.h"
#include "registration/torch/autograd.h"
#include "registration/torch/invoke.h"
#include "registration/torch/tensors.h"

namespace lanewise::torch_adapter {
namespace {

using TensorArg = const at::Tensor&;
using ScalarArg = const at::Scalar&;
using RoundingMode = std::optional<std::string_view>;

// One overload for each list of arguments that follows the operands.
Request with(Request request) { return request; }

Request with(Request request, ScalarArg alpha) {
  request.options.alpha = to_scalar({request.name, "alpha"}, alpha);
  return request;
}

Request with(Request request, RoundingMode mode) {
  TORCH_CHECK(!mode || *mode == "trunc" || *mode == "floor", "lanewise::", request.name,
              ": expected rounding_mode to be one of None, 'trunc' or 'floor', but found '", *mode,
              "'");
  if (mode) request.op = *mode == "trunc" ? Op::trunc_divide : Op::floor_divide;
  return request;
}

Request with(Request request, double rtol, double atol, bool equal_nan) {
  request.options.rtol = rtol;
  request.options.atol = atol;
  request.options.equal_nan = equal_nan;
  return request;
}

// A functional overload's name, and that of its out twin.
struct Twins {
  const char* functional;
  const char* out;
};

// The op table's `overloads` column: the names for two tensors.
namespace overloads {
constexpr Twins tensor{".Tensor", ".out"};
constexpr Twins tensor_out{".Tensor", ".Tensor_out"};
constexpr Twins unnamed{"", ".out"};
constexpr Twins none{nullptr, nullptr};
}  // namespace overloads

constexpr Twins kScalarTwins{".Scalar", ".Scalar_out"};

class Registrar {
 public:
  Registrar(torch::Library& library, Op op)
      : library_(library), row_(detail::row_of(op)), request_{row_.name, op} {}

  // Called without an overload, torch tries them in this order. A tensor that meets a Scalar
  // argument is printed into an error that nobody sees, so all those for two tensors go first.
  void define_all(Twins twins) {
    if (twins.functional == nullptr) return;
    define_with<TensorArg>(twins, {".Tensor_mode", ".out_mode"}, ", *, Scalar alpha=1");
    define_with<ScalarArg>(kScalarTwins, {".Scalar_mode", ".Scalar_mode_out"}, ", Scalar alpha=1");
    if (request_.op == Op::remainder) {
      define<ScalarArg, TensorArg>({".Scalar_Tensor", ".Scalar_Tensor_out"}, "");
    }
  }

 private:
  template <class Other>
  void define_with(Twins twins, Twins mode_twins, const char* alpha) {
    if (row_.has(detail::kAlpha)) {
      define<TensorArg, Other, ScalarArg>(twins, alpha);
    } else if (row_.family == detail::Family::closeness) {
      define<TensorArg, Other, double, double, bool>(
          twins, ", float rtol=1e-05, float atol=1e-08, bool equal_nan=False");
    } else {
      define<TensorArg, Other>(twins, "");
    }
    if (request_.op == Op::div) {
      define<TensorArg, Other, RoundingMode>(mode_twins, ", *, str? rounding_mode");
    }
  }

  template <class Self, class Other, class... Extra>
  void define(Twins twins, const std::string& extra) {
    const std::string arguments =
        std::string(std::is_same_v<Self, TensorArg> ? "(Tensor" : "(Scalar") + " self, " +
        (std::is_same_v<Other, TensorArg> ? "Tensor" : "Scalar") + " other" + extra;
    const char* star = extra.find('*') == std::string::npos ? ", *" : "";
    // The op is captured and not a template argument, which keeps this file quick to compile.
    define_one(twins.functional, arguments + ") -> Tensor",
               [request = request_](Self self, Other other, Extra... rest) {
                 return invoke(with(request, rest...), self, other);
               });
    define_one(twins.out, arguments + star + ", Tensor(a!) out) -> Tensor(a!)",
               [request = request_](Self self, Other other, Extra... rest,
                                    at::Tensor& out) -> at::Tensor& {
                 invoke_out(with(request, rest...), self, other, out);
                 return out;
               });
  }

  template <class Kernel>
  void define_one(const char* overload, const std::string& signature, const Kernel& kernel) {
    const std::string name = std::string(row_.name) + overload;
    library_.def((name + signature).c_str());
    // On all but the first two keys the kernel only says which argument it cannot take.
    using Key = c10::DispatchKey;
    for (const Key key : {Key::CPU, Key::CUDA, Key::SparseCPU, Key::SparseCUDA, Key::SparseCsrCPU,
                          Key::SparseCsrCUDA, Key::QuantizedCPU, Key::QuantizedCUDA, Key::MkldnnCPU,
                          Key::NestedTensorCPU, Key::NestedTensorCUDA}) {
      library_.impl(name.c_str(), key, Kernel(kernel));
    }
    register_autograd(library_, name.c_str(), detail::gives_bool(row_.family));
  }

  torch::Library& library_;
  const detail::Row& row_;
  Request request_;
};

}  // namespace

TORCH_LIBRARY(lanewise, library) {
#define LANEWISE_REGISTER(name, Functor, family, flags, twins) \
  Registrar(library, Op::name).define_all(overloads::twins);
  LANEWISE_FOR_EACH_OP(LANEWISE_REGISTER)
#undef LANEWISE_REGISTER
}

}  // namespace lanewise::torch_adapter
