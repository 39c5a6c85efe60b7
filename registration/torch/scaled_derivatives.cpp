// Where the host can see that all values are ordinary, the usual formula runs alone. The careful
// one has the same bits for such values, so a result depends neither on the device nor on its
// neighbours.
#include "registration/torch/scaled_derivatives.h"

#include <ATen/Dispatch.h>
#include <ATen/ops/zeros_like.h>

#include "registration/torch/magnitudes.h"

namespace lanewise::torch_adapter {
namespace scaling {
namespace {

// The normal numbers of a dtype.
struct Normals {
  explicit Normals(at::ScalarType type) {
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, type, "a derivative", [&] {
      least = std::numeric_limits<scalar_t>::min();
      most = std::numeric_limits<scalar_t>::max();
    });
  }

  Term nearest(const Term& size) const { return apply(Op::clamp, {size, least, most}); }

  Term hold(const Term& x) const {
    const Term size = size_of(x);
    return nearest(size) == size;
  }

  // It leaves room for the roundings on the way.
  bool hold(double low, double high) const { return 2 * least <= low && high <= most / 2; }

  bool are_known_to_hold(const Term& x) const {
    const Magnitudes seen = magnitudes_of(x.value);
    return !seen.has_zero && hold(seen.least, seen.most);
  }

  double least = 0, most = 0;
};

// Whether |base|^e is known to be normal, unless the base is 0, for every |e| up to `exponent`.
bool are_powers_normal(const Normals& normals, const Term& base, double exponent) {
  const Magnitudes seen = magnitudes_of(base.value);
  const double greatest = std::pow(std::max({seen.most, 1 / seen.least, 1.0}), exponent);
  return normals.hold(1 / greatest, greatest);
}

// factor × base^exponent. Where that power is out of range, the factor goes between its roots.
Term times_power(const Normals& normals, const Term& factor, const Term& base, const Term& exponent,
                 const Term& power) {
  const Term keeps = normals.hold(power) | is_nan(power) | (base == 0);
  const Term root = pow(where(keeps, 1, size_of(base)), exponent * 0.5);
  return where(keeps, factor * power, apply(Op::copysign, {root, power}) * factor * root);
}

// The derivative of a p-norm by each element.
Term norm_slope(const Term& x, const Term& norm, double p) {
  const Term whole = where(norm == 0, 1, norm);
  if (p == 2) return x / whole;
  const Term is_flat = (x == 0) | (norm == 0);
  const Term size = where(is_flat, 1, size_of(x));
  // A root of the ratio can be in range where the ratio is not.
  const Term slope =
      0 < p && p < 2 ? pow(size, p - 1) / pow(whole, p - 1) : pow(size / whole, p - 1);
  return where(is_flat, 0, apply(Op::copysign, {slope, x}));
}

}  // namespace
}  // namespace scaling

// Where the sum of the squares is out of range, both operands are first divided by the larger.
Term atan2_by(const Terms& t, int operand) {
  const scaling::Normals normals(t.type());
  const Term a = t.floats(t.a);
  const Term b = t.floats(t.b);
  const auto sum_of_squares = [](const Term& y, const Term& x) { return y * y + x * x; };
  const auto slope = [&](const Term& y, const Term& x, const Term& squares, bool has_origin) {
    return (operand == 0 ? x : -y) / (has_origin ? where(squares == 0, 1, squares) : squares);
  };
  const Term squares = in_one_pass([&] { return sum_of_squares(a, b); });
  const Magnitudes seen = magnitudes_of(squares.value);
  if (normals.hold(seen.least, seen.most) &&
      (!seen.has_zero ||
       (scaling::are_powers_normal(normals, a, 2) && scaling::are_powers_normal(normals, b, 2))))
    return in_one_pass([&] { return slope(a, b, squares, seen.has_zero) * t.g; });
  return in_one_pass([&] {
    const Term larger = normals.nearest(apply(Op::maximum, {size_of(a), size_of(b)}));
    const Term unit = where(normals.nearest(squares) == squares, 1, larger);
    const Term y = a / unit;
    const Term x = b / unit;
    return slope(y, x, sum_of_squares(y, x), true) / unit * t.g;
  });
}

// Where the result is not a normal number, it serves only as a scale for the operands.
Term hypot_by(const Terms& t, const Term& own, const Term& other) {
  const scaling::Normals normals(t.type());
  const Term a = t.as_tensor(own);
  if (normals.are_known_to_hold(t.result)) return in_one_pass([&] { return a / t.result * t.g; });
  if (other.value.isNone()) return a / where(t.result == 0, 1, t.result) * t.g;
  const Term b = t.as_tensor(other);
  return in_one_pass([&] {
    const Term unit = normals.nearest(t.result);
    const Term x = a / unit;
    const Term keeps = (unit == t.result) | (x == 0);
    return x / apply(Op::hypot, {where(keeps, 1, x), where(keeps, 0, b / unit)}) * t.g;
  });
}

