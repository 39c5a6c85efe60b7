#include "kernels/cpu/quantized.h"

#include <algorithm>

#include "kernels/cpu/executor.h"

namespace lanewise::detail {
namespace {

// In a smaller call, filling the table would take more time than it saves.
constexpr Index kLeastElements = Index{16} * kTableEntries;

// A register block takes this many cheap steps in the time of a lookup.
constexpr int kCheapSteps = 6;

constexpr int kTableWords = kTableEntries / sizeof(uint64_t);
constexpr int kOpWords = (sizeof(QuantizedOp) + sizeof(uint64_t) - 1) / sizeof(uint64_t);

// Of a lookup.
constexpr int kMostSteps = 12;
constexpr Index kTableArenaBytes = Index{16} * 1024;

bool is_costly(const Step& step) {
  const OpInfo& row = kOpInfos[step.config.row];
  return row.is_costly || step.config.signature().left == DType::float64;
}

// Runs the steps as a program of their own, whose one input has every key.
[[gnu::noinline]] void fill_table(const Schedule& whole, const Lookup& lookup, void* table) {
  Step steps[kMostSteps];
  const uint8_t count = lookup.last - lookup.first + 1;
  uint64_t numbers[kMostSteps * (kMaxOperands - 1)];
  uint8_t number_count = 0;
  for (int index = 0; index < count; ++index) {
    Step& step = steps[index] = whole.program.steps[lookup.first + index];
    step.last_reader = smaller<int>(step.last_reader - lookup.first, count - 1);
    for (const Slot slot : step.config.inputs()) {
      Source& source = step.sources[slot - kLeft];
      if (source.kind == Source::number) {
        numbers[number_count] = whole.program.numbers[source.index];
        source.index = number_count++;
      } else if (source.is(lookup.key)) {
        source = {Source::input, 0, source.dtype};
      } else {
        source.index -= lookup.first;
      }
    }
  }
  ParsedProgram program{steps, numbers, count, 1, number_count};
  program.ending.outputs[0] = count - 1;

  uint8_t keys[kTableEntries];
  for (int i = 0; i < kTableEntries; ++i) keys[i] = i;
  const Views views = {{table, program.last().dtype()}, {keys, lookup.key.dtype}};
  IterationSpace space;
  space.count = kTableEntries;
  space.rank = 1;
  space.dims[0] = {kTableEntries, {1, 1}};
  const SizedSchedule<kSlotCount, kMostSteps> schedule(whole.table, program, views,
                                                       Sink::cached_memory, space);
  const Tiling tiling = size_tiles(schedule, kTableArenaBytes);
  alignas(64) char arena[kTableArenaBytes];
  for (Index tile = 0; tile < tiling.count; ++tile)
    TileExecutor(schedule, tiling, views, arena, tile).run_tile();
}

}  // namespace

bool QuantizedSteps::find_lookup_at(const Schedule& schedule) {
  const ParsedProgram& program = schedule.program;
  if (schedule.space.count < kLeastElements || free_word_ + kTableWords > kConstantWords)
    return false;
  const int end = program.count - (reduces(schedule.sink) ? 1 : 0);
  lookup_ = find_lookup(program, first_, smaller(first_ + kMostSteps, end));
  for (int index = first_; lookup_.exists() && index <= lookup_.last; ++index) {
    if (index - first_ >= kCheapSteps || is_costly(program.steps[index])) return true;
  }
  return false;
}

// Its dequantize steps have to come just before it, while their bytes are still at hand.
bool QuantizedSteps::find_op_at(const ParsedProgram& program) {
  lookup_ = {};
  const Step& step = program.steps[first_];
  const int index = step.last_reader;
  if (step.op != Op::dequantize || index == program.count || index == first_ ||
      index > first_ + 2 || free_word_ + kOpWords + 1 > kConstantWords || !op_.read(program, index))
    return false;
  return op_.absorbed<Set>() == set_of(index) - set_of(first_);
}

int QuantizedSteps::find(const Schedule& schedule, int from) {
  const ParsedProgram& program = schedule.program;
  if (program.count == 1) return 1;
  if (first_ < 0) free_word_ = program.number_count + program.count;
  if (first_ >= from) return first_;
  for (first_ = from; first_ < program.count; ++first_) {
    if (find_lookup_at(schedule) || find_op_at(program)) break;
  }
  return first_;
}

Value QuantizedSteps::take_words(int count) {
  return {Value::number, std::exchange(free_word_, free_word_ + count), kSingle, 1};
}

int QuantizedSteps::add(Stager<false>& stager) {
  Schedule& schedule = stager.schedule();
  const QuantizedLoops& loops = *schedule.table.scans->quantized;
  const int last = lookup_.exists() ? lookup_.last : op_.last;
  const Value constants = take_words(lookup_.exists() ? kTableWords : kOpWords);
  const auto bytes_of = [&](const Source& source, bool takes_strides) {
    return stager.stage(source, {source.dtype, source.dtype}, takes_strides).value;
  };
  Value in[kMaxOperands] = {constants, constants, constants};
  Loop loop = loops.look_up;
  if (lookup_.exists()) {
    fill_table(schedule, lookup_, schedule.numbers + constants.index());
    in[0] = bytes_of(lookup_.key, false);
  } else {
    const auto is_fixed = [&](int from) {
      return from < 0 || is_constant(stager.extent_of(from), stager.extent_of(last));
    };
    if (is_fixed(op_.dequantized[0])) {
      std::swap(op_.left, op_.right);
      std::swap(op_.dequantized[0], op_.dequantized[1]);
    }
    const Value zero = take_words(1);
    schedule.numbers[zero.index()] = 0;
    for (int i = 0; i < 2; ++i) {
      const int from = op_.dequantized[i];  // NOLINT(bugprone-signed-char-misuse): it is a number.
      in[i] = from < 0 ? zero : bytes_of(stager.step(from).source(kLeft), is_fixed(from));
    }
    store(schedule.numbers + constants.index(), op_);
    loop = loops.ops[op_.multiplies ? 1 : 0][is_fixed(op_.dequantized[1]) ? 1 : 0];
  }
  for (int index = first_; index < last; ++index) stager.result_of(index) = constants;
  stager.result_of(last) = stager.target(last, stager.step(last).dtype(), true);
  Instruction& next = stager.emit(Instruction::loop, stager.result_of(last), {});
  next.looper = loop;
  next.count = kMaxOperands;
  next.step = last;
  std::copy(std::begin(in), std::end(in), next.from);
  return last;
}

}  // namespace lanewise::detail
