// What an op asks of its dtypes and options. These checks read no tensor's data or sizes, so they
// also serve calls whose shapes are symbolic.
#pragma once

#include "ops/promotion.h"

namespace lanewise::detail {

Status check_dtype(const char* argument, DType dtype);

// The result's dtype, if the op takes these dtypes.
Status check_dtypes(Op op, const Operands& operands, DType default_float, DType& result);

// Checks the options and the operands that are numbers, and sets the recipe's row and parameters.
Status check_options(Op op, const Operands& operands, const Options& options, DType result,
                     Recipe& recipe);

Status check_out_dtype(Op op, DType result, DType out);

// Whether a number that is to be stored, and not computed with, is within the dtype's range.
Status check_fits(const char* argument, Scalar number, DType dtype);

}  // namespace lanewise::detail
