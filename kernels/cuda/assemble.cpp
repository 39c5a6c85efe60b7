// Turns a program into the instructions of the fused kernel.
#include "kernels/cuda/select.h"

namespace lanewise::detail::gpu {
namespace {

bool runs(const Step& step, Op op) { return step.config.row == static_cast<int>(op); }

// The space of one tensor, in the slot kOut.
void narrow_to(int slot, const FusedSpace& space, IterationSpace& narrow) {
  narrow.count = space.count;
  narrow.rank = space.rank;
  for (int d = 0; d < space.rank; ++d)
    narrow.dims[d] = {space.dims[d].size, {space.dims[d].stride[slot]}};
}

class Assembler {
 public:
  Assembler(const ParsedProgram& program, FusedLaunch& launch, const FusedViews& views)
      : program_(program), launch_(launch), views_(views) {}

  // Returns false if the result needs a kernel with wide words, although no step does.
  bool assemble(const FusedSpace& space) {
    launch_.table_bytes = 0;
    for (int index = 0; index < program_.count; ++index)
      launch_.wide |= needs_wide_words(program_.steps[index]);
    bool is_narrow = true;
    for (int slot = 0; slot < program_.slot_count(); ++slot) is_narrow &= add_tensor(slot, space);
    for (int index = 0; index < program_.count; ++index) add_step(index);
    emit(kStop);
    emit(kStop);
    launch_.code = append(code_, length_ * sizeof(Instruction));

    launch_.output_count = 1;
    for (int output = 0; output < program_.ending.output_count(); ++output) {
      const int holder = program_.steps[program_.ending.outputs[output]].holder;
      const int place = holder < 0 ? 0 : launch_.output_count++;
      launch_.output_tensors[place] = tensors_[program_.slot_of_output(output)];
      launch_.output_holders[place] = holder;
    }
    launch_.reduces = kOpInfos[program_.last().config.row].reduces();
    launch_.take_positions(0, space.count);
    return launch_.wide || (is_narrow && launch_.is_small());
  }

 private:
  size_t word_size() const { return launch_.wide ? 8 : 4; }
  DType held_as(DType dtype) const { return computed_as(dtype, word_size()); }

  // An input on the host goes into the kernel's arguments, as a number does.
  bool is_number(const Source& source) const {
    return source.kind == Source::number ||
           (source.kind == Source::input && holds(program_.on_host, source.index));
  }

  uint64_t converted(const Source& number, DType via, DType to) const {
    uint64_t words[] = {0};
    const bool is_input = number.kind == Source::input;
    __builtin_memcpy(words,
                     is_input ? views_[1 + number.index].data : program_.numbers + number.index,
                     size_of(number.dtype));
    convert_along(path_through(number.dtype, via, to), words);
    return words[0];
  }

  // A number's own dtype does not count, since the host converts it.
  bool needs_wide_words(const Step& step) const {
    bool is_wide = size_of(step.dtype()) == 8;
    for (const Slot slot : step.config.inputs()) {
      const Source& source = step.source(slot);
      const CastPath path = step.config.cast_paths[slot];
      is_wide |= size_of(path.loop) == 8;
      is_wide |= !is_number(source) && larger(size_of(source.dtype), size_of(path.via)) == 8;
    }
    return is_wide;
  }

  // 2 or 3 for a square or a cube of kLeft, which products give with pow's bits; otherwise 0.
  int factors_of(const Step& step) const {
    const Source& right = step.source(kRight);
    if (runs(step, Op::mul)) return right.is(step.source(kLeft)) ? 2 : 0;
    const CastPath path = step.config.cast_paths[kRight];
    if (!runs(step, Op::pow) || !is_number(right) ||
        path.loop != step.config.cast_paths[kLeft].loop)
      return 0;
    return bit_cast<double>(converted(right, path.via, DType::float64)) == 3 ? 3 : 0;
  }

  // Returns the offset of the new entry of the table.
  template <class T>
  int append(const T& entry, size_t bytes = sizeof(T)) {
    const int offset = launch_.table_bytes;
    __builtin_memcpy(launch_.table + offset, &entry, bytes);
    launch_.table_bytes +=
        pieces(bytes, FusedLaunch::kEntryAlignment) * FusedLaunch::kEntryAlignment;
    return offset;
  }

  // Returns whether narrow positions reach it.
  bool add_tensor(int slot, const FusedSpace& whole) {
    const View& view = views_[slot];
    IterationSpace space;
    narrow_to(slot, whole, space);
    const int size = size_of(view.dtype);
    const OffsetCalculator calculator(space, kOut, size);
    FusedTensor tensor{};
    tensor.dtype = view.dtype;
    describe(view, calculator, tensor.elements);
    const auto run = static_cast<int>(kPackBytes / word_size());
    tensor.is_packed = calculator.stride() == 1 && calculator.has_aligned_runs(run) &&
                       is_aligned(view.data, run * size);
    tensor.repeats =
        calculator.stride() == 0 && calculator.has_even_runs(run) && tensor.elements.aligned;
    const OffsetFormula& formula = tensor.elements.formula;
    const auto* end = reinterpret_cast<const char*>(formula.terms + formula.term_count);
    tensors_[slot] = append(tensor, end - reinterpret_cast<const char*>(&tensor));
    return calculator.is_narrow();
  }

