#include "kernels/cpu/schedule.h"

#include <cstdlib>

#include "kernels/cpu/emitter.h"

namespace lanewise::detail {
namespace {

using Held = Emitter::Held;

// Past this many elements a strided call waits for memory, not for instructions.
constexpr Index kMemoryBoundCount = Index{1} << 18;

// Whether an operand has one value for each row of a loop over this extent.
bool is_constant(Extent operand, Extent loop) {
  return (operand & (loop == kAlongRows ? kAlongRows : kAlongCols)) == 0;
}

// The micro-op that applies an op's right operand to its left, or `load` if there is none.
MicroOp::Kind micro_op_of(Op op) {
  switch (op) {
    case Op::add:
      return MicroOp::add;
    case Op::sub:
    case Op::rsub:
      return MicroOp::subtract;
    case Op::mul:
      return MicroOp::multiply;
    case Op::div:
      return MicroOp::divide;
    case Op::square:
      return MicroOp::square;
    case Op::reciprocal:
      return MicroOp::reciprocal;
    case Op::neg:
      return MicroOp::negate;
    default:
      return MicroOp::load;
  }
}

// Turns each step into instructions. For the one step of an op, much of this is known beforehand.
template <bool kIsOp>
class Scheduler {
 public:
  Scheduler(const View* views, Schedule& schedule)
      : s_(schedule),
        program_(schedule.program),
        emitter_(schedule),
        out_dtype_(views[kOut].dtype),
        out_(Value::tensor, kOut, emitter_.extent_of_tile(), size_of(out_dtype_)) {
    for (int input = 0; input < program_.input_count; ++input) {
      inputs_[input] = {emitter_.tensor(1 + input, views[1 + input].dtype), {}, false, 0};
    }
    if (!reduces(s_.sink)) s_.widest = larger(s_.widest, out_.size());
    for (int index = 0; index < step_count(); ++index) {
      Extent extent = kSingle;
      for (const Slot slot : step(index).config.inputs()) {
        const Source& source = step(index).source(slot);
        extent = static_cast<Extent>(extent | extent_of(source));
        if (is(source, Source::input)) ++inputs_[source.index].reads;
      }
      extents_[index] = extent;
    }
    // These two count each element, however often its value is repeated.
    if (s_.sink == Sink::norm || s_.sink == Sink::tally) extents_[0] = out_.extent();
  }

  void schedule() {
    for (int first = 0, last = 0; first < step_count(); first = last + 1) {
      last = end_of_register_block(first);
      last > first ? add_register_block(first, last) : add_step(first);
      for (int index = 0; index < last; ++index) {
        const int reader = step(index).last_reader;
        if (first <= reader && reader <= last) emitter_.release(results_[index]);
      }
    }
    if (s_.sink == Sink::tally) return;
    const Value result = results_[step_count() - 1];
    if (!reduces(s_.sink) && result.home() != Value::tensor) emitter_.copy(out_, {result});
    s_.results[0] = result;
  }

 private:
  struct Input {
    Value in_memory, gathered;
    bool is_gathered;
    int reads;
  };

  const Step& step(int index) const { return program_.steps[kIsOp ? 0 : index]; }
  int step_count() const { return kIsOp ? 1 : program_.count; }
  static bool is(const Source& source, Source::Kind kind) {
    return kIsOp ? kind == Source::input : source.kind == kind;
  }
  bool is_last(int index) const { return kIsOp || index + 1 == step_count(); }

  Extent extent_of(const Source& source) const {
    if (is(source, Source::number)) return kSingle;
    return is(source, Source::input) ? inputs_[source.index].in_memory.extent()
                                     : extents_[source.index];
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
      input.gathered = emitter_.allocate(input.in_memory.extent(), input.in_memory.size(),
                                         guard != Instruction::kAlways);
      emitter_.copy(input.gathered, {input.in_memory, false, guard});
    }
    return input.gathered;
  }

  Value add_number(const Source& source, CastPath path) {
    uint64_t& number = s_.numbers[source.index] = program_.numbers[source.index];
    DType dtype = source.dtype;
    for (const DType next : {path.via, path.loop}) {
      if (next == dtype) continue;
      const uint64_t before = number;
      s_.table.converter(std::exchange(dtype, next), next)(
          reinterpret_cast<char*>(&number), reinterpret_cast<const char*>(&before), 1);
    }
    return {Value::number, source.index, kSingle, size_of(dtype)};
  }

