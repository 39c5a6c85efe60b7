// How much broadcasting the current thread puts up with.
#pragma once

#include "registration/torch/request.h"

namespace lanewise::torch_adapter {

enum class Policy : uint8_t { allow, warn, strict };

// Returns the one before.
LANEWISE_SHARED Policy exchange_policy(Policy policy);

// By default a warning is torch's. The handler may throw.
LANEWISE_SHARED void set_broadcast_warning_handler(void (*handler)(const std::string& message));

// Warns or raises. Shapes that do not broadcast at all are left to the op.
void check_policy(const Request& request);
void check_policy(const char* op, const char* const* names, const detail::Broadcast& all);

// For the calls that stand in for one which has been checked.
class PolicyPause {
 public:
  PolicyPause() : before_(exchange_policy(Policy::allow)) {}
  ~PolicyPause() { exchange_policy(before_); }
  PolicyPause(const PolicyPause&) = delete;
  PolicyPause& operator=(const PolicyPause&) = delete;

 private:
  Policy before_;
};

}  // namespace lanewise::torch_adapter
