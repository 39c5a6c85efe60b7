#include "kernels/cpu/shortcut.h"

namespace lanewise::detail {
namespace {

// The loop then runs on one element, and its result fills the output.
void replace_first_input(const void* element, Views& views, IterationSpace& space) {
  views[kLeft].data = element;
  for (int d = 0; d < space.rank; ++d) space.dims[d].stride[kLeft] = 0;
}

bool is_number(const View& x, int value) {
  if (x.shape.rank != 0) return false;
  if (x.dtype == DType::int64) return load<int64_t>(x.data) == value;
  return x.dtype == DType::float64 && load<double>(x.data) == value;
}

void become(Op unary, Step& step) {
  step.config.row = static_cast<int>(unary);
  for (CastPath& path : step.config.cast_paths) path = {step.dtype(), step.dtype()};
}

}  // namespace

void take_shortcut(const KernelTable& table, Step& step, Views& views, IterationSpace& space) {
  static constexpr uint64_t kZero = 0;
  static constexpr bool kTrue = true;
  const DType dtype = step.dtype();
  if (step.op != Op::pow) {
    if (is_integral(views[kLeft].dtype)) replace_first_input(&kZero, views, space);
  } else if (is_number(views[kRight], 0)) {
    replace_first_input(&kTrue, views, space);
    views[kLeft].dtype = step.sources[0].dtype = DType::boolean;
    become(Op::copy, step);
  } else if (step.config.cast_paths[kLeft].via != dtype) {
    return;
  } else if (is_number(views[kRight], 1)) {
    become(Op::copy, step);
  } else if (is_number(views[kRight], -1) &&
             table.loops_of(static_cast<int>(Op::reciprocal), {dtype, dtype})[0] != nullptr) {
    become(Op::reciprocal, step);
  }
}

}  // namespace lanewise::detail
