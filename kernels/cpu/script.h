// What the CPU does for each tile of a fused program. See Note [Staging], which this generalizes.
//
// A tile is `cols` by `rows`, and a value in it varies along both, one or neither. A step computes
// only as many elements as its operands vary over, so what depends on a row's mean is computed once
// for the row. Where rows are too short for a vector loop the tile is flat: every input that varies
// is staged in full, and the steps see one long row.
//
// Consecutive steps of + − × ÷ on one kind of float make a relay, which stores a result only if a
// later step than the next needs it.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/program.h"

namespace lanewise::detail {

enum Extent : uint8_t { kSingle = 0, kAlongCols = 1, kAlongRows = 2, kWhole = 3 };

constexpr Index kArenaBytes = Index{120} * 1024;

// Values are numbered: first the inputs, then the results.
constexpr int kMaxValues = kMaxInputs + kMaxSteps;

// How a step gets one operand into the loop's dtype and layout.
struct Use {
  int value;  // −1 for a number.
  Extent extent;
  int convert_count;
  Convert converts[2];
  Index sizes[3];   // Of an element as it is stored, and after each conversion.
  Copy spread;      // For an operand that is constant along a row, where the loop cannot take that.
  uint64_t number;  // Converted.
};

struct Line {
  Extent extent;
  int use_count;
  Use uses[kMaxOperands];
  Access access;
  Loop loop;
  Convert unary;  // In place of a loop.
  bool (*has_zero)(const char*, Index);
  Convert finish;  // From the loop's dtype to the result's, if they differ.
  Index loop_size, size;
  int buffer;  // −1 for a result that stays within a relay, or goes straight to the output.

  int last_in_relay;         // The line's own index, if it is in none.
  int first_leg, leg_count;  // Of the relay that begins here.
};

// A MicroOp, before a tile gives it an address.
struct Handover {
  uint8_t kind;
  uint8_t line;
  int8_t operand;  // −1 for the line's result.
  int8_t cell;     // For a result that only its own relay reads, where each block leaves it; or −1.
};

constexpr int kMaxLegs = 3 * kMaxSteps;
constexpr int kCellCount = kMaxHeld + 1;

// How a tensor's tile is reached.
struct Port {
  Extent extent;
  Index size;
  Copy copy;  // Null where its memory serves as it is.
  int buffer;
};

struct Script {
  // Buffers that any step may use. They come after those that hold values.
  enum Scratch : uint8_t { kForOperands = 0, kSpare = kMaxOperands, kForLoop, kScratchCount };

  bool flat;
  bool streams;
  Index cols, rows;
  Index tile_count;
  Index grain;
  Index buffer_bytes;
  int buffer_count;  // Without the scratch ones.
  Port ports[kFusedSlots];
  Line lines[kMaxSteps];
  Handover micro_ops[kMaxLegs];
};

// Reorders the iteration space's dimensions, and pads them to two.
void make_script(const KernelTable& table, Fusion& fusion, Script& script);

}  // namespace lanewise::detail
