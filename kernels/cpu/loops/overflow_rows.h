// The row of a functor with the two forms of kernels/functors/overflow.h. It runs the unscaled
// form, and looks at the results while they are in registers: the output may be an input, which the
// functor itself needs again if one of them is not finite.
#pragma once

#include "kernels/cpu/loops/special_rows.h"

namespace lanewise::detail::LANEWISE_ISA {

template <class T>
struct PartOf {
  using Type = Wide<T>;
};

template <class T>
struct PartOf<Complex<T>> {
  using Type = T;
};

// The unscaled results for kCount neighbouring elements of T.
template <class F, class T>
class UnscaledVector {
  using Part = typename PartOf<T>::Type;

  static constexpr Index kLanes = kVectorBytes / sizeof(Part);
  static constexpr bool kIsInterleaved = std::is_same_v<F, Multiply>;
  // Even and odd elements, or real and imaginary parts.
  static constexpr bool kIsPair = std::is_same_v<T, BFloat16> || (kIsComplex<T> && !kIsInterleaved);

 public:
  using V = Vector<Part, kVectorBytes>;

  static constexpr Index kCount = kLanes * (kIsPair ? 2 : 1) / (kIsComplex<T> ? 2 : 1);

  UnscaledVector() = default;

  template <class... In>
  LANEWISE_INLINE UnscaledVector(const F& f, Index i, In... in) {
    if constexpr (kIsInterleaved) {
      first_ = complex_products(in.from(i)..., std::make_integer_sequence<int, kLanes>());
    } else if constexpr (std::is_same_v<T, Half> && kHalfLanes > 0) {
      compute(f, in.vector(i)...);
    } else {
      compute(f, in.from(i)...);
    }
  }

  // It is not finite unless they all are.
  LANEWISE_INLINE V sum() const { return kIsPair ? first_ + second_ : first_; }

  LANEWISE_INLINE void write_to(char* out) const {
    if constexpr (std::is_same_v<T, BFloat16>) {
      using Words = Vector<uint32_t, kVectorBytes>;
      const auto rounded = [](V results) __attribute__((always_inline)) {
        const auto bits = bit_cast<Words>(results);
        return bits + 0x7fff + (bits >> 16 & 1);
      };
      store(out, rounded(first_) >> 16 | (rounded(second_) & 0xffff0000));
    } else if constexpr (kIsPair) {
      write_parts(out, std::make_integer_sequence<int, kLanes>());
    } else if constexpr (!std::is_same_v<T, Half>) {
      store(out, first_);
    } else if constexpr (kHalfLanes > 0) {
      store_halves(out, &first_);
    } else {
      for (Index j = 0; j < kLanes; ++j) write<T>(out, j, first_[j]);
    }
  }

 private:
  template <class... In>
  LANEWISE_INLINE void compute(const F& f, const In&... in) {
    V first{};
    V second{};
    LANEWISE_EACH_LANE
    for (Index j = 0; j < kLanes; ++j) {
      if constexpr (std::is_same_v<T, BFloat16>) {
        first[j] = f.unscaled(in.even(j)...);
        second[j] = f.unscaled(in.odd(j)...);
      } else if constexpr (kIsComplex<T>) {
        const T result = f.unscaled(in[j]...);
        first[j] = result.re;
        second[j] = result.im;
      } else {
        first[j] = f.unscaled(in[j]...);
      }
    }
    first_ = first;
    second_ = second;
  }

  template <int... kAt>
  LANEWISE_INLINE void write_parts(char* out, std::integer_sequence<int, kAt...>) const {
    store(out, shuffled<(kAt / 2 + kAt % 2 * kLanes)...>(first_, second_));
    store(out + kVectorBytes,
          shuffled<((kLanes + kAt) / 2 + kAt % 2 * kLanes)...>(first_, second_));
  }

  V first_{}, second_{};
};

// Adding the lowest bit of the exponent carries into the sign only if all its bits are set.
template <class V>
LANEWISE_INLINE bool are_all_finite(V values) {
  using Part = std::decay_t<decltype(values[0])>;
  const Bits<Part> exponent = bits_of(static_cast<Part>(kInfinity));
  const auto bits = bit_cast<Vector<Bits<Part>, kVectorBytes>>(values);
  return !has_sign_bit((bits & exponent) + (exponent & -exponent));
}

// Goes on from `i` in groups of vectors, and says how far it got.
template <class T, int kGroup, class F, class... In>
LANEWISE_INLINE Index unscaled_groups(const F& f, char* out, Index i, Index count, In... in) {
  using Results = UnscaledVector<F, T>;
  for (; i + kGroup * Results::kCount <= count; i += kGroup * Results::kCount) {
    Results results[kGroup];
#pragma GCC unroll 4
    for (int k = 0; k < kGroup; ++k) results[k] = Results(f, i + k * Results::kCount, in...);
    typename Results::V sum = results[0].sum();
#pragma GCC unroll 4
    for (int k = 1; k < kGroup; ++k) sum += results[k].sum();
    if (__builtin_expect(!are_all_finite(sum), 0)) break;
#pragma GCC unroll 4
    for (int k = 0; k < kGroup; ++k)
      results[k].write_to(out + (i + k * Results::kCount) * kSizeOf<T>);
  }
  return i;
}

// Returns how many elements it has written. It leaves the rest to the functor itself.
template <class T, class F, class... In>
LANEWISE_INLINE Index unscaled_row(const F& f, char* out, Index count, In... in) {
  using Results = UnscaledVector<F, T>;
  if (count < Results::kCount) {
    for (Index i = 0; i < count; ++i) {
      const auto result = f.unscaled(in[i]...);
      if (!is_finite(result)) return i;
      write<T>(out, i, result);
    }
    return count;
  }
  // The last vector may overlap the one before, so it is read before that is written.
  const Index last = count - Results::kCount;
  Index i = unscaled_groups<T, kIsComplex<T> ? 2 : 4>(f, out, 0, last, in...);
  const Results end(f, last, in...);
  if (!are_all_finite(end.sum())) return i;
  i = unscaled_groups<T, 1>(f, out, i, count - 1, in...);
  if (i < last) return i;
  end.write_to(out + last * kSizeOf<T>);
  return count;
}

}  // namespace lanewise::detail::LANEWISE_ISA
