// lanewise::IsCloseTo for at::Tensor, on the CPU or a GPU. Link to lanewise::torch.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <cstring>

#include "lanewise_gtest.h"

namespace at {

// GoogleTest would otherwise print every element.
inline void PrintTo(const Tensor& tensor, std::ostream* to) {
  if (!tensor.defined()) {
    *to << "an undefined tensor";
    return;
  }
  *to << c10::getDtypeNames(tensor.scalar_type()).first << " " << tensor.sizes() << " on "
      << tensor.device();
}

}  // namespace at

namespace lanewise {
namespace detail {

struct TorchKind {
  using Tensor = at::Tensor;

  static Shape shape_of(const Tensor& x) { return {x.sizes().data(), static_cast<int>(x.dim())}; }

  // What the op cannot take is an exception, which GoogleTest reports.
  static Result<Report> compare(const Tensor& a, const Tensor& b, const Tolerance& tolerance) {
    static const auto op = c10::Dispatcher::singleton().findSchemaOrThrow("lanewise::compare", "");
    const auto [rtol, atol] = tolerance.limits_for(dtype_of(a), dtype_of(b));
    c10::Stack stack{a,
                     b,
                     rtol,
                     atol,
                     tolerance.equal_nan(),
                     kRuleNames[static_cast<int>(tolerance.rule())],
                     tolerance.max_ulps()};
    op.callBoxed(stack);
    Report report;
    std::memcpy(&report, stack.back().toTensor().cpu().const_data_ptr(), sizeof(report));
    return report;
  }

  static DType dtype_of(const Tensor& x) {
    const std::string name(c10::getDtypeNames(x.scalar_type()).first);
    int index = kDTypeCount - 1;
    while (index > 0 && name != kDTypes[index].name) --index;
    return static_cast<DType>(index);
  }
};

}  // namespace detail

// As for a view, but the matcher keeps `expected` alive.
inline detail::CloseMatcher<detail::TorchKind> IsCloseTo(const at::Tensor& expected,
                                                         const Tolerance& tolerance = {}) {
  return {expected, tolerance};
}

}  // namespace lanewise
