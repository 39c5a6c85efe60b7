// What every kernel does: read its arguments, resize `out`, run the op, and report a failure.
#pragma once

#include <executorch/runtime/kernel/kernel_runtime_context.h>

#include "registration/executorch/request.h"

namespace lanewise::et {

using executorch::runtime::KernelRuntimeContext;

// A failure is logged and set in the context, and leaves `out` with its shape and values.
void invoke(KernelRuntimeContext& context, Op op, KernelKind form, Arguments arguments,
            EValue& out);

// The same as the runtime calls it: `out` is on the stack twice, as an argument and as the result.
// `event` names the call in a profile. A drop-in kernel passes its own name, and then a call with
// dtypes that Lanewise lacks for the op goes on to the kernel that it replaced.
void invoke_boxed(KernelRuntimeContext& context, Op op, KernelKind form, const char* event,
                  Arguments stack, const char* drop_in = nullptr);
void compare_boxed(KernelRuntimeContext& context, Arguments stack);
void fused_boxed(KernelRuntimeContext& context, Arguments stack);
void fused_multi_boxed(KernelRuntimeContext& context, Arguments stack);

}  // namespace lanewise::et
