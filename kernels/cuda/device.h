// Runs a planned call on the current CUDA device.
#pragma once

#include "detail/report_words.h"
#include "kernels/device.h"

struct CUstream_st;

namespace lanewise::detail {

// Where a call of two launches borrows device memory, in the order of a stream.
struct ScratchPool {
  Status (*take)(size_t bytes, CUstream_st* stream, void*& scratch);
  void (*give_back)(void* scratch, CUstream_st* stream);
};

// Everything is queued on the stream: nothing waits for the GPU.
class CudaDevice final : public Device {
 public:
  CudaDevice(CUstream_st* stream, ScratchPool pool) : Device(false), stream_(stream), pool_(pool) {}

  // A memory pool of the runtime for each device, which keeps what is given back.
  static ScratchPool stream_pool();

  Status run(const ParsedProgram& program, const Views& views, Sink sink,
             IterationSpace& space) const override;
  Status run(const ParsedProgram& program, const FusedViews& views, Sink sink,
             FusedSpace& space) const;
  Status scatter(const Scatter& job) const override;
  Status fill(void* to, uint8_t byte, int count) const override;
  Status compare(const ComparePlan& plan, lanewise_report* report) const;

  // A kernel that touches other memory leaves the whole process unable to use the GPU.
  static Status check_reachable(const char* argument, const void* data);

 private:
  CUstream_st* stream_;
  ScratchPool pool_;
};

}  // namespace lanewise::detail
