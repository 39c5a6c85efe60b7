#include "kernels/cpu/register_block.h"

namespace lanewise::detail {
namespace {

// How a row of the op table becomes micro-ops.
struct Form {
  MicroOp::Kind on_left = MicroOp::none;   // If the running value is its left operand.
  MicroOp::Kind on_right = MicroOp::none;  // If that is its right one.
  bool is_exact = false;                   // Of operands that have the result's dtype.
};

constexpr Form form_of(Op op) {
  using M = MicroOp;
  // clang-format off
  switch (op) {
    case Op::add: return {M::add, M::add};
    case Op::sub: case Op::rsub: return {M::subtract, M::subtract_from};
    case Op::absdiff: return {M::subtract, M::subtract};
    case Op::mul: return {M::multiply, M::multiply};
    case Op::div: return {M::divide, M::divide_into};
    case Op::affine: return {M::multiply_add, M::multiply_add};
    case Op::maximum: return {M::maximum, M::maximum, true};
    case Op::minimum: return {M::minimum, M::minimum, true};
    case Op::fmax: return {M::maximum_number, M::maximum_number, true};
    case Op::fmin: return {M::minimum_number, M::minimum_number, true};
    case Op::clamp: case Op::clamp_min: return {M::at_least, M::none, true};
    case Op::clamp_max: return {M::at_most, M::none, true};
    case Op::copysign: return {M::copysign, M::none, true};
    case Op::eq: return {M::equal, M::equal};
    case Op::ne: return {M::not_equal, M::not_equal};
    case Op::lt: case Op::gt: return {M::less, M::greater};
    case Op::le: case Op::ge: return {M::less_equal, M::greater_equal};
    case Op::logical_and: case Op::bitwise_and: return {M::multiply, M::multiply};
    case Op::logical_or: case Op::bitwise_or: return {M::at_least, M::at_least};
    case Op::logical_xor: case Op::bitwise_xor: return {M::not_equal, M::not_equal};
    case Op::square: return {M::square};
    case Op::reciprocal: return {M::reciprocal};
    case Op::sqrt: case Op::rsqrt: return {M::square_root};
    case Op::neg: return {M::negate, M::none, true};
    case Op::abs: return {M::absolute, M::none, true};
    case Op::relu: return {M::rectify, M::none, true};
    case Op::sign: return {M::sign, M::none, true};
    case Op::floor: return {M::floor, M::none, true};
    case Op::ceil: return {M::ceiling, M::none, true};
    case Op::round: return {M::round, M::none, true};
    case Op::trunc: return {M::truncate, M::none, true};
    case Op::logical_not: return {M::is_zero};
    case Op::isnan: return {M::is_nan};
    case Op::isinf: return {M::is_infinite};
    case Op::isfinite: return {M::is_finite};
    default: return {};
  }
  // clang-format on
}

DType lane_of(DType dtype) { return is_16_bit_float(dtype) ? DType::float32 : dtype; }

// The operands from outside a block that are converted for it. Each keeps a buffer to its end.
class Conversions {
 public:
  static constexpr int kMost = 4 + kMaxCached;

  struct Entry {
    Source source;
    DType via;
    Emitter::Held held;
  };

  // There is room for kMost, and one step's more.
  Entry& of(const Source& source, DType via) {
    for (Entry& entry : *this) {
      if (entry.source.is(source) && entry.via == via) return entry;
    }
    return entries_[count_++] = {source, via, {}};
  }

  int count() const { return count_; }
  Entry* begin() { return entries_; }
  Entry* end() { return entries_ + count_; }

 private:
  Entry entries_[kMost + kMaxOperands];
  int count_ = 0;
};

class BlockWriter {
 public:
  BlockWriter(Stager<false>& stager, int first)
      : stager_(stager),
        s_(stager.schedule()),
        first_(first),
        lane_(lane_of(step(first).config.signature().left)),
        running_(Value::cell, 0, stager.extent_of(first), size_of(lane_)) {}

