// Keeps track of where a program's values are, and brings each to where a step needs it. See
// Note [Staging].
#pragma once

#include "kernels/cpu/emitter.h"

namespace lanewise::detail {

// Whether an operand has one value for each row of a loop over this extent.
inline bool is_constant(Extent operand, Extent loop) {
  return (operand & (loop == kAlongRows ? kAlongRows : kAlongCols)) == 0;
}

// For the one step of an op, much of this is known beforehand.
template <bool kIsOp>
class Stager : public Emitter {
 public:
  Stager(const View* views, Schedule& schedule)
      : Emitter(schedule), program_(schedule.program), views_(views) {
    for (int input = 0; input < program_.input_count; ++input)
      inputs_[input] = {tensor(1 + input, views[1 + input].dtype), {}, false, 0};
    for (int index = 0; index < step_count(); ++index) {
      Extent extent = kSingle;
      for (const Slot slot : step(index).config.inputs()) {
        const Source& source = step(index).source(slot);
        extent = static_cast<Extent>(extent | extent_of(source));
        if (is(source, Source::input)) ++inputs_[source.index].reads;
      }
      extents_[index] = extent;
      output_slots_[index] = kNoOutput;
    }
    if (reduces(s_.sink)) {
      // Each element counts, however often its value is repeated.
      extents_[step_count() - 1] = extent_of_tile();
      return;
    }
    for (int output = 0; output < output_count(); ++output) {
      const int slot = program_.slot_of_output(output);
      output_slots_[program_.ending.outputs[output]] = static_cast<int8_t>(slot);
      s_.widest = larger(s_.widest, size_of(views[slot].dtype));
    }
  }

  Schedule& schedule() const { return s_; }
  const Step& step(int index) const { return program_.steps[kIsOp ? 0 : index]; }
  int step_count() const { return kIsOp ? 1 : program_.count; }
  bool is_last(int index) const { return kIsOp || index + 1 == step_count(); }
  static bool is(const Source& source, Source::Kind kind) {
    return kIsOp ? kind == Source::input : source.kind == kind;
  }

  Extent extent_of(int index) const { return extents_[index]; }
  Extent extent_of(const Source& source) const {
    if (is(source, Source::number)) return kSingle;
    return is(source, Source::input) ? inputs_[source.index].in_memory.extent()
                                     : extents_[source.index];
  }

  bool is_read_once(const Source& source) const {
    return is(source, Source::input) && inputs_[source.index].reads == 1;
  }

  static constexpr int8_t kNoOutput = -1;
  int output_slot_of(int index) const { return output_slots_[index]; }

  // That of an op's output may differ from its step's.
  DType stored_dtype_of(int index) const {
    return output_slots_[index] == kNoOutput ? step(index).dtype()
                                             : views_[output_slots_[index]].dtype;
  }

  Value& result_of(int index) { return results_[index]; }

  // Converts an operand along the path. Unless the reader takes strides it is then contiguous, and
  // unless `repeats` is kSingle it is repeated for a loop over that extent.
  LANEWISE_ALWAYS_INLINE Held stage(const Source& source, CastPath path, bool takes_strides,
                                    Extent repeats = kSingle) {
    if (is(source, Source::number)) {
      const Value number =
          add_number(source.index, program_.numbers[source.index], source.dtype, path);
      return repeats == kSingle
                 ? Held{number}
                 : transform({number, false, kOut}, path.loop, {path.loop, path.loop}, repeats);
    }
    const bool is_ready = repeats == kSingle && source.dtype == path.via && path.via == path.loop;
    Held x;
    if (is(source, Source::result)) {
      x.value = results_[source.index];
    } else {
      Input& input = inputs_[source.index];
      x.value = (is_ready && takes_strides) || is_contiguous(input.in_memory) ? input.in_memory
                                                                              : gather(input);
      if (!is_ready) x.guard = guard_of(1 + source.index);
    }
    return is_ready ? x : transform(x, source.dtype, path, repeats);
  }

  Value add_number(int index, uint64_t bits, DType dtype, CastPath path) {
    uint64_t& number = s_.numbers[index] = bits;
    for (const DType next : {path.via, path.loop}) {
      if (next == dtype) continue;
      const uint64_t before = number;
      s_.table.converter(std::exchange(dtype, next), next)(
          reinterpret_cast<char*>(&number), reinterpret_cast<const char*>(&before), 1);
    }
    return {Value::number, index, kSingle, size_of(dtype)};
  }

