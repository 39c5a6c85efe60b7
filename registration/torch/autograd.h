// The ops have no derivatives. Their results still join the graph, so that backward raises instead
// of silently giving no gradient.
#pragma once

#include <torch/library.h>

namespace lanewise::torch_adapter {

void register_autograd(torch::Library& library, const char* name, bool gives_bool);

}  // namespace lanewise::torch_adapter
