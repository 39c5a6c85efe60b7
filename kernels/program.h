// A checked and planned call of a fused program, as every device runs it.
//
// Note [The same bits]
// Each link has the config that the op would have by itself, and its result is rounded to the dtype
// that the op would store. So fusing changes where a value waits, and never the value.
#pragma once

#include "kernels/kernel_config.h"

namespace lanewise::detail {

constexpr int kMaxInputs = kFusedSlots - 1;
constexpr int kMaxSteps = 32;

// Results that wait at one time for a later step than the next. A GPU has room for this many.
constexpr int kMaxHeld = 6;

// What a step reads.
struct Source {
  enum Kind : uint8_t { input, result, number };

  uint64_t bits;  // Of a number, as one element of its dtype.
  Kind kind;
  uint8_t index;  // Of the input, or of the step.
  DType dtype;    // A real one. That of a number is Scalar's.
};

enum class Action : uint8_t {
  loop,         // That of the config's row.
  cast,         // Nothing but the conversion along the route of kLeft.
  square_root,  // Of kLeft, whose loop dtype is float32 or float64.
};

struct Link {
  Slots inputs() const { return {kLeft, action == Action::loop ? kOpInfos[config.row].inputs : 1}; }
  const Source& source(Slot slot) const { return sources[slot - kLeft]; }

  // The result has this dtype, which it reaches from the loop dtype of kOut's route.
  DType dtype() const { return config.cast_paths[kOut].via; }

  const char* name;     // Of the step.
  Op op;                // That it needs of a selective build.
  KernelConfig config;  // Only numbers count as on the host.
  Source sources[kMaxOperands];
  Action action;
  uint8_t last_reader;  // The last step that reads the result; for the last step, itself.
  int8_t holder;        // Where it waits if that is not the next step, below kMaxHeld; or −1. A
                        // step may be given the holder of a result that it is the last to read.
  bool checks_divisor;  // kRight is an integer result, and on the host a 0 in it is an error.
};

struct Chain {
  // A verdict that is known must not hide an error that a later element would give.
  bool may_stop_early() const {
    for (int index = 0; index < count; ++index) {
      if (links[index].checks_divisor) return false;
    }
    return reduces;
  }

  Link links[kMaxSteps];
  int count;
  int input_count;
  bool reduces;  // Whether the output is one bool, which says if all the last results are true.
};

inline Status refuse_zero_divisor(const Chain& chain, int index) {
  const Link& link = chain.links[index];
  return Status(Code::division_by_zero, "step ", index, " (", link.name,
                "): ZeroDivisionError: integer division by zero: other, the result of step ",
                link.source(kRight).index, ", holds a 0");
}

struct Fusion {
  // The iteration space of the output, and of one input in the slot kLeft.
  void space_of(int input, IterationSpace& narrow) const {
    narrow.count = space.count;
    narrow.rank = space.rank;
    for (int d = 0; d < space.rank; ++d) {
      const auto& dim = space.dims[d];
      narrow.dims[d] = {dim.size, {dim.stride[kOut], dim.stride[1 + input]}};
    }
  }

  Chain chain;
  View views[kFusedSlots];  // The output has the last link's dtype, and is 0-dim if it reduces.
  IterationSpaceOf<kFusedSlots> space;  // It has at least one element.
  bool is_cached;                       // As Sink::cached_memory.
  uint8_t on_host = 0;  // Beside a GPU, a bit for each 0-dim input that only the host can read.
};

}  // namespace lanewise::detail
