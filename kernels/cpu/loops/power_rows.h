// The rows of pow, which run its functor's steps a block at a time.
#pragma once

#include "kernels/cpu/loops/operands.h"

namespace lanewise::detail::LANEWISE_ISA {

// In one loop, the steps are a chain too long for a CPU to overlap with the next. Most blocks also
// have no special value, and skip the last step.
template <class T, class Left, class Right>
LANEWISE_INLINE void float_power_row(char* out, Left a, Right b, Index count) {
  constexpr Index kBlock = 256;
  alignas(kCacheLine) double heads[kBlock];
  alignas(kCacheLine) double rests[kBlock];
  alignas(kCacheLine) T powers[kBlock];
  for (Index i = 0; i < count; i += kBlock) {
    const Index size = smaller(kBlock, count - i);
    for (Index j = 0; j < size; ++j) {
      const auto log = log_of(absolute(a[i + j]));
      if constexpr (sizeof(T) == 4) {
        heads[j] = log;
      } else {
        heads[j] = log.head;
        rests[j] = log.rest;
      }
    }
    Bits<T> is_special = 0;
    for (Index j = 0; j < size; ++j) {
      if constexpr (sizeof(T) == 4) {
        powers[j] = power_from(heads[j], b[i + j]);
      } else {
        powers[j] = power_from(Split{heads[j], rests[j]}, b[i + j]);
      }
      note_any(is_special, Power::needs_finish(a[i + j], b[i + j]));
    }
    if (is_special != 0) {
      for (Index j = 0; j < size; ++j) powers[j] = Power::finish(a[i + j], b[i + j], powers[j]);
    }
    __builtin_memcpy(out + i * kSizeOf<T>, powers, size * sizeof(T));
  }
}

// The functor's square and multiply, with each bit of the exponent done for a whole block.
template <class T, class Left, class Right>
LANEWISE_INLINE void integer_power_row(char* out, Left a, Right b, Index count) {
  using U = Bits<T>;
  constexpr Index kBlock = 1024 / sizeof(U);
  alignas(kCacheLine) U products[kBlock];
  alignas(kCacheLine) U bases[kBlock];
  alignas(kCacheLine) U exponents[kBlock];
  for (Index i = 0; i < count; i += kBlock) {
    const Index size = smaller(kBlock, count - i);
    U bits_left = 0;
    const auto keep = [&](Index j, Powering<U> state) __attribute__((always_inline)) {
      products[j] = state.product;
      bases[j] = state.base;
      exponents[j] = state.exponent;
    };
    for (Index j = 0; j < size; ++j) {
      keep(j, Power::start(a[i + j], b[i + j]));
      bits_left |= exponents[j];
    }
    for (; bits_left != 0; bits_left >>= 1) {
      for (Index j = 0; j < size; ++j)
        keep(j, Powering<U>{products[j], bases[j], exponents[j]}.step());
    }
    __builtin_memcpy(out + i * kSizeOf<U>, products, size * sizeof(U));
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