  // A bool cannot leave its block. One step is a block only if that saves it a pass.
  int find_last(int end) const {
    int last = first_ - 1;
    if (!is_float(lane_) || running_.extent() == kSingle) return last;
    const int most_conversions =
        Conversions::kMost - smaller<int>(s_.program.input_count, kMaxCached);
    Conversions conversions;
    for (int index = first_, reach = 0; index < end && has_room_for(index) && may_join(index);
         ++index) {
      for (const Slot slot : step(index).config.inputs()) {
        if (is_converted(index, slot))
          conversions.of(step(index).source(slot), via_of(index, slot));
      }
      if (conversions.count() > most_conversions) break;
      if (step(index).dtype() == DType::boolean)
        reach = larger<int>(reach, stager_.is_last(index) ? kMaxSteps : step(index).last_reader);
      if (reach <= index && (index > first_ || is_simple(index))) last = index;
    }
    return last;
  }

  void write(int last) {
    Value leaving[kMaxBlockSteps];
    for (index_ = first_; index_ <= last; ++index_) {
      compute();
      const Step& now = step(index_);
      if (index_ < last && needs_rounding()) {
        emit(now.dtype() == DType::float16 ? MicroOp::round_to_half : MicroOp::round_to_bfloat16);
      }
      // A result is stored only if a later step than the next needs it.
      Value& result = stager_.result_of(index_) = running_;
      is_stored_ = index_ == last || now.holder >= 0;
      if (index_ == last || now.last_reader > last) {
        const int kind = now.dtype() == lane_            ? MicroOp::store
                         : size_of(now.dtype()) == 1     ? MicroOp::store_byte
                         : now.dtype() == DType::float16 ? MicroOp::store_half
                                                         : MicroOp::store_bfloat16;
        emit(kind, leaving[index_ - first_] = stager_.target(index_, now.dtype(), true));
        if (kind == MicroOp::store) result = leaving[index_ - first_];
      }
      // The steps of the block read it as a float.
      if (index_ < last && is_stored_ && result.home() == Value::cell)
        store_in_cell(index_, now.holder + 1);
    }
    stager_.emit(Instruction::register_block, running_, {}).runner =
        (*s_.table.scans->register_blocks)[running_.size() / sizeof(double)];
    for (const Conversions::Entry& entry : conversions_) stager_.release(entry.held);
    for (int index = first_; index <= last; ++index) {
      if (index == last || step(index).last_reader > last)
        stager_.result_of(index) = leaving[index - first_];
    }
  }

 private:
  const Step& step(int index) const { return stager_.step(index); }
  Op op_of(int index) const { return kOpInfos[step(index).config.row].op; }
  DType via_of(int index, Slot slot) const { return step(index).config.cast_paths[slot].via; }

  bool is_simple(int index) const { return step(index).config.params.is_simple; }

  // Whether the step's micro-op takes the operand as it is, or from the Params.
  bool takes_itself(int index, Slot slot) const {
    return is_simple(index) &&
           (op_of(index) == Op::quantize ? slot != kLeft : !is_inside(step(index).source(kLeft)));
  }

  bool is_inside(const Source& source) const {
    return source.kind == Source::result && source.index >= first_;
  }

  bool is_constant(const Source& source) const {
    return detail::is_constant(stager_.extent_of(source), running_.extent());
  }

  bool is_converted(int index, Slot slot) const {
    const Source& source = step(index).source(slot);
    return source.kind != Source::number && !is_inside(source) && !takes_itself(index, slot) &&
           (source.dtype != lane_ || via_of(index, slot) != lane_);
  }

  // The steps after the block must still find room for their own instructions.
  bool has_room_for(int index) const {
    const int steps = index - first_ + 1;
    if (stager_.step_count() == 1) return index == 0;  // Its micro-ops are few.
    return index < stager_.step_count() && steps <= kMaxBlockSteps &&
           s_.instruction_count + steps * 2 * kMicroOpsPerStep +
                   instructions_for(stager_.step_count() - 1 - index, s_.program.slot_count()) <=
               s_.instruction_capacity;
  }

  bool is_cube(const Step& x) const {
    const Source& exponent = x.source(kRight);
    return exponent.kind == Source::number &&
           s_.program.numbers[exponent.index] == (is_float(exponent.dtype) ? bits_of(3.0) : 3);
  }

