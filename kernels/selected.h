// What a selective build keeps: LANEWISE_OPS and LANEWISE_DTYPES, and the loops that those need.
//
// The checks refuse all else first. From there on they ask their questions through this file, where
// one that nothing kept could answer with yes is a constant, and the code behind it falls away.
#pragma once

#include <array>

#include "kernels/kernel_config.h"

// Sets, with a bit for each Op and each DType. cmake/core.cmake makes them from the names.
#ifndef LANEWISE_OP_SET
#define LANEWISE_OP_SET UINT64_MAX
#endif
#ifndef LANEWISE_DTYPE_SET
#define LANEWISE_DTYPE_SET UINT64_MAX
#endif

namespace lanewise::detail {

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

// Numbers the members of a set from 0, so that a table needs no entries for the others.
template <Set kSet>
struct Subset {
  static constexpr int kSize = __builtin_popcountll(kSet);

  static constexpr int member_at(int place) {
    Set rest = kSet;
    for (; place > 0; --place) rest &= rest - 1;
    return __builtin_ctzll(rest);
  }

  template <class Member>
  LANEWISE_ALWAYS_INLINE static int place_of(Member member) {
    if constexpr (kSize <= 1 || (kSet & (kSet + 1)) == 0) {
      return kSize <= 1 ? 0 : static_cast<int>(member);
    } else {
      return kPlaces[static_cast<int>(member)];
    }
  }

 private:
  static constexpr auto kPlaces = [] {
    std::array<uint8_t, 64 - __builtin_clzll(kSet | 1)> places{};
    for (int place = 0; place < kSize; ++place) places[member_at(place)] = place;
    return places;
  }();
};

// What follows from a choice of ops and dtypes. The sets are generous where a number's value
// decides.
struct Selection {
  constexpr bool has_any(bool (*test)(DType)) const { return (dtypes & dtypes_where(test)) != 0; }

  // The signatures of the loops that a call of the row itself can come to.
  constexpr Set own_loops(const OpInfo& row) const {
    if (row.family == Family::logical) return row.loops;
    const bool compares = gives_bool(row.family);
    const bool has_integers = (dtypes & dtypes_where(is_integral) & ~set_of(DType::boolean)) != 0;
    const auto is_needed = [&](int signature) {
      const Signature types = signature_at(signature);
      const DType dtype = types.left;
      if (dtype == types.right && holds(dtypes, dtype)) return true;
      if (is_16_bit_float(dtype) || dtype == DType::boolean) return false;
      if (is_complex(dtype)) return compares && has_any(is_complex);
      if (dtype == DType::float32 && (has_any(is_16_bit_float) || has_any(is_float8))) return true;
      // An integer tensor is widened until it holds the number, or the other tensor, too.
      return compares ? has_any(is_integral) : row.mixes && is_integral(dtype) && has_integers;
    };
    return row.loops & set_where(kSignatureCount, is_needed);
  }

  // The same, with the calls of other ops that borrow the row.
  constexpr Set loops(int index) const {
    const OpInfo& row = kOpInfos[index];
    if (index == kAddScaledRow) return has_flag(kAlpha) ? own_loops(row) : 0;
    if (index == kClampMixedRow)
      return holds(ops, Op::clamp) && has_any(is_integral) ? row.loops : 0;
    Set needed = holds(ops, index) ? own_loops(row) : 0;
    if (index == static_cast<int>(Op::mul) && holds(ops, Op::pow))
      needed |= dtypes & dtypes_where(is_16_bit_float);
    if (index == static_cast<int>(Op::ne)) {
      if (has_flag(kDivides)) needed |= dtypes & dtypes_where(is_integral);
      if (holds(ops, Op::copy) && has_any(is_complex)) needed |= dtypes_where(is_complex);
    }
    return needed;
  }

  template <class Test>
  constexpr bool has_row(const Test& test) const {
    return (ops & set_where(kOpCount, [&](int op) { return test(kOpInfos[op]); })) != 0;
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
    if (holds(ops, Op::where) && holds(dtypes, DType::uint8)) set |= set_of(DType::boolean);
    if (has_any(is_16_bit_float)) set |= set_of(DType::float32, DType::uint16);
    // A complex number beside a real tensor is rounded to that precision.
    return has_any(is_complex) ? set | dtypes_where(is_complex) : set;
  }

  constexpr Set sources() const {
    const Set parts = has_any(is_complex) ? set_of(DType::float32) : 0;
    return targets() | parts | set_of(DType::boolean, DType::int64, DType::uint64, DType::float64);
  }

