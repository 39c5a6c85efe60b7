// What the CPU does for each tile of a program.
//
// Note [Staging]
// Vector loops exist only for contiguous and constant operands of one dtype. Most others are
// staged: a tile of it is gathered, repeated, transposed or converted into a small buffer, and the
// same loop runs on that. So code grows as ops × dtypes + dtypes², not as their product.
//
// A tile is `cols` by `rows`. Its columns are a piece of the innermost dimension, and its rows a
// piece of the next. A value in it varies along both, one or neither, and a step computes only as
// many elements as its operands vary over: what depends on a row's mean is computed once for the
// row. Where rows are too short for a vector loop the tile is flat: its columns span one or more
// whole dimensions, whatever varies is staged in full, and the loops see one long row.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/cpu/micro_op.h"
#include "kernels/device.h"

namespace lanewise::detail {

enum Extent : uint8_t { kSingle = 0, kAlongCols = 1, kAlongRows = 2, kWhole = 3 };

// Where some elements of a tile are. It is one word, which is never written in parts: a processor
// stalls when it reads a word back from several stores.
class Value {
 public:
  enum Home : uint8_t {
    tensor,
    buffer,  // Dense, in the thread's arena.
    single,  // One element, beside the arena.
    number,  // In the schedule.
    cell,    // A result that only its own register block reads, a few vectors at a time.
  };

  Value() = default;
  Value(Home home, int index, Extent extent, int size)
      : bits_(home | extent << 3 | __builtin_ctz(size) << 5 | index << 8) {}

  Home home() const { return static_cast<Home>(bits_ & 7); }
  Extent extent() const { return static_cast<Extent>(bits_ >> 3 & 3); }
  int size() const { return 1 << (bits_ >> 5 & 7); }  // Of an element.
  int index() const { return static_cast<int>(bits_ >> 8); }

 private:
  uint16_t bits_;
};

// Of a program's numbers, then a factor for each step, and then its lookup tables and QuantizedOps.
constexpr int kConstantWords = 256;  // An index has 8 bits.

static_assert(kMaxSteps * kMaxOperands <= kConstantWords);

struct Instruction {
  enum Kind : uint8_t {
    copy,  // Gathers, repeats or scatters.
    convert,
    loop,
    find_zero,  // Ends the tile, if a divisor has one.
    micro_op,   // Joins the next register block.
    register_block,
  };

  static constexpr int8_t kAlways = -1;

  union {
    Copy copier;
    Convert converter;
    Loop looper;
    bool (*finder)(const char*, Index);
    void (*runner)(const RegisterBlock&);
    int micro_kind;
  };
  Value to;  // It has the extent that is computed.
  Value from[kMaxOperands];
  Kind kind;
  uint8_t count;  // Of `from`.
  uint8_t step;

  // What stages a broadcast input runs only when that input's tile moves. This is its slot, or kOut
  // for a number, which never moves.
  int8_t guard;
};

// The dimensions of a call, as its tiles take them.
struct TileSpace {
  Index height() const { return dims[span].size; }

  // For a call that reduces.
  bool is_reduced(int d) const { return dims[d].stride[kOut] == 0; }
  bool keeps_any() const { return !is_reduced(order[rank - span]); }

  Index count;
  Index width;  // Elements in the dimensions that the columns cover.
  int span;     // How many those are.
  int rank;     // More than `span`.
  bool flat;
  bool transposes;  // Whether some input lies along the rows.
  // How the tiles are walked, innermost first: 0 for the columns, and each dimension from `span`
  // on.
  uint8_t order[kMaxRank];
  DimOf<kFusedSlots> dims[kMaxRank];
};

struct Tiling {
  Index cols, rows;
  Index count;
  Index grain;  // Tiles that are worth a thread.
  Index pitch;  // Bytes from one buffer to the next.

