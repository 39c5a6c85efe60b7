// The kernels for the dispatch keys. Each serves every overload, and takes its arguments boxed.
#pragma once

#include <torch/library.h>

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

// On all but the first two, a kernel only says which argument it cannot take.
inline constexpr c10::DispatchKey kBackendKeys[] = {c10::DispatchKey::CPU,
                                                    c10::DispatchKey::CUDA,
                                                    c10::DispatchKey::SparseCPU,
                                                    c10::DispatchKey::SparseCUDA,
                                                    c10::DispatchKey::SparseCsrCPU,
                                                    c10::DispatchKey::SparseCsrCUDA,
                                                    c10::DispatchKey::QuantizedCPU,
                                                    c10::DispatchKey::QuantizedCUDA,
                                                    c10::DispatchKey::MkldnnCPU,
                                                    c10::DispatchKey::NestedTensorCPU,
                                                    c10::DispatchKey::NestedTensorCUDA};

using Kernel = void (*)(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);

void run_on_backend(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);
void run_on_meta(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);
void run_with_autograd(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);
void run_batched(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);

// An out or in-place form as its functional twin and a copy. This is what lets torch.compile and
// torch.export, which refuse a custom op that returns its own argument, take those forms.
void run_as_functional(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);

void run_and_bump_version(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack);

// Null where ATen's op is left alone.
Kernel cuda_autocast_of(Op op);

// compare is no row of the op table, and has kernels of its own.
void define_compare(torch::Library& library);

}  // namespace lanewise::torch_adapter