  Set ops;
  Set dtypes;
};

namespace selected {

constexpr Set kEveryOp = set_of(kOpCount) - 1;
constexpr Set kEveryDType = set_of(kDTypeCount) - 1;
constexpr Selection kSelection{kEveryOp & LANEWISE_OP_SET, kEveryDType& LANEWISE_DTYPE_SET};

constexpr Set kOps = kSelection.ops;
constexpr Set kDTypes = kSelection.dtypes;
constexpr Set kTargets = kSelection.targets();
constexpr Set kSources = kSelection.sources();

template <int kRow>
constexpr Set kLoops = kSelection.loops(kRow);

// These two have no row, but a bit of their own. compare brings isclose, whose dtypes it reads, and
// fused brings copy.
constexpr bool kHasCompare = holds(LANEWISE_OP_SET, 62);
constexpr bool kHasFused = holds(LANEWISE_OP_SET, 61);

constexpr bool compares(int signature) {
  return kHasCompare && holds(kLoops<static_cast<int>(Op::isclose)>, signature);
}

constexpr Set kRowSet = kOps | set_where(kRowCount, [](int row) { return kSelection.loops(row); });

template <int... kPlaces>
constexpr std::array<OpInfo, sizeof...(kPlaces)> rows_at(std::integer_sequence<int, kPlaces...>) {
  return {kOpInfos[Subset<kRowSet>::member_at(kPlaces)]...};
}

inline constexpr auto kSelectedRows =
    rows_at(std::make_integer_sequence<int, Subset<kRowSet>::kSize>());

constexpr bool kHasIntegral = kSelection.has_any(detail::is_integral);
constexpr bool kHasComplex = kSelection.has_any(detail::is_complex);
constexpr bool kHasFloat8 = kSelection.has_any(detail::is_float8);
constexpr bool kHas16BitFloat = kSelection.has_any(detail::is_16_bit_float);
constexpr bool kHasOnlyFloats = (kDTypes & ~dtypes_where(is_float)) == 0;
constexpr bool kTakeEveryDType = !kSelection.has_row([](const OpInfo& row) {
  return (kDTypes & set_where(kDTypeCount, [&](int i) { return !row.takes(DType(i)); })) != 0;
});
constexpr bool kHasThreeOperands =
    kSelection.has_row([](const OpInfo& row) { return row.operands.count() == 3; });
constexpr bool kHasMask = kSelection.has_row([](const OpInfo& row) { return row.selects(); });
constexpr Set kFlags = set_where(8, [](int bit) { return kSelection.has_flag(Flag(1 << bit)); });
constexpr Set kFamilies = set_where(8, [](int family) {
  return kSelection.has_row([=](const OpInfo& row) { return row.family == Family(family); });
});

// In the smallest builds every input is read as float32, and promotion has nothing to decide:
// numbers alone are refused, so some operand is such a tensor.
constexpr bool kHasOneCastPath = kDTypes == set_of(DType::float32) && !kHasMask &&
                                 !holds(kFamilies, Family::logical) && !holds(kOps, Op::copy);

LANEWISE_ALWAYS_INLINE const OpInfo& row_at(int index) {
  return kRowSet == set_of(kRowCount) - 1 ? kOpInfos[index]
                                          : kSelectedRows[Subset<kRowSet>::place_of(index)];
}

LANEWISE_ALWAYS_INLINE const OpInfo& info_of(Op op) { return row_at(static_cast<int>(op)); }

LANEWISE_ALWAYS_INLINE bool is(Op op, Op wanted) { return holds(kOps, wanted) && op == wanted; }

LANEWISE_ALWAYS_INLINE bool is(const OpInfo& row, Family family) {
  return holds(kFamilies, family) && row.family == family;
}

LANEWISE_ALWAYS_INLINE bool has(const OpInfo& row, Flag flag) {
  return row.has(Flag(flag & kFlags));
}
LANEWISE_ALWAYS_INLINE bool selects(const OpInfo& row) { return kHasMask && row.selects(); }
LANEWISE_ALWAYS_INLINE int mask_of(const OpInfo& row) { return kHasMask ? row.operands.mask : -1; }
LANEWISE_ALWAYS_INLINE bool takes_norm(const OpInfo& row) {
  return holds(kOps, Op::dist) && row.takes_norm();
}

LANEWISE_ALWAYS_INLINE int operand_count(const OpInfo& row) {
  return kHasThreeOperands ? row.operands.count() : 2;
}

LANEWISE_ALWAYS_INLINE int input_count(const OpInfo& row) {
  return kHasThreeOperands || holds(kOps, Op::copy) ? row.inputs : 2;
}

LANEWISE_ALWAYS_INLINE Slots inputs_of(const KernelConfig& config) {
  return {kLeft, input_count(row_at(config.row))};
}

LANEWISE_ALWAYS_INLINE bool is_complex(DType dtype) {
  return kHasComplex && detail::is_complex(dtype);
}
LANEWISE_ALWAYS_INLINE bool is_float8(DType dtype) {
  return kHasFloat8 && detail::is_float8(dtype);
}
LANEWISE_ALWAYS_INLINE bool is_16_bit_float(DType dtype) {
  return kHas16BitFloat && detail::is_16_bit_float(dtype);
}

// Of a tensor or a result. A number can always be an integer.
LANEWISE_ALWAYS_INLINE bool is_integral(DType dtype) {
  return kHasIntegral && detail::is_integral(dtype);
}

LANEWISE_ALWAYS_INLINE DType part_of(DType dtype) {
  return kHasComplex ? detail::part_of(dtype) : dtype;
}

}  // namespace selected
}  // namespace lanewise::detail