  bool has_micro_ops(int index) const {
    const Step& x = step(index);
    const Source& left = x.source(kLeft);
    const Op op = op_of(index);
    if (op == Op::copy) {
      return is_inside(left) && left.dtype != x.dtype() &&
             (x.dtype() != DType::bfloat16 || left.dtype == DType::boolean);
    }
    if (op == Op::quantize) return is_simple(index);
    if (op == Op::dequantize)
      return x.dtype() == DType::float32 && x.config.signature().left == x.dtype();
    if (op == Op::pow) return is_cube(x);
    // Only a larger factor needs the functor's care for overflow.
    if (op == Op::addcmul) return absolute(x.config.params.alpha) <= 1;
    return info_of(op).selects() ? !is_constant(left) : form_of(op).on_left != MicroOp::none;
  }

  bool may_join(int index) const {
    const Step& x = step(index);
    const Signature types = x.config.signature();
    if (stager_.extent_of(index) != running_.extent() || !has_micro_ops(index)) return false;
    const OpInfo& row = info_of(op_of(index));
    const bool is_logic = types.left == DType::boolean && (row.domain & ~kIntegral) == 0;
    const bool is_negation = types.left == DType::boolean && row.op == Op::logical_not;
    bool reads_inside = false;
    for (const Slot slot : x.config.inputs()) {
      const Source& source = x.source(slot);
      const DType via = via_of(index, slot);
      reads_inside |= is_inside(source);
      // A value in a register is not converted, so that must be exact.
      if (is_inside(source) && !x.config.casts() && source.dtype != DType::boolean &&
          source.dtype != via && via != lane_)
        return false;
      // It could be any NaN. See MicroOp::round_to_bfloat16.
      if (x.dtype() == DType::bfloat16 && via != DType::bfloat16 && is_float(via) &&
          source.kind != Source::number)
        return false;
    }
    if (is_logic || is_negation) return reads_inside;
    return lane_of(types.left) == lane_ && lane_of(types.right) == lane_;
  }

  bool needs_rounding() const {
    const Step& x = step(index_);
    if (!is_16_bit_float(x.dtype()) || info_of(op_of(index_)).selects()) return false;
    if (x.config.casts()) return x.source(kLeft).dtype != DType::boolean;
    bool is_exact = form_of(op_of(index_)).is_exact;
    for (const Slot slot : x.config.inputs()) is_exact &= via_of(index_, slot) == x.dtype();
    return !is_exact;
  }

  Instruction& emit(int kind, Value value) {
    Instruction& next = stager_.emit(Instruction::micro_op, {}, value);
    next.micro_kind = kind;
    return next;
  }
  Instruction& emit(int kind) { return emit(kind, running_); }

  void store_in_cell(int index, int cell) {
    s_.cell_count = larger(s_.cell_count, cell + 1);
    emit(MicroOp::store,
         stager_.result_of(index) = {Value::cell, cell, running_.extent(), running_.size()});
  }

  bool is_running(Slot slot) const {
    const Source& source = step(index_).source(slot);
    return is_inside(source) && source.index + 1 == index_;
  }

  // An operand in memory, and what its micro-op adds to its kind.
  struct Operand {
    Value value;
    int form;
  };

  // It must come before the micro-ops of its step, since it may have to store the running value.
  Operand operand(Slot slot) {
    const Source& source = step(index_).source(slot);
    const int form = is_constant(source) ? MicroOp::by_constant : 0;
    if (is_running(slot) && !std::exchange(is_stored_, true)) store_in_cell(source.index, 0);
    if (is_inside(source)) return {stager_.result_of(source.index), form};
    const CastPath path{via_of(index_, slot), lane_};
    if (!is_converted(index_, slot)) return {stager_.stage(source, path, form != 0).value, form};
    const int known = conversions_.count();
    Emitter::Held& held = conversions_.of(source, path.via).held;
    if (conversions_.count() > known) held = stager_.stage(source, path, form != 0);
    return {held.value, form};
  }

  void apply(int kind, Operand y) { emit(kind + y.form, y.value); }

  void load(Slot slot) {
    if (is_running(slot)) return;
    const Source& source = step(index_).source(slot);
    const DType dtype = source.dtype;
    const DType via = via_of(index_, slot);
    if (!is_converted(index_, slot) || !is_16_bit_float(dtype) || is_constant(source) ||
        lane_ != DType::float32 || (via != dtype && via != lane_))
      return apply(MicroOp::load, operand(slot));
    emit(dtype == DType::float16 ? MicroOp::load_half : MicroOp::load_bfloat16,
         stager_.stage(source, {dtype, dtype}, false).value);
  }

