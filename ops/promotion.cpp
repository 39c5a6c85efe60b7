#include "ops/promotion.h"

#include <cfloat>
#include <cmath>
#include <optional>

#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

// The operands by the slots that they take.
using Slotted = std::array<const Operand*, kSlotCount>;

// A selective build may have no tensor for which that would pay, and then no loop.
constexpr bool kMayNarrowDoubles =
    selected::kHasIntegral || (~selected::kDTypes & set_of(DType::float32, DType::float64)) == 0;

DType complex_of(DType part) {
  return part == DType::float64 ? DType::complex128 : DType::complex64;
}

// The smallest dtype of the higher category that holds the values of both.
std::optional<DType> join(DType a, DType b) {
  if (a == b) return a;
  if (selected::is_complex(a) || selected::is_complex(b))
    return complex_of(selected::part_of(a) == DType::float64 ? DType::float64
                                                             : selected::part_of(b));
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (is_float(a) && size_of(a) == size_of(b)) return DType::float32;
  if (is_signed(a) == is_signed(b)) return size_of(a) > size_of(b) ? a : b;
  const DType with_sign = is_signed(a) ? a : b;
  const int unsigned_size = size_of(is_signed(a) ? b : a);
  if (size_of(with_sign) > unsigned_size) return with_sign;
  if (unsigned_size == 8) return std::nullopt;
  return unsigned_size == 1 ? DType::int16 : unsigned_size == 2 ? DType::int32 : DType::int64;
}

// In promotion a scalar yields to a 0-dim tensor, and that to a tensor with dimensions.
int standing(const Operand& x) { return x.is_scalar() ? 0 : x.shape().rank == 0 ? 1 : 2; }

bool is_single(const Operand& x) { return x.shape().rank == 0; }

DType read_as(const Operand& x) {
  return selected::is_float8(x.dtype()) ? DType::float32 : x.dtype();
}

// A dtype that holds the operand's values. For a single value that may be read, it is as close to
// `beside` as the value allows, so that a tensor of that dtype is widened no more than it must be.
DType holder(const Operand& x, bool may_read, DType beside) {
  if (!is_single(x) || !may_read || selected::is_float8(x.dtype())) return read_as(x);
  if (x.dtype() == DType::float64 && kMayNarrowDoubles) {
    const auto value = load<double>(x.view().data);
    const bool is_single_precision =
        std::fabs(value) <= FLT_MAX && static_cast<float>(value) == value;
    return is_single_precision ? DType::float32 : DType::float64;
  }
  if (!selected::kHasIntegral || category(x.dtype()) != Category::integer) return x.dtype();
  const Scalar value = value_of(x);
  if (category(beside) == Category::integer && fits(value, beside)) return beside;
  for (const DType dtype : {DType::int8, DType::int16, DType::int32, DType::int64}) {
    if (fits(value, dtype)) return dtype;
  }
  return DType::uint64;
}

// The float that holds every value of a dtype other than int64 and uint64.
DType float_holder(DType dtype) {
  return size_of(dtype) <= 2 || dtype == DType::float32 ? DType::float32 : DType::float64;
}

// Loop dtypes that lose nothing of either operand.
Signature exact_signature(DType a, DType b) {
  if (selected::is_complex(a) || selected::is_complex(b)) {
    const bool is_wide = float_holder(selected::part_of(a)) == DType::float64 ||
                         float_holder(selected::part_of(b)) == DType::float64;
    const DType both = is_wide ? DType::complex128 : DType::complex64;
    return {both, both};
  }
  if (!selected::kHasIntegral || is_float(a) == is_float(b)) {
    if (const std::optional<DType> both = join(a, b)) return {*both, *both};
    return is_signed(a) ? Signature{DType::int64, b} : Signature{a, DType::int64};
  }
  if (size_of(is_float(a) ? b : a) == 8) {
    return is_float(a) ? Signature{DType::float64, b} : Signature{a, DType::float64};
  }
  return exact_signature(float_holder(a), float_holder(b));
}

Signature with_loop(SelectedOp op, Signature signature) {
  const bool may_lack_it = selected::kHasIntegral || selected::kHas16BitFloat;
  if (!may_lack_it || op->has_loop(index_of(signature))) return signature;
  return {float_holder(signature.left), float_holder(signature.right)};
}

