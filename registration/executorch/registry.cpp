// Puts the kernels in ExecuTorch's global registry, which aborts on a name that it has already.
#include <cstring>

#include "lanewise_executorch.h"

namespace lanewise::et {
namespace {

using executorch::runtime::Error;
using executorch::runtime::Kernel;

// The registry has no call that replaces a kernel, but it is a plain mutable array. A name may be
// in it several times, for different dtypes.
Error add_or_replace(const Kernel& ours) {
  bool has_fallback = false;
  for (const Kernel& known : executorch::runtime::get_registered_kernels()) {
    if (std::strcmp(known.name_, ours.name_) != 0) continue;
    const_cast<Kernel&>(known).op_ = ours.op_;
    has_fallback |= known.kernel_key_.is_fallback();
  }
  return has_fallback ? Error::Ok : executorch::runtime::register_kernel(ours);
}

Error register_all(const char* prefix) {
  for (const Kernel& ours : kernels()) {
    if (std::strncmp(ours.name_, prefix, std::strlen(prefix)) != 0) continue;
    if (const Error error = add_or_replace(ours); error != Error::Ok) return error;
  }
  return Error::Ok;
}

}  // namespace

Error register_kernels() { return register_all("lanewise::"); }

Error register_drop_in() { return register_all(""); }

}  // namespace lanewise::et
