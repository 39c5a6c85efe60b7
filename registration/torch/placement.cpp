#include "registration/torch/placement.h"

#include <torch/csrc/stable/c/shim.h>

#include "kernels/cpu/select.h"
#include "registration/torch/tensors.h"

namespace lanewise::torch_adapter {
namespace {

// at::parallel_for would be serial here, since this file is not built with OpenMP.
void run_on_torch_pool(void* /*pool*/, int64_t count, int64_t grain, Task task, void* argument) {
  TORCH_CHECK(torch_parallel_for(0, count, grain, task, argument) == AOTI_TORCH_SUCCESS,
              "lanewise: torch's thread pool failed");
}

constexpr Context kTorchPool{run_on_torch_pool};

}  // namespace

Placement::Placement(const char* op, Input self, Input other, const at::Tensor* out) {
  const std::pair<const char*, const at::Tensor*> tensors[] = {
      {"self", self.tensor}, {"other", other.tensor}, {"out", out}};
  const char* leader = nullptr;
  for (const auto& [name, tensor] : tensors) {
    if (leader != nullptr || tensor == nullptr || tensor->is_cpu()) continue;
    leader = name;
    where_ = tensor->device();
  }
  if (leader == nullptr) {
    const auto& chosen = detail::chosen_backend();
    raise_if_error(op, chosen.status());
    device_ = &devices_.emplace<detail::CpuDevice>(*chosen.value(), kTorchPool);
    return;
  }

  for (const auto& entry : tensors) {
    const auto& [name, tensor] = entry;
    if (tensor == nullptr) continue;
    const bool is_scalar = &entry != &tensors[2] && tensor->is_cpu() && tensor->dim() == 0;
    TORCH_CHECK(is_scalar || tensor->device() == where_, "lanewise::", op,
                ": Expected all tensors to be on the same device, but ", leader, " is on ", where_,
                " and ", name, " ", tensor->sizes(), " is on ", tensor->device());
  }
  on_host_ = {self.tensor != nullptr && self.tensor->is_cpu(),
              other.tensor != nullptr && other.tensor->is_cpu()};
#ifdef LANEWISE_WITH_CUDA
  guard_.reset_device(where_);
  const c10::Stream stream = c10::impl::getDeviceGuardImpl(at::kCUDA)->getStream(where_);
  device_ =
      &devices_.emplace<detail::CudaDevice>(static_cast<CUstream_st*>(stream.native_handle()));
#else
  TORCH_CHECK_NOT_IMPLEMENTED(
      false, "lanewise::", op, ": ", leader, " is on ", where_,
      ", but Lanewise was built without CUDA; `python -m lanewise` says why");
#endif
}

}  // namespace lanewise::torch_adapter
