// The op table as data, and which loops a backend has to supply for it.
#pragma once

#include <tuple>
#include <utility>

#include "detail/op_table.h"
#include "kernels/core/element.h"
#include "kernels/functors/arithmetic.h"
#include "kernels/functors/bitwise.h"
#include "kernels/functors/closeness.h"
#include "kernels/functors/comparison.h"
#include "kernels/functors/division.h"
#include "kernels/functors/polar.h"
#include "kernels/functors/power.h"
#include "kernels/functors/ternary.h"
#include "kernels/operands.h"
#include "kernels/signature.h"

namespace lanewise::detail {

enum class Family : uint8_t {
  arithmetic,  // The result has the promoted dtype.
  floating,    // The same, but integers give the default float.
  assignment,  // The result has the dtype of self, to which the others are cast.
  comparison,  // Compares true values; the result is bool.
  closeness,   // The same, with tolerances.
  logical,     // Takes each operand as a bool.
};

// A set of Category.
enum Domain : uint8_t {
  kBools = 1 << 0,
  kIntegers = 1 << 1,
  kFloats = 1 << 2,
  kComplex = 1 << 3,
  kFloat8 = 1 << 4,
  kIntegral = kBools | kIntegers,
  kNumbers = kIntegers | kFloats,
  kReals = kBools | kNumbers,
  kAll = kReals | kComplex | kFloat8,
};

enum Flag : uint8_t {
  kPlain = 0,
  kAlpha = 1 << 0,      // Scales the functor's right operand.
  kValue = 1 << 1,      // The same, by the option `value`, and the functor does it.
  kSubtracts = 1 << 2,  // Refuses a bool operand, and negates alpha.
  kDivides = 1 << 3,    // Refuses an integer divisor of 0.
  kReduces = 1 << 4,    // The result is one element: whether all are true, or else their norm.
  kSameShape = 1 << 5,  // Is false for different shapes instead of broadcasting.
  kScatters = 1 << 6,   // Runs as a Scatter, and not through its functor.
};

constexpr bool gives_bool(Family family) { return family >= Family::comparison; }

template <class F>
constexpr bool kDividesIntegers = std::is_same_v<decltype(F::prepare(0)), Divisor<int>>;

template <class F>
constexpr bool kGivesBool = std::is_same_v<F, IsClose>;
template <Relation kRelation>
inline constexpr bool kGivesBool<Comparison<kRelation>> = true;

// The stored type that a functor gives for the stored types of its first two operands.
template <class F, class A, class B>
using OutOf = std::conditional_t<kGivesBool<F>, Bool, std::conditional_t<F::kInputs == 3, B, A>>;

struct OpInfo {
  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool takes(DType dtype) const {
    return (domain >> static_cast<int>(category(dtype)) & 1) != 0;
  }
  constexpr bool has_loop(int signature) const { return (loops >> signature & 1) != 0; }
  constexpr bool takes_norm() const { return has(kReduces) && !gives_bool(family); }

  // Whether its loops only move elements, and so need no more of a dtype than its size.
  constexpr bool selects() const { return operands.mask >= 0; }

  const char* name;
  Family family;
  uint8_t domain;
  uint8_t flags;
  bool mixes;
  int inputs;  // How many slots its loops read.
  OperandList operands;
  uint32_t loops;
};

// Operands of a dtype without a loop are converted to a wider one that has it.
template <class F, int kSignature>
constexpr bool has_loop(const OpInfo& row) {
  constexpr Signature kTypes = signature_at(kSignature);
  constexpr DType kDType = kTypes.left;
  if (row.has(kScatters) || !row.takes(kDType)) return false;
  if (std::is_same_v<F, ClampMixed>) return kSignature == static_cast<int>(DType::uint64);
  if (kTypes.left != kTypes.right) {
    const bool has_float = is_float(kTypes.left) || is_float(kTypes.right);
    return F::kMixes && F::kInputs == 2 && (gives_bool(row.family) || !has_float);
  }
  if (is_16_bit_float(kDType)) {
    return !F::kIsCostly && !F::template kHasFastPath<float, float> && !row.takes_norm();
  }
  return row.family != Family::closeness || !is_integral(kDType) || size_of(kDType) == 8;
}

template <class F, int... kSignatures>
constexpr OpInfo with_loops(OpInfo row, std::integer_sequence<int, kSignatures...>) {
  row.loops = ((uint32_t{has_loop<F, kSignatures>(row)} << kSignatures) | ...);
  return row;
}

template <class F>
constexpr OpInfo make_row(const char* name, Family family, uint8_t domain, uint8_t flags,
                          OperandList list) {
  int inputs = 0;
  for (int i = 0; i < list.count(); ++i) inputs += list.slots[i] != kOut ? 1 : 0;
  return with_loops<F>({name, family, domain, flags, F::kMixes, inputs, list, 0},
                       std::make_integer_sequence<int, kSignatureCount>());
}

// After the ops come the rows that stand in for one.
#define LANEWISE_FOR_EACH_ROW(X)                                 \
  LANEWISE_FOR_EACH_OP(X)                                        \
  X(add, AddScaled, arithmetic, kReals | kComplex, kAlpha, pair) \
  X(clamp, ClampMixed, arithmetic, kIntegers, kPlain, clamp)

#define LANEWISE_ROW(name, Functor, family, domain, flags, list) \
  make_row<Functor>(#name, Family::family, domain, flags, operands::list),
inline constexpr OpInfo kOpInfos[] = {LANEWISE_FOR_EACH_ROW(LANEWISE_ROW)};
#undef LANEWISE_ROW

#define LANEWISE_FUNCTOR(name, Functor, ...) Functor,
template <int kRow>
using FunctorOf =
    std::tuple_element_t<kRow, std::tuple<LANEWISE_FOR_EACH_ROW(LANEWISE_FUNCTOR) Functor>>;
#undef LANEWISE_FUNCTOR

inline constexpr int kRowCount = std::size(kOpInfos);
inline constexpr int kOpCount = kRowCount - 2;
inline constexpr int kAddScaledRow = kOpCount;
inline constexpr int kClampMixedRow = kOpCount + 1;

constexpr const OpInfo& info_of(Op op) { return kOpInfos[static_cast<int>(op)]; }

}  // namespace lanewise::detail
