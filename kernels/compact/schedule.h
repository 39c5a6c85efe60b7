// What the compact core works out before it reads any data.
#pragma once

#include "kernels/compact/rows.h"
#include "kernels/cpu/device.h"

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
  ScheduleOf(const KernelTable& /*table*/, const ParsedProgram& steps, const FusedViews& /*views*/,
             Sink sink, FusedSpace& given)
      : program(steps), space(given) {
    if (reduces(sink)) values = group_reduced_dimensions(given, true);
    if (given.rank == 0) given.dims[0] = {1, {}};
    for (const Step* step = steps.steps; step != steps.steps + steps.count; ++step) {
      for (int slot = 0; slot <= SelectedOp(step->config.row).arity(); ++slot) {
        const CastPath path = step->config.cast_paths[slot];
        pitch = larger<Index>(pitch, larger(size_of(path.via), size_of(path.loop)));
      }
    }
  }

  ParsedProgram program;
  const FusedSpace& space;
  Index pitch = 4;   // Bytes for each value that waits. The 16-bit floats compute as float32.
  Index values = 1;  // Of each output.
};

}  // namespace lanewise::detail
