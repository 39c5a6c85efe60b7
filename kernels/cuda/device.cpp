#include "kernels/cuda/device.h"

#include <cuda_runtime_api.h>

#include <atomic>

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/queue.h"

namespace lanewise::detail {
namespace {

Status check(const char* step, cudaError_t error) {
  if (error == cudaSuccess) return {};
  cudaGetLastError();  // Or the runtime would report it again, to whoever launches next.
  const char* advice = error == cudaErrorNoKernelImageForDevice
                           ? "; rebuild with this GPU in TORCH_CUDA_ARCH_LIST"
                           : "";
  return Status(Code::device_failure, "CUDA could not ", step, ": ", cudaGetErrorString(error),
                advice);
}

const void* address_of_kernel(const gpu::VectorLaunch& launch) {
  if (is_complex(launch.dtype)) return gpu::vector_kernel_address<16>(launch);
  switch (size_of(launch.dtype)) {
    case 1:
      return gpu::vector_kernel_address<1>(launch);
    case 2:
      return gpu::vector_kernel_address<2>(launch);
    case 4:
      return gpu::vector_kernel_address<4>(launch);
    default:
      return gpu::vector_kernel_address<8>(launch);
  }
}

template <class Formula>
const void* address_of_kernel(const gpu::BasicStridedLaunch<Formula>& launch) {
  const void* address = nullptr;
  gpu::with_strided_kernel(launch, [&](auto kernel) { address = strided_kernel_address(kernel); });
  return address;
}

const void* address_of_kernel(const gpu::FusedLaunch& launch) {
  const void* address = nullptr;
  gpu::with_fused_kernel(launch, [&](auto kernel) { address = fused_kernel_address(kernel); });
  return address;
}

template <class TwoPass>
const void* address_of_kernel(const TwoPass& launch) {
  return gpu::two_pass_kernel_address(launch);
}

size_t shared_bytes(const gpu::Launch& chosen) {
  const auto* fused = std::get_if<gpu::FusedLaunch>(&chosen);
  return fused != nullptr ? fused->shared_bytes : 0;
}

class StreamQueue final : public gpu::Queue {
 public:
  StreamQueue(cudaStream_t stream, ScratchPool pool) : stream_(stream), pool_(pool) {}

  Status launch(gpu::Launch& chosen) const override {
    const auto start = [&](auto&& launch) {
      void* arguments[] = {&launch};
      return check("launch the kernel",
                   cudaLaunchKernel(address_of_kernel(launch), launch.blocks, gpu::kThreads,
                                    arguments, shared_bytes(chosen), stream_));
    };
    const auto* strided = std::get_if<gpu::StridedLaunch>(&chosen);
    if (strided != nullptr && !strided->wide_positions) return start(shrink(*strided));
    return std::visit(start, chosen);
  }

  Status take_scratch(size_t bytes, void*& scratch) const override {
    return pool_.take(bytes, stream_, scratch);
  }

  void give_back(void* scratch) const override { pool_.give_back(scratch, stream_); }

 private:
  cudaStream_t stream_;
  ScratchPool pool_;
};

// A capture, even another thread's, refuses calls that are not ordered by a stream, unless this
// thread says that they do not matter to it.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// The device's default pool is the application's to set. It gives its memory back at every
// synchronization, so that the next call would have to map it again.
Status make_pool(int device, cudaMemPool_t& pool) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  uint64_t kept_bytes = UINT64_MAX;
  LANEWISE_RETURN_IF_ERROR(check("create a memory pool", cudaMemPoolCreate(&pool, &properties)));
  return check("set up a memory pool",
               cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
}

Status take_from_pool(size_t bytes, cudaStream_t stream, void*& scratch) {
  constexpr int kMostDevices = 256;
  static std::atomic<cudaMemPool_t> pools[kMostDevices];
  int device = 0;
  LANEWISE_RETURN_IF_ERROR(check("find a device", cudaGetDevice(&device)));
  if (device >= kMostDevices) {
    return Status(Code::limit_exceeded, "the current CUDA device is ", device,
                  ", and the most devices is ", kMostDevices);
  }
  const OutsideCapture outside;
  if (pools[device] == nullptr) {
    cudaMemPool_t pool = nullptr;
    LANEWISE_RETURN_IF_ERROR(make_pool(device, pool));
    if (cudaMemPool_t none = nullptr; !pools[device].compare_exchange_strong(none, pool))
      cudaMemPoolDestroy(pool);  // Another thread was first.
  }
  return check("allocate scratch memory",
               cudaMallocFromPoolAsync(&scratch, bytes, pools[device], stream));
}

}  // namespace

ScratchPool CudaDevice::stream_pool() {
  return {take_from_pool, [](void* scratch, cudaStream_t stream) {
            const OutsideCapture outside;
            cudaFreeAsync(scratch, stream);
          }};
}

Status CudaDevice::run(const ParsedProgram& program, const Views& views, Sink sink,
                       IterationSpace& space) const {
  if (sink == Sink::all_true)
    LANEWISE_RETURN_IF_ERROR(fill(const_cast<void*>(views[kOut].data), 1, 1));
  return StreamQueue(stream_, pool_).run(program.last().config, views, space);
}

Status CudaDevice::scatter(const Scatter& job) const {
  return StreamQueue(stream_, pool_).scatter(job);
}

Status CudaDevice::compare(const ComparePlan& plan, lanewise_report* report) const {
  return StreamQueue(stream_, pool_).compare(plan, report);
}

Status CudaDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                       FusedSpace& space) const {
  if (sink == Sink::all_true)
    LANEWISE_RETURN_IF_ERROR(fill(const_cast<void*>(views[kOut].data), 1, 1));
  return StreamQueue(stream_, pool_).run(program, views, space);
}

Status CudaDevice::fill(void* to, uint8_t byte, int count) const {
  return check("write out", cudaMemsetAsync(to, byte, count, stream_));
}

Status CudaDevice::check_reachable(const char* argument, const void* data) {
  const OutsideCapture outside;
  cudaPointerAttributes memory{};
  LANEWISE_RETURN_IF_ERROR(check("look up a pointer", cudaPointerGetAttributes(&memory, data)));
  // That is its address on the current device, or null, as for a peer whose access is not enabled.
  if (memory.type != cudaMemoryTypeUnregistered && memory.devicePointer == data) return {};
  int current = 0;
  LANEWISE_RETURN_IF_ERROR(check("find a device", cudaGetDevice(&current)));
  if (memory.type == cudaMemoryTypeDevice) {
    return Status(Code::invalid_argument, argument, " is on CUDA device ", memory.device,
                  ", but the current device is ", current, ", which has no access to it");
  }
  int reads_pageable = 0;
  LANEWISE_RETURN_IF_ERROR(
      check("ask about the device",
            cudaDeviceGetAttribute(&reads_pageable, cudaDevAttrPageableMemoryAccess, current)));
  if (reads_pageable != 0) return {};
  return Status(Code::invalid_argument, argument, " is not in device, managed or pinned memory");
}

}  // namespace lanewise::detail
