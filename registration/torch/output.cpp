#include "registration/torch/output.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>

#include "registration/torch/buffer_cache.h"

#ifdef LANEWISE_WITH_CUDA
#include <ATen/cuda/EmptyTensor.h>
#endif

namespace lanewise::torch_adapter {

at::Tensor new_output(at::IntArrayRef shape, at::IntArrayRef strides, at::ScalarType type,
                      [[maybe_unused]] at::Device device) {
#ifdef LANEWISE_WITH_CUDA
  if (device.is_cuda()) {
    const auto options = at::TensorOptions(type).device(device);
    return strides.empty() ? at::detail::empty_cuda(shape, options)
                           : at::detail::empty_strided_cuda(shape, strides, options);
  }
#endif
  constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::CPU);
  return strides.empty()
             ? at::detail::empty_generic(shape, result_allocator(), kKeys, type, std::nullopt)
             : at::detail::empty_strided_generic(shape, strides, result_allocator(), kKeys, type);
}

void resize_output(at::IntArrayRef shape, at::IntArrayRef strides, const at::Tensor& out) {
  at::native::resize_output(out, shape);
  if (!strides.empty()) out.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides);
  if (out.is_cpu()) ask_for_huge_pages(out.mutable_data_ptr(), out.nbytes());
}

}  // namespace lanewise::torch_adapter
