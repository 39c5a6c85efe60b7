// A register block takes a few vectors at a time through several cheap float steps. Their running
// value stays in registers, and a bool is a float that is 0 or 1.
#pragma once

#include "kernels/core/iteration_space.h"

namespace lanewise::detail {

// What is done to the running value x. Its operand, if it has one, is y.
struct MicroOp {
  enum Kind : uint8_t {
    none,

    load,
    add,
    multiply,
    subtract,
    subtract_from,
    divide,
    divide_into,
    at_least,
    at_most,
    maximum,
    minimum,
    maximum_number,
    minimum_number,
    copysign,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    // For these four, the next micro-op only holds another operand, z.
    keep_if,                              // z ? x : y
    replace_if,                           // z ? y : x
    multiply_add,                         // x × y + z
    multiply_add_constant,                // The same, if z has one value for each row.
    by_constant = multiply_add_constant,  // Added to any of the above, if y has.

    square = 2 * by_constant + 1,
    reciprocal,
    square_root,
    negate,
    absolute,
    rectify,
    sign,
    floor,
    ceiling,
    round,
    truncate,
    is_zero,
    is_nan,
    is_infinite,
    is_finite,
    round_to_half,
    round_to_bfloat16,  // x is no NaN with low bits, which could carry into its sign.

    // These three are simple steps (see Params), and the next micro-op holds their Params.
    quantize,
    dequantize_uint8,
    dequantize_int8,
    params,

    // Those two, these two and the first three stores convert. Their operand runs along the row.
    load_half,
    load_bfloat16,
    store_byte,  // x is a whole number, of which it keeps the low bits.
    store_half,
    store_bfloat16,  // x is as for round_to_bfloat16.
    store,
    stream,  // A store past the cache, where the address allows it.
  };

  char* data;
  Index step;   // Bytes from one row to the next.
  Index moves;  // All ones if the address follows the column, and otherwise 0.
  int kind;
};

// Note [Prefetching]
// A micro-op reads a kilobyte of one tensor in a burst, and then the memory is idle while others
// compute. So in a large call each micro-op also asks for a few lines ahead in every tensor. That
// halves the time of a long program. Whole bursts of prefetches do not help.
struct Prefetch {
  struct Stream {
    const char* data;  // Ahead of the tile.
    uint8_t slot;
    uint8_t shift;  // From an offset in the widest tensor to one in this.
  };

  Index offset = 0, end = 0;  // In this tile.
  Index pace = 0;             // Bytes for each micro-op.
  int count = 0;
  Stream streams[kFusedSlots];
};

struct RegisterBlock {
  static constexpr Index kBlockBytes = 1024;  // The most that it takes at a time.

  const MicroOp* micro_ops;
  int count;
  Index cols, rows;
  Prefetch* prefetch;
};

}  // namespace lanewise::detail
