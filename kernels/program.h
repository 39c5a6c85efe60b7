// A checked program, as every device takes it. A call of one op is a program of one step.
//
// Note [The same bits]
// Each step has the config that the op would have by itself, and its result is rounded to the dtype
// that the op would store. So fusing changes where a value waits, and never the value.
#pragma once

#include "kernels/selected.h"

namespace lanewise::detail {

constexpr int kMaxInputs = kFusedSlots - 1;
constexpr int kMaxSteps = 32;
constexpr int kMaxNumbers = kMaxSteps * (kMaxOperands - 1);  // Some operand of a step is a tensor.

// Results that wait at one time for a later step than the next. A GPU has room for this many.
constexpr int kMaxHeld = 6;

// What a step reads.
struct Source {
  enum Kind : uint8_t { input, result, number };

  bool is(const Source& other) const { return kind == other.kind && index == other.index; }

  Kind kind;
  uint8_t index;
  DType dtype;  // That of a number is Scalar's.
};

struct Step {
  const Source& source(Slot slot) const { return sources[slot - kLeft]; }

  // The result has this dtype, which it reaches from the loop's.
  DType dtype() const { return config.cast_paths[kOut].via; }

  KernelConfig config;
  Op op;  // As it was called. The config may have another row.
  Source sources[kMaxOperands] = {};
  uint8_t last_reader = 0;  // The last step that reads the result; for the last step, itself.
  // Where the result waits if that is not the next step, below kMaxHeld; or −1. A step may be given
  // the holder of a result that it is the last to read.
  int8_t holder = -1;
  bool checks_divisor =
      false;  // kRight is an integer result, and on the host a 0 in it is an error.
};

// It refers to its steps and numbers.
struct ParsedProgram {
  const Step& last() const { return steps[count - 1]; }

  // A verdict that is known must not hide an error that a later element would give.
  bool may_stop_early() const {
    for (int index = 0; index < count; ++index) {
      if (steps[index].checks_divisor) return false;
    }
    return true;
  }

  const Step* steps;
  const uint64_t* numbers;  // Each as one element of its dtype.
  uint8_t count;
  uint8_t input_count;
  uint8_t number_count = 0;
  uint8_t on_host = 0;  // Beside a GPU, a bit for each 0-dim input that only the host can read.
};

[[gnu::cold]] inline Status refuse_zero_divisor(const ParsedProgram& program, int index) {
  return Status(Code::division_by_zero, "step ", index, " (",
                SelectedOp(program.steps[index].op)->name,
                "): ZeroDivisionError: integer division by zero: other, the result of step ",
                program.steps[index].source(kRight).index, ", holds a 0");
}

}  // namespace lanewise::detail