// A single value beside 16-bit floats is kept in float32, and a tensor is promoted first.
DType via_of(const Operand& x, DType result) {
  return selected::is_16_bit_float(result) && is_single(x) && x.dtype() != result ? DType::float32
                                                                                  : result;
}

void cast_pair(const Slotted& in, DType result, KernelConfig& config) {
  const SelectedOp op(config.row);
  Signature via{via_of(*in[kLeft], result), via_of(*in[kRight], result)};
  Signature loop = via.left == via.right ? via : Signature{result, result};
  if (selected::is_integral(result) && result != DType::boolean && op->mixes) {
    loop = exact_signature(holder(*in[kLeft], config.on_host[kLeft], result),
                           holder(*in[kRight], config.on_host[kRight], result));
    if (join(loop.left, result) == result && loop.left == loop.right) loop = {result, result};
    via = loop;
  }
  loop = with_loop(op, loop);
  config.cast_paths[kLeft] = {via.left, loop.left};
  config.cast_paths[kRight] = {via.right, loop.right};
  config.cast_paths[kOut] = {result, loop.left};
}

void cast_triple(const Slotted& in, DType result, KernelConfig& config) {
  std::optional<DType> loop = via_of(*in[kLeft], result);  // No loop has a constant left operand.
  const bool needs_true_values = selected::is_integral(result) && SelectedOp(config.row)->mixes;
  for (const Slot slot : {kLeft, kRight, kThird}) {
    if (!needs_true_values) break;
    const DType held = holder(*in[slot], config.on_host[slot], result);
    config.params.is_signed[slot - kLeft] = is_signed(held);
    if (loop) loop = join(*loop, held);
  }
  if (!loop) config.row = kClampMixedRow;
  const DType dtype = loop.value_or(DType::uint64);
  for (const Slot slot : {kLeft, kRight, kThird}) {
    config.cast_paths[slot] = {needs_true_values ? dtype : via_of(*in[slot], result), dtype};
  }
  config.cast_paths[kOut] = {result, dtype};
}

void cast_comparison(const Slotted& in, KernelConfig& config) {
  const SelectedOp op(config.row);
  // The dtype to which a number, or in a comparison a 0-dim float, is rounded beside a float
  // tensor.
  const auto rounding = [op](const Operand& x, const Operand& tensor) -> std::optional<DType> {
    const DType own = read_as(tensor);
    if (is_integral(own) || standing(x) >= standing(tensor)) return std::nullopt;
    if (!x.is_scalar() && (is_integral(x.dtype()) || op->family != Family::comparison))
      return std::nullopt;
    if (selected::is_float8(x.dtype())) return std::nullopt;
    return selected::is_complex(x.dtype()) ? complex_of(selected::part_of(own)) : own;
  };
  const auto holder_of = [&](Slot slot, DType beside) {
    // The distance of a 64-bit integer from a float is exact, and that of a narrower one rounded.
    const bool keeps_width =
        op.is(Family::closeness) && !is_integral(beside) && is_integral(in[slot]->dtype());
    return holder(*in[slot], config.on_host[slot] && !keeps_width && !selected::is_complex(beside),
                  beside);
  };
  const std::optional<DType> left = rounding(*in[kLeft], *in[kRight]);
  const std::optional<DType> right = rounding(*in[kRight], *in[kLeft]);
  const Signature loop =
      with_loop(op, exact_signature(left ? *left : holder_of(kLeft, in[kRight]->dtype()),
                                    right ? *right : holder_of(kRight, in[kLeft]->dtype())));
  const auto via = [&in](Slot slot, DType to) {
    return selected::is_float8(in[slot]->dtype()) ? DType::float32 : to;
  };
  config.cast_paths[kLeft] = {left.value_or(via(kLeft, loop.left)), loop.left};
  config.cast_paths[kRight] = {right.value_or(via(kRight, loop.right)), loop.right};
  config.cast_paths[kOut] = {DType::boolean, DType::boolean};
}

template <int... kAll>
Scalar real_at(const void* data, DType dtype, std::integer_sequence<int, kAll...>) {
  Scalar number(false);
  const auto take = [&](auto type) { number = widen(load<decltype(type)>(data)); };
  (void)((holds(selected::kSources, kAll) && static_cast<int>(dtype) == kAll &&
          (take(Stored<static_cast<DType>(kAll)>{}), true)) ||
         ...);
  return number;
}

}  // namespace

