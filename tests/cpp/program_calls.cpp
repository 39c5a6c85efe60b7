#include "tests/cpp/program_calls.h"

#include "kernels/cpu/device.h"
#include "ops/program_call.h"

namespace lanewise::test {

const int kMostProgramInputs = detail::kMaxInputs;
const int kMostProgramSteps = detail::kMaxSteps;

ProgramResults results_of(std::string_view text, const std::vector<View>& in) {
  ProgramResults results;
  detail::ProgramCall call(in.data(), static_cast<int>(in.size()), results.status);
  if (!call.read(text.data(), text.size())) return results;
  for (int i = 0; i < call.output_count(); ++i) results.dtypes.push_back(call.result_dtype(i));
  int64_t sizes[kMaxRank];
  const Shape shape = call.result_shape(sizes);
  results.shape.assign(shape.sizes, shape.sizes + shape.rank);
  return results;
}

Status fused_with(const detail::KernelTable& table, std::string_view text,
                  const std::vector<View>& in, const std::vector<MutableView>& outs,
                  const Context& context, const Memory* scratch) {
  Status status;
  detail::ProgramCall call(in.data(), static_cast<int>(in.size()), status);
  const detail::CpuDevice device(table, context, scratch);
  const bool passed = call.read(text.data(), text.size()) &&
                      call.check_output_count(static_cast<int>(outs.size())) &&
                      call.check_data(device) && call.run(device, outs.data());
  return passed == status.ok() ? status : Status(Code::device_failure, "the status is wrong");
}

}  // namespace lanewise::test
