// Calls the public CUDA API with no torch. It has no test framework, which GPU machines may lack.
// Without a GPU it checks that the API says so.
#include <cuda_runtime_api.h>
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

}  // namespace

int main() {
  const int64_t image[] = {2, 3};
  const int64_t channels[] = {3};
  Data host;
  const View host_pixels{host.pixels, DType::uint8, image};

  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) {
    const MutableView out{host.centred, DType::float32, image};
    expect_error(cuda::apply(Op::sub, host_pixels, 1, out, nullptr), Code::device_failure,
                 "sub: CUDA could not");
    expect(apply(Op::sub, host_pixels, 1, out).ok() && host.centred[5] == 59,
           "the CPU still works");
    return failures == 0 ? 0 : 1;
  }

  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  if (cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0) != cudaSuccess ||
      cudaMalloc(&memory, sizeof(Data)) != cudaSuccess) {
    return 1;
  }
  auto* data = static_cast<Data*>(memory);
  cudaMemcpyAsync(data, &host, sizeof(Data), cudaMemcpyHostToDevice, stream);
  const View pixels{data->pixels, DType::uint8, image};
  const View mean{data->mean, DType::float32, channels};
  const MutableView centred{data->centred, DType::float32, image};

  expect_error(cuda::apply(Op::sub, host_pixels, mean, centred, stream), Code::invalid_argument,
               "sub: self is not in device");
  expect_error(cuda::apply(Op::sub, mean, mean, centred, stream), Code::shape_mismatch,
               "sub: out has shape [2, 3]");
  if (devices > 1) {
    cudaSetDevice(1);
    expect_error(cuda::apply(Op::sub, 1, pixels, centred, stream), Code::invalid_argument,
                 "other is on CUDA device 0, but the current device is 1");
    cudaSetDevice(0);
  }

  Status status = cuda::apply(Op::sub, pixels, mean, centred, stream);
  expect(status.ok(), "queues sub", status);
  status = cuda::apply(Op::allclose, centred, pixels, {&data->same, DType::boolean}, stream);
  expect(status.ok(), "queues allclose", status);
  expect_error(cuda::compare(centred, pixels, &host.report, stream), Code::invalid_argument,
               "compare: report is not in device");
  status = cuda::compare(centred, pixels, &data->report, stream, Tolerance::asymmetric(0, 2));
  expect(status.ok(), "queues compare", status);
  const MutableView distance{&data->distance, DType::float32};
  status = cuda::apply(Op::dist, mean, 1.5, distance, stream);
  expect(status.ok(), "queues dist", status);
  status = cuda::apply_ternary(Op::affine, distance, distance, 1, distance, stream);
  expect(status.ok(), "queues affine", status);
  const char* program = "1 float32; pow x0 2; mul 3 t0; mul 4 x1; sub t1 t2; add t3 5";
  const MutableView curve{data->curve, DType::float32, image};
  const View misplaced[] = {mean, host_pixels};
  expect_error(cuda::fused(program, misplaced, 2, curve, stream), Code::invalid_argument,
               "fused: inputs[1] is not in device");
  const View inputs[] = {mean, pixels};
  expect_error(cuda::fused(program, inputs, 2, {host.curve, DType::float32, image}, stream),
               Code::invalid_argument, "fused: out is not in device");
  status = cuda::fused(program, inputs, 2, curve, stream);
  expect(status.ok(), "queues fused", status);
  cudaMemcpyAsync(&host, data, sizeof(Data), cudaMemcpyDeviceToHost, stream);
  expect(cudaStreamSynchronize(stream) == cudaSuccess, "the kernels ran");
  expect(host.centred[0] == 8.5F && host.centred[5] == 56.5F && !host.same, "the results");
  expect(host.distance > 5.999F && host.distance < 6.001F, "the distance");
  expect(host.curve[0] == -28.25F && host.curve[5] == -198.25F, "the fused results");
  expect(host.report.mismatches == 4 && host.report.smallest_atol == 3.5, "the report");
  cudaFree(memory);
  return failures == 0 ? 0 : 1;
}