  // Brings an operand into the dtype and the layout that the step's loop reads.
  LANEWISE_ALWAYS_INLINE Held stage(int index, Slot slot, Access access) {
    const KernelConfig& config = step(index).config;
    const Source& source = step(index).source(slot);
    const bool is_read_as_constant = is_constant_in(access, slot);
    const bool takes_strides = is_read_as_constant || access == Access::strided;
    const bool repeats = !takes_strides && extents_[index] != kSingle &&
                         is_constant(extent_of(source), extents_[index]);
    CastPath path = config.casts() ? CastPath{source.dtype, source.dtype} : config.cast_paths[slot];
    if (is_read_as_constant && is_16_bit_float(path.loop) && !kOpInfos[config.row].selects())
      path.loop = DType::float32;

    if (is(source, Source::number)) {
      const Value number = add_number(source, path);
      return repeats ? transform({number, false, kOut}, path.loop, {path.loop, path.loop},
                                 extents_[index])
                     : Held{number};
    }
    const bool is_ready = !repeats && source.dtype == path.via && path.via == path.loop;
    Held x;
    if (is(source, Source::result)) {
      x.value = results_[source.index];
    } else {
      Input& input = inputs_[source.index];
      x.value = (is_ready && takes_strides) || emitter_.is_contiguous(input.in_memory)
                    ? input.in_memory
                    : gather(input);
      if (!is_ready) x.guard = guard_of(1 + source.index);
    }
    return is_ready ? x : transform(x, source.dtype, path, repeats ? extents_[index] : kSingle);
  }

  // Converts a value along the path, and then repeats it for a loop over an extent other than
  // kSingle.
  Held transform(Held x, DType dtype, CastPath path, Extent loop) {
    int left =
        (dtype != path.via ? 1 : 0) + (path.via != path.loop ? 1 : 0) + (loop != kSingle ? 1 : 0);
    if (x.guard != Instruction::kAlways && cached_count_++ >= kMaxCached)
      x.guard = Instruction::kAlways;
    const auto next = [&](Extent extent, DType to) -> Held {
      const bool stays = --left == 0 && x.guard != Instruction::kAlways;
      return {emitter_.allocate(extent, size_of(to), stays), !stays, x.guard};
    };
    for (const DType to : {path.via, path.loop}) {
      if (to == dtype) continue;
      const Held converted = next(x.value.extent(), to);
      emitter_.convert(converted.value, to, x, std::exchange(dtype, to));
      x = converted;
    }
    if (loop == kSingle) return x;
    const bool needs_one_row = loop == kWhole && x.value.extent() == kSingle && !s_.space.flat;
    const Held repeated = next(needs_one_row ? kAlongCols : loop, dtype);
    emitter_.copy(repeated.value, x);
    return repeated;
  }

  // Gathering and scattering are passes of their own, during which the other tensors' memory is
  // idle. So the strided loop wins for wide elements that lie far apart, and in large calls for
  // most others.
  bool prefers_strided(int index) const {
    const KernelConfig& config = step(index).config;
    if (s_.space.flat || s_.space.transposes || s_.sink == Sink::tally ||
        step(index).checks_divisor || extents_[index] != out_.extent())
      return false;
    const bool is_large = s_.space.count > kMemoryBoundCount;
    Index farthest = 0;
    for (int slot = 0; slot <= program_.input_count; ++slot)
      farthest |= std::abs(s_.space.dims[0].stride[slot]);
    if (farthest < (is_large ? 8 : 16)) return false;
    bool is_far_apart = false;
    for (const Slot slot : {kOut, kLeft, kRight}) {
      const CastPath path = config.cast_paths[slot];
      Index stride = 0;
      if (slot == kOut) {
        if (!is_last(index) || reduces(s_.sink)) continue;
        if (out_dtype_ != path.via || path.via != path.loop) return false;
        stride = s_.space.dims[0].stride[kOut];
      } else {
        const Source& source = step(index).source(slot);
        const bool converts = source.dtype != path.via || path.via != path.loop;
        if (converts && ((extent_of(source) & kAlongCols) != 0 || is_16_bit_float(path.loop)))
          return false;
        if (is(source, Source::input) && inputs_[source.index].reads == 1)
          stride = s_.space.dims[0].stride[1 + source.index];
      }
      const Index size = size_of(path.loop);
      const Index least = is_large ? 8 : size >= 4 && slot != kOut ? 16 : PTRDIFF_MAX;
      is_far_apart |= std::abs(stride) > size && std::abs(stride) >= least;
    }
    return is_far_apart;
  }

