// Lanewise's kernels for ExecuTorch. Linking them registers nothing, so they cannot clash with
// another kernel library.
//
// The two functions that register may be called any number of times, once the other libraries have
// registered and while no other thread uses the registry. That must have room for what they add.
#pragma once

#include <executorch/runtime/kernel/operator_registry.h>

#pragma GCC visibility push(default)
namespace lanewise::et {

// Adds the lanewise:: ops to ExecuTorch's registry.
executorch::runtime::Error register_kernels();

// The same, and the aten:: kernels that Lanewise covers take the place of the registered ones, for
// every method that is loaded from now on.
executorch::runtime::Error register_drop_in();

// All those kernels, for one method: pass them to load_method as `kernel_registry`. That needs no
// registration.
executorch::runtime::Span<const executorch::runtime::Kernel> kernels();

}  // namespace lanewise::et
#pragma GCC visibility pop
