// The op table as data, and which loops a device has to supply for it.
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
#include "kernels/functors/erf.h"
#include "kernels/functors/exponential.h"
#include "kernels/functors/logarithm.h"
#include "kernels/functors/polar.h"
#include "kernels/functors/power.h"
#include "kernels/functors/quantization.h"
#include "kernels/functors/ternary.h"
#include "kernels/functors/trigonometry.h"
#include "kernels/functors/unary.h"
#include "kernels/operands.h"
#include "kernels/options.h"
#include "kernels/signature.h"

namespace lanewise::detail {

enum class Kind : uint8_t {
  map,      // Each is an element of the output.
  all,      // The output is one bool: whether all are true.
  norm,     // The output is one float: their p-norm.
  scatter,  // There are none: it runs as a Scatter.
};

enum class Family : uint8_t {
  arithmetic,    // The result has the promoted dtype.
  floating,      // The same, but integers give the default float.
  assignment,    // The result has the dtype of self, to which the others are cast.
  quantization,  // The result has the dtype that an option names.
  comparison,    // Compares true values; the result is bool.
  closeness,     // The same, with tolerances.
  logical,       // Takes each operand as a bool.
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
  kSubtracts = 1 << 0,  // Refuses a bool operand, and negates alpha.
  kDivides = 1 << 1,    // Refuses an integer divisor of 0.
  kSameShape = 1 << 2,  // Is false for different shapes instead of broadcasting.

  // What CUDA's autocast does with ATen's op.
  kAutocastsToFloat32 = 1 << 3,
  kAutocastsToWidest = 1 << 4,
};

constexpr bool gives_bool(Family family) { return family >= Family::comparison; }

template <class F>
constexpr bool kDividesIntegers = std::is_same_v<decltype(F::prepare(0)), Divisor<int>>;

template <class F>
constexpr bool kGivesBool = std::is_same_v<F, IsClose>;
template <Relation kRelation>
inline constexpr bool kGivesBool<Comparison<kRelation>> = true;
template <Property kProperty>
inline constexpr bool kGivesBool<Predicate<kProperty>> = true;

// The stored type that a functor gives for the stored types of its first two operands.
template <class F, class A, class B>
using OutOf = std::conditional_t<kGivesBool<F>, Bool, std::conditional_t<F::kInputs == 3, B, A>>;

struct OpInfo {
  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool takes(DType dtype) const {
    return (domain >> static_cast<int>(category(dtype)) & 1) != 0;
  }
  constexpr bool has_loop(int signature) const { return (loops >> signature & 1) != 0; }
  constexpr bool takes(Option option) const { return options.count > 0 && options.first == option; }
  constexpr bool takes_norm() const { return kind == Kind::norm; }
  constexpr bool reduces() const { return kind == Kind::all || kind == Kind::norm; }

  // The leading operands, which make up the shape of the result.
  constexpr int broadcast_count() const { return kind == Kind::scatter ? 2 : operands.count(); }

  // Whether its loops only move elements, and so need no more of a dtype than its size.
  constexpr bool selects() const { return operands.mask >= 0; }

  const char* name;
  Op op;
  Kind kind;
  uint8_t arity;
  Family family;
  uint8_t domain;
  bool mixes;
  bool is_costly;
  uint8_t flags;
  OperandList operands;
  OptionList options;
  uint8_t version;
  uint32_t loops;
};

// Operands of a dtype without a loop are converted to a wider one that has it.
template <class F>
constexpr bool has_loop(const OpInfo& row, int signature) {
  const Signature types = signature_at(signature);
  const DType dtype = types.left;
  if (row.kind == Kind::scatter || !row.takes(dtype)) return false;
  if (std::is_same_v<F, ClampMixed>) return signature == static_cast<int>(DType::uint64);
  if (std::is_same_v<F, Complement> && dtype == DType::boolean) return false;
  if (types.left != types.right) {
    const bool has_float = is_float(types.left) || is_float(types.right);
    return F::kMixes && F::kInputs == 2 && (gives_bool(row.family) || !has_float);
  }
  if (is_16_bit_float(dtype)) {
    return !F::kIsCostly && !F::template kHasFastPath<float, float> && !row.takes_norm() &&
           row.family != Family::quantization;
  }
  return row.family != Family::closeness || !is_integral(dtype) || size_of(dtype) == 8;
}

template <class F>
constexpr OpInfo with_loops(OpInfo row) {
  for (int signature = 0; signature < kSignatureCount; ++signature)
    row.loops |= uint32_t{has_loop<F>(row, signature)} << signature;
  return row;
}

// After the ops come the rows that stand in for one.
// clang-format off
#define LANEWISE_FOR_EACH_ROW(X) \
  LANEWISE_FOR_EACH_OP(X) \
  X(add, AddScaled, map, 2, arithmetic, kReals | kComplex, kPlain, pair, alpha, none, 0, "") \
  X(clamp, ClampMixed, map, 3, arithmetic, kIntegers, kPlain, clamp, none, none, 0, "")
// clang-format on

#define LANEWISE_ROW(name, Functor, kind, arity, family, domain, flags, list, options, overloads, \
                     version, ...)                                                                \
  with_loops<Functor>({#name, Op::name, Kind::kind, arity, Family::family, domain,                \
                       Functor::kMixes, Functor::kIsCostly, flags, operands::list,                \
                       option_lists::options, version, 0}),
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
