#include "kernels/quantized_op.h"

namespace lanewise::detail {
namespace {

// Within these sizes nothing overflows, and no result is subnormal, which some vectors would flush.
bool is_moderate(float x) {
  return size_bits(x) - bits_of(0x1p-30F) <= bits_of(0x1p30F) - bits_of(0x1p-30F);
}

bool is_simple(const Step& step, Op op) { return step.op == op && step.config.params.is_simple; }

bool read_number(const ParsedProgram& program, const Source& source, float& value) {
  if (source.kind != Source::number || source.dtype == DType::uint64) return false;
  const uint64_t bits = program.numbers[source.index];
  value = source.dtype == DType::float64 ? narrow<float>(bit_cast<double>(bits))
                                         : narrow<float>(static_cast<int64_t>(bits));
  return size_bits(value) == 0 || is_moderate(value);
}

// Quantizing keeps the order of values, so a bound before it is a limit after it.
bool read_bound(const ParsedProgram& program, const Step& step, Slot slot, const Params& params,
                int32_t& limit) {
  float bound = 0;
  if (step.op != Op::relu && !read_number(program, step.source(slot), bound)) return false;
  limit = rounded_within(bound * params.numbers.factor, params.limits, params.numbers.zero_point);
  return true;
}

}  // namespace

bool QuantizedOp::read(const ParsedProgram& program, int index) {
  const Step* step = program.steps + index;
  const Op op = step->op;
  const bool compares = op >= Op::lt && op <= Op::ge;
  const bool is_binary = compares || (op <= Op::mul && step->config.row != kAddScaledRow);
  if (step->config.cast_paths[kLeft].via != DType::float32) return false;
  multiplies = op == Op::mul;
  flip = 0;
  right.factor = 0;
  int32_t zero_points[] = {-1, -1};  // The byte of a number is 0, and its factor is its value.
  for (int i = 0; i < 2; ++i) {
    const Source& source = step->sources[i];
    float& factor = (i == 0 ? left : right).factor;
    dequantized[i] = -1;
    if ((i == 1 && !is_binary) || (is_binary && read_number(program, source, factor))) continue;
    if (source.kind != Source::result) return false;
    const Step& from = program.steps[dequantized[i] = static_cast<int8_t>(source.index)];
    const uint32_t own = flip_for(from.sources[0].dtype);
    if (!is_simple(from, Op::dequantize) || from.last_reader != index || (flip != 0 && flip != own))
      return false;
    flip = own;
    zero_points[i] = from.config.params.numbers.zero_point;
    factor = from.config.params.numbers.factor;
    if (!is_moderate(factor)) return false;
  }
  left.offset = bit_cast<float>(flip) + static_cast<float>(zero_points[0]);
  right.offset = bit_cast<float>(flip) + static_cast<float>(zero_points[1]);
  if (op == Op::sub || op == Op::rsub) right.factor = -right.factor;
  last = index;
  if (compares) {
    // A difference that is not 0 is then far past both limits.
    left.factor = -left.factor;
    inverse = 0x1p60F;
    zero_point = op == Op::le || op == Op::ge ? 1 : 0;
    limits = {0, 1};
    return true;
  }

  const auto take_next = [&] {
    const Source own{Source::result, last++, {}};
    if (step->last_reader != last || last == program.count) return false;
    ++step;
    return step->sources[0].is(own);
  };
  if (is_binary && !take_next()) return false;
  const Step& bounds = *step;
  const bool has_low =
      bounds.op == Op::relu || bounds.op == Op::clamp || bounds.op == Op::clamp_min;
  const bool has_high = bounds.op == Op::clamp || bounds.op == Op::clamp_max;
  if (((has_low || has_high) && !take_next()) || !is_simple(*step, Op::quantize)) return false;
  const Params& params = step->config.params;
  inverse = params.numbers.factor;
  zero_point = params.numbers.zero_point;
  limits = params.limits;
  if (!is_moderate(inverse) ||
      (has_low && !read_bound(program, bounds, kRight, params, limits.low)) ||
      (has_high && !read_bound(program, bounds, has_low ? kThird : kRight, params, limits.high)))
    return false;
  limits.low = smaller(limits.low, limits.high);
  return true;
}

}  // namespace lanewise::detail
