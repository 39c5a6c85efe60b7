// What one CPU path supplies: tables of small loops, compiled for its instruction set.
#pragma once

#include <array>

#include "kernels/core/bits.h"
#include "kernels/math/table.h"

namespace lanewise::detail {

// Where a tile of one tensor lies.
struct Place {
  char* data;
  Index stride;  // Bytes from one element of a row to the next.
  Index step;    // Bytes from one row to the next.
};

struct Rows {
  Place out, left, right;
  Index cols, rows;
  bool
      streams;  // Whether the loop may write past the cache. `out` must be aligned to its elements.
};

// How a loop reaches the elements of a row.
enum class Access : uint8_t {
  contiguous,
  // That operand has one value for each row. In a loop over 16-bit floats it is a float32.
  left_constant,
  right_constant,
  // Any strides, for the output too. It is mostly scalar code, and not every signature has it.
  strided,
};

// `out` may be an operand exactly. It holds bools, or else the left operand's dtype.
using Loop = void (*)(const Rows&, const Params&);
using LoopsOfSignature = std::array<Loop, 4>;  // By Access.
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