  // Which of two operands had better be the running value.
  bool prefers(Slot slot, Slot other) const {
    return is_running(slot) || (!is_running(other) && !is_constant(step(index_).source(slot)));
  }

  // alpha, or the `value` of addcmul.
  Operand factor() {
    return {stager_.add_number(s_.program.number_count + index_,
                               bits_of(step(index_).config.params.alpha), DType::float64,
                               {lane_, lane_}),
            MicroOp::by_constant};
  }

  void multiply_add(Operand y, Operand z) {
    apply(z.form != 0 ? MicroOp::multiply_add_constant : MicroOp::multiply_add, y);
    emit(MicroOp::none, z.value);
  }

  void compute() {
    const KernelConfig& config = step(index_).config;
    const OpInfo& row = kOpInfos[config.row];
    const Form form = form_of(row.op);
    if (row.family == Family::quantization) {
      compute_quantization(row.op);
    } else if (row.arity == 1) {
      load(kLeft);
      if (!config.casts()) emit(form.on_left);
      if (row.op == Op::rsqrt) emit(MicroOp::reciprocal);
    } else if (row.selects()) {
      const bool keeps = prefers(kRight, kThird);
      const Operand mask = operand(kLeft);
      const Operand other = operand(keeps ? kThird : kRight);
      load(keeps ? kRight : kThird);
      apply(keeps ? MicroOp::keep_if : MicroOp::replace_if, other);
      emit(MicroOp::none, mask.value);
    } else if (config.row == kAddScaledRow) {
      const Operand addend = operand(kLeft);
      load(kRight);
      multiply_add(factor(), addend);
    } else if (row.op == Op::addcmul) {
      const Operand addend = operand(kLeft);
      const Operand other = operand(kThird);
      load(kRight);
      if (config.params.alpha != 1) apply(MicroOp::multiply, factor());
      multiply_add(other, addend);
    } else if (row.op == Op::pow) {
      const Operand base = operand(kLeft);
      load(kLeft);
      emit(MicroOp::square);
      apply(MicroOp::multiply, base);
    } else if (row.op == Op::mul && step(index_).source(kLeft).is(step(index_).source(kRight))) {
      load(kLeft);
      emit(MicroOp::square);
    } else {
      compute_in_general(row, form);
    }
  }

  void compute_quantization(Op op) {
    const Source& source = step(index_).source(kLeft);
    if (op == Op::quantize) {
      load(kLeft);
      emit(MicroOp::quantize);
    } else if (takes_itself(index_, kLeft)) {
      emit(source.dtype == DType::int8 ? MicroOp::dequantize_int8 : MicroOp::dequantize_uint8,
           stager_.stage(source, {source.dtype, source.dtype}, false).value);
    } else {
      const Operand scale = operand(kRight);
      const Operand zero_point = operand(kThird);
      load(kLeft);
      apply(MicroOp::subtract, zero_point);
      return apply(MicroOp::multiply, scale);
    }
    emit(MicroOp::params).step = index_;
  }

  void compute_in_general(const OpInfo& row, const Form& form) {
    const bool on_left = form.on_right == MicroOp::none || prefers(kLeft, kRight);
    const Operand other = operand(on_left ? kRight : kLeft);
    const Operand third = row.arity == 3 ? operand(kThird) : other;
    load(on_left ? kLeft : kRight);
    if (row.op == Op::affine) return multiply_add(other, third);
    apply(on_left ? form.on_left : form.on_right, other);
    if (row.op == Op::absdiff) emit(MicroOp::absolute);
    if (row.op == Op::clamp) apply(MicroOp::at_most, third);
  }

  Stager<false>& stager_;
  Schedule& s_;
  int first_;
  DType lane_;     // float32 or float64, if there is a block.
  Value running_;  // It has the block's extent.
  int index_ = 0;
  bool is_stored_ = false;  // Whether the running value is in memory too.
  Conversions conversions_;
};

}  // namespace

int add_register_block(Stager<false>& stager, int first, int end) {
  BlockWriter writer(stager, first);
  const int last = writer.find_last(end);
  if (last >= first) writer.write(last);
  return last;
}

}  // namespace lanewise::detail
