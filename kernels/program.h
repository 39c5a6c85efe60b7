// A checked program, as every device takes it. A call of one op is a program of one step.
//
// Note [The same bits]
// Each step has the config that the op would have by itself, and its result is rounded to the dtype
// that the op would store. So fusing changes where a value waits, and never the value.
#pragma once

#include "kernels/functors/reduction.h"
#include "kernels/selected.h"

namespace lanewise::detail {

constexpr int kMaxInputs = kFusedSlots - 1;
constexpr int kMaxSteps = kIsCompact ? 32 : 64;

// A call of no more steps is spared the stack of the longest program.
constexpr int kFewSteps = kMaxSteps / 2;

// Results that wait at one time for a later step than the next. A GPU has room for this many.
constexpr int kMaxHeld = 6;

// Every output but the last step's waits until the end, so that any of them may be an input.
constexpr int kMaxOutputs = kMaxHeld + 1;

using InputSet = UnsignedOfSize<kMaxInputs / 8>;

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
  // The last step that reads the result. For the last step it is that itself, and for any other
  // that is an output, the number of steps.
  uint8_t last_reader = 0;
  // Where the result waits if that is not the next step, below kMaxHeld; or −1. A step may be given
  // the holder of a result that it is the last to read.
  int8_t holder = -1;
  bool checks_divisor =
      false;  // kRight is an integer result, and on the host a 0 in it is an error.
};

// What becomes of a program's results. All zeros is that of an op.
struct Ending {
  int output_count() const { return 1 + more_outputs; }

  uint8_t outputs[kMaxOutputs];  // The step of each.
  uint8_t more_outputs;

  // The last step is then a cast of the operand to its summand_dtype, and gives the only output.
  Reduction reduction;
  DType reduced_dtype;
  bool keeps_dims;
  uint32_t dims;  // As the text has them, with the bit kMaxRank + d for each d. None means all.
};

// It refers to its steps and numbers.
struct ParsedProgram {
  const Step& last() const { return steps[count - 1]; }

  int slot_of_output(int output) const { return output == 0 ? kOut : input_count + output; }
  int slot_count() const { return input_count + ending.output_count(); }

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
  InputSet on_host = 0;  // Beside a GPU, the 0-dim inputs that only the host can read.
  Ending ending{};
};

[[gnu::cold, gnu::noinline]] inline Status refuse_zero_divisor(const ParsedProgram& program,
                                                               int index) {
  return Status(Code::division_by_zero, "step ", index, " (",
                SelectedOp(program.steps[index].op)->name,
                "): ZeroDivisionError: integer division by zero: other, the result of step ",
                program.steps[index].source(kRight).index, ", holds a 0");
}

}  // namespace lanewise::detail
