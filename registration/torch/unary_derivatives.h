// The derivatives of the ops of one operand that take more than two steps. Each is one fused pass,
// which for the 16-bit floats computes in float32.
#pragma once

#include "registration/torch/derivatives.h"

namespace lanewise::torch_adapter {

Term reciprocal_by(const Terms& t);
Term rsqrt_by(const Terms& t);
Term relu_by(const Terms& t);
Term log1p_by(const Terms& t);
Term sin_by(const Terms& t);
Term cos_by(const Terms& t);
Term erf_by(const Terms& t);
Term silu_by(const Terms& t);
Term gelu_by(const Terms& t);
Term gelu_tanh_by(const Terms& t);

// Where the result is near its limit, it no longer shows the derivative. So these three use the
// operand, unless that has been overwritten since.
Term expm1_by(const Terms& t);
Term tanh_by(const Terms& t);
Term sigmoid_by(const Terms& t);

}  // namespace lanewise::torch_adapter
