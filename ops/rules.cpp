#include "ops/rules.h"

#include <cfloat>
#include <cmath>

#include "kernels/selected.h"
#include "ops/op_name.h"
#include "ops/quantization.h"

namespace lanewise::detail {
namespace {

bool check_known(const char* argument, DType dtype, Status& status) {
  return is_valid(dtype) || fail(status, Code::unsupported_dtype, "% has the unknown dtype %",
                                 argument, static_cast<int>(dtype));
}

bool check_kept(const char* argument, DType dtype, Status& status) {
  return selected::kDTypes == selected::kEveryDType || holds(selected::kDTypes, dtype) ||
         fail(status, Code::left_out, "% is %, which LANEWISE_DTYPES leaves out", argument, dtype);
}

// Names the two operands that were promoted to a dtype of this kind.
bool refuse_kind(const char* kind, SelectedOp op, const Operands& operands, Status& status) {
  const int last = op.operand_count() - 1;
  const int first = op.mask() == 0 ? 1 : 0;
  if (first == last) {
    return fail(status, Code::unsupported_dtype, "not defined for %, and % is %", kind,
                op.name_of(0), operands[0]->dtype());
  }
  return fail(status, Code::unsupported_dtype, "not defined for %, and % is % and % is %", kind,
              op.name_of(first), operands[first]->dtype(), op.name_of(last),
              operands[last]->dtype());
}

bool check_each_dtype(SelectedOp op, const Operands& operands, Status& status) {
  bool has_tensor = false;
  for (int i = 0; i < op.operand_count(); ++i) has_tensor |= !operands[i]->is_scalar();
  for (int i = 0; i < op.operand_count(); ++i) {
    const char* name = op.name_of(i);
    const DType dtype = operands[i]->dtype();
    if (!check_known(name, dtype, status)) return false;
    if (i == op.mask()) {
      if (dtype == DType::boolean) continue;
      if (!op.is(Op::where) || dtype != DType::uint8)
        return fail(status, Code::invalid_argument, "% must be bool, but is %", name, dtype);
    }
    if ((selected::is_complex(dtype) || selected::is_float8(dtype)) && !op->takes(dtype))
      return refuse_dtype(name, dtype, status);
    // A number goes with the tensor beside it.
    const bool adapts = operands[i]->is_scalar() && has_tensor &&
                        (selected::kHasComplex || dtype != DType::complex128);
    if (!adapts && !check_kept(name, dtype, status)) return false;
  }
  return true;
}

bool check_like_self(SelectedOp op, const Operands& operands, int index, Status& status) {
  return operands[index]->dtype() == operands[0]->dtype() ||
         fail(status, Code::invalid_argument, "% must have the dtype of self, %, but is %",
              op.name_of(index), operands[0]->dtype(), operands[index]->dtype());
}

// Where ATen asks more of one op than its family does.
bool check_particulars(SelectedOp op, const Operands& operands, Status& status) {
  if (op.is(Op::lerp)) {
    return check_like_self(op, operands, 1, status) &&
           (operands[2]->shape().rank == 0 || check_like_self(op, operands, 2, status));
  }
  if (op.is(Op::masked_scatter)) return check_like_self(op, operands, 2, status);
  if (op.is(Op::masked_fill) && operands[2]->shape().rank != 0) {
    return fail(status, Code::invalid_argument, "value must be 0-dimensional, but has % dimensions",
                operands[2]->shape().rank);
  }
  if (op.is(Op::addcdiv) && is_integral(operands[1]->dtype()) &&
      is_integral(operands[2]->dtype())) {
    return fail(status, Code::invalid_argument,
                "integer division is not supported, and tensor1 is % and tensor2 is %",
                operands[1]->dtype(), operands[2]->dtype());
  }
  return true;
}

bool is_within(double value, double most) {
  return size_bits(value) <= size_bits(most) || size_bits(value) >= size_bits(kInfinity);
}

bool set_factor(const char* name, const Scalar& factor, bool negates, DType result, Params& params,
                Status& status) {
  if (factor.dtype() == DType::complex128 && !selected::is_complex(result)) {
    return fail(status, Code::invalid_argument, "% is the % %, but the result is %", name,
                "complex", factor, result);
  }
  auto value = factor.to<double>();
  if (selected::is_integral(result)) {
    if (is_float(factor.dtype()) && !check_fits(name, factor, DType::int64, status)) return false;
    const uint64_t bits = result == DType::boolean   ? uint64_t{value != 0}
                          : is_float(factor.dtype()) ? truncated<uint64_t>(value)
                                                     : factor.to<uint64_t>();
    params.integer_alpha = negates ? -bits : bits;
    return true;
  }
  const double imag = selected::kHasComplex ? factor.imag() : 0;
  if (selected::part_of(result) != DType::float64) {
    if (!is_within(value, FLT_MAX) || !is_within(imag, FLT_MAX))
      return fail(status, Code::invalid_argument, "% % overflows float32", name, factor);
    // An integer is rounded once, not through double.
    const auto bits = load<uint64_t>(factor.data());
    value = factor.dtype() == DType::int64    ? narrow<float>(static_cast<int64_t>(bits))
            : factor.dtype() == DType::uint64 ? narrow<float>(bits)
                                              : narrow<float>(value);
  }
  // The bfloat16 loops count on a NaN having no payload.
  params.alpha = selected::kHas16BitFloat && size_bits(value) > size_bits(kInfinity) ? NAN
                 : negates                                                           ? -value
                                                                                     : value;
  params.alpha_imag = negates ? -imag : imag;
  return true;
}

bool set_alpha(SelectedOp op, const Scalar& alpha, DType result, KernelConfig& config,
               Status& status) {
  const bool is_real = alpha.dtype() == DType::float64;
  if (alpha.dtype() == DType::boolean ? result != DType::boolean
                                      : is_real && selected::is_integral(result)) {
    return fail(status, Code::invalid_argument, "% is the % %, but the result is %", "alpha",
                is_real ? "float" : "bool", alpha, result);
  }
  if (bits_of(alpha.to<double>()) == bits_of(1.0) && alpha.dtype() != DType::complex128)
    return true;
  config.row = kAddScaledRow;
  return set_factor("alpha", alpha, op.has(kSubtracts), result, config.params, status);
}

bool check_numbers(SelectedOp op, const Operands& operands, DType result, Status& status) {
  if (op.is(Op::pow) && selected::is_integral(result) && operands[1]->is_scalar()) {
    const Scalar exponent = value_of(*operands[1]);
    return exponent.to<double>() >= 0 ||
           fail(status, Code::invalid_argument,
                "integers to negative integer powers are not allowed, and self is % and exponent "
                "is %",
                operands[0]->dtype(), exponent);
  }
  if (!op.selects()) return true;
  // ATen's where lets a number overflow a 16-bit float to infinity, and its masked_fill does not.
  const DType range =
      op.is(Op::where) && selected::is_16_bit_float(result) ? DType::float32 : result;
  for (const int i : {1, 2}) {
    if (operands[i]->is_scalar() &&
        !check_fits(op.name_of(i), value_of(*operands[i]), range, status))
      return false;
  }
  return true;
}

}  // namespace

bool check_op(Op op, const Operands& operands, Status& status) {
  if (static_cast<int>(op) >= kOpCount)
    return fail(status, Code::invalid_argument, "there is no op %", static_cast<int>(op));
  if (!selected::Ops::has(op))
    return fail(status, Code::left_out, "LANEWISE_OPS leaves this op out");
  const int wanted = SelectedOp(op).operand_count();
  const int given = count_of(operands);
  return given == wanted ||
         fail(status, Code::invalid_argument, "takes % operands, but was given %", wanted, given);
}

void name_error(Op op, Status& status) {
  if (static_cast<int>(op) >= kOpCount) return;
  if constexpr (selected::Ops::kSize == kOpCount) {
    Message::prefix(status, SelectedOp(op)->name);
  } else {
    Message::prefix(status, OpName(op).text);
  }
}

bool check_dtypes(SelectedOp op, const Operands& operands, const Options& options, DType& result,
                  Status& status) {
  const DType default_float = options.default_float;
  if (!check_each_dtype(op, operands, status)) return false;
  if (default_float < DType::float16 || default_float > DType::float64) {
    return fail(status, Code::invalid_argument,
                "default_float must be a float dtype, but is dtype %",
                static_cast<int>(default_float));
  }
  result = DType::boolean;
  if (gives_bool(op->family)) return true;
  if (op.is(Family::quantization))
    return check_quantized_dtypes(op, operands, options, result, status);
  if (!check_particulars(op, operands, status)) return false;
  if (op.is(Family::assignment)) {
    result = operands[0]->dtype();
    return check_kept("the result", result, status);
  }

  if (!promote(op, operands, default_float, result, status)) return false;
  if (op.is(Family::floating) && is_integral(result)) result = default_float;
  if (op.is(Op::square) && result == DType::boolean) result = DType::int64;
  if (op.has(kSubtracts) &&
      (operands[0]->dtype() == DType::boolean || operands[1]->dtype() == DType::boolean))
    return refuse_kind("bool", op, operands, status);
  if (!selected::kHasOneCastPath && !check_kept("the result", result, status)) return false;
  if (selected::kTakeEveryDType || op->takes(result)) return true;
  const char* kind = result == DType::boolean ? "bool" : is_float(result) ? "floats" : "integers";
  return refuse_kind(kind, op, operands, status);
}

bool check_options(SelectedOp op, const Operands& operands, const Options& options, DType result,
                   KernelConfig& config, Status& status) {
  Params& params = config.params;
  config.row = static_cast<int>(op->op);
  if (op.is(Op::bitwise_not) && result == DType::boolean)
    config.row = static_cast<int>(Op::logical_not);
  if (op.is(Family::quantization))
    return configure_quantization(op, operands, options, result, config, status);
  if (op.is(Kind::norm)) params.p = options.p;
  if (op.takes(Option::alpha)) return set_alpha(op, options.alpha, result, config, status);
  if (op.takes(Option::value))
    return set_factor("value", options.value, false, result, params, status);
  if (!op.is(Family::closeness)) return check_numbers(op, operands, result, status);
  params.rtol = options.rtol;
  params.atol = options.atol;
  params.equal_nan = options.equal_nan;
  return check_tolerance("rtol", params.rtol, status) &&
         check_tolerance("atol", params.atol, status);
}

bool check_dtype(const char* argument, DType dtype, Status& status) {
  return check_known(argument, dtype, status) && check_kept(argument, dtype, status);
}

bool check_out_dtype(SelectedOp op, DType result, DType out, Status& status) {
  if (out == result) return true;
  if (!check_known("out", out, status) || !check_kept("out", out, status)) return false;
  if (selected::is_float8(out)) return refuse_dtype("out", out, status);
  if (op.reduces() || op.is(Family::assignment) || op.is(Family::quantization))
    return fail(status, Code::invalid_argument, "out must be %, but is %", result, out);
  return selected::kHasOnlyFloats || category(out) >= category(result) ||
         fail(status, Code::invalid_argument,
              "the result type % can't be cast to the type of out, %", result, out);
}

bool refuse_dtype(const char* argument, DType dtype, Status& status) {
  return fail(status, Code::unsupported_dtype, "% has dtype %, which is not supported", argument,
              dtype);
}

bool check_fits(const char* argument, const Scalar& number, DType dtype, Status& status) {
  bool fits = true;
  const auto value = number.to<double>();
  if (selected::is_integral(dtype) && dtype != DType::boolean) {
    // As in ATen, a negative integer may wrap into an unsigned type.
    const int bits = 8 * size_of(dtype) - (is_signed(dtype) ? 1 : 0);
    const uint64_t most = UINT64_MAX >> (64 - bits);
    if (is_float(number.dtype())) {
      const double limit = 2 * static_cast<double>(uint64_t{1} << (bits - 1));
      fits = value < limit && value <= static_cast<double>(most) &&
             value >= (is_signed(dtype) ? -limit : 0);
    } else {
      const auto wrapped = number.to<uint64_t>();
      fits = (value >= 0 ? wrapped : is_signed(dtype) ? ~wrapped : -wrapped) <= most;
    }
  } else if (!is_integral(dtype) && part_of(dtype) != DType::float64) {
    const double most = dtype == DType::float16    ? 65504
                        : dtype == DType::bfloat16 ? 0x1.fep127
                                                   : FLT_MAX;
    fits = is_within(value, most) && is_within(number.imag(), most);
  }
  return fits || fail(status, Code::invalid_argument,
                      "% % cannot be converted to % without overflow", argument, number, dtype);
}

}  // namespace lanewise::detail