  // Where a step writes. Its final write goes to its output, if it has one and can.
  Value target(int index, DType dtype, bool is_final, bool takes_strides = false) {
    const Extent extent = extents_[index];
    if (is_final && output_slots_[index] != kNoOutput && extent == extent_of_tile()) {
      const Value out = output_of(index);
      if (is_last(index) ? takes_strides || is_contiguous(out)
                         : is_contiguous(out) && !may_be_read_after(index, views_[out.index()]))
        return out;
    }
    return allocate(extent, size_of(dtype));
  }

  // For an op that casts. If it changes no bit, gathers its input straight into the output. Long
  // contiguous rows are left to the converter, which calls memmove for each.
  bool copy_input() {
    constexpr Index kLongRowBytes = 1024;
    const Value input = inputs_[step(0).source(kLeft).index].in_memory;
    const DType dtype = step(0).source(kLeft).dtype;
    if (reduces(s_.sink) || s_.space.transposes || dtype == DType::boolean ||
        dtype != step(0).dtype() || dtype != stored_dtype_of(0) ||
        (is_contiguous(input) && is_contiguous(output_of(0)) &&
         input.extent() == extent_of_tile() &&
         (s_.space.height() == 1 || s_.space.width * input.size() >= kLongRowBytes)))
      return false;
    copy(results_[0] = output_of(0), {input});
    return true;
  }

  // After the last step: writes the results that are not in their outputs yet.
  void store_outputs() {
    for (int output = 0; output < output_count(); ++output) {
      const int index = kIsOp ? 0 : program_.ending.outputs[output];
      if (results_[index].home() != Value::tensor) copy(output_of(index), {results_[index]});
    }
  }

 private:
  struct Input {
    Value in_memory, gathered;
    bool is_gathered;
    int reads;
  };

  int output_count() const { return kIsOp ? 1 : program_.ending.output_count(); }

  Value output_of(int index) const {
    return {Value::tensor, output_slots_[index], extent_of_tile(), size_of(stored_dtype_of(index))};
  }

  // Whether the output is an input of a later step. A plan has no data, and so it always may be.
  bool may_be_read_after(int index, const View& out) const {
    while (++index < step_count()) {
      for (const Slot slot : step(index).config.inputs()) {
        const Source& source = step(index).source(slot);
        if (is(source, Source::input) && views_[1 + source.index].data == out.data) return true;
      }
    }
    return false;
  }

  // The slot of an input that is the same in several tiles.
  int8_t guard_of(int slot) const {
    if (s_.space.count <= kFewestElements) return Instruction::kAlways;
    for (int d = 0; d < s_.space.rank; ++d) {
      if (s_.space.dims[d].stride[slot] == 0 && s_.space.dims[d].size > 1)
        return static_cast<int8_t>(slot);
    }
    return Instruction::kAlways;
  }

  // An input is gathered once for all its readers.
  Value gather(Input& input) {
    if (!std::exchange(input.is_gathered, true)) {
      const int8_t guard = guard_of(input.in_memory.index());
      input.gathered =
          allocate(input.in_memory.extent(), input.in_memory.size(), guard != Instruction::kAlways);
      copy(input.gathered, {input.in_memory, false, guard});
    }
    return input.gathered;
  }

  // Converts a value along the path, and then repeats it for a loop over an extent other than
  // kSingle.
  Held transform(Held x, DType dtype, CastPath path, Extent loop) {
    int left =
        (dtype != path.via ? 1 : 0) + (path.via != path.loop ? 1 : 0) + (loop != kSingle ? 1 : 0);
    if (x.guard != Instruction::kAlways &&
        cached_count_++ >= smaller(kMaxCached, kMaxInputs - program_.input_count))
      x.guard = Instruction::kAlways;
    const auto next = [&](Extent extent, DType to) -> Held {
      const bool stays = --left == 0 && x.guard != Instruction::kAlways;
      return {allocate(extent, size_of(to), stays), !stays, x.guard};
    };
    for (const DType to : {path.via, path.loop}) {
      if (to == dtype) continue;
      const Held converted = next(x.value.extent(), to);
      convert(converted.value, to, x, std::exchange(dtype, to));
      x = converted;
    }
    if (loop == kSingle) return x;
    const bool needs_one_row = loop == kWhole && x.value.extent() == kSingle && !s_.space.flat;
    const Held repeated = next(needs_one_row ? kAlongCols : loop, dtype);
    copy(repeated.value, x);
    return repeated;
  }

  const ParsedProgram& program_;
  const View* views_;
  int cached_count_ = 0;
  Input inputs_[kMaxInputs];
  Extent extents_[kMaxSteps];
  int8_t output_slots_[kMaxSteps];
  Value results_[kMaxSteps];
};

}  // namespace lanewise::detail
