// Conversions between any dtypes in registers, chosen at run time.
#pragma once

#include "kernels/cuda/thread.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail::gpu {

// The dtypes that a value passes through, each different from the one before. None is complex.
struct CastSteps {
  uint8_t steps;
  DType dtypes[3];
};

// A word holds one element in its low bytes. The bytes above them mean nothing.
template <class T, class Word>
LANEWISE_THREAD T from_word(Word word) {
  return bit_cast<T>(static_cast<Bits<T>>(word));
}

// The types that hold every value of the narrower ones of their kind.
enum class Kind : uint8_t { signed_word, unsigned_word, single, twice };

template <class Word, int kKind>
using TypeOfKind =
    std::tuple_element_t<kKind, std::tuple<std::make_signed_t<Word>, Word, float, double>>;

template <class T>
constexpr Kind kKindOf = std::is_same_v<T, double> ? Kind::twice
                         : kIsFloat<Wide<T>>       ? Kind::single
                         : std::is_signed_v<T>     ? Kind::signed_word
                                                   : Kind::unsigned_word;

// Going through the kind takes a case for each dtype on either side, and not one for each pair.
template <class Word, int kCount>
LANEWISE_THREAD Kind widen_to_kind(DType dtype, Word (&words)[kCount]) {
  Kind kind{};
  with_index<kDTypeCount>(static_cast<int>(dtype), [&](auto index) {
    using T = StoredAt<decltype(index)>;
    if constexpr (sizeof(T) <= sizeof(Word) && !kIsComplex<T>) {
      using Holder = TypeOfKind<Word, static_cast<int>(kKindOf<T>)>;
      kind = kKindOf<T>;
      LANEWISE_UNROLLED
      for (Word& word : words) word = bits_of(static_cast<Holder>(widen(from_word<T>(word))));
    }
  });
  return kind;
}

template <class Word, int kCount>
LANEWISE_THREAD void narrow_from_kind(Kind kind, DType dtype, Word (&words)[kCount]) {
  with_index<kRealDTypeCount>(static_cast<int>(dtype), [&](auto index) {
    using To = StoredAt<decltype(index)>;
    with_index<sizeof(Word) == 8 ? 4 : 3>(static_cast<int>(kind), [&](auto from) {
      using From = TypeOfKind<Word, decltype(from)::value>;
      // From one integer to another, the bits are already in place.
      if constexpr (sizeof(To) <= sizeof(Word) &&
                    !(std::is_integral_v<To> && std::is_integral_v<From>)) {
        LANEWISE_UNROLLED
        for (Word& word : words) word = bits_of(narrow<To>(from_word<From>(word)));
      }
    });
  });
}

template <class Word, int kCount>
LANEWISE_THREAD void convert_along(const CastSteps& path, Word (&words)[kCount]) {
  LANEWISE_ROLLED
  for (int step = 0; step < path.steps; ++step) {
    narrow_from_kind(widen_to_kind(path.dtypes[step], words), path.dtypes[step + 1], words);
  }
}

}  // namespace lanewise::detail::gpu
