// Puts the kernels in ExecuTorch's global registry, which aborts on a name that it has already.
#include "registration/executorch/registry.h"

#include <cstring>

#include "lanewise_executorch.h"
#include "registration/executorch/aten_list.h"
#include "registration/executorch/decomposed.h"

namespace lanewise::et {
namespace {

using executorch::runtime::Error;
using executorch::runtime::Kernel;
using executorch::runtime::OpFunction;

#define LANEWISE_COUNT(...) +1  // NOLINT(bugprone-macro-parentheses)
constexpr size_t kMostDropIns = 2 /* casts */ LANEWISE_FOR_EACH_ATEN_KERNEL(LANEWISE_COUNT)
    LANEWISE_FOR_EACH_DECOMPOSED_KERNEL(LANEWISE_COUNT);

// What register_drop_in has overwritten. The drop-in kernels are the last of kernels().
OpFunction overwritten[kMostDropIns];

OpFunction* overwritten_by(const Kernel& ours) {
  const auto from_end = static_cast<size_t>(kernels().end() - 1 - &ours);
  return from_end < kMostDropIns ? &overwritten[from_end] : nullptr;
}

// Whether it is another library's kernel for every dtype of that op.
bool is_others_fallback(const Kernel& known, const Kernel& ours) {
  return known.op_ != ours.op_ && known.kernel_key_.is_fallback() &&
         std::strcmp(known.name_, ours.name_) == 0;
}

// The registry has no call that replaces a kernel, but it is a plain mutable array. A name may be
// in it several times, for different dtypes.
Error add_or_replace(const Kernel& ours) {
  bool has_fallback = false;
  for (const Kernel& known : executorch::runtime::get_registered_kernels()) {
    if (std::strcmp(known.name_, ours.name_) != 0) continue;
    OpFunction* before = overwritten_by(ours);
    if (before != nullptr && is_others_fallback(known, ours)) *before = known.op_;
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

OpFunction replaced_kernel(const char* name) {
  for (const Kernel& ours : kernels()) {
    if (std::strcmp(ours.name_, name) != 0) continue;
    if (const OpFunction before = *overwritten_by(ours)) return before;
    // A method that was given kernels() leaves the registry as it is.
    for (const Kernel& known : executorch::runtime::get_registered_kernels()) {
      if (is_others_fallback(known, ours)) return known.op_;
    }
  }
  return nullptr;
}

Error register_kernels() { return register_all("lanewise::"); }

Error register_drop_in() { return register_all(""); }

}  // namespace lanewise::et
