// What follows from a choice of ops and dtypes: the loops and converters that their calls can need.
#pragma once

#include <array>
#include <initializer_list>

#include "kernels/op_info.h"

namespace lanewise::detail {

// Of dtypes, signatures or the values of another small enum.
using Set = uint64_t;

template <class... Members>
LANEWISE_ALWAYS_INLINE constexpr Set set_of(Members... members) {
  return (Set{0} | ... | (Set{1} << static_cast<int>(members)));
}

template <class Member>
LANEWISE_ALWAYS_INLINE constexpr bool holds(Set set, Member member) {
  return (set >> static_cast<int>(member) & 1) != 0;
}

// Those of the numbers below `count` that pass the test.
template <class Test>
constexpr Set set_where(int count, const Test& test) {
  Set set = 0;
  for (int i = 0; i < count; ++i) set |= test(i) ? set_of(i) : 0;
  return set;
}

constexpr Set dtypes_where(bool (*test)(DType)) {
  return set_where(kDTypeCount, [=](int i) { return test(static_cast<DType>(i)); });
}

using OpSet = std::array<bool, kOpCount>;

constexpr OpSet op_set_of(std::initializer_list<Op> ops) {
  OpSet set{};
  for (const Op op : ops) set[static_cast<int>(op)] = true;
  return set;
}

// The sets are generous where a number's value decides.
struct Selection {
  constexpr bool has(Op op) const { return ops[static_cast<int>(op)]; }

  // A program may also have the steps that it could before they were ops.
  constexpr bool runs(Op op) const {
    const bool is_brought =
        op == Op::sqrt || (op == Op::neg && has(Op::mul)) ||
        (op == Op::abs && (has(Op::copysign) || has(Op::absdiff))) ||
        (op == Op::square && has(Op::pow)) || (op == Op::reciprocal && has(Op::div)) ||
        (op == Op::logical_not && has(Op::eq)) || (op == Op::bitwise_not && has(Op::bitwise_xor));
    return has(op) || (has_fused && is_brought);
  }

  constexpr bool has_any(bool (*test)(DType)) const { return (dtypes & dtypes_where(test)) != 0; }

  template <class Test>
  constexpr bool has_row(const Test& test) const {
    for (int op = 0; op < kOpCount; ++op) {
      if (runs(static_cast<Op>(op)) && test(kOpInfos[op])) return true;
    }
    return false;
  }

  // The signatures of the loops that a call of the row itself can come to.
  constexpr Set own_loops(const OpInfo& row) const {
    if (row.family == Family::logical) return row.loops;
    if (row.family == Family::quantization) {
      const bool is_wide =
          (dtypes & set_of(DType::int32, DType::float64)) != 0 || has_any(is_16_bit_float);
      return set_of(DType::float32) | (is_wide ? set_of(DType::float64) : 0);
    }
    const bool compares = gives_bool(row.family);
    const bool has_integers = (dtypes & dtypes_where(is_integral) & ~set_of(DType::boolean)) != 0;
    const auto is_needed = [&](int signature) {
      const Signature types = signature_at(signature);
      const DType dtype = types.left;
      if (dtype == types.right && holds(dtypes, dtype)) return true;
      if (is_16_bit_float(dtype) || dtype == DType::boolean) return false;
      if (is_complex(dtype)) return compares && has_any(is_complex);
      if (dtype == DType::float32 && (has_any(is_16_bit_float) || has_any(is_float8))) return true;
      if (row.arity == 1) return false;
      // An integer tensor is widened until it holds the number, or the other tensor, too.
      return compares ? has_any(is_integral) : row.mixes && is_integral(dtype) && has_integers;
    };
    return row.loops & set_where(kSignatureCount, is_needed);
  }

  // The same, with the calls of other ops that borrow the row.
  constexpr Set loops(int index) const {
    const OpInfo& row = kOpInfos[index];
    if (index == kAddScaledRow)
      return has_row([](const OpInfo& each) { return each.takes(Option::alpha); }) ? own_loops(row)
                                                                                   : 0;
    if (index == kClampMixedRow) return has(Op::clamp) && has_any(is_integral) ? row.loops : 0;
    Set needed = runs(row.op) ? own_loops(row) : 0;
    if (row.op == Op::mul && has(Op::pow)) needed |= dtypes & dtypes_where(is_16_bit_float);
    if (row.op == Op::logical_not && runs(Op::bitwise_not))
      needed |= dtypes & set_of(DType::boolean);
    if (row.op == Op::ne && has_flag(kDivides)) needed |= dtypes & dtypes_where(is_integral);
    return needed;
  }

  constexpr bool has_flag(Flag flag) const {
    return has_row([=](const OpInfo& row) { return row.has(flag); });
  }

  constexpr Set signatures() const {
    Set set = 0;
    for (int row = 0; row < kRowCount; ++row) set |= loops(row);
    return set;
  }

  // The dtypes that values are converted to, and from.
  constexpr Set targets() const {
    Set set = dtypes;
    const Set used = signatures();
    for (int signature = 0; signature < kSignatureCount; ++signature) {
      const Signature types = signature_at(signature);
      if (holds(used, signature)) set |= set_of(types.left, types.right);
    }
    // A mask may be of bytes.
    if (has(Op::where) && holds(dtypes, DType::uint8)) set |= set_of(DType::boolean);
    if (has_any(is_16_bit_float)) set |= set_of(DType::float32);
    // A complex number beside a real tensor is rounded to that precision.
    return has_any(is_complex) ? set | dtypes_where(is_complex) : set;
  }

  constexpr Set sources() const {
    const Set parts = has_any(is_complex) ? set_of(DType::float32) : 0;
    return targets() | parts | set_of(DType::boolean, DType::int64, DType::uint64, DType::float64);
  }

  OpSet ops;
  Set dtypes;
  bool has_fused = false;
};

}  // namespace lanewise::detail
