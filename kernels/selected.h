// What this build keeps of LANEWISE_OPS and LANEWISE_DTYPES, which cmake/selection.cmake passes on.
//
// The checks refuse all else first, and then see the op table through SelectedOp. There a question
// that no selected op could answer with yes is a constant, and the code behind it falls away.
#pragma once

#include "kernels/kernel_config.h"
#include "kernels/selection.h"

#ifndef LANEWISE_SELECTED_OPS
#define LANEWISE_EACH(name, ...) Op::name,
#define LANEWISE_SELECTED_OPS LANEWISE_FOR_EACH_OP(LANEWISE_EACH)
#define LANEWISE_SELECTS_COMPARE true
#define LANEWISE_SELECTS_FUSED true
#endif
#ifndef LANEWISE_DTYPE_SET
#define LANEWISE_DTYPE_SET UINT64_MAX
#endif

namespace lanewise::detail {

// Numbers from 0 those below kCount that pass a test, so that a table needs no entries for the
// rest.
template <int kCount, bool (*kTest)(int)>
struct Subset {
  static constexpr int kSize = [] {
    int size = 0;
    for (int i = 0; i < kCount; ++i) size += kTest(i) ? 1 : 0;
    return size;
  }();

  static constexpr int member_at(int place) {
    int member = 0;
    while (kPlaces[member] != place) ++member;
    return member;
  }

  template <class Member>
  LANEWISE_ALWAYS_INLINE static constexpr bool has(Member member) {
    const auto i = static_cast<int>(member);
    return i < kEnd && (kSize == kEnd || kPlaces[i] != kNone);
  }

  template <class Member>
  LANEWISE_ALWAYS_INLINE static int place_of(Member member) {
    const auto i = static_cast<int>(member);
    return kSize <= 1 ? 0 : kSize == kEnd ? i : kPlaces[i];
  }

