// Schedules the runs of steps that one loop from bytes to bytes can stand in for: a lookup, or a
// QuantizedOp.
#pragma once

#include "kernels/cpu/stager.h"
#include "kernels/lookup.h"
#include "kernels/quantized_op.h"

namespace lanewise::detail {

class QuantizedSteps {
 public:
  // Returns where the next run starts from this step on, or else the number of steps.
  int find(const Schedule& schedule, int from);

  // Schedules that run, and returns its last step.
  int add(Stager<false>& stager);

 private:
  bool find_lookup_at(const Schedule& schedule);
  bool find_op_at(const ParsedProgram& program);
  Value take_words(int count);

  int first_ = -1;
  int free_word_ = 0;  // Among the schedule's constants.
  Lookup lookup_;      // Unless it is the op.
  QuantizedOp op_;
};

}  // namespace lanewise::detail
