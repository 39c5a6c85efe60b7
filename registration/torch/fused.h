// lanewise::fused and fused_multi, which run a program over a list of tensors.
#pragma once

#include <torch/library.h>

#include "ops/program_call.h"
#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

class ProgramReading;

void define_fused(torch::Library& library);

// Through the dispatcher.
LANEWISE_SHARED at::Tensor call_fused(at::TensorList inputs, std::string_view program);

// The same results from one op for each step, which autograd, vmap and DTensor can follow.
LANEWISE_SHARED std::vector<at::Tensor> run_step_by_step(at::TensorList inputs,
                                                         std::string_view program);

// The same, given the program as it was read for these inputs.
std::vector<at::Tensor> run_unfused(at::TensorList inputs, std::string_view text,
                                    const ProgramReading& reading);

// The names of the ops and of the dtypes that a selective build needs for the program.
using Names = std::vector<std::string>;
LANEWISE_SHARED std::pair<Names, Names> needs_of(at::TensorList inputs, std::string_view program);

}  // namespace lanewise::torch_adapter
