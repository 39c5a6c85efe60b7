// What lanewise.export calls through ctypes.
#include <algorithm>
#include <vector>

#include "lanewise_executorch.h"

namespace {

using executorch::runtime::get_registered_kernels;
using executorch::runtime::Kernel;

std::vector<Kernel> before_drop_in;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void lanewise_register_kernels() { lanewise::et::register_kernels(); }

void lanewise_begin_drop_in() {
  before_drop_in.assign(get_registered_kernels().begin(), get_registered_kernels().end());
  lanewise::et::register_drop_in();
}

// Kernels that the registry lacked stay, since it has no way to remove one.
void lanewise_end_drop_in() {
  std::copy(before_drop_in.begin(), before_drop_in.end(),
            const_cast<Kernel*>(get_registered_kernels().begin()));
}
}
#pragma GCC visibility pop
