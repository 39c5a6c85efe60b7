// Finds the steps of a program that the compact core has a quicker way to run.
#include "kernels/compact/schedule.h"
#include "kernels/quantized_op.h"

namespace lanewise::detail {
namespace {

using ProgramSchedule = ScheduleOf<kFusedSlots>;

// A table has to serve this many elements.
constexpr Index kLeastLookups = Index{2} * kTableEntries;

// Returns the steps that are left, as bits.
uint32_t find_quantized_ops(ProgramSchedule& s) {
  uint32_t left = 0;
  uint32_t read = 0;
  for (int index = 0, end = 0; index < s.program.count; ++index) {
    const Step& step = s.program.steps[index];
    uint32_t operands = 0;
    for (int i = 0; i < SelectedOp(step.config.row).arity(); ++i) {
      if (step.sources[i].kind == Source::result) operands |= 1U << step.sources[i].index;
    }
    if (QuantizedOp op; index >= end && (operands & read) == 0 && op.read(s.program, index)) {
      s.quantized_ops |= 1U << index;
      s.absorbed |= op.absorbed<uint32_t>();
      end = op.last + 1;
    }
    if (index >= end) left |= 1U << index;
    read |= operands;
  }
  return left & ~s.absorbed;
}

// The widest value of these steps, in which the 16-bit floats are float32; or 1 if there are none.
uint8_t pitch_of(const ParsedProgram& program, uint32_t steps) {
  int pitch = 1;
  for (int index = 0; index < program.count; ++index) {
    const KernelConfig& config = program.steps[index].config;
    for (int slot = 0; holds(steps, index) && slot <= SelectedOp(config.row).arity(); ++slot) {
      const CastPath path = config.cast_paths[slot];
      pitch = larger(larger(pitch, 4), larger(size_of(path.via), size_of(path.loop)));
    }
  }
  return pitch;
}

constexpr uint32_t steps_in(Lookup lookup) { return (2U << lookup.last) - (1U << lookup.first); }

// Takes the first that spares some step its loop, or two QuantizedOps theirs.
bool choose_lookup(ProgramSchedule& s, uint32_t left, InputSet constants) {
  for (int first = 0; first < s.program.count; ++first) {
    const Lookup found = find_lookup(s.program, first, s.program.count, constants);
    if (!found.exists() || !holds(left | s.absorbed, first)) continue;
    const uint32_t ops = s.quantized_ops & steps_in(found);
    if ((left & steps_in(found)) == 0 && (ops & (ops - 1)) == 0) continue;
    s.lookup = found;
    return true;
  }
  return false;
}

// The inputs that do not vary along the first dimensions.
InputSet constant_along(const ProgramSchedule& s, int count) {
  unsigned varying = 0;
  for (int d = 0; d < count; ++d) {
    for (int input = 0; input < s.program.input_count; ++input)
      varying |= s.space.dims[d].stride[1 + input] != 0 ? 1U << input : 0;
  }
  return static_cast<InputSet>(~varying);
}

// Failing one table for all, a long row may have its own. That serves a formula per channel.
void choose_lookup(ProgramSchedule& s, uint32_t left) {
  if (choose_lookup(s, left, constant_along(s, s.space.rank))) return;
  s.has_table_per_row =
      s.space.dims[0].size >= kLeastLookups && choose_lookup(s, left, constant_along(s, 1));
}

}  // namespace

ScheduleOf<kFusedSlots>::ScheduleOf(const KernelTable& /*table*/, const ParsedProgram& steps,
                                    const FusedViews& /*views*/, Sink sink, FusedSpace& given)
    : program(steps), space(given), writes_out(!reduces(sink) && steps.ending.more_outputs == 0) {
  if (reduces(sink)) values = group_reduced_dimensions(given, true);
  for (int d = given.rank; d < 2; ++d) given.dims[d] = {1, {}};
  if (!reduces(sink)) compact::lengthen_runs(given);
  const uint32_t left = selected::kHasQuantization ? find_quantized_ops(*this) : UINT32_MAX;
  pitch = lookup_pitch = pitch_of(steps, left);
  for (int index = 0; index < steps.count; ++index)
    holders = larger<int>(holders, steps.steps[index].holder + 1);
  if constexpr (selected::kHasQuantization) {
    // Beside a loop for float64, the stack has no room for a table.
    if (!reduces(sink) && given.count >= kLeastLookups && pitch < 8) choose_lookup(*this, left);
    const uint32_t others = lookup.exists() ? ~steps_in(lookup) : UINT32_MAX;
    const uint32_t ops = quantized_ops & others;
    pitch = pitch_of(steps, left & others);
    is_one_loop = writes_out && pitch == 1 && (lookup.exists() ? ops : ops & (ops - 1)) == 0;
  }
}

}  // namespace lanewise::detail