  // For a reduction: the tiles of a block, and the most outputs. See Note [The order of a
  // reduction].
  Index block = 1, totals = 1;
  Index total_bytes = 0;  // Set aside for those.
};

// Buffers, or single values, in use at one time: gathered inputs and cached ones, results that wait
// when a register block begins, those within it, and what one step stages. A block may also take
// those that the first two leave.
constexpr int kMaxCached = 8;
constexpr int kMaxBuffers = kMaxInputs + (kMaxHeld + 1) + (kMaxHeld + 2) + 5;

// In a register block, a step stores the running value, loads, computes in three micro-ops, rounds
// and stores twice. It has no more other instructions than that.
constexpr int kMicroOpsPerStep = 8;
constexpr int kMaxBlockSteps = 14;

// Elsewhere a step converts each operand twice and repeats two, computes, and converts its result.
// Each input is gathered once, each output scattered, and that of an op converted again.
constexpr int instructions_for(int steps, int tensors) {
  return steps * (2 * kMaxOperands + 4) + tensors + 1;
}

// A thread's arena holds the totals of a reduction with several outputs, the cells and then the
// buffers. Unless the host lends scratch memory, it is on the stack.
constexpr Index kLeastTotalBytes = 3072;
constexpr Index kMostTotalBytes = 8192;
constexpr Index kStackArenaBytes = Index{28} * 1024;
constexpr Index kLentArenaBytes = kScratchBytesPerThread - 64;  // Once it is aligned.

// Whether a call's tensors fit the second-level cache, the last-level one, or neither.
enum class Traffic : uint8_t { small, cached, uncached };

struct Schedule {
  Schedule(const Schedule&) = delete;

  const KernelTable& table;
  ParsedProgram program;
  Sink sink;
  Instruction* instructions;
  uint64_t* numbers;  // Converted.
  int instruction_capacity;
  int instruction_count = 0;
  int buffer_count = 0;
  int cell_count = 0;
  int busy_bytes = 0;  // For each element of the tile, in the buffers that have one for each.
  int widest_busy = 0;
  int widest = 1;  // The largest element that varies along a row.
  unsigned guards = 0;
  Traffic traffic = Traffic::small;
  int paced_elements = 0;  // In a tile, or 0. See Note [Pacing].
  Value results[2];  // What a reduction takes: the last step's result, or for a tally its operands.
  const ReductionLoops* reduction_loops = nullptr;
  ReductionParams reduction;
  TileSpace space;
  Tiling tiling;  // For an arena on the stack.

 protected:
  Schedule(const KernelTable& kernels, const ParsedProgram& steps, Sink to, Instruction* code,
           int capacity, uint64_t* constants)
      : table(kernels),
        program(steps),
        sink(to),
        instructions(code),
        numbers(constants),
        instruction_capacity(capacity) {}

  // The dimensions are in place.
  void make(const View* views);
};

// It keeps references to the table and to what the program refers to, and reads no view's data.
template <int kTensors, int kSteps>
struct SizedSchedule : Schedule {
  SizedSchedule(const KernelTable& kernels, const ParsedProgram& steps,
                const ViewsOf<kTensors>& views, Sink to, const IterationSpaceOf<kTensors>& given)
      : Schedule(kernels, steps, to, code_, instructions_for(kSteps, kTensors), constants_) {
    space.count = given.count;
    space.rank = given.rank;
    for (int d = 0; d < given.rank; ++d) {
      space.dims[d].size = given.dims[d].size;
      for (int slot = 0; slot < kTensors; ++slot)
        space.dims[d].stride[slot] = given.dims[d].stride[slot];
    }
    make(views);
  }

 private:
  Instruction code_[instructions_for(kSteps, kTensors)];
  uint64_t constants_[kSteps == 1 ? kMaxOperands : kConstantWords];
};

template <int kTensors>
struct ScheduleOf : SizedSchedule<kTensors, kTensors == kSlotCount ? 1 : kMaxSteps> {
  using ScheduleOf::SizedSchedule::SizedSchedule;
};

}  // namespace lanewise::detail
