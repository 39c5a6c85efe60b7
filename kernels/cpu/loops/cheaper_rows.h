// Rows that get their functor's results from fewer instructions than the compiler finds.
#pragma once

#include "kernels/cpu/loops/common_rows.h"

namespace lanewise::detail::LANEWISE_ISA {

// For AVX, GCC makes a comparison and a blend of each choice in these functors.
template <class F, class T>
constexpr bool kChoosesFloats =
    kVectorBytes >= 32 && std::is_floating_point_v<T> &&
    (std::is_same_v<F, Minimum> || std::is_same_v<F, Maximum> || std::is_same_v<F, AtLeast> ||
     std::is_same_v<F, AtMost> || std::is_same_v<F, Clamp>);

// Such a functor on vectors. The bits of NaN, or the sign of −0, survive an or.
template <class F, class V>
LANEWISE_INLINE V chosen(V x, V y) {
  using Mask = decltype(x < y);
  constexpr bool kIsHigh = std::is_same_v<F, Maximum> || std::is_same_v<F, AtLeast>;
  const auto first = bit_cast<Mask>(kIsHigh ? at_least(y, x) : at_most(y, x));
  const auto second = bit_cast<Mask>(kIsHigh ? at_least(x, y) : at_most(x, y));
  if constexpr (std::is_same_v<F, Minimum>) return bit_cast<V>(first | second);
  // Zeros of both signs give −0 − −0, which is +0.
  if constexpr (std::is_same_v<F, Maximum>)
    return bit_cast<V>(first | second) - bit_cast<V>(first ^ second);
  return bit_cast<V>(first | (y != y));  // NOLINT(misc-redundant-expression): it finds NaN.
}

template <class F, class V>
LANEWISE_INLINE V chosen(V x, V low, V high) {
  return chosen<AtMost>(chosen<AtLeast>(x, low), high);
}

template <class T, class F, class... In>
LANEWISE_INLINE void choosing_row(const F& f, char* out, Index count, In... in) {
  using V = Vector<T, kVectorBytes>;
  constexpr Index kLanes = sizeof(V) / sizeof(T);
  if (count < kLanes) return single_elements<T>(f, out, count, in...);
  const auto lanes = [](auto operand) __attribute__((always_inline)) {
    if constexpr (std::is_same_v<decltype(operand), Along<T>>) {
      return load<V>(operand.data);
    } else {
      return bit_cast<V>(Vector<Bits<T>, kVectorBytes>{} + bits_of(operand.value));
    }
  };
  each_vector<T, kLanes>(out, count, [&](char* to, Index i) __attribute__((always_inline)) {
    store(to, chosen<F>(lanes(in.from(i))...));
  });
}

struct CopySignBit : Functor {
  LANEWISE_INLINE uint16_t operator()(uint16_t size, uint16_t sign) const {
    return static_cast<uint16_t>((size & 0x7fff) | (sign & 0x8000));
  }
};

// For 16-bit floats, which need no conversion for it.
template <class T, class Left, class Right>
LANEWISE_INLINE void copy_sign_row(char* out, Left a, Right b, Index count) {
  const auto bits = [](auto operand) __attribute__((always_inline)) {
    if constexpr (std::is_same_v<decltype(operand), Along<T>>) {
      return Along<uint16_t>{operand.data};
    } else {
      const auto size = static_cast<uint16_t>(narrow<T>(absolute(operand.value)));
      return Fixed{CopySignBit{}(size, bits_of(operand.value) >> 16)};
    }
  };
  common_row<uint16_t>(CopySignBit{}, out, count, bits(a), bits(b));
}

}  // namespace lanewise::detail::LANEWISE_ISA
