#include "ops/rules.h"

#include <cfloat>
#include <cmath>

namespace lanewise::detail {
namespace {

// The two operands that an error about the promoted dtype names.
Status refuse_dtypes(Code code, const char* why, const Row& row, const Operands& operands) {
  const int last = row.operands.count() - 1;
  const int first = row.operands.mask == 0 ? 1 : 0;
  return Status(code, why, ", and ", row.operands.names[first], " is ", operands[first]->dtype(),
                " and ", row.operands.names[last], " is ", operands[last]->dtype());
}

Status check_each_dtype(Op op, const Operands& operands) {
  const Row& row = row_of(op);
  for (int i = 0; i < row.operands.count(); ++i) {
    const char* name = row.operands.names[i];
    const DType dtype = operands[i]->dtype();
    LANEWISE_RETURN_IF_ERROR(check_dtype(name, dtype));
    if (i == row.operands.mask) {
      if (dtype == DType::boolean || (op == Op::where && dtype == DType::uint8)) continue;
      return Status(Code::invalid_argument, name, " must be bool, but is ", dtype);
    }
    if (category(dtype) > Category::floating && !row.takes(dtype)) {
      return Status(Code::unsupported_dtype, name, " has dtype ", dtype,
                    ", which is not supported");
    }
  }
  return {};
}

Status check_like_self(const Row& row, const Operands& operands, int index) {
  if (operands[index]->dtype() == operands[0]->dtype()) return {};
  return Status(Code::invalid_argument, row.operands.names[index], " must have the dtype of self, ",
                operands[0]->dtype(), ", but is ", operands[index]->dtype());
}

// Where ATen asks more of one op than its family does.
Status check_particulars(Op op, const Operands& operands) {
  const Row& row = row_of(op);
  switch (op) {
    case Op::lerp:
      LANEWISE_RETURN_IF_ERROR(check_like_self(row, operands, 1));
      return operands[2]->shape().rank == 0 ? Status() : check_like_self(row, operands, 2);
    case Op::masked_scatter:
      return check_like_self(row, operands, 2);
    case Op::masked_fill:
      if (operands[2]->shape().rank == 0) return {};
      return Status(Code::invalid_argument, "value must be 0-dimensional, but has ",
                    operands[2]->shape().rank, " dimensions");
    case Op::addcdiv:
      if (!is_integral(operands[1]->dtype()) || !is_integral(operands[2]->dtype())) return {};
      return Status(Code::invalid_argument, "integer division is not supported, and tensor1 is ",
                    operands[1]->dtype(), " and tensor2 is ", operands[2]->dtype());
    default:
      return {};
  }
}

Status set_factor(const char* name, Scalar factor, bool negates, DType result, Params& params) {
  if (is_complex(factor.dtype()) && !is_complex(result)) {
    return Status(Code::invalid_argument, name, " is the complex ", factor, ", but the result is ",
                  result);
  }
  auto value = factor.to<double>();
  if (is_integral(result)) {
    if (is_float(factor.dtype())) LANEWISE_RETURN_IF_ERROR(check_fits(name, factor, DType::int64));
    const uint64_t bits = result == DType::boolean   ? uint64_t{value != 0}
                          : is_float(factor.dtype()) ? truncated<uint64_t>(value)
                                                     : factor.to<uint64_t>();
    params.integer_alpha = negates ? -bits : bits;
    return {};
  }
  if (part_of(result) != DType::float64) {
    if (!check_fits(name, factor, DType::float32).ok()) {
      return Status(Code::invalid_argument, name, " ", factor, " overflows float32");
    }
    value = factor.to<float>();  // An integer is rounded once, not through double.
  }
  // The bfloat16 loops count on a NaN having no payload.
  params.alpha = std::isnan(value) ? NAN : negates ? -value : value;
  params.alpha_imag = negates ? -factor.imag() : factor.imag();
  return {};
}

Status set_alpha(const Row& row, Scalar alpha, DType result, Recipe& recipe) {
  if (alpha.dtype() == DType::boolean ? result != DType::boolean
                                      : is_float(alpha.dtype()) && is_integral(result)) {
    return Status(Code::invalid_argument, "alpha is the ",
                  is_float(alpha.dtype()) ? "float " : "bool ", alpha, ", but the result is ",
                  result);
  }
  if (alpha.to<double>() == 1 && !is_complex(alpha.dtype())) return {};
  recipe.row = kAddScaledRow;
  return set_factor("alpha", alpha, row.has(kSubtracts), result, recipe.params);
}

Status set_tolerances(const Options& options, Params& params) {
  const bool bad_rtol = !(options.rtol >= 0);
  if (bad_rtol || !(options.atol >= 0)) {
    return Status(Code::invalid_argument, bad_rtol ? "rtol" : "atol",
                  " must be greater than or equal to zero, but is ",
                  bad_rtol ? options.rtol : options.atol);
  }
  params.rtol = options.rtol;
  params.atol = options.atol;
  params.equal_nan = options.equal_nan;
  return {};
}

Status check_numbers(Op op, const Operands& operands, DType result) {
  if (op == Op::pow && is_integral(result) && operands[1]->is_scalar()) {
    const Scalar exponent = value_of(*operands[1]);
    if (exponent.to<double>() >= 0) return {};
    return Status(Code::invalid_argument, "integers to negative integer powers are not allowed, ",
                  "and self is ", operands[0]->dtype(), " and exponent is ", exponent);
  }
  const Row& row = row_of(op);
  if (!row.selects()) return {};
  // ATen's where lets a number overflow a 16-bit float to infinity, and its masked_fill does not.
  const DType range = op == Op::where && is_16_bit_float(result) ? DType::float32 : result;
  for (const int i : {1, 2}) {
    if (!operands[i]->is_scalar()) continue;
    LANEWISE_RETURN_IF_ERROR(check_fits(row.operands.names[i], value_of(*operands[i]), range));
  }
  return {};
}

}  // namespace

Status check_dtype(const char* argument, DType dtype) {
  if (is_valid(dtype)) return {};
  return Status(Code::unsupported_dtype, argument, " has the unknown dtype ",
                static_cast<int>(dtype));
}

Status check_dtypes(Op op, const Operands& operands, DType default_float, DType& result) {
  LANEWISE_RETURN_IF_ERROR(check_each_dtype(op, operands));
  if (!is_valid(default_float) || !is_float(default_float)) {
    return Status(Code::invalid_argument, "default_float must be a float dtype, but is dtype ",
                  static_cast<int>(default_float));
  }
  const Row& row = row_of(op);
  result = DType::boolean;
  if (gives_bool(row.family)) return {};
  LANEWISE_RETURN_IF_ERROR(check_particulars(op, operands));
  if (row.family == Family::assignment) {
    result = operands[0]->dtype();
    return {};
  }

  const Result<DType> common = promote(row.operands, operands, default_float);
  if (!common.ok()) return common.status();
  result = common.value();
  if (row.family == Family::floating && is_integral(result)) result = default_float;
  const bool has_bool =
      operands[0]->dtype() == DType::boolean || operands[1]->dtype() == DType::boolean;
  if (row.has(kSubtracts) && has_bool) {
    return refuse_dtypes(Code::unsupported_dtype, "not defined for bool", row, operands);
  }
  if (row.takes(result)) return {};
  const char* why = result == DType::boolean ? "not defined for bool"
                    : is_float(result)       ? "not defined for floats"
                                             : "not defined for integers";
  return refuse_dtypes(Code::unsupported_dtype, why, row, operands);
}

Status check_options(Op op, const Operands& operands, const Options& options, DType result,
                     Recipe& recipe) {
  const Row& row = row_of(op);
  recipe.row = static_cast<int>(op);
  recipe.params.p = options.p;
  if (row.has(kAlpha)) return set_alpha(row, options.alpha, result, recipe);
  if (row.has(kValue)) return set_factor("value", options.value, false, result, recipe.params);
  if (row.family == Family::closeness) return set_tolerances(options, recipe.params);
  return check_numbers(op, operands, result);
}

Status check_out_dtype(Op op, DType result, DType out) {
  LANEWISE_RETURN_IF_ERROR(check_dtype("out", out));
  const Row& row = row_of(op);
  if (is_float8(out)) {
    return Status(Code::unsupported_dtype, "out has dtype ", out, ", which is not supported");
  }
  if ((row.has(kReduces) || row.family == Family::assignment) && out != result) {
    return Status(Code::invalid_argument, "out must be ", result, ", but is ", out);
  }
  if (category(out) < category(result)) {
    return Status(Code::invalid_argument, "the result type ", result,
                  " can't be cast to the type of out, ", out);
  }
  return {};
}

Status check_fits(const char* argument, Scalar number, DType dtype) {
  bool fits = true;
  const auto value = number.to<double>();
  if (category(dtype) == Category::integer) {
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
    for (const double part : {value, number.imag()}) {
      fits &= !std::isfinite(part) || std::fabs(part) <= most;
    }
  }
  if (fits) return {};
  return Status(Code::invalid_argument, argument, " ", number, " cannot be converted to ", dtype,
                " without overflow");
}

}  // namespace lanewise::detail
