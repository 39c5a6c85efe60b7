// Programs on a chosen CPU path. The limits differ between the cores, and with them the layout of a
// ProgramCall, so program_calls.cpp is compiled once for each.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/cpu/kernel_table.h"
#include "lanewise.h"

namespace lanewise::test {

extern const int kMostProgramInputs, kMostProgramSteps;

// What reading a program tells.
struct ProgramResults {
  Status status;
  std::vector<DType> dtypes;
  std::vector<int64_t> shape;
};

ProgramResults results_of(std::string_view text, const std::vector<View>& in);

Status fused_with(const detail::KernelTable& table, std::string_view text,
                  const std::vector<View>& in, const std::vector<MutableView>& outs,
                  const Context& context, const Memory* scratch);

}  // namespace lanewise::test