bool fits(Scalar value, DType dtype) {
  if (value.dtype() == DType::uint64) return dtype == DType::uint64;
  const auto number = value.to<int64_t>();
  const int bits = 8 * size_of(dtype);
  if (is_signed(dtype)) return number >> (bits - 1) == (number < 0 ? -1 : 0);
  return number >= 0 && (bits == 64 || number >> bits == 0);
}

Scalar value_of(const Operand& operand) {
  const auto* data = static_cast<const char*>(operand.view().data);
  if (operand.dtype() == DType::boolean) return load<uint8_t>(data) != 0;
  const DType part = selected::part_of(operand.dtype());
  constexpr auto kAll = std::make_integer_sequence<int, kRealDTypeCount>();
  const Scalar real = real_at(data, part, kAll);
  if (part == operand.dtype()) return real;
  return Scalar::complex(real.to<double>(), real_at(data + size_of(part), part, kAll).to<double>());
}

bool promote(SelectedOp op, const Operands& operands, DType default_float, DType& promoted,
             Status& status) {
  const int count = op.operand_count();
  const int mask = op.mask();
  promoted = selected::kHasOneCastPath ? DType::float32 : read_as(*operands[0]);
  bool are_alike = mask < 0;
  for (int i = 0; are_alike && i < count; ++i) {
    are_alike = !operands[i]->is_scalar() && operands[i]->dtype() == operands[0]->dtype();
  }
  if (selected::kHasOneCastPath || are_alike) return true;

  // Operands of one standing are joined. A lower standing counts only for a higher category.
  std::optional<DType> result;
  for (int rank = 2; rank >= 0; --rank) {
    std::optional<DType> joined;
    int first = 0;
    for (int i = 0; i < count; ++i) {
      const Operand& x = *operands[i];
      if (i == mask || standing(x) != rank) continue;
      DType dtype = read_as(x);
      if (x.is_scalar() && !is_integral(dtype)) {
        dtype = selected::is_complex(dtype) ? complex_of(default_float) : default_float;
      }
      if (result && category(dtype) <= category(*result)) continue;
      if (!joined) first = i;
      joined = join(joined.value_or(dtype), dtype);
      if (!joined) {
        return fail(status, Code::unsupported_dtype,
                    "no dtype holds both % (%) and % (%); convert one of them first",
                    op.name_of(first), operands[first]->dtype(), op.name_of(i), x.dtype());
      }
    }
    if (!joined) continue;
    if (selected::kHasComplex && result && is_float(*result)) {
      if (selected::is_16_bit_float(*result)) {
        return fail(status, Code::unsupported_dtype,
                    "% is complex beside %, which gives complex32, and that is not supported",
                    op.name_of(first), *result);
      }
      joined = complex_of(*result);
    }
    result = joined;
  }
  promoted = result.value_or(DType::boolean);
  return true;
}

void choose_casts(SelectedOp op, const Operands& operands, DType result, KernelConfig& config) {
  if (selected::kHasOneCastPath) {
    for (CastPath& each : config.cast_paths) each = {DType::float32, DType::float32};
    config.cast_paths[kOut] = {result, result};
    return;
  }
  Slotted in{};
  for (int i = 0; i < op.operand_count(); ++i) in[op.slot_of(i)] = operands[i];
  if (op.is(Family::logical) || op.is(Family::assignment) || op.selects()) {
    for (CastPath& each : config.cast_paths) each = {result, result};
    if (op.selects()) config.cast_paths[kLeft] = {DType::boolean, DType::boolean};
  } else if (op.arity() == 1) {
    // reciprocal is div, with 1 on the left.
    const DType dtype = gives_bool(op->family)  ? operands[0]->dtype()
                        : op.is(Op::reciprocal) ? via_of(*operands[0], result)
                                                : result;
    const DType loop = with_loop(SelectedOp(config.row), {dtype, dtype}).left;
    config.cast_paths[kLeft] = {dtype, loop};
    config.cast_paths[kOut] = {result, gives_bool(op->family) ? result : loop};
  } else if (gives_bool(op->family)) {
    cast_comparison(in, config);
  } else if (op.arity() == 3) {
    cast_triple(in, result, config);
  } else {
    cast_pair(in, result, config);
  }
}

}  // namespace lanewise::detail
