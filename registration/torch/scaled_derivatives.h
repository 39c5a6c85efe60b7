// The derivatives whose usual formula has an intermediate that can overflow or underflow where the
// derivative does not. Each multiplies g by the derivative.
#pragma once

#include "registration/torch/derivatives.h"

namespace lanewise::torch_adapter {

Term atan2_by(const Terms& t, int operand);

// `other` may be missing.
Term hypot_by(const Terms& t, const Term& own, const Term& other);

Term pow_by_base(const Terms& t);
Term pow_by_exponent(const Terms& t);
Term addcdiv_by_divisor(const Terms& t);

// By each element of the broadcast operand.
Term dist_by(const Terms& t, int operand);

}  // namespace lanewise::torch_adapter