  // Most have no state, and take no room.
  int add_functor(const KernelConfig& config) {
    int offset = 0;
    with_index<kRowCount>(config.row, [&](auto row) {
      using F = FunctorOf<decltype(row)::value>;
      if constexpr (!std::is_empty_v<F>) offset = append(make_functor<F>(config.params));
    });
    return offset;
  }

  void emit(int code, int target = 0, int operand = 0) {
    code_[length_++] = Instruction(code, target, operand);
  }

  void add_step(int index) {
    const Step& step = program_.steps[index];
    const KernelConfig& config = step.config;
    const OpInfo& row = kOpInfos[config.row];
    const DType result = held_as(config.cast_paths[kLeft].loop);
    if (!add_product(index) && !add_with_number(index)) {
      // The first register goes last, since it has the previous result until then.
      for (int slot = step.config.inputs().last; slot >= kLeft; --slot)
        add_operand(index, static_cast<Slot>(slot), slot - kLeft);
      if (!config.casts()) {
        // A selection only moves words, so it computes as its mask does.
        const DType right = row.selects() ? result : held_as(config.signature().right);
        add_case({result, right}, config.row, add_functor(config));
      }
    }

    const bool is_exact = config.casts() || row.selects() || gives_bool(row.family);
    const bool is_rounded_by_store = index + 1 == program_.count && result == held_as(step.dtype());
    if (!is_exact && !is_rounded_by_store)
      add_conversion(0, path_through(result, step.dtype(), held_as(step.dtype())));
    if (step.holder < 0) return;
    emit(kHold, 0, step.holder);
    launch_.shared_bytes = larger(launch_.shared_bytes, (step.holder + 1) * kHolderBytes);
  }

  // These two return whether the step has their form.
  bool add_product(int index) {
    const Step& step = program_.steps[index];
    const int factors = factors_of(step);
    if (factors == 0) return false;
    const DType type = held_as(step.config.cast_paths[kLeft].loop);
    add_operand(index, kLeft, 0);
    if (factors == 2 && type == DType::float32) {
      emit(kSquare);
    } else {
      emit(kCopy + 1);
      for (int i = 1; i < factors; ++i) add_case({type, type}, static_cast<int>(Op::mul));
    }
    return true;
  }

  bool add_with_number(int index) {
    const Step& step = program_.steps[index];
    const bool subtracts = runs(step, Op::sub) || runs(step, Op::rsub);
    const bool commutes = runs(step, Op::add) || runs(step, Op::mul);
    const Slot slot = commutes && is_number(step.source(kLeft)) ? kLeft : kRight;
    if (!(subtracts || commutes) || !is_number(step.source(slot))) return false;
    if (held_as(step.config.cast_paths[slot].loop) != DType::float32) return false;
    add_operand(index, slot == kLeft ? kRight : kLeft, 0);
    const uint64_t number = number_of(step, slot) ^ (subtracts ? bits_of(-0.0F) : 0);
    emit(runs(step, Op::mul) ? kMultiplyByNumber : kAddNumber, 0, append(number));
    return true;
  }

  uint64_t number_of(const Step& step, Slot slot) const {
    const CastPath cast_path = step.config.cast_paths[slot];
    return converted(step.source(slot), cast_path.via, held_as(cast_path.loop));
  }

  void add_operand(int index, Slot slot, int target) {
    const Step& step = program_.steps[index];
    const Source& source = step.source(slot);
    const CastPath cast_path = step.config.cast_paths[slot];
    if (is_number(source)) return emit(kNumber + target, target, append(number_of(step, slot)));
    if (source.kind == Source::input) {
      const int tensor = tensors_[1 + source.index];
      const auto& in = launch_.entry<FusedTensor>(tensor);
      const int by_runs = kReadRuns + kMaxOperands * static_cast<int>(in.dtype) + target;
      emit(in.is_packed || in.repeats ? by_runs : kGather, target, tensor);
    } else if (source.index + 1 != index) {
      emit(kRecall + target, target, program_.steps[source.index].holder);
    } else if (target != 0) {
      emit(kCopy + target, target);
    }
    const DType held = held_as(source.dtype);
    add_conversion(target, path_through(held, cast_path.via == source.dtype ? held : cast_path.via,
                                        held_as(cast_path.loop)));
  }

  void add_conversion(int target, CastSteps path) {
    if (path.steps == 0) return;
    const bool rounds = path.steps == 2 && path.dtypes[0] == DType::float32 &&
                        is_16_bit_float(path.dtypes[1]) && path.dtypes[2] == DType::float32;
    if (rounds && target == 0)
      return emit(path.dtypes[1] == DType::float16 ? kRoundToHalf : kRoundToBFloat16);
    emit(kConvert, target, append(path));
  }

  void add_case(Signature types, int row, int functor = 0) {
    const Cases& cases = launch_.wide ? kCases<uint64_t> : kCases<uint32_t>;
    emit(kCompute + cases.places[index_of(types)][kFirstRowsLike[row]], 0, functor);
  }

  const ParsedProgram& program_;
  FusedLaunch& launch_;
  const FusedViews& views_;
  int tensors_[kFusedSlots];  // Their offsets in the table.
  Instruction code_[FusedLaunch::kMostInstructions];
  int length_ = 0;
};

}  // namespace

void assemble(const ParsedProgram& program, const FusedViews& views, const FusedSpace& space,
              FusedLaunch& launch) {
  while (!Assembler(program, launch, views).assemble(space)) launch.wide = true;
}

}  // namespace lanewise::detail::gpu
