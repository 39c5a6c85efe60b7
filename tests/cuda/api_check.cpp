// Calls the public CUDA API with no torch. It has no test framework, which GPU machines may lack.
// Without a GPU it checks that the API says so, and with --require-gpu it fails.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <lanewise_cuda.h>

#include <cstdio>
#include <cstring>

namespace {

using namespace lanewise;

int failures = 0;

void expect(bool holds, const char* what, const Status& status = {}) {
  std::printf("%s: %s %s\n", holds ? "ok" : "FAILED", what, status.message());
  failures += holds ? 0 : 1;
}

void expect_error(const Status& status, Code code, const char* text) {
  expect(status.code() == code && std::strstr(status.message(), text) != nullptr,
         "refuses:", status);
}

struct Data {
  float mean[3] = {1.5F, 2.5F, 3.5F};
  uint8_t pixels[6] = {10, 20, 30, 40, 50, 60};
  float distance = 0;
  bool same = true;
  alignas(16) float centred[6] = {};
  alignas(16) float curve[6] = {};
  Report report{};
};

constexpr int64_t kImage[] = {2, 3};
constexpr int64_t kChannels[] = {3};
constexpr char kProgram[] = "1 float32; pow x0 2; mul 3 t0; mul 4 x1; sub t1 t2; add t3 5";

struct Views {
  explicit Views(Data* data)
      : pixels{data->pixels, DType::uint8, kImage},
        mean{data->mean, DType::float32, kChannels},
        centred{data->centred, DType::float32, kImage},
        curve{data->curve, DType::float32, kImage},
        distance{&data->distance, DType::float32},
        same{&data->same, DType::boolean},
        report(&data->report) {}

  View pixels, mean;
  MutableView centred, curve, distance, same;
  Report* report;
};

void expect_queued(const char* what, const Status& status) { expect(status.ok(), what, status); }

void queue_calls(const Views& v, cudaStream_t stream) {
  expect_queued("sub", cuda::apply(Op::sub, v.pixels, v.mean, v.centred, stream));
  expect_queued("allclose", cuda::apply(Op::allclose, v.centred, v.pixels, v.same, stream));
  expect_queued("compare",
                cuda::compare(v.centred, v.pixels, v.report, stream, Tolerance::asymmetric(0, 2)));
  expect_queued("dist", cuda::apply(Op::dist, v.mean, 1.5, v.distance, stream));
  expect_queued("affine",
                cuda::apply_ternary(Op::affine, v.distance, v.distance, 1, v.distance, stream));
  const View inputs[] = {v.mean, v.pixels};
  expect_queued("fused", cuda::fused(kProgram, inputs, 2, v.curve, stream));
}

// It leaves the memory as it was before the calls.
void expect_results(Data* data, cudaStream_t stream) {
  Data host;
  const Data blank;
  cudaMemcpyAsync(&host, data, sizeof(Data), cudaMemcpyDefault, stream);
  cudaMemcpyAsync(data, &blank, sizeof(Data), cudaMemcpyDefault, stream);
  expect(cudaStreamSynchronize(stream) == cudaSuccess, "the kernels ran");
  expect(host.centred[0] == 8.5F && host.centred[5] == 56.5F && !host.same, "the results");
  expect(host.distance > 5.999F && host.distance < 6.001F, "the distance");
  expect(host.curve[0] == -28.25F && host.curve[5] == -198.25F, "the fused results");
  expect(host.report.mismatches == 4 && host.report.smallest_atol == 3.5, "the report");
}

// On the current device.
cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  expect(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0) == cudaSuccess,
         "a stream");
  return stream;
}

// It goes first, so that the capture also sees the memory pool being made.
void check_graph(Data* data, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  expect(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess, "a capture");
  queue_calls(Views(data), stream);
  const bool is_captured = cudaStreamEndCapture(stream, &graph) == cudaSuccess &&
                           cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess;
  expect(is_captured, "the calls can be captured");
  for (int replay = 0; is_captured && replay < 2; ++replay) {
    expect(cudaGraphLaunch(ready, stream) == cudaSuccess, "a replay");
    expect_results(data, stream);
  }
}