  Access choose_access(int index, const LoopsOfSignature& loops) const {
    const KernelConfig& config = step(index).config;
    const int arity = kOpInfos[config.row].arity;
    const auto constant = [&](Slot slot) {
      return is_constant(extent_of(step(index).source(slot)), extents_[index]);
    };
    if (arity == 1 || s_.sink == Sink::tally) return Access::contiguous;
    if (loops[static_cast<int>(Access::strided)] != nullptr && prefers_strided(index))
      return Access::strided;
    if (config.cast_paths[kLeft].is_wide_constant()) return Access::left_constant;
    return access_for(arity, constant(kLeft), constant(kRight), arity == 3 && constant(kThird));
  }

  // Where a step writes, which for the last write of the last step is the output if it can be.
  Value target(int index, DType dtype, bool is_final, bool takes_strides = false) {
    const Extent extent = extents_[index];
    const bool is_output =
        is_final && is_last(index) && !reduces(s_.sink) && extent == out_.extent();
    return is_output && (takes_strides || emitter_.is_contiguous(out_))
               ? out_
               : emitter_.allocate(extent, size_of(dtype));
  }

  LANEWISE_ALWAYS_INLINE void add_step(int index) {
    const KernelConfig& config = step(index).config;
    const LoopsOfSignature& loops = s_.table.loops_of(config.row, config.signature());
    const Access access = choose_access(index, loops);
    Held in[kMaxOperands] = {};
    const int arity = kOpInfos[config.row].arity;
#pragma GCC unroll 3
    for (const Slot slot : {kLeft, kRight, kThird}) {
      if (slot > arity) break;
      const bool is_again = slot == kRight && access == Access::contiguous &&
                            step(index).source(kRight).is(step(index).source(kLeft)) &&
                            config.cast_paths[kRight] == config.cast_paths[kLeft];
      in[slot - kLeft] = is_again ? Held{in[0].value} : stage(index, slot, access);
    }
    if (s_.sink == Sink::tally) {
      for (const int side : {0, 1}) s_.results[side] = in[side].value;
      return;
    }
    if (step(index).checks_divisor) {
      Instruction& search = emitter_.emit(Instruction::find_zero, in[1].value, in[1].value);
      search.finder = s_.table.scans->has_zero[__builtin_ctz(in[1].value.size())];
      search.step = index;
    }

    // A reduction takes the loop's own results.
    const CastPath made = config.cast_paths[kOut];
    const bool is_reduced = is_last(index) && reduces(s_.sink);
    const DType via = is_reduced ? made.loop : made.via;
    const DType stored = is_last(index) && !is_reduced ? out_dtype_ : via;
    DType dtype = made.loop;
    Value result = target(index, dtype, dtype == via && via == stored, access == Access::strided);
    if (config.casts()) {
      emitter_.convert(result, dtype, {in[0].value}, step(index).source(kLeft).dtype);
    } else {
      Instruction& loop = emitter_.emit(Instruction::loop, result, {});
      loop.looper = loops[static_cast<int>(access)];
      loop.count = arity;
      loop.step = index;
      for (int i = 0; i < kMaxOperands; ++i) loop.from[i] = in[i].value;
    }
    if (kIsOp && result.home() == Value::tensor) {
      results_[0] = result;
      return;
    }
    for (const Held& x : in) emitter_.release(x);
    for (const DType to : {via, stored}) {
      if (to == dtype) continue;
      const Value converted = target(index, to, to == stored);
      emitter_.convert(converted, to, {result, true}, std::exchange(dtype, to));
      result = converted;
    }
    results_[index] = result;
  }

  MicroOp::Kind micro_op_for(int index) const {
    const DType dtype = step(index).dtype();
    if (!is_float(dtype) || size_of(dtype) < 4 || extents_[index] == kSingle) return MicroOp::load;
    for (const Slot slot : step(index).config.inputs()) {
      const Source& source = step(index).source(slot);
      if (source.kind != Source::number && source.dtype != dtype) return MicroOp::load;
    }
    const int row = step(index).config.row;
    return row < kOpCount ? micro_op_of(static_cast<Op>(row)) : MicroOp::load;
  }

