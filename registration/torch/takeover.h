// Makes ATen's own ops run our kernels.
#pragma once

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

// For the whole process. The first call registers the kernels; later ones are safe while other
// threads call torch.
LANEWISE_SHARED void set_takeover(bool on);

struct Tally {
  std::string op;
  uint64_t taken, left;
};

// Of the ATen ops that have been called.
LANEWISE_SHARED std::vector<Tally> takeover_tallies();
LANEWISE_SHARED void clear_takeover_tallies();

}  // namespace lanewise::torch_adapter
