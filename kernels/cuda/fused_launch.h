// The arguments of the fused kernel: a program, as the instructions of a small machine.
//
// The machine has a register for each operand of an op, which holds a word for each of the thread's
// elements. An op leaves its result in the first. Wherever a value waits, it has the form that its
// dtype is computed_as, so a step that changes no dtype converts nothing.
#pragma once

#include "kernels/cuda/cases.h"
#include "kernels/cuda/describe.h"
#include "kernels/cuda/pack.h"
#include "kernels/program.h"

namespace lanewise::detail::gpu {

// A run is as many neighbouring elements as a pack has words. A thread takes this many, a block's
// worth of runs apart, and a block's share at one time is a chunk.
constexpr int kRuns = 2;

constexpr unsigned kHolderBytes = kThreads * kRuns * kPackBytes;
static_assert(kMaxHeld * kHolderBytes <= 48 << 10, "A block gets no more without asking");

// The codes have no wide gaps, so that one jump through a table decodes an instruction.
enum Opcode : uint16_t {
  kReadRuns,  // + kMaxOperands × dtype + target. From an input whose runs take one load.
  kGather = kReadRuns + kMaxOperands * kRealDTypeCount,  // From any input.
  kNumber,                                               // + target
  kRecall = kNumber + kMaxOperands,                      // + target. From a holder.
  kCopy = kRecall + kMaxOperands,                        // + target. From the first register.
  kConvert = kCopy + kMaxOperands,

  // The rest work on the first register.
  kHold,
  kRoundToHalf,
  kRoundToBFloat16,
  kAddNumber,  // These three save the commonest float32 steps an instruction.
  kMultiplyByNumber,
  kSquare,
  kCompute,  // + the place in kCases.
  kStop = UINT16_MAX,
};

struct alignas(4) Instruction {
  uint16_t code;
  uint8_t target;  // A register.
  uint8_t index;   // Of the slot, number, path, holder or functor.
};

struct Cases {
  constexpr explicit Cases(size_t word_size) {
    for (int signature = 0; signature < kSignatureCount; ++signature) {
      for (int row = 0; row < kRowCount && fits_word(signature, word_size); ++row) {
        if (!has_case(signature, row)) continue;
        places[signature][row] = count;
        signatures[count] = signature;
        rows[count++] = row;
      }
    }
  }

  int count = 0;
  uint8_t signatures[kSignatureCount * kRowCount] = {};
  uint8_t rows[kSignatureCount * kRowCount] = {};
  uint16_t places[kSignatureCount][kRowCount] = {};
};

template <class Word>
inline constexpr Cases kCases(sizeof(Word));

struct FusedTensor {
  DType dtype;
  bool is_packed;  // Each run is contiguous and aligned.
  bool repeats;    // Each run is one aligned element.
  StridedTensor elements;
};

struct FusedLaunch {
  // A step fetches and converts each operand, and computes, rounds and holds its result.
  static_assert(kMaxSteps * (kMaxOperands + 1) <= UINT8_MAX + 1);  // For an Instruction's index.
  static constexpr int kMostInstructions = kMaxSteps * (2 * kMaxOperands + 3);

  // The positions from `begin`, at which a run starts, to `end`.
  void take_positions(uint64_t begin, uint64_t end) {
    first = begin;
    count = end;
    blocks = smaller(pieces(end - begin, kHolderBytes / (wide ? 8 : 4)),
                     reduces ? kMostReducingBlocks : kMostBlocks);
  }

  bool wide;  // Whether words and positions have 64 bits.
  bool reduces;
  unsigned blocks;
  unsigned shared_bytes;
  uint64_t first, count;
  uint8_t output_count;
  uint8_t output_slots[kMaxOutputs];        // The last step's comes first.
  uint8_t output_holders[kMaxOutputs];      // Of the others.
  Instruction code[kMostInstructions + 2];  // A thread reads one past kStop.
  CastSteps paths[kMaxSteps * (kMaxOperands + 1)];
  uint64_t numbers[kMaxSteps * kMaxOperands];
  AnyFunctor functors[kMaxSteps];
  FusedTensor tensors[kFusedSlots];
};

}  // namespace lanewise::detail::gpu
