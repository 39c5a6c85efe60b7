// The kernels for the dispatch keys. Each serves every overload, and takes its arguments boxed.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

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

}  // namespace lanewise::torch_adapter
