// How much broadcasting the current thread puts up with.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

struct Policy {
  enum Level : uint8_t { allow, warn, strict };

  Level level = allow;
  bool checks_libraries = true;
};

// Returns the one before.
LANEWISE_SHARED Policy exchange_policy(Policy policy);

// What only Python knows. By default a warning is torch's, and no call is a library's.
struct PolicyHooks {
  void (*warn)(const std::string& message);  // It may throw.
  bool (*is_library_call)();
};

// Before any thread has a policy.
LANEWISE_SHARED void set_policy_hooks(PolicyHooks hooks);

// Warns or raises. Shapes that do not broadcast at all are left to the op.
void check_policy(const Request& request);
void check_policy(const char* op, const char* const* names, const detail::Broadcast& all);

// For the calls that stand in for one which has been checked.
class PolicyPause {
 public:
  PolicyPause() : before_(exchange_policy({})) {}
  ~PolicyPause() { exchange_policy(before_); }
  PolicyPause(const PolicyPause&) = delete;
  PolicyPause& operator=(const PolicyPause&) = delete;

 private:
  Policy before_;
};

}  // namespace lanewise::torch_adapter
