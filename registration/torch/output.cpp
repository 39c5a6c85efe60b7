#include "registration/torch/output.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <sys/mman.h>

#ifdef LANEWISE_WITH_CUDA
#include <ATen/cuda/EmptyTensor.h>
#endif

namespace lanewise::torch_adapter {
namespace {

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

at::Tensor new_output(at::IntArrayRef shape, at::IntArrayRef strides, at::ScalarType type,
                      [[maybe_unused]] at::Device device) {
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

void resize_output(at::IntArrayRef shape, at::IntArrayRef strides, const at::Tensor& out) {
  at::native::resize_output(out, shape);
  if (!strides.empty()) out.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides);
  ask_for_huge_pages(out);
}

}  // namespace lanewise::torch_adapter
