#include "kernels/cpu/schedule.h"

#include <cstdlib>

#include "kernels/cpu/pacing.h"
#include "kernels/cpu/quantized.h"
#include "kernels/cpu/register_block.h"

namespace lanewise::detail {
namespace {

using Held = Emitter::Held;

// Past this many elements a strided call waits for memory, not for instructions.
constexpr Index kMemoryBoundCount = Index{1} << 18;

constexpr Index kSecondLevelBytes = Index{2} << 20;

// Turns each step into instructions.
template <bool kIsOp>
class Scheduler {
 public:
  Scheduler(const View* views, Schedule& schedule)
      : s_(schedule), program_(schedule.program), stager_(views, schedule) {}

  void schedule() {
    [[maybe_unused]] std::conditional_t<kIsOp, bool, QuantizedSteps> quantized{};
    for (int first = 0, last = 0; first < stager_.step_count(); first = last + 1) {
      if constexpr (!kIsOp) {
        const int next = quantized.find(s_, first);
        last = next == first ? quantized.add(stager_) : add_register_block(stager_, first, next);
      }
      if (kIsOp || last < first) add_step(last = first);
      for (int index = 0; index < last; ++index) {
        const int reader = step(index).last_reader;
        if (first <= reader && reader <= last) stager_.release(stager_.result_of(index));
      }
    }
    if (!reduces(s_.sink)) return stager_.store_outputs();
    if (s_.sink != Sink::tally) s_.results[0] = stager_.result_of(stager_.step_count() - 1);
  }

 private:
  const Step& step(int index) const { return stager_.step(index); }

  bool is_constant_for(int index, Slot slot) const {
    return is_constant(stager_.extent_of(step(index).source(slot)), stager_.extent_of(index));
  }

  // Brings an operand into the dtype and the layout that the step's loop reads.
  LANEWISE_ALWAYS_INLINE Held stage(int index, Slot slot, Access access) {
    const KernelConfig& config = step(index).config;
    const Source& source = step(index).source(slot);
    const bool is_read_as_constant = is_constant_in(access, slot);
    const bool takes_strides = is_read_as_constant || access == Access::strided;
    const bool repeats = !takes_strides && is_constant_for(index, slot);
    CastPath path = config.casts() ? CastPath{source.dtype, source.dtype} : config.cast_paths[slot];
    if (is_read_as_constant && is_16_bit_float(path.loop) && !kOpInfos[config.row].selects())
      path.loop = DType::float32;
    return stager_.stage(source, path, takes_strides, repeats ? stager_.extent_of(index) : kSingle);
  }

