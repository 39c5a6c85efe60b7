// Cuts pending values into programs. It serves code that is running and graphs that are stored.
//
// A program starts as all the pending steps behind one value that is wanted. What cannot be a step
// of it is computed first. Other wanted values join it if they share steps or inputs with it, and a
// step that something else needs becomes another output, unless it is cheaper to compute again.
#pragma once

#include <c10/util/FunctionRef.h>

#include "kernels/program.h"
#include "registration/torch/fusion/graph.h"

namespace lanewise::torch_adapter::fusion {

// The parts of one program, or a cat whose operands are stored.
struct Group {
  at::DimVector shape;                // What its inputs broadcast to.
  c10::SmallVector<Node*, 16> steps;  // Each after its operands, and at its `index`.
  c10::SmallVector<const Operand*, detail::kMaxInputs> inputs;
  c10::SmallVector<Node*, detail::kMaxOutputs> outputs;
  const char* ended_by = "";
};

// Of a program.
struct Limits {
  size_t inputs = detail::kMaxInputs, steps = detail::kMaxSteps;
};

// Computes the first `count` roots, and those of the others that can join their programs. Each has
// its reason. `run` has to mark a group's outputs as stored.
LANEWISE_SHARED void partition(std::vector<NodePtr> roots, size_t count, Limits limits,
                               c10::function_ref<void(const Group&)> run);

}  // namespace lanewise::torch_adapter::fusion
