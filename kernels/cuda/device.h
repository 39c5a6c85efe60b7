// Runs a planned call on the current CUDA device.
#pragma once

#include "kernels/device.h"

struct CUstream_st;

namespace lanewise::detail {

// Everything is queued on the stream: nothing waits for the GPU, or allocates.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(CUstream_st* stream) : Device(false), stream_(stream) {}

  Status run(const Recipe& recipe, const View (&views)[kSlotCount], Sink sink,
             Plan& plan) const override;
  Status write_bool(void* to, bool value) const override;

  // A kernel that touches other memory leaves the whole process unable to use the GPU.
  static Status check_reachable(const char* argument, const void* data);

 private:
  CUstream_st* stream_;
};

}  // namespace lanewise::detail
