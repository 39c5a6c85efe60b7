// Chooses the way in which a functor runs along one row. All give the functor's own bits.
#pragma once

#include "kernels/cpu/loops/cheaper_rows.h"
#include "kernels/cpu/loops/overflow_rows.h"
#include "kernels/cpu/loops/power_rows.h"
#include "kernels/cpu/loops/special_rows.h"

namespace lanewise::detail::LANEWISE_ISA {

// Out of line, since it is long and seldom needed. It takes whole blocks, so that a row with many
// infinities stays in vectors.
template <class T, class F, class... In>
[[gnu::noinline]] static Index scaled_block(F f, char* out, Index count, In... in) {
  count = smaller(count, kFastPathBlock);
  common_row<T>(f, out, count, in...);
  return count;
}

template <class T, class F, class... In>
LANEWISE_INLINE void row_without_overflow(const F& f, char* out, Index count, In... in) {
  for (Index i = 0; i < count;) {
    i += unscaled_row<T>(f, out + i * kSizeOf<T>, count - i, in.from(i)...);
    if (i < count) i += scaled_block<T>(f, out + i * kSizeOf<T>, count - i, in.from(i)...);
  }
}

template <class A, class B, class F, class In>
LANEWISE_INLINE void run_row(const F& f, char* out, Index count, In x) {
  if constexpr (F::template kHasFastPath<A, B>) {
    row_with_fast_path<A, A>(f, out, count, x);
  } else if constexpr (kGivesBool<F>) {
    bool_row<A>(f, out, count, x);
  } else if constexpr (kIs16BitFloat<A> && std::is_same_v<F, Negate>) {
    common_row<uint16_t>(Xor{}, out, count, Along<uint16_t>{x.data}, Fixed{uint16_t{0x8000}});
  } else if constexpr (kIs16BitFloat<A> && std::is_same_v<F, Absolute>) {
    common_row<uint16_t>(And{}, out, count, Along<uint16_t>{x.data}, Fixed{uint16_t{0x7fff}});
  } else {
    common_row<A>(f, out, count, x);
  }
}

template <class A, class B, class F, class Left, class Right, class Third>
LANEWISE_INLINE void run_row(const F& f, char* out, Index count, Left a, Right b, Third c) {
  if constexpr (F::template kHasScaledForm<Wide<B>>) {
    row_without_overflow<B>(f, out, count, a, b, c);
  } else if constexpr (kChoosesFloats<F, B>) {
    choosing_row<B>(f, out, count, a, b, c);
  } else {
    common_row<B>(f, out, count, a, b, c);
  }
}

template <class A, class B, class F, class Left, class Right>
LANEWISE_INLINE void run_row(const F& f, char* out, Index count, Left a, Right b) {
  using Out = OutOf<F, A, B>;
  using Lane = Wide<A>;
  if constexpr (F::template kHasFastPath<Wide<A>, Wide<B>>) {
    row_with_fast_path<Out, Lane>(f, out, count, a, b);
  } else if constexpr (F::template kHasScaledForm<Lane>) {
    row_without_overflow<Out>(f, out, count, a, b);
  } else if constexpr (kDividesIntegers<F> && std::is_same_v<Right, Along<int32_t>>) {
    int32_division_row(f, out, a, b, count);
  } else if constexpr (std::is_same_v<Right, Fixed<Divisor<B>>>) {
    plain_row<Out>(f, out, divisor_vectors(f, out, a, b.value, count), count, a, b);
  } else if constexpr ((std::is_same_v<F, ShiftLeft> || std::is_same_v<F, ShiftRight>) &&
                       sizeof(A) < 4) {
    plain_row<Out>(f, out, narrow_shifts<std::is_same_v<F, ShiftLeft>, A>(out, a, b, count), count,
                   a, b);
  } else if constexpr (std::is_same_v<F, CopySign> && kIs16BitFloat<A>) {
    copy_sign_row<A>(out, a, b, count);
  } else if constexpr (kChoosesFloats<F, A>) {
    choosing_row<A>(f, out, count, a, b);
  } else if constexpr (std::is_same_v<F, Arctangent>) {
    arctangent_row<A>(out, a, b, count);
  } else if constexpr (std::is_same_v<F, Power> && std::is_integral_v<A>) {
    integer_power_row<A>(out, a, b, count);
  } else if constexpr (std::is_same_v<F, Power>) {
    float_power_row<A>(out, a, b, count);
  } else if constexpr (kGivesBool<F> && !kIsComplex<A>) {
    bool_row<A>(f, out, count, a, b);
  } else {
    common_row<Out>(f, out, count, a, b);
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
