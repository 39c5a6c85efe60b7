// What the drop-in kernels need of ExecuTorch's registry.
#pragma once

#include <executorch/runtime/kernel/operator_registry.h>

namespace lanewise::et {

// The kernel that would run without the drop-in kernel of this name, or null.
executorch::runtime::OpFunction replaced_kernel(const char* name);

}  // namespace lanewise::et