  // Gathering and scattering are passes of their own, during which the other tensors' memory is
  // idle. So the strided loop wins for wide elements that lie far apart, and in large calls for
  // most others.
  bool prefers_strided(int index) const {
    const KernelConfig& config = step(index).config;
    if (s_.space.flat || s_.space.transposes || s_.sink == Sink::tally ||
        step(index).checks_divisor || stager_.extent_of(index) != stager_.extent_of_tile())
      return false;
    const bool is_large = s_.space.count > kMemoryBoundCount;
    Index farthest = 0;
    for (int slot = 0; slot < program_.slot_count(); ++slot)
      farthest |= std::abs(s_.space.dims[0].stride[slot]);
    if (farthest < (is_large ? 8 : 16)) return false;
    bool is_far_apart = false;
    for (const Slot slot : {kOut, kLeft, kRight}) {
      const CastPath path = config.cast_paths[slot];
      Index stride = 0;
      if (slot == kOut) {
        if (!stager_.is_last(index) || reduces(s_.sink)) continue;
        if (stager_.stored_dtype_of(index) != path.via || path.via != path.loop) return false;
        stride = s_.space.dims[0].stride[stager_.output_slot_of(index)];
      } else {
        const Source& source = step(index).source(slot);
        const bool converts = source.dtype != path.via || path.via != path.loop;
        if (converts &&
            ((stager_.extent_of(source) & kAlongCols) != 0 || is_16_bit_float(path.loop)))
          return false;
        if (stager_.is_read_once(source)) stride = s_.space.dims[0].stride[1 + source.index];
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
    const auto constant = [&](Slot slot) { return is_constant_for(index, slot); };
    if (arity == 1 || s_.sink == Sink::tally) return Access::contiguous;
    if (loops[static_cast<int>(Access::strided)] != nullptr && prefers_strided(index))
      return Access::strided;
    if (config.cast_paths[kLeft].is_wide_constant()) return Access::left_constant;
    return access_for(arity, constant(kLeft), constant(kRight), arity == 3 && constant(kThird));
  }

  LANEWISE_ALWAYS_INLINE void add_step(int index) {
    const KernelConfig& config = step(index).config;
    const LoopsOfSignature& loops = s_.table.loops_of(config.row, config.signature());
    if (kIsOp && config.casts() && stager_.copy_input()) return;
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
      Instruction& search = stager_.emit(Instruction::find_zero, in[1].value, in[1].value);
      search.finder = s_.table.scans->has_zero[__builtin_ctz(in[1].value.size())];
      search.step = index;
    }

    // A reduction takes the loop's own results.
    const CastPath made = config.cast_paths[kOut];
    const bool is_reduced = stager_.is_last(index) && reduces(s_.sink);
    if (is_reduced && config.casts() && step(index).source(kLeft).dtype == made.loop) {
      stager_.result_of(index) = in[0].value;
      return;
    }
    const DType via = is_reduced ? made.loop : made.via;
    const DType stored = is_reduced ? via : stager_.stored_dtype_of(index);
    DType dtype = made.loop;
    Value result =
        stager_.target(index, dtype, dtype == via && via == stored, access == Access::strided);
    if (config.casts()) {
      stager_.convert(result, dtype, {in[0].value}, step(index).source(kLeft).dtype);
    } else {
      Instruction& loop = stager_.emit(Instruction::loop, result, {});
      loop.looper = loops[static_cast<int>(access)];
      loop.count = arity;
      loop.step = index;
      for (int i = 0; i < kMaxOperands; ++i) loop.from[i] = in[i].value;
    }
    if (kIsOp && result.home() == Value::tensor) {
      stager_.result_of(0) = result;
      return;
    }
    for (const Held& x : in) stager_.release(x);
    for (const DType to : {via, stored}) {
      if (to == dtype) continue;
      const Value converted = stager_.target(index, to, to == stored);
      stager_.convert(converted, to, {result, true}, std::exchange(dtype, to));
      result = converted;
    }
    stager_.result_of(index) = result;
  }

  Schedule& s_;
  const ParsedProgram& program_;
  Stager<kIsOp> stager_;
};

// allclose and equal are `all` of their loop's results, and dist is a sum of its own.
void choose_reduction(Schedule& schedule) {
  const ReductionTable& table = *schedule.table.scans->reductions;
  const KernelConfig& last = schedule.program.last().config;
  const DType dtype = last.cast_paths[kOut].loop;
  const int wide = size_of(dtype) / 8;
  Index count = 1;
  for (int d = 0; d < schedule.space.rank; ++d)
    count *= schedule.space.is_reduced(d) ? schedule.space.dims[d].size : 1;
  const Reduction reduction =
      schedule.sink == Sink::all_true ? Reduction::all : schedule.program.ending.reduction;
  schedule.reduction = reduction_params(reduction, dtype, count);
  if (schedule.sink == Sink::norm) {
    schedule.reduction = {Reduction::sum, dtype, last.params.p};
    schedule.reduction_loops = &table.norms[wide];
  } else if (is_sum(reduction)) {
    schedule.reduction_loops = &(is_float(dtype) ? table.float_sums : table.integer_sums)[wide];
  } else {
    schedule.reduction_loops = &table.greatest[__builtin_ctz(size_of(dtype))];
  }
}

Traffic traffic_of(const Schedule& schedule, const View* views, bool is_op) {
  const TileSpace& space = schedule.space;
  const Index cache = schedule.table.streaming_bytes();
  const Index small = smaller(cache, kSecondLevelBytes);
  const bool goes_along = !space.transposes || (is_op && space.height() <= kMostPacedRows);
  if (!goes_along || space.count < small / (kFusedSlots * kSizeOf<Complex<double>>))
    return Traffic::small;
  double total = 0;
  for (int slot = 0; slot <= schedule.program.input_count; ++slot) {
    double bytes = size_of(views[slot].dtype);
    for (int d = 0; d < space.rank; ++d) {
      if (space.dims[d].stride[slot] != 0) bytes *= static_cast<double>(space.dims[d].size);
    }
    total += bytes;
  }
  if (total <= static_cast<double>(small)) return Traffic::small;
  return total > static_cast<double>(cache) ? Traffic::uncached : Traffic::cached;
}

}  // namespace

void Schedule::make(const View* views) {
  arrange_dimensions(program, views, sink, space);
  if (reduces(sink) && sink != Sink::tally) choose_reduction(*this);
  const bool is_op =
      program.count == 1 && program.number_count == 0 && !program.steps->config.params.is_simple;
  is_op ? Scheduler<true>(views, *this).schedule() : Scheduler<false>(views, *this).schedule();
  traffic = traffic_of(*this, views, is_op);
  if (is_op && traffic != Traffic::small) paced_elements = paced_elements_of(*this);
  tiling = size_tiles(*this, kStackArenaBytes);
}

}  // namespace lanewise::detail
