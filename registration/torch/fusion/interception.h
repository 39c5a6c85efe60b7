// Sees every op that a fused function calls, and decides what becomes of it.
#pragma once

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter::fusion {

// Once, before the first Recording. The hook says whether the caller is torch's `number / tensor`.
LANEWISE_SHARED void register_interception(bool (*is_in_reflected_division)());

// Sends a call that Lanewise has not taken on to ATen's kernel, with its operands computed.
void run_aten_op(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack);

}  // namespace lanewise::torch_adapter::fusion
