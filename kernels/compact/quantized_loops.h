// The loops for quantized steps, which take any strides.
#pragma once

#include "kernels/cpu/kernel_table.h"
#include "kernels/quantized_op.h"

namespace lanewise::detail::compact {

// It may swap the operands.
void run_quantized_op(QuantizedOp& op, Rows& rows);

// The first row of a simple step (see Params) that is no part of such an op.
void quantize(const Params& params, const Rows& rows);
void dequantize(const Params& params, DType from, const Rows& rows);

// Each byte of `left` is the index of its result.
void look_up(const uint8_t* table, const Rows& rows);

}  // namespace lanewise::detail::compact
