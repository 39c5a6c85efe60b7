// The steps of a program that are one op from 8 bits to 8 bits, and run as one loop: each operand
// is dequantized or a number, and the result is quantized, perhaps after a relu or a clamp. The op
// is a sum, a difference, a product, an ordering, or none. The loop keeps each rounding of the
// steps.
#pragma once

#include "kernels/program.h"

namespace lanewise::detail {

struct QuantizedOp {
  // An operand's value is (the float with the bits `flip ^ byte` − offset) × factor.
  struct Side {
    float offset, factor;
  };

  // 2²³, and the sign bit of a signed byte.
  static constexpr uint32_t flip_for(DType dtype) {
    return dtype == DType::int8 ? 0x4b000080 : 0x4b000000;
  }

  // Returns whether the steps from this one on are such an op, with the dequantize steps that it
  // reads. Whether an earlier step reads those too is left to the caller.
  bool read(const ParsedProgram& program, int index);

  // The dequantize steps, each as a bit.
  template <class Steps>
  LANEWISE_ALWAYS_INLINE Steps absorbed() const {
    Steps steps = 0;
    for (const int8_t from : dequantized) steps |= from < 0 ? 0 : Steps{1} << from;
    return steps;
  }

  Side left, right;
  uint32_t flip;
  float inverse;
  int32_t zero_point;
  Params::Limits limits;
  bool multiplies;
  // The steps whose bytes are the operands. A number has −1, and the byte 0.
  int8_t dequantized[2];
  uint8_t last;  // The step that gives the result.
};

LANEWISE_ALWAYS_INLINE float value_of(uint32_t byte, uint32_t flip, QuantizedOp::Side side) {
  return (bit_cast<float>(byte ^ flip) - side.offset) * side.factor;
}

// What a simple quantize step makes of its product. NaN gives the lower limit.
LANEWISE_ALWAYS_INLINE int32_t rounded_within(float y, Params::Limits limits, int32_t zero_point) {
  const auto low = static_cast<float>(limits.low - zero_point);
  const auto high = static_cast<float>(limits.high - zero_point);
  const uint32_t whole = bits_of(smaller(larger(low, y), high) + kRounder) - bits_of(kRounder);
  return static_cast<int32_t>(whole) + zero_point;
}

}  // namespace lanewise::detail
