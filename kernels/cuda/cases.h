// The ops on words, for the kernels that choose one at run time. A case is a signature and a row.
#pragma once

#include "kernels/cuda/convert.h"
#include "kernels/cuda/evaluate.h"

namespace lanewise::detail::gpu {

// Narrower integers compute as a word does, and 16-bit floats as float32.
constexpr DType computed_as(DType dtype, size_t word_size) {
  if (!is_integral(dtype)) return is_16_bit_float(dtype) ? DType::float32 : dtype;
  if (static_cast<size_t>(size_of(dtype)) >= word_size) return dtype;
  return word_size == 4 ? DType::int32 : DType::int64;
}

constexpr bool fits_word(int signature, size_t word_size) {
  const DType left = signature_at(signature).left;
  return !is_complex(left) && static_cast<size_t>(size_of(left)) <= word_size &&
         computed_as(left, word_size) == left;
}

template <int... kAll>
constexpr std::array<int, kRowCount> first_rows_like(std::integer_sequence<int, kAll...>) {
  return {first_row_like<kAll>()...};
}

inline constexpr auto kFirstRowsLike =
    first_rows_like(std::make_integer_sequence<int, kRowCount>());

constexpr bool has_case(int signature, int row) {
  return kOpInfos[row].has_loop(signature) && kFirstRowsLike[row] == row;
}

// Leaves the results in `a`.
template <int kSignature, int kRow, class Word, int kCount>
LANEWISE_THREAD void compute_case(const FunctorOf<kRow>& f, Word (&a)[kCount],
                                  const Word (&b)[kCount], const Word (&c)[kCount]) {
  constexpr Signature kTypes = signature_at(kSignature);
  using Left = Stored<kTypes.left>;
  using Right = Stored<kTypes.right>;
  LANEWISE_UNROLLED
  for (int k = 0; k < kCount; ++k) {
    a[k] = bits_of(
        evaluate_first(f, from_word<Left>(a[k]), from_word<Right>(b[k]), from_word<Right>(c[k])));
  }
}

}  // namespace lanewise::detail::gpu
