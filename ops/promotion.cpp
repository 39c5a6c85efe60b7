#include "ops/promotion.h"

#include <cfloat>
#include <cmath>

namespace lanewise::detail {
namespace {

// The smallest dtype of the higher category that holds the values of both.
std::optional<DType> join(DType a, DType b) {
  if (a == b) return a;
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

// The value of a scalar or 0-dim operand of an integer dtype.
Scalar integer_value(const Operand& x) {
  const void* data = x.view().data;
  const bool has_sign = is_signed(x.dtype());
  switch (size_of(x.dtype())) {
    case 1:
      return has_sign ? Scalar(load<int8_t>(data)) : Scalar(load<uint8_t>(data));
    case 2:
      return has_sign ? Scalar(load<int16_t>(data)) : Scalar(load<uint16_t>(data));
    case 4:
      return has_sign ? Scalar(load<int32_t>(data)) : Scalar(load<uint32_t>(data));
    default:
      return has_sign ? Scalar(load<int64_t>(data)) : Scalar(load<uint64_t>(data));
  }
}

bool fits(Scalar value, DType dtype) {
  if (value.dtype() == DType::uint64) return dtype == DType::uint64;
  const auto number = value.to<int64_t>();
  const int bits = 8 * size_of(dtype);
  if (is_signed(dtype)) return number >> (bits - 1) == (number < 0 ? -1 : 0);
  return number >= 0 && (bits == 64 || number >> bits == 0);
}

// A dtype that holds the operand's values. For a single value that may be read, it is as close to
// `beside` as the value allows, so that a tensor of that dtype is widened no more than it must be.
DType holder(const Operand& x, bool may_read, DType beside) {
  if (!is_single(x) || !may_read) return x.dtype();
  if (x.dtype() == DType::float64) {
    const auto value = load<double>(x.view().data);
    const bool is_single_precision =
        std::fabs(value) <= FLT_MAX && static_cast<float>(value) == value;
    return is_single_precision ? DType::float32 : DType::float64;
  }
  if (category(x.dtype()) != Category::integer) return x.dtype();
  const Scalar value = integer_value(x);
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
  if (is_float(a) == is_float(b)) {
    if (const std::optional<DType> both = join(a, b)) return {*both, *both};
    return is_signed(a) ? Signature{DType::int64, b} : Signature{a, DType::int64};
  }
  if (size_of(is_float(a) ? b : a) == 8) {
    return is_float(a) ? Signature{DType::float64, b} : Signature{a, DType::float64};
  }
  return exact_signature(float_holder(a), float_holder(b));
}

Signature with_loop(const Row& row, Signature signature) {
  if (row.has_loop(index_of(signature))) return signature;
  return {float_holder(signature.left), float_holder(signature.right)};
}

}  // namespace

std::optional<DType> promote(const Operand& a, const Operand& b, DType default_float) {
  const auto dtype_of = [=](const Operand& x) {
    return x.is_scalar() && is_float(x.dtype()) ? default_float : x.dtype();
  };
  if (standing(a) == standing(b)) return join(dtype_of(a), dtype_of(b));
  const DType leader = dtype_of(standing(a) > standing(b) ? a : b);
  const DType follower = dtype_of(standing(a) > standing(b) ? b : a);
  return category(follower) > category(leader) ? follower : leader;
}

void route_arithmetic(const Operand& left, const Operand& right, DType result, Recipe& recipe) {
  const Row& row = kRows[recipe.row];
  Signature loop{result, result};
  if (category(result) == Category::integer && row.mixes) {
    loop = exact_signature(holder(left, recipe.on_host[kLeft], result),
                           holder(right, recipe.on_host[kRight], result));
    if (join(loop.left, result) == result && loop.left == loop.right) loop = {result, result};
  }
  Signature via = loop;
  if (is_16_bit_float(result)) {
    // A single value is kept in float32, and a tensor is promoted first.
    const bool wide_left = is_single(left) && left.dtype() != result;
    const bool wide_right = is_single(right) && right.dtype() != result;
    via = {wide_left ? DType::float32 : result, wide_right ? DType::float32 : result};
    if (wide_left && wide_right) loop = via;
    recipe.wide_constant = wide_left ? kLeft : wide_right ? kRight : kOut;
  }
  loop = with_loop(row, loop);
  recipe.routes[kLeft] = {via.left, loop.left};
  recipe.routes[kRight] = {via.right, loop.right};
  recipe.routes[kOut] = {result, loop.left};
}

void route_comparison(const Operand& left, const Operand& right, Recipe& recipe) {
  const Row& row = kRows[recipe.row];
  const auto rounds_to = [&row](const Operand& x, const Operand& tensor) {
    if (!is_float(tensor.dtype()) || standing(x) >= standing(tensor)) return false;
    return x.is_scalar() || (is_float(x.dtype()) && row.family == Family::comparison);
  };
  const bool rounds_left = rounds_to(left, right);
  const bool rounds_right = rounds_to(right, left);
  const auto holder_of = [&](Slot slot, const Operand& x, DType beside) {
    // The distance of a 64-bit integer from a float is exact, and that of a narrower one rounded.
    const bool keeps_width =
        row.family == Family::closeness && is_float(beside) && !is_float(x.dtype());
    return holder(x, recipe.on_host[slot] && !keeps_width, beside);
  };
  const DType a = rounds_left ? right.dtype() : holder_of(kLeft, left, right.dtype());
  const DType b = rounds_right ? left.dtype() : holder_of(kRight, right, left.dtype());
  const Signature loop = with_loop(row, exact_signature(a, b));
  recipe.routes[kLeft] = {rounds_left ? a : loop.left, loop.left};
  recipe.routes[kRight] = {rounds_right ? b : loop.right, loop.right};
  recipe.routes[kOut] = {DType::boolean, DType::boolean};
}

}  // namespace lanewise::detail
