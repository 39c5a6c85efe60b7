// What one CPU path supplies: tables of small loops, compiled for its instruction set.
#pragma once

#include <array>

#include "kernels/core/bits.h"
#include "kernels/cpu/compare_kernels.h"
#include "kernels/op_info.h"

namespace lanewise::detail {

constexpr Index kCacheLine = 64;

// Where a tile of one tensor lies.
struct Place {
  char* data;
  Index stride;  // Bytes from one element of a row to the next.
  Index step;    // Bytes from one row to the next.
};

struct Rows {
  LANEWISE_ALWAYS_INLINE Place& operator[](int slot) {
    return *reinterpret_cast<Place*>(reinterpret_cast<char*>(this) + slot * sizeof(Place));
  }
  LANEWISE_ALWAYS_INLINE const Place& operator[](int slot) const {
    return const_cast<Rows&>(*this)[slot];
  }

  Place out, left, right, third;
  Index cols, rows;

  // Whether the loop may write past the cache. `out` must be aligned to its elements.
  bool streams;
};

// How a loop reaches the elements of a row.
enum class Access : uint8_t {
  contiguous,
  // That operand has one value for each row. In a loop over 16-bit floats it is a float32.
  left_constant,
  right_constant,
  // Any strides, for the output too. It is mostly scalar code, and not every signature has it.
  strided,
  // A loop of three operands has these, and `contiguous` and `right_constant`.
  third_constant,
  last_two_constant,
};

constexpr bool is_constant_in(Access access, Slot slot) {
  if (access == Access::last_two_constant) return slot >= kRight;
  if (slot == kThird) return access == Access::third_constant;
  return slot != kOut && access == (slot == kLeft ? Access::left_constant : Access::right_constant);
}

// The loop for operands of which these have one value for each row. Any other such is repeated.
constexpr Access access_for(int arity, bool left, bool right, bool third) {
  if (arity == 3 && third) return right ? Access::last_two_constant : Access::third_constant;
  if (arity > 1 && right) return Access::right_constant;
  return arity == 2 && left ? Access::left_constant : Access::contiguous;
}

// `out` may be an operand exactly. Its type is OutOf.
using Loop = void (*)(const Rows&, const Params&);
using LoopsOfSignature = std::array<Loop, 6>;  // By Access.
using LoopsOfRows = std::array<LoopsOfSignature, kRowCount>;

// The loops are compiled in parts. Signatures that can share code have elements of one size, and so
// are in one part; the complex and mixed ones make the last.
constexpr int kLoopPartCount = 5;
using LoopPart = std::array<const LoopsOfRows*, kSignatureCount>;

constexpr int part_of_signature(int signature) {
  return signature >= kRealDTypeCount ? kLoopPartCount - 1
                                      : __builtin_ctz(size_of(static_cast<DType>(signature)));
}

// Converts contiguous elements.
using Convert = void (*)(char* to, const char* from, Index count);
using ConvertTable = std::array<std::array<Convert, kDTypeCount>, kDTypeCount>;  // [from][to]

// A two-dimensional copy between any strides, in bytes. The two sides do not overlap.
struct Block {
  char* to;
  const char* from;
  Index to_col, to_row, from_col, from_row;
  Index cols, rows;
};
using Copy = void (*)(const Block&);

struct CopyKernels {
  Copy copy[5];  // For elements of 1, 2, 4, 8 and 16 bytes.

  // Makes streamed results visible to other threads.
  void (*fence)();
};

// One contiguous row of masked_scatter, which takes at most `available` elements from `source`.
struct Spread {
  char* out;
  const char *mask, *self, *source;
  Index count, available;
};

struct ReductionParams;
struct RegisterBlock;

// The loops of one reduction of one dtype. Totals and values are contiguous along a row, and the
// totals are `out` unless it says otherwise. A step of 0 gives every row the same totals.
struct ReductionLoops {
  using Loop = void (*)(const Rows&, const ReductionParams&);

  int total_size;
  Loop start;   // Sets one row of totals.
  Loop across;  // Adds each row of values to one total.
  Loop down;    // Adds each value to the total of its column.
  Loop join;    // Joins each row of totals in `left` to the one row of `out`.
  Loop finish;  // Writes the results of one row of totals in `left`.
};

struct ReductionTable {
  ReductionLoops greatest[4];      // For elements of 1, 2, 4 and 8 bytes.
  ReductionLoops integer_sums[2];  // For bool and int64.
  ReductionLoops float_sums[2];    // For float32 and float64, as the next is.
  ReductionLoops norms[2];
};

// For float32 and float64.
using RegisterBlockLoops = std::array<void (*)(const RegisterBlock&), 2>;

struct QuantizedLoops {
  // By whether the QuantizedOp that `third` points to multiplies, and whether `right` is constant.
  Loop ops[2][2];

  // Each byte of `left` is the index of its result, in the table that `right` points to.
  Loop look_up;
};

// Of some floats' size_bits. `least` leaves out zeros, unless there is nothing else.
struct SizeBitsRange {
  uint64_t least, most;
  bool has_zero;
};

// The loops that are no op of the table. Each function takes one contiguous row.
struct Scans {
  Index (*count_true)(const char* bools, Index count);

  // For floats of 2, 4 and 8 bytes.
  SizeBitsRange (*size_bits_range[3])(const char* floats, Index count);

  // For elements of 1, 2, 4 and 8 bytes. Returns how many it took.
  Index (*spread[4])(const Spread&);

  // For integers of the same sizes.
  bool (*has_zero[4])(const char* integers, Index count);

  const ReductionTable* reductions;
  const RegisterBlockLoops* register_blocks;
  const QuantizedLoops* quantized;
};

struct KernelTable {
  const LoopsOfSignature& loops_of(int row, Signature signature) const {
    const int index = index_of(signature);
    return (*(*loops[index])[index])[row];
  }

  Convert converter(DType from, DType to) const {
    return (*converters)[static_cast<int>(from)][static_cast<int>(to)];
  }

  const char* name;
  std::array<const LoopPart*, kIsCompact ? 1 : kSignatureCount> loops;  // Each signature's part.
  const ConvertTable* converters;
  const CopyKernels* copy_kernels;
  const Scans* scans;
  const CompareKernelTable* compare_kernels;

  // A call that moves more would push its own output out of the last cache, so it streams.
  Index (*streaming_bytes)();
};

}  // namespace lanewise::detail

// Each path defines these in a namespace of its own.
#define LANEWISE_DECLARE_ISA(path)                                       \
  namespace lanewise::detail::path {                                     \
  extern const LoopPart kLoops1, kLoops2, kLoops4, kLoops8, kMixedLoops; \
  extern const LoopPart kNativeLoops2; /* Only on 64-bit Arm. */         \
  extern const ConvertTable kConverters;                                 \
  extern const CopyKernels kCopyKernels;                                 \
  extern const Scans kScans;                                             \
  extern const ReductionTable kReductions;                               \
  extern const RegisterBlockLoops kRegisterBlocks;                       \
  extern const QuantizedLoops kQuantizedLoops;                           \
  extern const CompareKernelTable kCompareKernels;                       \
  }
