// The device on which a call runs, chosen from its tensors as ATen does.
#pragma once

#include <c10/core/DeviceGuard.h>

#include <variant>

#include "kernels/cpu/device.h"
#include "kernels/cuda/device.h"
#include "ops/op_call.h"
#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

extern const Context kTorchPool;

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

  // The same for a call's inputs and then its outputs, each with its name. Null is no tensor.
  using Named = std::pair<const char*, const at::Tensor*>;
  Placement(const char* op, c10::ArrayRef<Named> tensors, size_t input_count);

  at::Device where() const { return where_; }
  detail::OnHost on_host() const { return {is_on_host(0), is_on_host(1), is_on_host(2)}; }

  // It uses torch's thread pool, or torch's current stream.
  const detail::Device& device() const { return *device_; }

  // The device's own.
  Status compare(detail::ComparePlan& plan, lanewise_report* report) const;
  Status run(detail::ParsedProgram program, const detail::FusedViews& views, detail::Sink sink,
             detail::FusedSpace& space) const;
  bool is_host() const { return device_->is_host(); }
  operator const detail::Device&() const { return *device_; }

 private:
  bool is_on_host(int input) const { return (on_host_ >> input & 1) != 0; }

  at::Device where_ = at::kCPU;
  detail::InputSet on_host_ = 0;  // Beside a GPU, those that are on the CPU.
  c10::OptionalDeviceGuard guard_;
  std::variant<std::monostate, detail::CpuDevice, detail::CudaDevice> devices_;
  const detail::Device* device_ = nullptr;
};

}  // namespace lanewise::torch_adapter
