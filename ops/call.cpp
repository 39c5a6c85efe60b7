#include "ops/call.h"

#include <algorithm>

#include "kernels/core/overlap.h"
#include "kernels/cpu/cursor.h"
#include "ops/quantization.h"

namespace lanewise::detail {
namespace {

// Making a schedule takes longer than looking at so many elements one by one.
constexpr Index kFewDivisors = 64;

bool has_no_zero(const Views& views, const IterationSpace& space) {
  const int size = size_of(views[kLeft].dtype);
  Cursor cursor(space, views, 0);
  for (Index i = 0; i < space.count; ++i, cursor.advance(1)) {
    const char* bytes = cursor.at[kLeft];
    if (std::all_of(bytes, bytes + size, [](char byte) { return byte == 0; })) return false;
  }
  return true;
}

[[gnu::noinline]] bool scan_divisor(const View& divisor, const Device& device, bool& none_is_zero,
                                    Status& status) {
  const uint64_t zero = 0;
  const Views views = {{&none_is_zero, DType::boolean}, divisor, {&zero, divisor.dtype}};
  const CastPath same{divisor.dtype, divisor.dtype};
  Step differs{{static_cast<int>(Op::ne), {{DType::boolean, DType::boolean}, same, same}, {}},
               Op::ne};
  for (const uint8_t i : {0, 1}) differs.sources[i] = {Source::input, i, divisor.dtype};
  IterationSpace space;
  return make_space(views, {{divisor.shape}}, Visit::distinct, space, status) &&
         passes(status, [&] {
           if (kIsCompact || space.count > kFewDivisors)
             return device.run({&differs, nullptr, 1, 2}, views, Sink::all_true, space);
           none_is_zero = has_no_zero(views, space);
           return Status();
         });
}

bool check_divisor(const View& divisor, const Device& device, Status& status) {
  const uint64_t zero = 0;
  bool none_is_zero = true;
  if (divisor.shape.rank == 0) {
    none_is_zero = __builtin_memcmp(divisor.data, &zero, size_of(divisor.dtype)) != 0;
  } else if (!scan_divisor(divisor, device, none_is_zero, status)) {
    return false;
  }
  return none_is_zero ||
         fail(status, Code::division_by_zero,
              "ZeroDivisionError: integer division by zero: other (%, shape %) holds a 0",
              divisor.dtype, divisor.shape);
}

LANEWISE_ALWAYS_INLINE bool check_own_overlap(const View& out, const IterationSpace& space,
                                              Status& status) {
  return out.strides == nullptr || !output_overlaps_itself(space) ||
         fail(status, Code::overlap,
              "out overlaps itself: elements of its shape % share memory at strides %", out.shape,
              Shape(out.strides, out.shape.rank));
}

// The same for an output of a program, in a space of its own.
[[gnu::noinline]] bool check_own_overlap(const View& out, Status& status) {
  const Broadcast whole{{out.shape}};
  IterationSpace space;
  return whole.check(operands::pair.names, status) &&
         make_space<kSlotCount>({out}, whole, Visit::every, space, status) &&
         check_own_overlap(out, space, status);
}

}  // namespace

const char* name_of_input(int index) {
  static constexpr char kNames[][11] = {"inputs[0]",  "inputs[1]",  "inputs[2]",  "inputs[3]",
                                        "inputs[4]",  "inputs[5]",  "inputs[6]",  "inputs[7]",
                                        "inputs[8]",  "inputs[9]",  "inputs[10]", "inputs[11]",
                                        "inputs[12]", "inputs[13]", "inputs[14]", "inputs[15]"};
  static_assert(std::size(kNames) >= kMaxInputs);
  return kNames[index];
}

[[gnu::noinline]] bool name_step(int index, const char* name, Status& status) {
  const Status step(Code::ok, "step ", index, " (", name, ")");
  Message::prefix(status, step.message());
  return false;
}

bool configure(Step& step, Operands& operands, const Options& options, DType result,
               Status& status) {
  const SelectedOp op(step.op);
  KernelConfig& config = step.config;
  if (!check_options(op, operands, options, result, config, status)) return false;
  if (is_square(op, operands, result)) {
    config.row = static_cast<int>(Op::mul);
    config.on_host[kRight] = config.on_host[kLeft];
    step.sources[1] = step.sources[0];
    operands[1] = operands[0];
  }
  if (!op.is(Family::quantization)) choose_casts(op, operands, result, config);
  step.checks_divisor = op.has(kDivides) && selected::is_integral(result) &&
                        step.source(kRight).kind == Source::result;
  return true;
}

template <int kTensors>
const char* Call<kTensors>::name_of_slot(int slot) const {
  if (!kIsOp) return name_of_input(slot - 1);
  const SelectedOp op(last().op);
  int operand = 0;
  while (op.slot_of(operand) != slot) ++operand;
  return op.name_of(operand);
}

template <int kTensors>
bool Call<kTensors>::check_input_strides(const Views& views, Status& status) const {
  for (int slot = 1; slot <= input_count_; ++slot) {
    if (!has_small_strides(views[slot]) && !check_strides(name_of_slot(slot), views[slot], status))
      return false;
  }
  return true;
}

template <int kTensors>
bool Call<kTensors>::check_input_pointers(const Views& views, Status& status) const {
  for (int slot = 1; slot <= input_count_; ++slot) {
    if (views[slot].data == nullptr && !check_pointer(name_of_slot(slot), views[slot], status))
      return false;
  }
  return true;
}

template <int kTensors>
bool Call<kTensors>::check_values(const Views& views, const Device& device, Status& status) const {
  for (int index = 0; index < (kIsOp ? 1 : count_); ++index) {
    const Step& step = steps_[index];
    const SelectedOp op(step.op);
    const bool divides = op.has(kDivides) && selected::is_integral(step.dtype());
    const bool has_scales = op.is(Family::quantization) && step.config.params.numbers.factor == 0;
    if (step.checks_divisor || !(divides || has_scales || (kIsOp && op.is(Op::masked_fill))))
      continue;
    const Source& source = step.source(kRight);
    const bool is_number = !kIsOp && source.kind == Source::number;
    const View x =
        is_number ? View{numbers_ + source.index, source.dtype} : views[1 + source.index];
    if (x.data == nullptr) continue;
    const bool is_readable = device.is_host() || step.config.on_host[kRight];
    if (!divides && !has_scales)
      return !is_readable || check_fits("value", value_of(x), step.dtype(), status);
    if (!is_empty_ && (divides ? device.is_host() && !check_divisor(x, device, status)
                               : is_readable && !check_scales(x, status)))
      return !kIsOp && name_step(index, op->name, status);
  }
  return true;
}

template <int kTensors>
bool Call<kTensors>::refuse_out_shape(const Shape& shape, Status& status) const {
  if (reduces())
    return fail(status, Code::shape_mismatch, "out must have one element, but has shape %", shape);
  const SelectedOp op(last().op);
  const Shape* shapes = whole_.shapes;
  if (!kIsOp || op.operand_count() == 1) {
    return fail(status, Code::shape_mismatch, "out has shape %, but % %", shape,
                kIsOp ? "self has shape" : "the inputs broadcast to", shapes[0]);
  }
  if (op.arity() < 3) {
    return fail(status, Code::shape_mismatch,
                "out has shape %, which is not the broadcast of % % and % %", shape, op.name_of(0),
                shapes[0], op.name_of(1), shapes[1]);
  }
  return fail(status, Code::shape_mismatch,
              "out has shape %, which is not the broadcast of % % and % % and % %", shape,
              op.name_of(0), shapes[0], op.name_of(1), shapes[1], op.name_of(2), shapes[2]);
}

template <int kTensors>
bool Call<kTensors>::name_output(int output, Status& status) const {
  if (output_count() == 1) return false;
  char name[] = "outputs[0]";
  name[sizeof(name) - 3] = static_cast<char>('0' + output);
  Message::prefix(status, name);
  return false;
}

template <int kTensors>
[[gnu::noinline]] bool Call<kTensors>::check_reduced_shape(const Shape& shape,
                                                           Status& status) const {
  int64_t sizes[kMaxRank];
  const Shape wanted = reduced_shape(whole_.shapes[0], reduced_dims_, ending().keeps_dims, sizes);
  return shape == wanted || fail(status, Code::shape_mismatch, "out has shape %, but % %", shape,
                                 "the result has shape", wanted);
}

template <int kTensors>
LANEWISE_ALWAYS_INLINE bool Call<kTensors>::check_out(const MutableView& out, DType result,
                                                      Status& status) const {
  if (kIsOp) {
    if (!check_out_dtype(last().op, result, out.dtype, status)) return false;
  } else if (out.dtype != result) {
    return check_dtype("out", out.dtype, status) &&
           fail(status, Code::invalid_argument, "out must be %, but is %", result, out.dtype);
  }
  if (!check_shape("out", out.shape, status) ||
      !(has_small_strides(out) || check_strides("out", out, status)))
    return false;
  if (ends_in_reduction()) return check_reduced_shape(out.shape, status);
  bool matches = reduces() || out.shape.rank == whole_.rank();
  for (int back = 0; matches && back < out.shape.rank; ++back) {
    matches = size_from_back(out.shape, back) == (reduces() ? 1 : whole_.size(back));
  }
  return matches || refuse_out_shape(out.shape, status);
}

template <int kTensors>
bool Call<kTensors>::check_outputs(const MutableView* outputs, Status& status) const {
  for (int output = 0; output < output_count(); ++output) {
    if (!check_out(outputs[output], result_dtype(output), status) ||
        !(kIsOp || reduces() || check_own_overlap(outputs[output], status)))
      return name_output(output, status);
  }
  return true;
}

template <int kTensors>
bool Call<kTensors>::make_space(const MutableView* outputs, Views& views, Space& space,
                                Status& status) const {
  for (int output = 0; output < output_count(); ++output)
    views[slot_of_output(output)] = outputs[output];
  if (reduces()) views[kOut].shape.rank = 0;
  space.count = 0;
  if (is_empty_) return true;
  const Visit visit = SelectedOp(last().op).is(Kind::norm) ? Visit::every : Visit::distinct;
  if constexpr (kIsOp) {
    return detail::make_space(views, whole_, visit, space, status) &&
           (reduces() || check_own_overlap(views[kOut], space, status));
  } else {
    return ends_in_reduction() ? make_reducing_space(views, whole_, reduced_dims_,
                                                     ending_.keeps_dims, space, status)
                               : detail::make_space(views, whole_, visit, space, status);
  }
}

template <int kTensors>
bool Call<kTensors>::check_overlap(const Views& views, const Space& space, bool is_on_host,
                                   int8_t& overlapping, Status& status) const {
  // Only a verdict on a GPU is written before the inputs are read.
  if (reduces() && (kIsCompact || is_on_host || SelectedOp(last().op).is(Kind::norm))) return true;
  for (int output = 0; output < output_count(); ++output) {
    const int to = slot_of_output(output);
    const View& out = views[to];
    const AddressRange written = address_range_of(space, out, to);
    const auto meets = [&](int slot, bool may_be_same) {
      return written.meets(address_range_of(space, views[slot], slot)) &&
             (partly_overlaps_output(space, views, slot, to) ||
              (!may_be_same && views[slot].data == out.data));
    };
    for (int slot = 1; slot <= input_count_; ++slot) {
      if ((kIsOp && reduces() && last().config.on_host[slot]) || !meets(slot, !reduces())) continue;
      overlapping = static_cast<int8_t>(slot);
      return fail(status, Code::overlap, "out % partly overlaps % %; copy that input first",
                  out.shape, name_of_slot(slot), views[slot].shape) ||
             name_output(output, status);
    }
    for (int earlier = 0; earlier < output; ++earlier) {
      if (!meets(slot_of_output(earlier), false)) continue;
      return fail(status, Code::overlap, "outputs[%] and outputs[%] share memory", earlier, output);
    }
  }
  return true;
}

template <int kTensors>
Sink Call<kTensors>::sink(const Views& views, bool is_new) const {
  if (reduces()) return SelectedOp(last().op).is(Kind::norm) ? Sink::norm : Sink::all_true;
  if (ends_in_reduction()) return Sink::reduced;
  bool is_cached = is_new || kIsCompact;
  for (int slot = 1; !is_cached && slot <= input_count_; ++slot)
    is_cached = views[slot].data == views[kOut].data;
  return is_cached ? Sink::cached_memory : Sink::memory;
}

template class Call<kSlotCount>;
template class Call<kFusedSlots>;

}  // namespace lanewise::detail
