// The arguments of the fused kernel: a program, as the instructions of a small machine.
//
// The machine has a register for each operand of an op, which holds a word for each of the thread's
// elements. An op leaves its result in the first. Wherever a value waits, it has the form that its
// dtype is computed_as, so a step that changes no dtype converts nothing.
#pragma once

#include <cstddef>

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

// nvcc takes several instructions to read a bit-field.
class Instruction {
 public:
  static constexpr size_t kOperandLimit = 1 << 14;

  Instruction() = default;
  Instruction(uint32_t code, uint32_t target, uint32_t operand)
      : word_(code | target << 16 | operand << 18) {}

  LANEWISE_THREAD int code() const { return static_cast<uint16_t>(word_); }
  LANEWISE_THREAD int target() const { return static_cast<int>(word_ >> 16 & 3); }  // A register.

  // A holder, or where the table has the tensor, number, path or functor.
  LANEWISE_THREAD unsigned operand() const { return word_ >> 18; }

 private:
  uint32_t word_;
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

// A kernel's arguments have one size, and every launch copies them all. So a program fills the
// table from its start, and most go to a kernel that takes only this much of the launch.
constexpr size_t kSmallFusedBytes = 2048;

struct FusedLaunch {
  // A step fetches and converts each operand, and computes, rounds and holds its result. A thread
  // reads one instruction past kStop.
  static constexpr int kMostInstructions = kMaxSteps * (2 * kMaxOperands + 3) + 2;

  // A step has a number for each operand, a path for each and for its result, and a functor.
  static constexpr size_t kEntryAlignment = 8;
  static constexpr size_t kMostOperandBytes =
      kFusedSlots * sizeof(FusedTensor) +
      kMaxSteps * ((2 * kMaxOperands + 1) * kEntryAlignment + sizeof(AnyFunctor));
  static_assert(sizeof(CastSteps) <= kEntryAlignment &&
                kMostOperandBytes <= Instruction::kOperandLimit);

  template <class T>
  LANEWISE_THREAD const T& entry(unsigned offset) const {
    return *reinterpret_cast<const T*>(table + offset);
  }

  bool is_small() const { return offsetof(FusedLaunch, table) + table_bytes <= kSmallFusedBytes; }

  // Of the tensor in the slot kOut, which is the first entry.
  void move_out_to(char* data) { reinterpret_cast<FusedTensor*>(table)->elements.data = data; }

  // The positions from `begin`, at which a run starts, to `end`.
  void take_positions(uint64_t begin, uint64_t end) {
    first = begin;
    count = end;
    blocks = smaller(pieces(end - begin, kHolderBytes / (wide ? 8 : 4)),
                     reduces ? kMostReducingBlocks : kMostBlocks);
  }

  bool wide;  // Whether words and positions have 64 bits, as they do unless it is_small().
  bool reduces;
  unsigned blocks;
  unsigned shared_bytes;
  uint64_t first, count;
  uint8_t output_count;
  uint8_t output_holders[kMaxOutputs];   // Of all but the last step's, which comes first.
  uint16_t output_tensors[kMaxOutputs];  // Offsets into the table, as is `code`.
  uint16_t code;
  uint16_t table_bytes;

  // The tensors, each cut off after its last term; then the other operands; then the instructions.
  alignas(kEntryAlignment) char table[kMostOperandBytes + kMostInstructions * sizeof(Instruction)];
};

constexpr size_t kLargeFusedBytes = sizeof(FusedLaunch);

// The start of a FusedLaunch.
template <size_t kBytes>
struct alignas(FusedLaunch) FusedArguments {
  char bytes[kBytes];
};

template <class Word, size_t kBytes>
struct FusedKernel {};

template <class Body>
void with_fused_kernel(const FusedLaunch& launch, const Body& body) {
  if (!launch.is_small()) return body(FusedKernel<uint64_t, kLargeFusedBytes>());
  if (launch.wide) return body(FusedKernel<uint64_t, kSmallFusedBytes>());
  body(FusedKernel<uint32_t, kSmallFusedBytes>());
}

}  // namespace lanewise::detail::gpu