 private:
  static constexpr uint8_t kNone = UINT8_MAX;
  static constexpr int kEnd = [] {
    int end = kCount;
    while (end > 1 && !kTest(end - 1)) --end;
    return end;
  }();
  static constexpr auto kPlaces = [] {
    std::array<uint8_t, kEnd> places{};
    for (int i = 0, place = 0; i < kEnd; ++i) places[i] = kTest(i) ? place++ : kNone;
    return places;
  }();
};

template <Set kSet>
constexpr bool is_in(int member) {
  return holds(kSet, member);
}

template <Set kSet>
using SubsetOf = Subset<64 - __builtin_clzll(kSet | 1), is_in<kSet>>;

namespace selected {

// These two have no row. compare brings isclose, whose dtypes it reads, and fused brings copy.
constexpr bool kHasCompare = LANEWISE_SELECTS_COMPARE;
constexpr bool kHasFused = LANEWISE_SELECTS_FUSED;

constexpr Set kEveryDType = set_of(kDTypeCount) - 1;
constexpr Set kDTypes = kEveryDType & LANEWISE_DTYPE_SET;
constexpr Selection kSelection{op_set_of({LANEWISE_SELECTED_OPS}), kDTypes, kHasFused};
constexpr Set kTargets = kSelection.targets();
constexpr Set kSources = kSelection.sources();

template <int kRow>
constexpr Set kLoops = kSelection.loops(kRow);

constexpr bool compares(int signature) {
  return kHasCompare && holds(kLoops<static_cast<int>(Op::isclose)>, signature);
}

constexpr bool is_op(int row) { return kSelection.ops[row]; }
constexpr bool is_step(int row) { return kSelection.runs(static_cast<Op>(row)); }
constexpr bool is_row(int row) {
  return (row < kOpCount && is_step(row)) || kSelection.loops(row) != 0;
}

using Ops = Subset<kOpCount, is_op>;      // That can be called.
using Steps = Subset<kOpCount, is_step>;  // That a program can have.
using Rows = Subset<kRowCount, is_row>;   // That either can come to.

template <int... kPlaces>
constexpr std::array<OpInfo, sizeof...(kPlaces)> rows_at(std::integer_sequence<int, kPlaces...>) {
  return {kOpInfos[Rows::member_at(kPlaces)]...};
}

inline constexpr auto kRows = rows_at(std::make_integer_sequence<int, Rows::kSize>());

// The values that a column has in the selected rows.
template <class Column>
constexpr Set values_of(const Column& column) {
  Set values = 0;
  for (int row = 0; row < kOpCount; ++row) values |= is_step(row) ? column(kOpInfos[row]) : 0;
  return values;
}

constexpr Set kKinds = values_of([](const OpInfo& row) { return set_of(row.kind); });
constexpr Set kArities = values_of([](const OpInfo& row) { return set_of(row.arity); });
constexpr Set kFamilies = values_of([](const OpInfo& row) { return set_of(row.family); });
constexpr Set kFlags = values_of([](const OpInfo& row) { return Set{row.flags}; });
constexpr Set kOptions = values_of([](const OpInfo& row) { return set_of(row.options.first); });
constexpr Set kOperandCounts =
    values_of([](const OpInfo& row) { return set_of(row.operands.count()); });
constexpr bool kHasQuantization = holds(kFamilies, Family::quantization);
constexpr bool kHasMask = kSelection.has_row([](const OpInfo& row) { return row.selects(); });
constexpr bool kTakeEveryDType = !kSelection.has_row([](const OpInfo& row) {
  return (kDTypes & set_where(kDTypeCount, [&](int i) { return !row.takes(DType(i)); })) != 0;
});

constexpr bool kHasIntegral = kSelection.has_any(detail::is_integral);
constexpr bool kHasComplex = kSelection.has_any(detail::is_complex);
constexpr bool kHasFloat8 = kSelection.has_any(detail::is_float8);
constexpr bool kHas16BitFloat = kSelection.has_any(detail::is_16_bit_float);
constexpr bool kHasOnlyFloats = (kDTypes & ~dtypes_where(is_float)) == 0;

// In the smallest builds every input is read as float32, and promotion has nothing to decide:
// numbers alone are refused, so some operand is such a tensor.
constexpr bool kHasOneCastPath = kDTypes == set_of(DType::float32) && !kHasMask &&
                                 !holds(kFamilies, Family::logical) && !Ops::has(Op::copy);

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

// A row of the op table that the build has.
class SelectedOp {
 public:
  LANEWISE_ALWAYS_INLINE explicit SelectedOp(int row)
      : row_(selected::Rows::kSize == kRowCount ? &kOpInfos[row]
                                                : &selected::kRows[selected::Rows::place_of(row)]) {
  }
  LANEWISE_ALWAYS_INLINE SelectedOp(Op op) : SelectedOp(static_cast<int>(op)) {}

  const OpInfo* operator->() const { return row_; }

  LANEWISE_ALWAYS_INLINE bool is(Op op) const { return selected::Steps::has(op) && row_->op == op; }
  LANEWISE_ALWAYS_INLINE bool is(Kind kind) const {
    return holds(selected::kKinds, kind) && row_->kind == kind;
  }
  LANEWISE_ALWAYS_INLINE bool is(Family family) const {
    return holds(selected::kFamilies, family) && row_->family == family;
  }
  LANEWISE_ALWAYS_INLINE bool has(Flag flag) const {
    return row_->has(Flag(flag & selected::kFlags));
  }
  LANEWISE_ALWAYS_INLINE bool takes(Option option) const {
    return holds(selected::kOptions, option) && row_->takes(option);
  }
  LANEWISE_ALWAYS_INLINE bool reduces() const { return is(Kind::all) || is(Kind::norm); }
  LANEWISE_ALWAYS_INLINE int mask() const { return selected::kHasMask ? row_->operands.mask : -1; }
  LANEWISE_ALWAYS_INLINE bool selects() const { return mask() >= 0; }
  LANEWISE_ALWAYS_INLINE int arity() const {
    return selected::kArities == set_of(2) ? 2 : row_->arity;
  }
  LANEWISE_ALWAYS_INLINE int operand_count() const {
    return selected::kOperandCounts == set_of(2) ? 2 : row_->operands.count();
  }
  LANEWISE_ALWAYS_INLINE const char* name_of(int operand) const {
    return row_->operands.names[operand];
  }
  LANEWISE_ALWAYS_INLINE Slot slot_of(int operand) const { return row_->operands.slots[operand]; }

 private:
  const OpInfo* row_;
};

}  // namespace lanewise::detail
