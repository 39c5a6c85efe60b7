// A stand-in for the CUDA runtime and driver, so that the torch ops can run on "cuda" with no GPU.
//
// Preloaded, it shows torch two devices whose memory is the host's. It steps Lanewise's kernels on
// the host and refuses all others, so a test can copy tensors and call Lanewise, and nothing else.
// Everything but a capture happens at once: it shows what is asked of the runtime, and nothing
// about a GPU.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/cuda/stepping.h"

namespace {

namespace gpu = lanewise::detail::gpu;

constexpr size_t kMemory = size_t{8} << 30;

struct Allocation {
  size_t size;
  int device;
};

using Graph = std::vector<std::function<void()>>;

struct Pool {
  uint64_t release_threshold = 0;
};

struct State {
  std::mutex mutex;
  std::map<const void*, std::string_view> kernels;  // To their mangled names.
  std::map<const char*, Allocation, std::greater<>> allocations;
  std::string log;
  cudaError_t next_launch = cudaSuccess;
  cudaError_t next_pool_allocation = cudaSuccess;
  std::set<std::pair<int, int>> peers;  // A device, and one whose memory it can reach.
  Graph* capture = nullptr;
};

// Never destroyed: libraries call in while they are loaded and unloaded.
State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

cudaError_t fail(cudaError_t error) { return last_error = error; }

cudaError_t record(const char* call, const void* stream = nullptr) {
  const std::lock_guard lock(state().mutex);
  state().log += std::string(call) + " " + std::to_string(current_device) + " " +
                 std::to_string(reinterpret_cast<uintptr_t>(stream)) + "\n";
  return cudaSuccess;
}

template <class T, class Value>
cudaError_t give(T* to, Value value) {
  *to = value;
  return cudaSuccess;
}

// Stricter than the runtime, which does not list the calls that a capture refuses.
bool is_refused_by_capture() {
  return state().capture != nullptr && capture_mode != cudaStreamCaptureModeRelaxed;
}

void enqueue(const std::function<void()>& work) {
  if (state().capture == nullptr) return work();
  state().capture->push_back(work);
}

template <class Launch>
cudaError_t step(const void* argument, dim3 grid, dim3 block) {
  const auto& launch = *static_cast<const Launch*>(argument);
  if (grid.x == 0 || grid.x != launch.blocks || block.x != gpu::kThreads) {
    return fail(cudaErrorInvalidConfiguration);
  }
  enqueue([launch] { lanewise::test::step_grid(launch); });
  return cudaSuccess;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// For the tests: each call since the last time, as a line of its name, device and stream.
const char* mock_take_log() {
  static std::string taken;
  const std::lock_guard lock(state().mutex);
  taken = std::exchange(state().log, {});
  return taken.c_str();
}

void mock_fail_next_launch(cudaError_t error) { state().next_launch = error; }

void mock_fail_next_pool_allocation(cudaError_t error) { state().next_pool_allocation = error; }

// NOLINTBEGIN(bugprone-reserved-identifier)
void __cudaRegisterFunction(void** /*module*/, const char* address, char* name, ...) {
  if (std::strstr(name, "lanewise") != nullptr) state().kernels[address] = name;
}

// What <<<>>> becomes, which only ATen uses.
cudaError_t __cudaLaunchKernel(...) { return fail(cudaErrorNotSupported); }
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void* address, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  const auto kernel = state().kernels.find(address);
  if (kernel == state().kernels.end()) return fail(cudaErrorNotSupported);
  if (state().next_launch != cudaSuccess) return fail(std::exchange(state().next_launch, {}));
  record("launch", stream);
  const auto is = [&](const char* kind) {
    return kernel->second.find(kind) != std::string_view::npos;
  };
  if (is("vector_kernel")) return step<gpu::VectorLaunch>(arguments[0], grid, block);
  if (is("fused_kernel")) {
    const auto& launch = *static_cast<const gpu::FusedLaunch*>(arguments[0]);
    const bool is_wide = is("fused_kernelIm");
    const bool is_small = is(("Lm" + std::to_string(gpu::kSmallFusedBytes) + "E").c_str());
    if (shared != launch.shared_bytes || is_wide != launch.wide || is_small != launch.is_small())
      return fail(cudaErrorInvalidValue);
    return step<gpu::FusedLaunch>(&launch, grid, block);
  }
  if (is("CompareLaunch")) return step<gpu::CompareLaunch>(arguments[0], grid, block);
  if (is("ReductionLaunch")) return step<gpu::ReductionLaunch>(arguments[0], grid, block);
  if (is("two_pass_kernel")) return step<gpu::TwoPassLaunch>(arguments[0], grid, block);
  if (is("StridedThreadImm")) return step<gpu::StridedLaunch>(arguments[0], grid, block);
  return step<gpu::SmallStridedLaunch>(arguments[0], grid, block);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaMalloc(void** data, size_t size) {
  if (size > kMemory) return fail(cudaErrorMemoryAllocation);
  *data = std::aligned_alloc(512, (size + 511) / 512 * 512);
  const std::lock_guard lock(state().mutex);
  state().allocations[static_cast<char*>(*data)] = {size, current_device};
  return cudaSuccess;
}

cudaError_t cudaFree(void* data) {
  const std::lock_guard lock(state().mutex);
  state().allocations.erase(static_cast<char*>(data));
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  if (is_refused_by_capture()) return fail(cudaErrorStreamCaptureUnsupported);
  return give(pool, reinterpret_cast<cudaMemPool_t>(new Pool));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr name, void* value) {
  if (name != cudaMemPoolAttrReleaseThreshold) return fail(cudaErrorInvalidValue);
  return give(&reinterpret_cast<Pool*>(pool)->release_threshold, *static_cast<uint64_t*>(value));
}

// It refuses a pool that would not keep the memory.
cudaError_t cudaMallocFromPoolAsync(void** data, size_t size, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  if (const cudaError_t error = std::exchange(state().next_pool_allocation, {})) return fail(error);
  if (reinterpret_cast<Pool*>(pool)->release_threshold < size) return fail(cudaErrorInvalidValue);
  return cudaMalloc(data, size);
}

// A graph keeps its memory.
cudaError_t cudaFreeAsync(void* data, cudaStream_t /*stream*/) {
  return state().capture == nullptr ? cudaFree(data) : cudaSuccess;
}

// item() reads through pinned memory, which torch never gives back.
cudaError_t cudaHostAlloc(void** data, size_t size, unsigned /*flags*/) {
  return give(data, std::malloc(size));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  if (is_refused_by_capture()) return fail(cudaErrorStreamCaptureUnsupported);
  const std::lock_guard lock(state().mutex);
  const auto* byte = static_cast<const char*>(data);
  const auto found = state().allocations.lower_bound(byte);
  *attributes = {};
  if (found != state().allocations.end() && byte < found->first + found->second.size) {
    attributes->type = cudaMemoryTypeDevice;
    attributes->device = found->second.device;
    if (attributes->device == current_device ||
        state().peers.count({current_device, attributes->device}) > 0)
      attributes->devicePointer = const_cast<void*>(data);
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t size, cudaStream_t stream) {
  enqueue([=] { std::memset(to, byte, size); });
  return record("memset", stream);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  std::memmove(to, from, size);
  return record("memcpy", stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return record("synchronize", stream); }
cudaError_t cudaDeviceSynchronize() { return record("synchronize"); }

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 2); }
cudaError_t cudaGetDevice(int* device) { return give(device, current_device); }
cudaError_t cudaSetDevice(int device) { return give(&current_device, device); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }

// The second device reads pageable memory, as one with HMM or ATS does.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int device) {
  return name == cudaDevAttrPageableMemoryAccess ? give(value, device)
                                                 : fail(cudaErrorNotSupported);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  state().peers.emplace(current_device, peer);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::strcpy(properties->name, "mock");
  properties->major = 9;
  properties->totalGlobalMem = kMemory;
  properties->multiProcessorCount = 1;
  properties->warpSize = 32;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* unused, size_t* total) {
  *unused = kMemory;
  return give(total, kMemory);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return give(greatest, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*level*/) {
  return give(stream, static_cast<cudaStream_t>(std::malloc(1)));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return give(mode, std::exchange(capture_mode, *mode));
}

// One capture at a time, of every stream. It is enough for the C++ API, and not for torch's graphs.
cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  return give(&state().capture, new Graph);
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  return give(graph, reinterpret_cast<cudaGraph_t>(std::exchange(state().capture, nullptr)));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return give(ready, reinterpret_cast<cudaGraphExec_t>(graph));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t /*stream*/) {
  for (const auto& work : *reinterpret_cast<Graph*>(ready)) work();
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  return give(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* /*id*/, cudaGraph_t* /*graph*/,
                                     const cudaGraphNode_t** /*nodes*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*count*/) {
  return cudaStreamIsCapturing(stream, status);
}

// The driver's. torch finds it here because this library has the driver's name.
int cuDevicePrimaryCtxGetState(int /*device*/, unsigned* flags, int* active) {
  *flags = 0;
  return give(active, 1);
}
}
#pragma GCC visibility pop
