// What an op asks of its dtypes and options. These checks read no tensor's data or sizes, so they
// also serve calls whose shapes are symbolic. See Note [One Status for a call].
#pragma once

#include "ops/promotion.h"

namespace lanewise::detail {

// Whether the op exists in this build, and takes this many operands. The other checks count on it.
[[nodiscard]] bool check_op(Op op, const Operands& operands, Status& status);

// Puts the op's name in front of an error.
void name_error(Op op, Status& status);

// The result's dtype, if the op takes these dtypes.
[[nodiscard]] bool check_dtypes(SelectedOp op, const Operands& operands, const Options& options,
                                DType& result, Status& status);

// Checks the options and the operands that are numbers, and sets the config's row and parameters.
// For a quantization it also chooses the casts.
[[nodiscard]] bool check_options(SelectedOp op, const Operands& operands, const Options& options,
                                 DType result, KernelConfig& config, Status& status);

[[nodiscard]] LANEWISE_ALWAYS_INLINE bool check_tolerance(const char* name, const double& value,
                                                          Status& status) {
  return bits_of(value) <= bits_of(kInfinity) || size_bits(value) == 0 ||
         fail(status, Code::invalid_argument, "% must be greater than or equal to zero, but is %",
              name, value);
}

// Whether a tensor's dtype exists in this build.
[[nodiscard]] bool check_dtype(const char* argument, DType dtype, Status& status);

bool refuse_dtype(const char* argument, DType dtype, Status& status);

[[nodiscard]] bool check_out_dtype(SelectedOp op, DType result, DType out, Status& status);

// Whether a number that is to be stored, and not computed with, is within the dtype's range.
[[nodiscard]] bool check_fits(const char* argument, const Scalar& number, DType dtype,
                              Status& status);

// mul gives the bits of pow. It is quicker, and pow has no loops for 16-bit floats.
LANEWISE_ALWAYS_INLINE bool is_square(SelectedOp op, const Operands& operands, DType result) {
  return op.is(Op::pow) && (selected::is_16_bit_float(result) || selected::Ops::has(Op::mul)) &&
         !operands[0]->is_scalar() && is_float(operands[0]->dtype()) && operands[1]->is_scalar() &&
         value_of(*operands[1]).to<double>() == 2;
}

}  // namespace lanewise::detail
