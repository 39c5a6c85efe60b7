// Makes ATen's own ops run our kernels.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

// For the whole process. The first call registers the kernels; later ones are safe while other
// threads call torch.
LANEWISE_SHARED void set_takeover(bool on);

// Lanewise's overload with the arguments of this ATen op, or null.
const Overload* twin_of(const c10::OperatorHandle& op);

// The common reasons to leave a call alone, found without the cost of an exception.
bool seems_covered(const Request& request);

// A call that fails here has changed nothing, so ATen can make it or raise its own error.
bool try_to_take(const Overload& ours, c10::Stack& stack);

// What is left of a call's keys. While torch traces, its Python dispatcher has kernels of its own
// among them.
inline c10::DispatchKeySet below(c10::DispatchKey key, c10::DispatchKeySet keys) {
  return keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key)
                    .add(c10::DispatchKey::PythonDispatcher);
}

// See Note [Switching under running threads].
void set_skipped(const c10::OperatorHandle& op, c10::DispatchKey key, bool is_skipped);

struct Tally {
  std::string op;
  uint64_t taken, left;
};

// Of the ATen ops that have been called.
LANEWISE_SHARED std::vector<Tally> takeover_tallies();
LANEWISE_SHARED void clear_takeover_tallies();

}  // namespace lanewise::torch_adapter
