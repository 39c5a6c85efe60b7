#include "ops/quantization.h"

#include "kernels/cpu/cursor.h"
#include "ops/rules.h"

namespace lanewise::detail {
namespace {

constexpr Set kQuantized =
    set_of(DType::uint8, DType::int8, DType::uint16, DType::int16, DType::int32);
constexpr Set kNarrowFloats = set_of(DType::float16, DType::bfloat16, DType::float32);
constexpr Set kIntegerDTypes = dtypes_where(is_integral) & ~set_of(DType::boolean);

bool check_among(const char* argument, DType dtype, Set allowed, Status& status) {
  return holds(allowed, dtype) || refuse_dtype(argument, dtype, status);
}

bool check_scale(double scale, Status& status) {
  return bits_of(scale) - 1 < bits_of(kInfinity) - 1 ||
         fail(status, Code::invalid_argument, "scale must be positive and finite, but has %",
              scale);
}

bool set_limits(const Options& options, DType result, Params::Limits& limits, Status& status) {
  const int32_t most = INT32_MAX >> (32 - 8 * size_of(result) - (is_signed(result) ? 0 : 1));
  const int32_t least = is_signed(result) ? ~most : 0;
  const int64_t low = options.quant_min == Options::kOfDType ? least : options.quant_min;
  const int64_t high = options.quant_max == Options::kOfDType ? most : options.quant_max;
  limits = {static_cast<int32_t>(low), static_cast<int32_t>(high)};
  return (least <= low && low <= high && high <= most) ||
         fail(status, Code::invalid_argument,
              "quant_min % and quant_max % must be in order, and within %", low, high, result);
}

}  // namespace

bool check_quantized_dtypes(SelectedOp op, const Operands& operands, const Options& options,
                            DType& result, Status& status) {
  constexpr Set kWide = set_of(DType::float64);
  const bool quantizes = op.is(Op::quantize);
  const Set allowed[] = {
      quantizes ? kNarrowFloats : kQuantized,
      set_of(DType::float32) | kWide | (operands[1]->is_scalar() ? kIntegerDTypes : 0),
      set_of(DType::float32) | kIntegerDTypes};
  for (int i = 0; i < kMaxOperands; ++i) {
    if (!check_among(op.name_of(i), operands[i]->dtype(), allowed[i], status)) return false;
  }
  result = quantizes ? options.dtype : options.out_dtype;
  return check_dtype("the result", result, status) &&
         check_among("the result", result, quantizes ? kQuantized : kNarrowFloats | kWide, status);
}

bool configure_quantization(SelectedOp op, const Operands& operands, const Options& options,
                            DType result, KernelConfig& config, Status& status) {
  const Operand& scale = *operands[1];
  const bool quantizes = op.is(Op::quantize);
  const bool is_per_tensor = scale.shape().rank == 0;
  const DType quantized = quantizes ? result : operands[0]->dtype();
  Params& params = config.params;
  params.precision = !is_per_tensor ? scale.dtype() : quantizes ? DType::float32 : result;
  params.per_token = options.per_token;
  params.numbers = {};
  if (quantizes && !set_limits(options, result, params.limits, status)) return false;

  // The reference takes the reciprocal of one float64 before it rounds that to float32.
  const bool is_wide = params.precision != DType::float32 || quantized == DType::int32 ||
                       (quantizes && !scale.is_scalar() && scale.dtype() == DType::float64);
  const DType loop = is_wide ? DType::float64 : DType::float32;
  // Per tensor it converts before it subtracts, and otherwise it subtracts integers.
  const bool converts_first = is_per_tensor && !quantizes;
  config.cast_paths[kOut] = {result, loop};
  config.cast_paths[kLeft] = {converts_first ? result : loop, loop};
  config.cast_paths[kRight] = {loop, loop};
  config.cast_paths[kThird] = {converts_first && result != DType::float64 ? DType::float32 : loop,
                               loop};
  if (!scale.is_scalar()) return true;

  const auto number = value_of(scale).to<double>();
  params.numbers.factor = static_cast<float>(quantizes ? 1 / number : number);
  if (operands[2]->is_scalar() && operands[2]->dtype() == DType::int64 && size_of(quantized) == 1 &&
      !is_wide && !params.per_token) {
    const auto zero_point = value_of(*operands[2]).to<int64_t>();
    params.is_simple = zero_point >= INT8_MIN && zero_point <= UINT8_MAX;
    params.numbers.zero_point = static_cast<int32_t>(zero_point);
  }
  return check_scale(number, status);
}

bool check_scales(const View& scales, Status& status) {
  const Views views = {{}, scales};
  IterationSpace space;
  if (!make_space(views, {{scales.shape}}, Visit::distinct, space, status)) return false;
  Cursor cursor(space, views, 0);
  for (Index i = 0; i < space.count; ++i, cursor.advance(1)) {
    const char* at = cursor.at[kLeft];
    if (!check_scale(scales.dtype == DType::float32 ? load<float>(at) : load<double>(at), status))
      return false;
  }
  return true;
}

}  // namespace lanewise::detail
