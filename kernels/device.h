// Where a checked and planned call runs.
#pragma once

#include "kernels/core/plan.h"
#include "kernels/math/recipe.h"

namespace lanewise::detail {

// What happens to the results.
enum class Sink : uint8_t {
  memory,
  cached_memory,  // A new or in-place output, whose lines are in the cache when they are written.
  all_true,       // The output is one bool, which says whether every result is true.
};

class Device {
 public:
  // Whether the host can read the tensors, and `run` has finished when it returns.
  bool is_host() const { return is_host_; }

  // The plan has at least one element, and may be rearranged. On a device other than the host, the
  // output of Sink::all_true is written before the inputs are read.
  virtual Status run(const Recipe& recipe, const View (&views)[kSlotCount], Sink sink,
                     Plan& plan) const = 0;

  virtual Status write_bool(void* to, bool value) const = 0;

 protected:
  explicit Device(bool is_host) : is_host_(is_host) {}
  ~Device() = default;

 private:
  bool is_host_;
};

}  // namespace lanewise::detail