void check_pageable_memory(int device, cudaStream_t stream) {
  Data host;
  const Views v(&host);
  int is_reachable = 0;
  cudaDeviceGetAttribute(&is_reachable, cudaDevAttrPageableMemoryAccess, device);
  if (is_reachable != 0) {
    queue_calls(v, stream);
    expect(cudaStreamSynchronize(stream) == cudaSuccess && host.curve[5] == -198.25F &&
               host.report.mismatches == 4,
           "the results in pageable memory");
    return;
  }
  void* memory = nullptr;
  cudaMalloc(&memory, sizeof(Data));
  const Views own(static_cast<Data*>(memory));
  const View misplaced[] = {own.mean, v.pixels};
  const View inputs[] = {own.mean, own.pixels};
  expect_error(cuda::apply(Op::sub, v.pixels, own.mean, own.centred, stream),
               Code::invalid_argument, "sub: self is not in device");
  expect_error(cuda::compare(own.centred, own.pixels, v.report, stream), Code::invalid_argument,
               "compare: report is not in device");
  expect_error(cuda::fused(kProgram, misplaced, 2, own.curve, stream), Code::invalid_argument,
               "fused: inputs[1] is not in device");
  expect_error(cuda::fused(kProgram, inputs, 2, v.curve, stream), Code::invalid_argument,
               "fused: out is not in device");
  cudaFree(memory);
}

// The data is on the first device.
void check_second_device(Data* data) {
  const Views v(data);
  cudaSetDevice(1);
  cudaStream_t stream = new_stream();
  check_pageable_memory(1, stream);
  expect_error(cuda::apply(Op::sub, 1, v.pixels, v.centred, stream), Code::invalid_argument,
               "other is on CUDA device 0, but the current device is 1");
  if (cudaDeviceEnablePeerAccess(0, 0) == cudaSuccess) {
    queue_calls(v, stream);
    expect_results(data, stream);
  }
  cudaSetDevice(0);
}

// Only the mock runtime can be made to fail.
void check_failed_allocation(const Views& v, cudaStream_t stream) {
  void* fail_next = dlsym(RTLD_DEFAULT, "mock_fail_next_pool_allocation");
  if (fail_next == nullptr) return;
  reinterpret_cast<void (*)(cudaError_t)>(fail_next)(cudaErrorNotSupported);
  expect_error(cuda::apply(Op::dist, v.mean, 1, v.distance, stream), Code::device_failure,
               "allocate scratch memory: operation not supported");
}

}  // namespace

int main(int count, char** arguments) {
  Data host;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) {
    const Views v(&host);
    expect(count < 2 || std::strcmp(arguments[1], "--require-gpu") != 0, "no GPU is required");
    expect_error(cuda::apply(Op::sub, v.pixels, 1, v.centred, nullptr), Code::device_failure,
                 "sub: CUDA could not");
    expect(apply(Op::sub, v.pixels, 1, v.centred).ok() && host.centred[5] == 59,
           "the CPU still works");
    return failures == 0 ? 0 : 1;
  }

  cudaStream_t stream = new_stream();
  void* memory = nullptr;
  if (cudaMalloc(&memory, sizeof(Data)) != cudaSuccess) return 1;
  auto* data = static_cast<Data*>(memory);
  cudaMemcpyAsync(data, &host, sizeof(Data), cudaMemcpyHostToDevice, stream);
  const Views v(data);
  check_graph(data, stream);
  queue_calls(v, stream);
  expect_results(data, stream);
  expect_error(cuda::apply(Op::sub, v.mean, v.mean, v.centred, stream), Code::shape_mismatch,
               "sub: out has shape [2, 3]");
  check_pageable_memory(0, stream);
  check_failed_allocation(v, stream);
  if (devices > 1) check_second_device(data);
  cudaFree(memory);
  return failures == 0 ? 0 : 1;
}
