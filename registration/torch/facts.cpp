// What the Python package asks the library through ctypes. These are not part of the public API.
#include "kernels/cpu/select.h"

extern "C" {

// Empty, unless LANEWISE_CPU names a path that the machine lacks.
[[gnu::visibility("default")]] const char* lanewise_cpu_error() {
  return lanewise::detail::chosen_backend().status().message();
}

[[gnu::visibility("default")]] const char* lanewise_chosen_cpu_path() {
  const auto& chosen = lanewise::detail::chosen_backend();
  return chosen.ok() ? chosen.value()->name : nullptr;
}

// Null after the last.
[[gnu::visibility("default")]] const char* lanewise_available_cpu_path(int index) {
  const auto* backend = lanewise::detail::available_backend(index);
  return backend != nullptr ? backend->name : nullptr;
}
}
