// Rows for the few ops whose functor the compiler vectorizes badly. Those that return an Index do
// whole vectors, and say how far they got.
#pragma once

#include "kernels/cpu/loops/operands.h"

namespace lanewise::detail::LANEWISE_ISA {

template <class F, class T>
LANEWISE_INLINE Index divisor_vectors(const F& f, char* out, Along<T> a, Divisor<T> b,
                                      Index count) {
  using Steps = VectorSteps<typename Divisor<T>::Lane>;
  using V = typename Steps::V;
  Index i = 0;
  for (; i + kSizeOf<V> / kSizeOf<T> <= count; i += kSizeOf<V> / kSizeOf<T>) {
    const V x = load<V>(a.from(i).data);
    if constexpr (sizeof(T) == 1) {
      // The even and the odd bytes each take a turn in the 16-bit lanes.
      using Extending =
          Vector<std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>, sizeof(V)>;
      const V even = f.template in_lanes<Steps>(bit_cast<V>(bit_cast<Extending>(x << 8) >> 8), b);
      const V odd = f.template in_lanes<Steps>(bit_cast<V>(bit_cast<Extending>(x) >> 8), b);
      store(out + i, (even & 0xff) | odd << 8);
    } else {
      store(out + i * kSizeOf<T>, f.template in_lanes<Steps>(x, b));
    }
  }
  return i;
}

// The compiler would widen 8- and 16-bit lanes to shift them by counts of their own. AVX-512 can
// shift the latter, and in AVX2 the even and the odd ones take turns in 32 bits. Otherwise this
// shifts by each bit of the count in turn. A negative value is inverted around a right shift.
template <bool kLeftward, class T, class Left, class Right>
LANEWISE_INLINE Index narrow_shifts(char* out, Left a, Right b, Index count) {
  using U = Bits<T>;
  using V = Vector<U, kVectorBytes>;
  using Pairs = Vector<uint16_t, kVectorBytes>;
  constexpr U kWidth = 8 * sizeof(T);
  const auto lanes = [](auto operand, Index i) __attribute__((always_inline)) {
    if constexpr (std::is_same_v<decltype(operand), Along<T>>) {
      return load<V>(operand.from(i).data);
    } else {
      return V{} + static_cast<U>(operand.value);
    }
  };
  const auto shifted = [](V bits, int by) __attribute__((always_inline)) {
    const auto kept = static_cast<U>(kLeftward ? 0xffffU << by : static_cast<U>(-1) >> by);
    return bit_cast<V>(kLeftward ? bit_cast<Pairs>(bits) << by : bit_cast<Pairs>(bits) >> by) &
           kept;
  };
  const Index whole = count & -(kSizeOf<V> / kSizeOf<T>);
  for (Index i = 0; i < whole; i += kSizeOf<V> / kSizeOf<T>) {
    const V counts = lanes(b, i);
    const V x = lanes(a, i);
    const V fill =
        std::is_signed_v<T> ? bit_cast<V>(bit_cast<Vector<T, kVectorBytes>>(x) < T{}) : V{};
    V bits = (x ^ fill) & bit_cast<V>(counts < kWidth);
    if constexpr (std::is_same_v<Right, Along<T>> && sizeof(T) == 2 && kVectorBytes == 64) {
      bits = kLeftward ? bits << (counts & 15) : bits >> (counts & 15);
    } else if constexpr (std::is_same_v<Right, Along<T>> && sizeof(T) == 2 && kVectorBytes == 32) {
      using Words = Vector<uint32_t, kVectorBytes>;
      const auto by = bit_cast<Words>(counts & 15);
      const auto half = [&](uint32_t own, Words count_of_own) __attribute__((always_inline)) {
        const Words word = bit_cast<Words>(bits) & own;
        return (kLeftward ? word << count_of_own : word >> count_of_own) & own;
      };
      bits = bit_cast<V>(half(0xffff, by & 15) | half(0xffff0000, by >> 16));
    } else if constexpr (std::is_same_v<Right, Along<T>>) {
#pragma GCC unroll 4
      for (U step = 1; step < kWidth; step *= 2)
        bits = (counts & step) == step ? shifted(bits, step) : bits;
    } else {
      bits = shifted(bits, b.value & (kWidth - 1));
    }
    store(out + i * kSizeOf<T>, bits ^ fill);
  }
  return whole;
}

// One vector of Multiply's unscaled results. It multiplies the parts where they lie; the compiler
// would take them apart and join them again.
template <class T, class Right, int... kAt>
LANEWISE_INLINE Vector<T, kVectorBytes> complex_products(Along<Complex<T>> a, Right b,
                                                         std::integer_sequence<int, kAt...>) {
  using V = Vector<T, kVectorBytes>;
  using Signs = Vector<Bits<T>, kVectorBytes>;
  const Signs minus_real{bits_of(kAt % 2 == 0 ? T{-0.0} : T{0})...};
  const V x = load<V>(a.data);
  V y;
  if constexpr (std::is_same_v<Right, Along<Complex<T>>>) {
    y = load<V>(b.data);
  } else {
    y = V{(kAt % 2 == 0 ? b.value.re : b.value.im)...};
  }
  const V im = bit_cast<V>(bit_cast<Signs>(shuffled<(kAt | 1)...>(x, x)) ^ minus_real);
  return shuffled<(kAt & ~1)...>(x, x) * y + im * shuffled<(kAt ^ 1)...>(y, y);
}

// In one loop, the division and the series are a chain too long for a CPU to overlap with the next.
template <class T, class Left, class Right>
LANEWISE_INLINE void arctangent_row(char* out, Left y, Right x, Index count) {
  constexpr Index kBlock = 128;
  alignas(kCacheLine) T eighths[kBlock];
  alignas(kCacheLine) T ratios[kBlock];
  for (Index i = 0; i < count; i += kBlock) {
    const Index size = smaller(kBlock, count - i);
    for (Index j = 0; j < size; ++j) {
      const auto folded = Arctangent::fold(y[i + j], x[i + j]);
      eighths[j] = folded.eighths;
      ratios[j] = folded.ratio;
    }
    LANEWISE_INDEPENDENT
    for (Index j = 0; j < size; ++j) {
      write<T>(out, i + j, Arctangent::unfold<T>({eighths[j], ratios[j]}, y[i + j]));
    }
  }
}

// In one loop, the two estimates are a chain too long for a CPU to overlap with the next.
template <class F, class Left>
LANEWISE_INLINE void int32_division_row(const F& f, char* out, Left a, Along<int32_t> b,
                                        Index count) {
  constexpr Index kBlock = 256;
  alignas(kCacheLine) float reciprocals[kBlock];
  alignas(kCacheLine) int32_t quotients[kBlock];
  alignas(kCacheLine) int32_t remainders[kBlock];
  for (Index i = 0; i < count; i += kBlock) {
    const Index size = smaller(kBlock, count - i);
    for (Index j = 0; j < size; ++j) {
      const FirstEstimate first = estimate_int32(a[i + j], b[i + j]);
      reciprocals[j] = first.reciprocal;
      quotients[j] = first.quotient;
      remainders[j] = first.remainder;
    }
    LANEWISE_INDEPENDENT
    for (Index j = 0; j < size; ++j) {
      const FirstEstimate first{reciprocals[j], quotients[j], remainders[j]};
      write<int32_t>(out, i + j, f.finish(a[i + j], b[i + j], first));
    }
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
