// The dtypes that a loop reads: each dtype with itself, then the pairs that no one dtype holds.
// For three operands it is the dtype of the last two.
#pragma once

#include <array>

#include "detail/dtype.h"

namespace lanewise::detail {

struct Signature {
  DType left, right;
};

inline constexpr Signature kMixedSignatures[] = {
    {DType::int64, DType::uint64},   {DType::uint64, DType::int64},
    {DType::int64, DType::float64},  {DType::float64, DType::int64},
    {DType::uint64, DType::float64}, {DType::float64, DType::uint64},
};
inline constexpr int kSignatureCount = kLoopDTypeCount + std::size(kMixedSignatures);

constexpr Signature signature_at(int index) {
  const auto dtype = static_cast<DType>(index);
  return index < kLoopDTypeCount ? Signature{dtype, dtype}
                                 : kMixedSignatures[index - kLoopDTypeCount];
}

constexpr int index_of(Signature signature) {
  if (signature.left == signature.right) return static_cast<int>(signature.left);
  int index = kLoopDTypeCount;
  while (signature_at(index).left != signature.left || signature_at(index).right != signature.right)
    ++index;
  return index;
}

}  // namespace lanewise::detail