  // Consecutive steps of + − × ÷ on one kind of float keep their running value in registers.
  int end_of_register_block(int first) const {
    int last = first;
    while (!is_last(last) && micro_op_for(last) != MicroOp::load &&
           micro_op_for(last + 1) != MicroOp::load && extents_[last + 1] == extents_[first] &&
           step(last + 1).dtype() == step(first).dtype())
      ++last;
    return last;
  }

  void add_micro_op(int kind, Value value) {
    emitter_.emit(Instruction::micro_op, {}, value).micro_kind = kind;
  }

  void add_micro_op(int kind, int index, Slot slot) {
    const bool constant = is_constant(extent_of(step(index).source(slot)), extents_[index]);
    const Access access = !constant       ? Access::contiguous
                          : slot == kLeft ? Access::left_constant
                                          : Access::right_constant;
    add_micro_op(constant ? kind + MicroOp::by_constant : kind, stage(index, slot, access).value);
  }

  // A result is stored only if a later step than the next needs it.
  void add_register_block(int first, int last) {
    const auto reads_twice = [this](int index) {
      return step(index).source(kLeft).is(step(index).source(kRight));
    };
    const auto is_square = [&](int index) {
      return reads_twice(index) && micro_op_for(index) == MicroOp::multiply;
    };
    const Value block{Value::cell, 0, extents_[first], size_of(step(first).dtype())};
    for (int index = first; index <= last; ++index) {
      const auto is_running = [&](Slot slot) {
        return index > first &&
               step(index).source(slot).is({Source::result, static_cast<uint8_t>(index - 1), {}});
      };
      const bool holds_left =
          is_running(kLeft) || (!is_running(kRight) &&
                                !is_constant(extent_of(step(index).source(kLeft)), block.extent()));
      const Slot held = holds_left ? kLeft : kRight;
      if (!is_running(held)) add_micro_op(MicroOp::load, index, held);
      const MicroOp::Kind kind = micro_op_for(index);
      if (is_square(index)) {
        add_micro_op(MicroOp::square, block);
      } else if (kind >= MicroOp::square) {
        add_micro_op(kind, block);
      } else {
        add_micro_op(kind + (!holds_left && kind >= MicroOp::subtract ? 1 : 0), index,
                     holds_left ? kRight : kLeft);
      }

      const int reader = step(index).last_reader;
      Value result = block;
      if (index == last || reader > last) {
        result = target(index, step(index).dtype(), true);
      } else if (reader > index + 1 || (reads_twice(reader) && !is_square(reader))) {
        result = {Value::cell, step(index).holder + 1, block.extent(), block.size()};
        s_.cell_count = larger(s_.cell_count, result.index() + 1);
      } else {
        results_[index] = result;
        continue;
      }
      add_micro_op(MicroOp::store, results_[index] = result);
    }
    emitter_.emit(Instruction::register_block, block, {}).runner =
        s_.table.scans->register_blocks[block.size() / sizeof(double)];
  }

  Schedule& s_;
  const ParsedProgram& program_;
  Emitter emitter_;
  DType out_dtype_;
  Value out_;
  int cached_count_ = 0;
  Input inputs_[kMaxInputs];
  Extent extents_[kMaxSteps];
  Value results_[kMaxSteps];
};

// Streaming pays for a call that moves more than the cache holds.
bool is_worth_streaming(const Schedule& schedule, const View* views) {
  const TileSpace& space = schedule.space;
  const Index cache = schedule.table.streaming_bytes();
  if (space.count < cache / (kFusedSlots * kSizeOf<Complex<double>>)) return false;
  double total = 0;
  for (int slot = 0; slot <= schedule.program.input_count; ++slot) {
    double bytes = size_of(views[slot].dtype);
    for (int d = 0; d < space.rank; ++d) {
      if (space.dims[d].stride[slot] != 0) bytes *= static_cast<double>(space.dims[d].size);
    }
    total += bytes;
  }
  return total > static_cast<double>(cache);
}

}  // namespace

void Schedule::make(const View* views) {
  arrange_dimensions(program, views, space);
  const bool is_op = program.count == 1 && program.number_count == 0;
  is_op ? Scheduler<true>(views, *this).schedule() : Scheduler<false>(views, *this).schedule();
  may_stream = !reduces(sink) && !space.transposes && is_worth_streaming(*this, views);
  tiling = size_tiles(*this, kStackArenaBytes);
}

}  // namespace lanewise::detail
