// Lanewise's public CUDA API, in the target lanewise::cuda. It needs no torch and no CUDA header.
#pragma once

#include "lanewise.h"

struct CUstream_st;

namespace lanewise::cuda {

using Stream = CUstream_st*;  // cudaStream_t

// Queues `out = op(self, other)` on a stream of the current device, as lanewise::apply computes it.
// The views' data is in memory that this device can reach: its own, managed or pinned memory, a
// peer's once access is enabled, or pageable memory on a system where the device reads that. Their
// sizes and strides are on the host, and are not needed after the return. It never waits for the
// GPU, so a graph can capture it.
//
// Unlike on the CPU, integer division by zero gives 0, and the `out` of allclose and equal may not
// lie within an input. dist and masked_scatter borrow 16 KiB from a memory pool of Lanewise's.
Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             Stream stream, const Options& options = {});
Status apply_unary(Op op, const Operand& self, const MutableView& out, Stream stream,
                   const Options& options = {});
Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, Stream stream, const Options& options = {});

// These queue lanewise::fused and fused_multi as one kernel, on the terms of apply. The text is not
// needed after the return. A reduction takes several, and borrows up to 48 MiB from that pool.
Status fused(const char* program, const View* inputs, int count, const MutableView& out,
             Stream stream);
Status fused_multi(const char* program, const View* inputs, int count, const MutableView* outputs,
                   int output_count, Stream stream);

// Queues lanewise::compare, which writes the report to memory that this device can reach. It
// borrows up to 265 KiB from that pool.
Status compare(const View& actual, const View& expected, Report* report, Stream stream,
               const Tolerance& tolerance = {});

}  // namespace lanewise::cuda
