// Where a checked and planned call runs.
#pragma once

#include "kernels/core/iteration_space.h"
#include "kernels/program.h"

namespace lanewise::detail {

// What happens to the results.
enum class Sink : uint8_t {
  memory,
  cached_memory,  // A new or in-place output, whose lines are in the cache when they are written.
  all_true,       // The output is one bool, which says whether every result is true.
  norm,           // The output is one float: the p-norm of the results.
  reduced,        // The program ends in a Reduction, along the dimensions that stretch the output.
  tally,          // There is no loop and no output: compare reads the staged inputs.
};

constexpr bool reduces(Sink sink) { return sink >= Sink::all_true; }

// masked_scatter: where the mask is true, `out` takes the next element of the source.
struct Scatter {
  const View* views;     // out, the mask and self.
  IterationSpace space;  // Of those, in row-major order, with at least one element.
  View source;
  IterationSpace source_space;  // In row-major order, with the source in the slot kLeft.
};

struct ComparePlan;

class Device {
 public:
  // Whether the host can read the tensors, and `run` has finished when it returns.
  bool is_host() const { return is_host_; }

  // Runs one op. The space has at least one element, and may be rearranged. On a device other than
  // the host, the output of Sink::all_true is written before the inputs are read.
  //
  // Each device also has this for FusedViews, and `compare`. Those are not virtual, so that a
  // program that never calls them does not carry them.
  virtual Status run(const ParsedProgram& program, const Views& views, Sink sink,
                     IterationSpace& space) const = 0;

  // The host refuses a source that is too short, before it writes. Elsewhere the elements that it
  // does not reach keep the value of self.
  virtual Status scatter(const Scatter& job) const = 0;

  virtual Status fill(void* to, uint8_t byte, int count) const = 0;

 protected:
  explicit Device(bool is_host) : is_host_(is_host) {}
  ~Device() = default;

 private:
  bool is_host_;
};

}  // namespace lanewise::detail
