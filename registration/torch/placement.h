// The device on which a call runs, chosen from its tensors as ATen does.
#pragma once

#include <c10/core/DeviceGuard.h>

#include <variant>

#include "kernels/cpu/run.h"
#include "kernels/cuda/device.h"
#include "ops/call.h"
#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

// The CPU paths that this machine runs, and the one in use. That is empty, and there is an error,
// if LANEWISE_CPU names one that it lacks.
struct CpuPaths {
  std::vector<std::string> available;
  std::string chosen, error;
};

LANEWISE_SHARED CpuPaths cpu_paths();

// While it lives, the call's GPU is the current one.
class Placement {
 public:
  // Raises unless the tensors are on one device. Beside a GPU, a 0-dim input may be on the CPU.
  explicit Placement(const Request& request);

  // The same for a call's inputs and then its output, each with its name. Null is no tensor.
  using Named = std::pair<const char*, const at::Tensor*>;
  Placement(const char* op, c10::ArrayRef<Named> tensors);

  at::Device where() const { return where_; }
  detail::OnHost on_host() const { return on_host_; }

  // It uses torch's thread pool, or torch's current stream.
  const detail::Device& device() const { return *device_; }

  // The device's own. For the first two, no input may be on the host beside a GPU.
  Status compare(detail::Survey& survey, lanewise_report* report) const;
  Status fuse(detail::Fusion& fusion) const;
  Status fill(void* to, uint8_t byte, int count) const { return device_->fill(to, byte, count); }
  bool is_host() const { return device_->is_host(); }

 private:
  at::Device where_ = at::kCPU;
  detail::OnHost on_host_{};
  c10::OptionalDeviceGuard guard_;
  std::variant<std::monostate, detail::CpuDevice, detail::CudaDevice> devices_;
  const detail::Device* device_ = nullptr;
};

}  // namespace lanewise::torch_adapter
