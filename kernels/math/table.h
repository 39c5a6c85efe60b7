// The op table as data, and which loops a backend has to supply for it.
#pragma once

#include <array>
#include <tuple>
#include <utility>

#include "kernels/core/element.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/closeness.h"
#include "kernels/math/comparison.h"
#include "kernels/math/division.h"
#include "kernels/math/op_list.h"

namespace lanewise::detail {

enum class Family : uint8_t {
  arithmetic,     // The result has the promoted dtype.
  true_division,  // The same, but integers give the default float.
  comparison,     // Compares true values; the result is bool.
  closeness,      // The same, with tolerances.
};

enum Flag : uint8_t {
  kPlain = 0,
  kSwaps = 1 << 0,      // The functor takes (other, self).
  kAlpha = 1 << 1,      // Scales the functor's right operand.
  kSubtracts = 1 << 2,  // Refuses a bool operand, and negates alpha.
  kDivides = 1 << 3,    // Refuses a bool result, and an integer divisor of 0.
  kReduces = 1 << 4,    // The result is one bool: whether the functor holds everywhere.
  kSameShape = 1 << 5,  // Is false for different shapes instead of broadcasting.
};

// The dtypes that a loop reads: each dtype with itself, then the pairs that no one dtype holds.
struct Signature {
  DType left, right;
};

inline constexpr Signature kMixedSignatures[] = {
    {DType::int64, DType::uint64},   {DType::uint64, DType::int64},
    {DType::int64, DType::float64},  {DType::float64, DType::int64},
    {DType::uint64, DType::float64}, {DType::float64, DType::uint64},
};
inline constexpr int kSignatureCount = kDTypeCount + std::size(kMixedSignatures);

constexpr Signature signature_at(int index) {
  const auto dtype = static_cast<DType>(index);
  return index < kDTypeCount ? Signature{dtype, dtype} : kMixedSignatures[index - kDTypeCount];
}

constexpr int index_of(Signature signature) {
  if (signature.left == signature.right) return static_cast<int>(signature.left);
  int index = kDTypeCount;
  while (signature_at(index).left != signature.left || signature_at(index).right != signature.right)
    ++index;
  return index;
}

constexpr bool gives_bool(Family family) {
  return family == Family::comparison || family == Family::closeness;
}

template <class F>
constexpr bool kDividesIntegers = std::is_same_v<decltype(F::prepare(0)), Divisor<int>>;

// The stored type that a functor gives for two stored types.
template <class F, class A, class B>
using OutOf =
    std::conditional_t<std::is_same_v<std::invoke_result_t<F, Wide<A>, Wide<B>>, bool>, Bool, A>;

// Operands of a dtype without a loop are converted to a wider one that has it.
template <class F, int kSignature>
constexpr bool has_loop(Family family, int flags) {
  constexpr Signature kTypes = signature_at(kSignature);
  constexpr DType kDType = kTypes.left;
  if (kTypes.left != kTypes.right) {
    return F::kMixes && (gives_bool(family) || !(is_float(kTypes.left) || is_float(kTypes.right)));
  }
  if (is_16_bit_float(kDType)) return !F::template kHasShortcut<float, float>;
  if (is_float(kDType)) return true;
  if (family == Family::closeness) return size_of(kDType) == 8;
  if (kDType == DType::boolean && (flags & (kSubtracts | kDivides)) != 0) return false;
  return family != Family::true_division;
}

template <class F, int... kSignatures>
constexpr uint32_t loop_mask(Family family, int flags, std::integer_sequence<int, kSignatures...>) {
  return ((uint32_t{has_loop<F, kSignatures>(family, flags)} << kSignatures) | ...);
}

struct Row {
  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool has_loop(int signature) const { return (loops >> signature & 1) != 0; }

  const char* name;
  Family family;
  int flags;
  bool mixes;
  uint32_t loops;
};

template <class F>
constexpr Row make_row(const char* name, Family family, int flags) {
  return {name, family, flags, F::kMixes,
          loop_mask<F>(family, flags, std::make_integer_sequence<int, kSignatureCount>())};
}

// One row for each op, and a last one that add and sub run when alpha is not 1.
#define LANEWISE_ROW(name, Functor, family, flags, ...) \
  make_row<Functor>(#name, Family::family, flags),
inline constexpr Row kRows[] = {LANEWISE_FOR_EACH_OP(LANEWISE_ROW)
                                    make_row<AddScaled>("add", Family::arithmetic, kAlpha)};
#undef LANEWISE_ROW

#define LANEWISE_FUNCTOR(name, Functor, ...) Functor,
template <int kRow>
using FunctorOf =
    std::tuple_element_t<kRow, std::tuple<LANEWISE_FOR_EACH_OP(LANEWISE_FUNCTOR) AddScaled>>;
#undef LANEWISE_FUNCTOR

inline constexpr int kRowCount = std::size(kRows);
inline constexpr int kOpCount = kRowCount - 1;
inline constexpr int kAddScaledRow = kOpCount;

constexpr const Row& row_of(Op op) { return kRows[static_cast<int>(op)]; }

}  // namespace lanewise::detail
