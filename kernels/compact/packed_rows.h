// Dense rows of 8- and 16-bit integers, a word at a time, with the DSP instructions of a Cortex-M4
// or M7. Each overload of `packed` gives its functor's result in every lane. These processors load
// and store a word at any alignment.
#pragma once

#include <arm_acle.h>

#include "kernels/compact/scalar_rows.h"

namespace lanewise::detail::compact {

template <class T>
struct Word {
  static constexpr uint32_t kOnes = sizeof(T) == 1 ? 0x01010101 : 0x00010001;

  uint32_t bits;
};

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Add, Word<T> a, Word<T> b) {
  return {sizeof(T) == 1 ? __uadd8(a.bits, b.bits) : __uadd16(a.bits, b.bits)};
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Subtract, Word<T> a, Word<T> b) {
  return {sizeof(T) == 1 ? __usub8(a.bits, b.bits) : __usub16(a.bits, b.bits)};
}

// `a >= b ? yes : no` in each lane. The subtraction sets the flags that `sel` reads.
template <class T>
LANEWISE_ALWAYS_INLINE Word<T> if_at_least(Word<T> a, Word<T> b, uint32_t yes, uint32_t no) {
  uint32_t result;
#define LANEWISE_SELECT(subtract)                   \
  asm(subtract " %0, %1, %2\n\tsel %0, %3, %4"      \
      : "=&r"(result)                               \
      : "r"(a.bits), "r"(b.bits), "r"(yes), "r"(no) \
      : "cc")
  if constexpr (std::is_same_v<T, int8_t>) LANEWISE_SELECT("ssub8");
  if constexpr (std::is_same_v<T, uint8_t>) LANEWISE_SELECT("usub8");
  if constexpr (std::is_same_v<T, int16_t>) LANEWISE_SELECT("ssub16");
  if constexpr (std::is_same_v<T, uint16_t>) LANEWISE_SELECT("usub16");
#undef LANEWISE_SELECT
  return {result};
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Negate, Word<T> x) {
  return packed(Subtract{}, Word<T>{0}, x);
}

template <Gate kGate, class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Bitwise<kGate> f, Word<T> a, Word<T> b) {
  return {f(a.bits, b.bits)};
}

template <Side kSide, class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Extreme<kSide, Nan::wins>, Word<T> a, Word<T> b) {
  return kSide == Side::high ? if_at_least(a, b, a.bits, b.bits)
                             : if_at_least(a, b, b.bits, a.bits);
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Clamp, Word<T> x, Word<T> low, Word<T> high) {
  return packed(Minimum{}, packed(Maximum{}, x, low), high);
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(AbsoluteDifference, Word<T> a, Word<T> b) {
  return if_at_least(a, b, packed(Subtract{}, a, b).bits, packed(Subtract{}, b, a).bits);
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Absolute, Word<T> x) {
  return packed(AbsoluteDifference{}, x, Word<T>{0});
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<T> packed(Rectify, Word<T> x) {
  return packed(Maximum{}, x, Word<T>{0});
}

// Bools are bytes, so these take only bytes.

template <Relation kRelation, class T, std::enable_if_t<sizeof(T) == 1, int> = 0>
LANEWISE_ALWAYS_INLINE Word<T> packed(Comparison<kRelation>, Word<T> a, Word<T> b) {
  constexpr uint32_t kTrue = Word<T>::kOnes;
  if constexpr (kRelation == Relation::lt) return if_at_least(a, b, 0, kTrue);
  if constexpr (kRelation == Relation::le) return if_at_least(b, a, kTrue, 0);
  constexpr uint32_t kIfSame = kRelation == Relation::eq ? kTrue : 0;
  return {if_at_least<uint8_t>({0}, {a.bits ^ b.bits}, kIfSame, kIfSame ^ kTrue).bits};
}

LANEWISE_ALWAYS_INLINE Word<uint8_t> packed(Select, Word<uint8_t> mask, Word<uint8_t> a,
                                            Word<uint8_t> b) {
  return if_at_least({0}, mask, b.bits, a.bits);
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<Wide<T>> take_word(Along<T>& in) {
  const Word<Wide<T>> word{load_next<uint32_t>(in.at)};
  if constexpr (std::is_same_v<T, Bool>) return packed(NotEqual{}, word, Word<uint8_t>{0});
  return word;
}

template <class T>
LANEWISE_ALWAYS_INLINE Word<Wide<T>> take_word(Fixed<T>& in) {
  return {bits_of(in.value) * Word<T>::kOnes};
}

template <class F, class Streams, class = void>
constexpr bool kIsPacked = false;
template <class F, class... In>
constexpr bool kIsPacked<
    F, void(In...), decltype(void(packed(std::declval<F>(), take_word(std::declval<In&>())...)))> =
    true;

template <class T, class F, class Out, class... In>
LANEWISE_ALWAYS_INLINE void packed_row(const F& f, size_t count, Along<Out>& out, In&... in) {
  if constexpr (sizeof(T) <= 2 && kIsPacked<F, void(In...)>) {
    constexpr size_t kLanes = 4 / sizeof(T);
    const auto word = [&](int = 0) LANEWISE_INLINED {
      store_next(out.at, packed(f, take_word(in)...).bits);
    };
    repeat(count / (4 * kLanes), [&]() LANEWISE_INLINED { unrolled<4>(word); });
    if (count % (4 * kLanes) == 0) return;
    repeat(count / kLanes % 4, word);
    single_elements(f, count % kLanes, out, in...);
  } else {
    scalar_row<T>(f, count, out, in...);
  }
}

}  // namespace lanewise::detail::compact
