// Writes programs. See docs/programs.md.
#pragma once

#include "registration/torch/fusion/partitioner.h"

namespace lanewise::torch_adapter::fusion {

// Whether a program can hold it.
bool is_writable(const Scalar& number);

// Empty if all have their defaults, and none if one is not writable.
std::optional<std::string> text_of_options(Op op, const Options& options);

std::string text_of(const Group& group, DType default_float);

}  // namespace lanewise::torch_adapter::fusion
