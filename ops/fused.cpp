#include "ops/fused.h"

#include "kernels/core/overlap.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "kernels/selected.h"
#include "ops/call.h"

namespace lanewise {
namespace detail {

const char* name_of_input(int index) {
  static constexpr char kNames[kMaxInputs][10] = {"inputs[0]", "inputs[1]", "inputs[2]",
                                                  "inputs[3]", "inputs[4]", "inputs[5]",
                                                  "inputs[6]", "inputs[7]"};
  return kNames[index];
}

size_t length_of_program(const char* text) {
  size_t length = 0;
  while (text != nullptr && length <= kMaxProgramBytes && text[length] != '\0') ++length;
  return length;
}

bool FusedCall::check_inputs() {
  if (!selected::kHasFused) return fail(status_, Code::left_out, "LANEWISE_OPS leaves this op out");
  if (count_ < 1 || count_ > kMaxInputs) {
    return fail(status_, count_ < 1 ? Code::invalid_argument : Code::limit_exceeded,
                "takes 1 to % inputs, but was given %", kMaxInputs, count_);
  }
  if (inputs_ == nullptr) return fail(status_, Code::invalid_argument, "inputs is null");
  for (int i = 0; i < count_; ++i) {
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
  all_broadcast_ = broadcast((1U << count_) - 1, sizes_, rank_);
  return true;
}

unsigned FusedCall::inputs_behind(const Source& source) const {
  if (source.kind == Source::number) return 0;
  return source.kind == Source::input ? 1U << source.index : behind_[source.index];
}

bool FusedCall::broadcast(unsigned inputs, int64_t (&sizes)[kMaxRank], int& rank) const {
  rank = 0;
  for (int i = 0; i < count_; ++i) {
    if (holds(inputs, i)) rank = larger(rank, inputs_[i].shape.rank);
  }
  for (int back = 0; back < rank; ++back) {
    int64_t& size = sizes[rank - 1 - back] = 1;
    for (int i = 0; i < count_; ++i) {
      const int64_t own = holds(inputs, i) ? size_from_back(inputs_[i].shape, back) : 1;
      if (own != 1 && size != 1 && own != size) return false;
      if (own != 1) size = own;
    }
  }
  return true;
}

// The operands passed their own checks, so each has a shape.
[[gnu::noinline]] bool FusedCall::check_shapes(const Step& step) {
  int64_t sizes[kMaxOperands][kMaxRank];
  Broadcast all{};
  for (int i = 0; i < step.count; ++i) {
    all.shapes[i].sizes = sizes[i];
    broadcast(inputs_behind(step.operands[i]), sizes[i], all.shapes[i].rank);
  }
  shapes_differ_ = step.op == Op::equal && all.shapes[0] != all.shapes[1];
  return shapes_differ_ || all.check(selected::info_of(step.op).operands.names, status_);
}

bool FusedCall::add_conversion(const Step& step, Link& link) {
  const DType own = step.operands[0].dtype;
  const bool casts = step.unary == Unary::cast;
  const DType result = casts ? step.to : is_float(own) ? own : step.options.default_float;
  const CastPath cast_path{result, !casts && is_16_bit_float(result) ? DType::float32 : result};
  link.action = casts ? Action::cast : Action::square_root;
  link.config.row = static_cast<int>(Op::copy);
  link.config.cast_paths[kOut] = link.config.cast_paths[kLeft] = cast_path;
  link.sources[0] = step.operands[0];
  return check_dtype("self", own, status_) && check_dtype("the result", result, status_);
}

bool FusedCall::add_loop(const Step& step, Link& link) {
  Source sources[kMaxOperands] = {step.operands[0], step.operands[1],
                                  step.operands[step.count - 1]};
  // Promotion sees of a tensor only its dtype, and whether it has dimensions.
  const auto stand_in = [this](const Source& source) -> Operand {
    if (source.kind == Source::number) return number_in(source);
    return View{nullptr, source.dtype, {nullptr, (inputs_behind(source) & with_dimensions_) != 0}};
  };
  const Operand in[] = {stand_in(sources[0]), stand_in(sources[1]), stand_in(sources[2])};
  Operands operands{&in[0], &in[1], step.count == 3 ? &in[2] : nullptr};
  KernelConfig& config = link.config;
  DType result{};
  if (!holds(selected::kOps, step.op))
    return fail(status_, Code::left_out, "it needs %, which LANEWISE_OPS leaves out",
                name_of_step(step.op));
  if (step.op == Op::masked_fill && !in[2].is_scalar())
    return fail(status_, Code::invalid_argument, "value must be a number");
  if (!check_dtypes(step.op, operands, step.options.default_float, result, status_) ||
      ((!all_broadcast_ || step.op == Op::equal) && !check_shapes(step)) ||
      !check_options(step.op, operands, step.options, result, config, status_))
    return false;

  // mul gives the same bits. It is quicker, and pow has no loops for 16-bit floats.
  const bool may_multiply = is_16_bit_float(result) || holds(selected::kOps, Op::mul);
  if (step.op == Op::pow && is_float(sources[0].dtype) && may_multiply && in[1].is_scalar() &&
      number_in(sources[1]).to<double>() == 2) {
    config.row = static_cast<int>(Op::mul);
    sources[1] = sources[0];
    operands[1] = operands[0];
  }
  const OpInfo& row = selected::info_of(step.op);
  for (int i = 0; i < step.count; ++i) {
    link.sources[row.operands.slots[i] - kLeft] = sources[i];
    config.on_host[row.operands.slots[i]] = sources[i].kind == Source::number;
  }
  choose_casts(step.op, operands, result, config);
  link.checks_divisor =
      row.has(kDivides) && is_integral(result) && sources[1].kind == Source::result;
  fusion_.chain.reduces = row.has(kReduces);
  return true;
}

bool FusedCall::add_link(Step step) {
  Chain& chain = fusion_.chain;
  const int index = chain.count++;
  behind_[index] = 0;
  for (int i = 0; i < step.count; ++i) {
    Source& source = step.operands[i];
    behind_[index] |= inputs_behind(source);
    if (source.kind == Source::input) source.dtype = inputs_[source.index].dtype;
    if (source.kind != Source::result) continue;
    source.dtype = chain.links[source.index].dtype();
    chain.links[source.index].last_reader = index;
  }
  Link& link = chain.links[index] = {};
  link.name = step.name;
  link.last_reader = index;
  const DType first = step.operands[0].dtype;
  if (first == DType::boolean && (step.unary == Unary::neg || step.unary == Unary::abs))
    return fail(status_, Code::unsupported_dtype, "not defined for bool");
  lower(step, first);
  link.op = step.op;
  return step.unary == Unary::none ? add_loop(step, link) : add_conversion(step, link);
}

bool FusedCall::finish_chain() {
  Chain& chain = fusion_.chain;
  int held_until[kMaxHeld] = {};
  for (int index = 0; index < chain.count; ++index) {
    Link& link = chain.links[index];
    if (link.last_reader == index && index + 1 < chain.count)
      return fail(status_, Code::invalid_argument, "program never uses the result of step %",
                  index);
    link.holder = -1;
    if (link.last_reader <= index + 1) continue;
    do ++link.holder;
    while (link.holder < kMaxHeld && held_until[link.holder] > index);
    if (link.holder == kMaxHeld) {
      return fail(status_, Code::limit_exceeded,
                  "after step % of program, more results wait than the limit of %", index,
                  kMaxHeld);
    }
    held_until[link.holder] = link.last_reader;
  }
  for (int i = 0; i < count_; ++i) {
    if (!holds(behind_[chain.count - 1], i))
      return fail(status_, Code::invalid_argument, "program never uses %", name_of_input(i));
  }
  const Shape whole(sizes_, rank_);
  return shapes_differ_ || Broadcast{{whole}}.check(operands::pair.names, status_) ||
         fail(status_, Code::limit_exceeded, "the element count of the inputs' shape % overflows",
              whole);
}

[[gnu::noinline]] bool FusedCall::name_error(int index) {
  const Status step(Code::ok, "step ", index, " (", chain().links[index].name, ")");
  Message::prefix(status_, step.message());
  return false;
}

bool FusedCall::read(const char* program, size_t length) {
  Chain& chain = fusion_.chain;
  chain.count = 0;
  chain.input_count = count_;
  chain.reduces = false;
  ProgramReader reader(program, length, count_, status_);
  if (!check_inputs() || !reader.read_header()) return false;
  while (reader.has_step()) {
    Step step;
    if (!reader.read_step(step)) return false;
    if (!add_link(step) || (chain.reduces && reader.has_step() &&
                            !fail(status_, Code::invalid_argument, "it must be the last step")))
      return name_error(chain.count - 1);
  }
  return finish_chain();
}

// The op's own checks read it, beside a dividend that leaves the result an integer.
[[gnu::noinline]] bool FusedCall::check_divisor(const Link& link, const Device& device) {
  const Source& source = link.source(kRight);
  const bool is_number = source.kind == Source::number;
  const int64_t one = 1;
  const Operand dividend = is_number ? Operand(View{&one, link.dtype()}) : Operand(one);
  const Operand divisor = is_number ? Operand(number_in(source)) : Operand(inputs_[source.index]);
  return Call(link.op, {&dividend, &divisor}, device, status_).check_inputs({});
}

bool FusedCall::check_data(const Device& device) {
  for (int i = 0; i < count_; ++i) {
    if (!check_memory(name_of_input(i), inputs_[i], status_)) return false;
  }
  if (!device.is_host() || shapes_differ_ || is_empty({sizes_, rank_})) return true;
  for (int index = 0; index < chain().count; ++index) {
    const Link& link = chain().links[index];
    const bool divides = selected::info_of(link.op).has(kDivides) && is_integral(link.dtype());
    if (divides && !link.checks_divisor && !check_divisor(link, device)) return name_error(index);
  }
  return true;
}

[[gnu::noinline]] bool FusedCall::check_overlap(bool is_on_host) {
  // On the host a verdict is written last.
  if (chain().reduces && is_on_host) return true;
  const View& out = fusion_.views[kOut];
  IterationSpace narrow;
  for (int i = 0; i < count_; ++i) {
    fusion_.space_of(i, narrow);
    if (i == 0 && !chain().reduces && output_overlaps_itself(narrow)) {
      return fail(status_, Code::overlap,
                  "out overlaps itself: elements of its shape % share memory at strides %",
                  out.shape, Shape(out.strides, out.shape.rank));
    }
    const bool is_in_place = inputs_[i].data == out.data;
    fusion_.is_cached |= is_in_place;
    if (partly_overlaps_output(narrow, {out, inputs_[i]}, kLeft) ||
        (is_in_place && chain().reduces)) {
      overlapping_ = i;
      return fail(status_, Code::overlap, "out % partly overlaps % %; copy that input first",
                  out.shape, name_of_input(i), inputs_[i].shape);
    }
  }
  return true;
}

bool FusedCall::space(const MutableView& out, bool is_new, bool is_on_host) {
  overlapping_ = -1;
  const bool reduces = chain().reduces;
  if (out.dtype != result_dtype()) {
    return check_dtype("out", out.dtype, status_) &&
           fail(status_, Code::invalid_argument, "out must be %, but is %", result_dtype(),
                out.dtype);
  }
  if (!check_memory("out", out, status_)) return false;
  for (int d = 0; reduces && d < out.shape.rank; ++d) {
    if (out.shape.sizes[d] == 1) continue;
    return fail(status_, Code::shape_mismatch, "out must have one element, but has shape %",
                out.shape);
  }
  if (!reduces && out.shape != result_shape()) {
    return fail(status_, Code::shape_mismatch, "out has shape %, but the inputs broadcast to %",
                out.shape, result_shape());
  }
  if (shapes_differ_) return true;
  fusion_.views[kOut] = reduces ? View{out.data, out.dtype} : View(out);
  for (int i = 0; i < count_; ++i) fusion_.views[1 + i] = inputs_[i];
  fusion_.is_cached = is_new;
  return make_space(fusion_.views, {sizes_, rank_}, fusion_.space, status_) &&
         (is_new || fusion_.space.count == 0 || check_overlap(is_on_host));
}

}  // namespace detail

Status fused(const char* program, const View* inputs, int count, const MutableView& out,
             const Context& context) {
  using namespace detail;
  Status status;
  FusedCall call(inputs, count, status);
  const KernelTable* table = chosen_table(status);
  if (table != nullptr && call.read(program, length_of_program(program)) && selected::kHasFused) {
    const CpuDevice device(*table, context);
    if (call.check_data(device) && call.run(device, out)) return status;
  }
  Message::prefix(status, "fused");
  return status;
}

Result<DType> fused_result_type(const char* program, const View* inputs, int count) {
  Status status;
  detail::FusedCall call(inputs, count, status);
  if (call.read(program, detail::length_of_program(program))) return call.result_dtype();
  detail::Message::prefix(status, "fused");
  return status;
}

}  // namespace lanewise
