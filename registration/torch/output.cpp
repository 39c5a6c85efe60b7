#include "registration/torch/output.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/native/Resize.h>
#include <sys/mman.h>

#include <numeric>

#ifdef LANEWISE_WITH_CUDA
#include <ATen/cuda/EmptyTensor.h>
#endif

namespace lanewise::torch_adapter {
namespace {

bool is_row_major(const at::Tensor* input) { return input == nullptr || input->is_contiguous(); }

// An input's stride along a dimension of the result; 0 where it is stretched.
int64_t stride_along(const at::Tensor* input, at::IntArrayRef shape, int64_t dim) {
  if (input == nullptr) return 0;
  const int64_t own = dim - (std::ssize(shape) - input->dim());
  return own >= 0 && input->sizes()[own] == shape[dim] ? input->strides()[own] : 0;
}

// Positive if `inner` should lie outside `outer`, negative if not, and 0 if no input has a view.
int misordered(Inputs inputs, at::IntArrayRef shape, int64_t inner, int64_t outer) {
  for (const at::Tensor* input : {inputs.first, inputs.second}) {
    const int64_t a = stride_along(input, shape, inner);
    const int64_t b = stride_along(input, shape, outer);
    if (a == 0 || b == 0) continue;
    if (a != b) return a > b ? 1 : -1;
    if (shape[inner] > shape[outer]) return 1;
  }
  return 0;
}

// The result's strides, or none for a row-major result.
at::DimVector result_strides(Inputs inputs, at::IntArrayRef shape) {
  if (shape.size() < 2) return {};
  // ATen goes by its converted copy of an input, which has no gaps. Only its layout is made here.
  at::Tensor stand_ins[2];
  at::Tensor* stand_in = stand_ins;
  for (const at::Tensor** slot : {&inputs.first, &inputs.second}) {
    const at::Tensor* x = *slot;
    if (x == nullptr || x->scalar_type() == inputs.common || x->is_non_overlapping_and_dense())
      continue;
    *stand_in = at::detail::empty_strided_meta(
        x->sizes(), at::infer_dense_strides(x->sizes(), x->strides()), at::kByte);
    *slot = stand_in++;
  }

  const at::Tensor* a = inputs.first;
  const at::Tensor* b = inputs.second;
  if (a != nullptr && b != nullptr && a->sizes() == b->sizes()) {
    if (is_row_major(a) && is_row_major(b)) return {};
    if (a->is_contiguous(at::MemoryFormat::ChannelsLast) &&
        b->is_contiguous(at::MemoryFormat::ChannelsLast)) {
      return at::DimVector(c10::get_channels_last_strides_2d(shape));
    }
    if (a->is_non_overlapping_and_dense() && a->strides() == b->strides()) {
      return at::DimVector(a->strides());
    }
  }

  // An insertion sort that looks past the pairs on which no input has a view.
  at::DimVector innermost_first(shape.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  bool reordered = false;
  for (int64_t next = 1; next < std::ssize(shape); ++next) {
    for (int64_t at = next, before = next - 1; before >= 0; --before) {
      const int verdict = misordered(inputs, shape, innermost_first[before], innermost_first[at]);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      std::swap(innermost_first[before], innermost_first[at]);
      at = before;
      reordered = true;
    }
  }
  if (!reordered) return {};
  at::DimVector strides(shape.size());
  int64_t stride = 1;
  for (const int64_t dim : innermost_first) {
    strides[dim] = stride;
    stride *= shape[dim];
  }
  return strides;
}

// Most of the time of a large allocating call goes to page faults, unless the pages are huge.
void ask_for_huge_pages([[maybe_unused]] const at::Tensor& tensor) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t bytes = tensor.nbytes();
  if (bytes < 2 * kHugePage || !tensor.is_cpu()) return;
  char* data = static_cast<char*>(tensor.mutable_data_ptr());
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  madvise(data + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace

at::Tensor new_output(Inputs inputs, at::IntArrayRef shape, at::ScalarType type,
                      [[maybe_unused]] at::Device device) {
  const at::DimVector strides = result_strides(inputs, shape);
#ifdef LANEWISE_WITH_CUDA
  if (device.is_cuda()) {
    const auto options = at::TensorOptions(type).device(device);
    return strides.empty() ? at::detail::empty_cuda(shape, options)
                           : at::detail::empty_strided_cuda(shape, strides, options);
  }
#endif
  at::Tensor out = strides.empty() ? at::detail::empty_cpu(shape, type)
                                   : at::detail::empty_strided_cpu(shape, strides, type);
  ask_for_huge_pages(out);
  return out;
}

void resize_output(Inputs inputs, at::IntArrayRef shape, const at::Tensor& out) {
  const at::DimVector strides = result_strides(inputs, shape);
  at::native::resize_output(out, shape);
  if (!strides.empty()) out.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides);
  ask_for_huge_pages(out);
}

}  // namespace lanewise::torch_adapter
