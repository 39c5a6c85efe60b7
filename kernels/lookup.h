// Steps that follow from one 8-bit value have only 256 results, which a lookup table can hold.
#pragma once

#include "kernels/program.h"

namespace lanewise::detail {

constexpr int kTableEntries = 256;

constexpr bool is_byte(DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; }

// Consecutive steps, of which only the last is read by any other. Its result has one byte.
struct Lookup {
  static constexpr uint8_t kNone = UINT8_MAX;

  bool exists() const { return first != kNone; }

  uint8_t first = kNone, last = 0;
  Source key{Source::number, 0, {}};
};

// The longest that starts at `first` and ends before `end`. Beside its key it may read numbers, and
// the inputs in `constants`.
inline Lookup find_lookup(const ParsedProgram& program, int first, int end, Set constants = 0) {
  Lookup found;
  for (int index = first, reach = 0; index < end; ++index) {
    const Step& step = program.steps[index];
    const SelectedOp op(step.config.row);
    if (op.has(kDivides)) break;  // A key that never occurs could make a divisor 0.
    for (const Source* source = step.sources; source != step.sources + op.arity(); ++source) {
      if (source->kind == Source::number ||
          (source->kind == Source::input ? holds(constants, source->index)
                                         : source->index >= first))
        continue;
      if (found.key.kind == Source::number && is_byte(source->dtype)) found.key = *source;
      if (!source->is(found.key)) return found;
    }
    if (reach <= index && size_of(step.dtype()) == 1 && found.key.kind != Source::number) {
      found.first = first;
      found.last = index;
    }
    reach = larger<int>(reach, step.last_reader);
  }
  return found;
}

}  // namespace lanewise::detail