Term pow_by_base(const Terms& t) {
  const scaling::Normals normals(t.type());
  if (t.b.is_number() && t.b.value.toScalar().toSymFloat() == 0)
    return at::zeros_like(t.g.tensor());
  const Term exponent = (t.b.is_number() ? t.b : t.floats(t.b)) - 1;
  const Term power = pow(t.a, exponent);
  const Magnitudes b = magnitudes_of(t.b.value);
  // A factor so near to 1 brings nothing back into range.
  const bool is_mild =
      t.b.is_number() && 0.5 <= b.least && b.most <= 4 && t.b.value.toScalar().toDouble() > 0;
  const bool is_ordinary = is_mild || scaling::are_powers_normal(normals, t.a, b.most + 1);
  if (is_ordinary && t.b.is_number()) return t.g * (t.b * power);
  const Term base = t.floats(t.a);
  const Term factor = t.as_tensor(t.b);
  const Term rest = t.as_tensor(exponent);
  return in_one_pass([&] {
    const Term slope =
        is_ordinary ? factor * power : scaling::times_power(normals, factor, base, rest, power);
    const Term product = slope * t.g;
    return is_ordinary && !b.has_zero ? product : where(factor == 0, 0, product);
  });
}

Term pow_by_exponent(const Terms& t) {
  const scaling::Normals normals(t.type());
  const Term base = t.floats(t.a);
  const Term logarithm = base.tensor().log();
  if (normals.are_known_to_hold(t.result) && !magnitudes_of(base.value).has_zero)
    return in_one_pass([&] { return logarithm * t.result * t.g; });
  const bool is_ordinary = scaling::are_powers_normal(normals, base, magnitudes_of(t.b.value).most);
  return in_one_pass([&] {
    const Term slope = is_ordinary ? logarithm * t.result
                                   : scaling::times_power(normals, logarithm, base, t.b, t.result);
    return where((base == 0) & (t.b >= 0), 0, slope) * t.g;
  });
}

// Where b / c² is out of range, the value comes in at an earlier step.
Term addcdiv_by_divisor(const Terms& t) {
  const scaling::Normals normals(t.type());
  const Term b = t.floats(t.b);
  const Term c = t.floats(t.c);
  const auto is_ordinary = [&] {
    if (magnitudes_of(t.option.value).most == 1) return true;
    const Magnitudes top = magnitudes_of(b.value);
    const Magnitudes bottom = magnitudes_of(c.value);
    return normals.hold(top.least / bottom.most / bottom.most,
                        top.most / bottom.least / bottom.least);
  }();
  const Term value = t.as_tensor(t.option);
  return in_one_pass([&] {
    const Term once = b / c;
    const Term twice = once / c;
    if (is_ordinary) return -(twice * value * t.g);
    const Term earlier = where(normals.hold(once), once * value, b * value / c) / c;
    return -(where(normals.hold(twice), twice * value, earlier) * t.g);
  });
}

Term dist_by(const Terms& t, int operand) {
  const scaling::Normals normals(t.type());
  const double p = t.option.value.toScalar().toDouble();
  const Term a = t.as_tensor(operand == 0 ? t.a : t.b);
  const Term b = t.as_tensor(operand == 0 ? t.b : t.a);
  if (p == 0 || p == 1 || std::isinf(p)) {
    const at::Tensor gap = (operand == 0 ? t.a - t.b : t.b - t.a).tensor();
    if (!std::isinf(p)) return t.g * (p == 0 ? at::zeros_like(gap) : gap.sign());
    const Term size = gap.abs();
    const Term decides = (size == t.result) | is_nan(size);
    return t.g * (gap.sign() * decides / decides.tensor().sum());
  }
  if (normals.are_known_to_hold(t.result))
    return in_one_pass([&] { return scaling::norm_slope(a - b, t.result, p) * t.g; });

  // The slope does not depend on a common scale, which brings the norm into range.
  const Term wide_a = a.tensor().to(at::toOpMathType(t.type()));
  const Term wide_b = b.tensor().to(at::toOpMathType(t.type()));
  const Term gap = in_one_pass([&] {
    const Term down = where(t.result > normals.most, 0x1p-60, 1.0);
    return (wide_a * down - wide_b * down) * where(t.result < normals.least, 0x1p60, 1.0);
  });
  const Term norm = apply(Op::dist, {gap, 0, t.option});
  return in_one_pass([&] { return scaling::norm_slope(gap, norm, p) * t.g; });
}

}  // namespace lanewise::torch_adapter
