// The start of every plan, and the run of one that is a single call of a loop.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "lanewise.h"

namespace lanewise {
namespace detail {

// The compact core's shortcut past the general checks and the executor, which take several times
// the instructions of a small op.
struct OneLoop {
  struct Input {
    uint8_t place;     // Among the pointers that run is given.
    uint8_t offset;    // Of its Place in the Rows.
    uint8_t low_bits;  // Those that are 0 in an aligned address.
    bool is_like_out;  // So that it may be the output.
    size_t reach;  // It meets the output if it starts at most so far before that one's last byte.
  };

  Rows rows;  // Only numbers have their data here.
  void (*loop)(const Rows& rows);
  // Of the output. If the plan is more than one loop, no address has these bits all 0.
  size_t low_bits = SIZE_MAX;
  size_t last_byte;
  const Input* end;
  Input inputs[kSlotCount - 1];
  uint64_t numbers[kSlotCount];
};

}  // namespace detail

class Plan {
 public:
  // Through a pointer, so that a program that prepares only ops does not carry the rest.
  Status (*run)(const Plan& plan, const void* const* inputs, int count, void* const* outputs,
                const Context& context, const Memory& scratch);
  int given_count, output_count;
  std::array<detail::OneLoop, detail::kIsCompact ? 1 : 0> one_loop{};
};

namespace detail {

// Like the fast path, it runs the call, or returns false and leaves it to run_in_general.
LANEWISE_ALWAYS_INLINE bool ran_one_loop(const Plan* plan, const void* const* inputs, int count,
                                         void* const* outputs, int output_count) {
  if (!kIsCompact || plan == nullptr || inputs == nullptr || outputs == nullptr ||
      output_count != 1 || count != plan->given_count)
    return false;
  const OneLoop& one = plan->one_loop[0];
  Rows rows = one.rows;
  rows.out.data = static_cast<char*>(outputs[0]);
  const auto to = reinterpret_cast<uintptr_t>(rows.out.data);
  if (to == 0 || (to & one.low_bits) != 0) return false;
  const uintptr_t last = to + one.last_byte;
  const OneLoop::Input* const end = one.end;
  const OneLoop::Input* in = one.inputs;
  do {
    const void* data = inputs[in->place];
    const auto from = reinterpret_cast<uintptr_t>(data);
    if (from == 0 || (from & in->low_bits) != 0 ||
        (last - from <= in->reach && !(from == to && in->is_like_out)))
      return false;
    reinterpret_cast<Place*>(reinterpret_cast<char*>(&rows) + in->offset)->data =
        static_cast<char*>(const_cast<void*>(data));
  } while (++in != end);
  one.loop(rows);
  return true;
}

Status run_in_general(const Plan* plan, const void* const* inputs, int count, void* const* outputs,
                      int output_count, const Context& context, const Memory& scratch);

}  // namespace detail
}  // namespace lanewise
