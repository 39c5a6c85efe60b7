#include "ops/program_call.h"

namespace lanewise::detail {

size_t length_of_program(const char* text) {
  size_t length = 0;
  while (text != nullptr && length <= kMaxProgramBytes && text[length] != '\0') ++length;
  return length;
}

bool ProgramCallBase::check_inputs() {
  if (!selected::kHasFused) return fail(status_, Code::left_out, "LANEWISE_OPS leaves this op out");
  if (given_count_ < 1 || given_count_ > kMaxInputs) {
    return fail(status_, given_count_ < 1 ? Code::invalid_argument : Code::limit_exceeded,
                "takes 1 to % inputs, but was given %", kMaxInputs, given_count_);
  }
  if (inputs_ == nullptr) return fail(status_, Code::invalid_argument, "inputs is null");
  for (int i = 0; i < given_count_; ++i) {
    const View& input = inputs_[i];
    const char* name = name_of_input(i);
    // Whether a bool is kept depends on the step that reads it.
    if ((input.dtype != DType::boolean && !check_dtype(name, input.dtype, status_)) ||
        !check_shape(name, input.shape, status_))
      return false;
    if (static_cast<int>(input.dtype) >= kRealDTypeCount) {
      return fail(status_, Code::unsupported_dtype, "% has dtype %, which is not supported", name,
                  input.dtype);
    }
    if (input.shape.rank > kMaxRank) {
      return fail(status_, Code::limit_exceeded, "% has % dimensions, and the most is %", name,
                  input.shape.rank, kMaxRank);
    }
    if (input.shape.rank > 0) with_dimensions_ |= 1U << i;
  }
  input_count_ = given_count_;
  all_broadcast_ = broadcast((1U << input_count_) - 1, sizes_, whole_.shapes[0]);
  return true;
}

unsigned ProgramCallBase::inputs_behind(const Source& source) const {
  if (source.kind == Source::number) return 0;
  return source.kind == Source::input ? 1U << source.index : behind_[source.index];
}

bool ProgramCallBase::broadcast(unsigned inputs, int64_t (&sizes)[kMaxRank], Shape& shape) const {
  shape = {sizes, 0};
  for (int i = 0; i < input_count_; ++i) {
    if (holds(inputs, i)) shape.rank = larger(shape.rank, inputs_[i].shape.rank);
  }
  bool agree = true;
  for (int back = 0; back < shape.rank; ++back) {
    int64_t& size = sizes[shape.rank - 1 - back] = 1;
    for (int i = 0; i < input_count_; ++i) {
      const int64_t own = holds(inputs, i) ? size_from_back(inputs_[i].shape, back) : 1;
      agree &= own == 1 || size == 1 || own == size;
      if (own != 1) size = own;
    }
  }
  return agree;
}

// The operands passed their own checks, so each has a shape.
[[gnu::noinline]] bool ProgramCallBase::check_shapes(Op op, const Source* sources) {
  const SelectedOp info(op);
  int64_t sizes[kMaxOperands][kMaxRank];
  Broadcast all{};
  for (int i = 0; i < info.operand_count(); ++i)
    broadcast(inputs_behind(sources[i]), sizes[i], all.shapes[i]);
  shapes_differ_ = info.has(kSameShape) && all.shapes[0] != all.shapes[1];
  return shapes_differ_ || all.check(info->operands.names, status_);
}

bool ProgramCallBase::add_step(StepText& text) {
  const uint8_t index = count_++;
  behind_[index] = 0;
  for (int i = 0; i < text.count; ++i) {
    Source& source = text.operands[i];
    behind_[index] |= inputs_behind(source);
    if (source.kind == Source::input) source.dtype = inputs_[source.index].dtype;
    if (source.kind != Source::result) continue;
    source.dtype = steps_[source.index].dtype();
    steps_[source.index].last_reader = index;
  }
  if (ends_in_reduction()) {
    if (!check_reduced_dtype(text.operands[0].dtype, ending_, status_)) return false;
    text.operands[1].dtype = summand_dtype(ending_.reduction, text.operands[0].dtype);
  }
  if (text.op == Op::copy && !expand_cast(text, status_)) return false;

  const SelectedOp op(text.op);
  Step& step = steps_[index] = {{}, text.op};
  step.last_reader = index;
  Operand in[] = {false, false, false};
  Operands operands{};
  for (int i = 0; i < op.operand_count(); ++i) {
    Source& source = text.operands[i];
    const bool is_number = source.kind == Source::number;
    // Promotion sees of a tensor only its dtype, and whether it has dimensions.
    const Shape rank(nullptr, (inputs_behind(source) & with_dimensions_) != 0 ? 1 : 0);
    in[i] = is_number ? Operand(number_of(text.numbers[i], source.dtype))
                      : View{nullptr, source.dtype, rank};
    operands[i] = &in[i];
    if (is_number) numbers_[source.index = number_count_++] = text.numbers[i];
    if (op.slot_of(i) == kOut) continue;
    step.sources[op.slot_of(i) - kLeft] = source;
    step.config.on_host[op.slot_of(i)] = is_number;
  }
  if (op.is(Op::masked_fill) && !in[2].is_scalar())
    return fail(status_, Code::invalid_argument, "value must be a number");
  if (op.is(Family::quantization) && text.operands[1].kind == Source::result)
    return fail(status_, Code::invalid_argument, "scale must be an input or a number");
  DType result{};
  return check_dtypes(op, operands, text.options, result, status_) &&
         ((all_broadcast_ && !op.has(kSameShape)) || check_shapes(text.op, text.operands)) &&
         configure(step, operands, text.options, result, status_);
}

bool ProgramCallBase::assign_holders() {
  int held_until[kMaxHeld] = {};
  for (int index = 0; index < count_; ++index) {
    Step& step = steps_[index];
    if (step.last_reader <= index + 1) continue;
    do ++step.holder;
    while (step.holder < kMaxHeld && held_until[step.holder] > index);
    if (step.holder == kMaxHeld) {
      return fail(status_, Code::limit_exceeded,
                  "after step % of program, more results wait than the limit of %", index,
                  kMaxHeld);
    }
    held_until[step.holder] = step.last_reader;
  }
  return true;
}

// Makes the outputs wait for the end, and sees that they use every step and input.
bool ProgramCallBase::check_ending() {
  if (input_count_ + output_count() > kFusedSlots) {
    return fail(status_, Code::limit_exceeded,
                "program has % inputs and % outputs, and the limit is % together",
                int{input_count_}, output_count(), kFusedSlots);
  }
  unsigned used = 0;
  for (int output = 0; output < output_count(); ++output) {
    steps_[ending_.outputs[output]].last_reader = count_;
    used |= behind_[ending_.outputs[output]];
  }
  for (int index = 0; index < count_; ++index) {
    if (steps_[index].last_reader == index)
      return fail(status_, Code::invalid_argument, "program never uses the result of step %",
                  index);
  }
  steps_[count_ - 1].last_reader = count_ - 1;
  const int unused = __builtin_ctz(~used);
  return unused >= input_count_ ||
         fail(status_, Code::invalid_argument, "program never uses %", name_of_input(unused));
}

bool ProgramCallBase::parse(const char* text, size_t length) {
  ProgramReader reader(text, length, input_count_, ending_, status_);
  if (!reader.read_header()) return false;
  do {
    StepText step;
    if (!reader.read_step(step)) return false;
    if (!add_step(step) || ((reduces() || ends_in_reduction()) && reader.has_more() &&
                            !fail(status_, Code::invalid_argument, "it must be the last step")))
      return name_step(count_ - 1, step.name, status_);
    if (!reader.read_outputs()) return false;
  } while (reader.has_more());
  return check_ending() && assign_holders();
}

// Only the inputs of different outputs can still be at fault.
[[gnu::noinline]] bool ProgramCallBase::check_broadcast() const {
  for (int i = 0; !all_broadcast_ && i < input_count_; ++i) {
    for (int j = i + 1; j < input_count_; ++j) {
      const char* names[] = {name_of_input(i), name_of_input(j)};
      if (!Broadcast{{inputs_[i].shape, inputs_[j].shape}}.check(names, status_)) return false;
    }
  }
  return whole_.check(operands::pair.names, status_) ||
         fail(status_, Code::limit_exceeded, "the element count of the inputs' shape % overflows",
              whole_.shapes[0]);
}

bool ProgramCallBase::read(const char* text, size_t length, const ParsedProgram* known) {
  if (!check_inputs()) return false;
  // Otherwise the steps depend on the shapes, or one of them is at fault.
  if (!kIsCompact && known != nullptr && all_broadcast_ && known->last().op != Op::equal) {
    for (; count_ < known->count; ++count_) steps_[count_] = known->steps[count_];
    for (; number_count_ < known->number_count; ++number_count_)
      numbers_[number_count_] = known->numbers[number_count_];
    ending_ = known->ending;
  } else if (!parse(text, length)) {
    return false;
  }
  is_empty_ = shapes_differ_ || whole_.is_empty();
  if (!shapes_differ_ && !check_broadcast()) return false;
  unsigned reduced = 0;
  if (ends_in_reduction() && !check_reduced_dims(ending_, whole_.shapes[0], reduced, status_))
    return name_step(count_ - 1, name_of_reduction(ending_.reduction), status_);
  reduced_dims_ = reduced;
  return true;
}

bool ProgramCallBase::check_output_count(int count) const {
  return count == output_count() ||
         fail(status_, Code::invalid_argument, "program has % output%, but the call has %",
              output_count(), output_count() == 1 ? "" : "s", count);
}

void ProgramCallBase::fill_views(Views& views) const {
  for (int i = 0; i < input_count_; ++i) views[1 + i] = inputs_[i];
}

[[gnu::noinline]] bool ProgramCallBase::check_data(const Device& device) const {
  Views views;
  fill_views(views);
  return Call::check_data(views, device, status_);
}

}  // namespace lanewise::detail
