// What the compact core works out before it reads any data.
#pragma once

#include "kernels/compact/loops.h"
#include "kernels/cpu/device.h"

namespace lanewise::detail {
namespace compact {

// The conversions between a tensor's memory and the loop, in the order in which they run.
struct Feed {
  Feed() = default;

  Feed(DType from, DType via, DType to) {
    if (via != from && via != to) {
      first = converter_for(from, via);
      from = via;
    }
    if (from != to) last = converter_for(from, to);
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

  compact::Arguments arguments;
  const IterationSpace& space;
  Index piece = PTRDIFF_MAX;  // The most elements that the buffer holds.
  compact::Loop loop = nullptr;
  compact::Convert cast = nullptr;  // For copy, which has no loop.
  compact::Feed feeds[kSlotCount];
};

template <>
struct ScheduleOf<kFusedSlots> {
  ScheduleOf(const KernelTable& /*table*/, const ParsedProgram& steps, const FusedViews& /*views*/,
             Sink /*sink*/, FusedSpace& given)
      : program(steps), space(given) {
    if (given.rank == 0) given.dims[0] = {1, {}};
  }

  ParsedProgram program;
  const FusedSpace& space;
};

}  // namespace lanewise::detail
