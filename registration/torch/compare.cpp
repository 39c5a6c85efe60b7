// lanewise::compare, whose result is the words of a Report.
#include "ops/compare.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>

#include "registration/torch/dispatch.h"
#include "registration/torch/output.h"
#include "registration/torch/placement.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace comparing {
namespace {

constexpr char kName[] = "compare";
constexpr Argument kActual{kName, detail::kCompareNames[0]};
constexpr Argument kExpected{kName, detail::kCompareNames[1]};
constexpr int64_t kShape[] = {detail::kReportWords};

Tolerance read_tolerance(double rtol, double atol, bool equal_nan, std::string_view name,
                         int64_t ulps) {
  Rule rule{};
  if (Status status; !detail::read_rule(name.data(), name.size(), rule, status))
    raise(kName, status);
  return detail::tolerance_of(rule, rtol, atol, equal_nan, ulps);
}

at::Tensor on_backend(const at::Tensor& actual, const at::Tensor& expected, double rtol,
                      double atol, bool equal_nan, std::string_view rule, int64_t ulps) {
  check_tensor(kActual, actual);
  check_tensor(kExpected, expected);
  const Placement placement(
      kName, {{kActual.name, &actual}, {kExpected.name, &expected}, {"out", nullptr}}, 2);
  const View views[] = {to_view(kActual, actual), to_view(kExpected, expected)};
  check_policy(kName, detail::kCompareNames, {{views[0].shape, views[1].shape}});

  at::Tensor words = new_output(kShape, {}, at::kLong, placement.where());
  auto* report = static_cast<lanewise_report*>(words.mutable_data_ptr());
  const Tolerance tolerance = read_tolerance(rtol, atol, equal_nan, rule, ulps);
  detail::ComparePlan plan;
  if (Status status; !detail::plan_compare(views[0], views[1], tolerance, report, plan, status))
    raise(kName, status);
  raise_if_error(kName, placement.compare(plan, report));
  return words;
}

// Shapes that are symbolic are checked when the graph runs.
at::Tensor on_meta(const at::Tensor& actual, const at::Tensor& expected, double rtol, double atol,
                   bool equal_nan, std::string_view rule, int64_t ulps) {
  const auto shape_of = [](const at::Tensor& x) {
    return x.unsafeGetTensorImpl()->has_symbolic_sizes_strides() ? Shape() : to_shape(x.sizes());
  };
  Status status;
  if (!detail::check_comparable(to_dtype(kActual, actual.scalar_type()),
                                to_dtype(kExpected, expected.scalar_type()),
                                read_tolerance(rtol, atol, equal_nan, rule, ulps), status) ||
      !detail::Broadcast{{shape_of(actual), shape_of(expected)}}.check(detail::kCompareNames,
                                                                       status))
    raise(kName, status);
  return at::detail::empty_meta(kShape, at::kLong);
}

// The report is small, so a copy of it costs little, and works under every transform.
at::Tensor& into_out(const at::Tensor& actual, const at::Tensor& expected, double rtol, double atol,
                     bool equal_nan, std::string_view rule, int64_t ulps, at::Tensor& out) {
  static const auto functional = c10::Dispatcher::singleton()
                                     .findSchemaOrThrow("lanewise::compare", "")
                                     .typed<decltype(on_backend)>();
  TORCH_CHECK(out.scalar_type() == at::kLong, "lanewise::compare: out must be int64, but is ",
              c10::getDtypeNames(out.scalar_type()).first);
  const at::Tensor words = functional.call(actual, expected, rtol, atol, equal_nan, rule, ulps);
  TORCH_CHECK(
      out.device() == words.device(),
      "lanewise::compare: Expected all tensors to be on the same device, but the inputs are on ",
      words.device(), " and out is on ", out.device());
  at::native::resize_output_symint(out, words.sym_sizes());
  return out.copy_(words);
}

}  // namespace
}  // namespace comparing

void define_compare(torch::Library& library) {
  const std::string arguments =
      "(Tensor actual, Tensor expected, float rtol=1e-05, float atol=1e-08, bool equal_nan=False, "
      "str rule=\"asymmetric\", int ulps=0";
  library.def(("compare" + arguments + ") -> Tensor").c_str(), {at::Tag::pt2_compliant_tag});
  library.def(("compare.out" + arguments + ", *, Tensor(a!) out) -> Tensor(a!)").c_str(),
              {at::Tag::pt2_compliant_tag});
  for (const c10::DispatchKey key : kBackendKeys)
    library.impl("compare", key, comparing::on_backend);
  library.impl("compare", c10::DispatchKey::Meta, comparing::on_meta);
  library.impl("compare", c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
  library.impl("compare.out", c10::DispatchKey::CompositeImplicitAutograd, comparing::into_out);
}

}  // namespace lanewise::torch_adapter
