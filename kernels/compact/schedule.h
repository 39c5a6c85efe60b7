// What the compact core works out before it reads any data.
#pragma once

#include "kernels/compact/rows.h"
#include "kernels/cpu/device.h"
#include "kernels/lookup.h"

namespace lanewise::detail {
namespace compact {

// The conversions between a tensor's memory and the loop, in the order in which they run.
struct Feed {
  // Returns whether there are any.
  LANEWISE_ALWAYS_INLINE bool set(DType from, DType via, DType to) {
    if (!selected::kHasOneCastPath && via != from && via != to) {
      first = converter_for(from, via);
      from = via;
    }
    if (from != to) last = converter_for(from, to);
    return from != to;
  }

  [[gnu::noinline]] void convert(const StridedRow& to, const StridedRow& through,
                                 const StridedRow& from, Index count) const {
    if (first != nullptr) first(through, from, count);
    if (last != nullptr) last(to, first != nullptr ? through : from, count);
  }

  Convert first = nullptr;
  Convert last = nullptr;
  Index pitch = 0;  // Bytes of the buffer for each element; 0 if it needs none.
};

// Each run costs as much as a dozen elements, so a short row gives way to a longer dimension.
template <class Space>
[[gnu::noinline]] void lengthen_runs(Space& space) {
  auto& row = space.dims[0];
  for (auto* dim = &row + 1; dim < &row + space.rank && row.size < 16; ++dim) {
    if (dim->size <= row.size) continue;
    std::swap(row.size, dim->size);
    std::swap(row.stride, dim->stride);
  }
}

}  // namespace compact

// Each keeps references to the space and to what the program refers to.

template <>
struct ScheduleOf<kSlotCount> {
  ScheduleOf(const KernelTable& table, const ParsedProgram& program, const Views& views, Sink sink,
             IterationSpace& given);

  bool casts() const { return selected::Ops::has(Op::copy) && cast != nullptr; }

  compact::Arguments arguments;
  const IterationSpace& space;
  Index pitches = 0;         // Of all feeds.
  bool stages_rows = false;  // Whether more than single values go through the buffer.
  compact::Loop loop = nullptr;
  const compact::DenseLoops* dense = nullptr;
  compact::Convert cast = nullptr;  // For copy, which has no loop.
  compact::Feed feeds[kSlotCount];
};

template <>
struct ScheduleOf<kFusedSlots> {
  ScheduleOf(const KernelTable& table, const ParsedProgram& steps, const FusedViews& views,
             Sink sink, FusedSpace& given);

  ParsedProgram program;
  const FusedSpace& space;
  Index values = 1;  // Of each output.

  // Steps, each as a bit: those at which a QuantizedOp starts, and the dequantize steps within one.
  uint32_t quantized_ops = 0, absorbed = 0;
  Lookup lookup;
  bool has_table_per_row = false;

  // Bytes for each value that waits, in the lookup's steps and in the others.
  uint8_t lookup_pitch = 1, pitch = 1;
  uint8_t holders = 0;
  bool writes_out = false;   // Whether the last step writes the output itself.
  bool is_one_loop = false;  // Then no value waits at all.
};

}  // namespace lanewise::detail
