// What one CPU path supplies: tables of small loops, compiled for its instruction set.
#pragma once

#include <array>

#include "kernels/core/bits.h"
#include "kernels/math/table.h"

namespace lanewise::detail {

// Rows of contiguous elements. Steps lead from one row to the next, in bytes.
struct Rows {
  char* out;
  const char* left;
  const char* right;
  Index out_step, left_step, right_step;
  Index cols, rows;
  bool streams;  // Whether to write past the cache. It needs `out` to be aligned to its elements.
};

// Which operand has one value for each row instead of `cols`. In a loop over 16-bit floats that
// value is a float32.
enum class Constant : uint8_t { neither, left, right };

// `out` may be an operand exactly. It holds bools, or else the left operand's dtype.
using Loop = void (*)(const Rows&, const Params&);
using LoopsOfSignature = std::array<Loop, 3>;  // By Constant.
using LoopTable = std::array<std::array<LoopsOfSignature, kSignatureCount>, kRowCount>;

// Converts contiguous elements. None leads to a lower category, such as float to integer.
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

struct Movers {
  Copy copy[4];  // For elements of 1, 2, 4 and 8 bytes.

  // Makes streamed results visible to other threads.
  void (*fence)();

  bool (*all_true)(const char* bools, Index count);
};

struct Backend {
  const char* name;
  const LoopTable* loops;
  const ConvertTable* converters;
  const Movers* movers;

  // A call that moves more would push its own output out of the last cache, so it streams.
  Index streaming_bytes;
};

}  // namespace lanewise::detail

// Each path defines these in a namespace of its own.
#define LANEWISE_DECLARE_PATH(path)      \
  namespace lanewise::detail::path {     \
  extern const LoopTable kLoops;         \
  extern const ConvertTable kConverters; \
  extern const Movers kMovers;           \
  }
