// What quantize and dequantize ask of their arguments, and how they choose their loop.
#pragma once

#include "ops/promotion.h"

namespace lanewise::detail {

// The result's dtype, if the op takes these dtypes.
[[nodiscard]] bool check_quantized_dtypes(SelectedOp op, const Operands& operands,
                                          const Options& options, DType& result, Status& status);

// Checks the limits and a scale that is a number, and fills in the config.
[[nodiscard]] bool configure_quantization(SelectedOp op, const Operands& operands,
                                          const Options& options, DType result,
                                          KernelConfig& config, Status& status);

// Whether each element of a tensor that the host can read is positive and finite.
[[nodiscard]] bool check_scales(const View& scales, Status& status);

}  // namespace lanewise::detail
