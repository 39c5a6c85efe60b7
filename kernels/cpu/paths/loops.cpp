// The inner loops: every row of the op table, over contiguous or constant operands.
#include "kernels/cpu/paths/rows.h"

namespace lanewise::detail::LANEWISE_PATH {
namespace {

template <class F, class A, class B, Access kAccess>
void loop(const Rows& tile, const Params& params) {
  const F f = make_functor<F>(params);
  const Rows t = tile;  // A copy, which no store to the output can change.
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out.data + row * t.out.step;
    const char* a = t.left.data + row * t.left.step;
    const char* b = t.right.data + row * t.right.step;
    if constexpr (kAccess == Access::left_constant) {
      run_row<A, B>(f, out, Fixed{read_constant<A>(a)}, Along<B>{b}, t.cols);
    } else if constexpr (kAccess == Access::right_constant) {
      const Fixed prepared{F::prepare(read_constant<B>(b))};
      run_row<A, B>(f, out, Along<A>{a}, prepared, t.cols);
    } else if constexpr (kAccess == Access::strided) {
      const Strided<A> x{a, t.left.stride};
      const Strided<B> y{b, t.right.stride};
      plain_row<OutOf<A, F, Along<A>, Along<B>>>(f, out, x, y, 0, t.cols);
    } else {
      run_row<A, B>(f, out, Along<A>{a}, Along<B>{b}, t.cols);
    }
  }
}

template <Loop kLoop>
void swapped(const Rows& tile, const Params& params) {
  kLoop({tile.out, tile.right, tile.left, tile.cols, tile.rows}, params);
}

template <class F, class A, class B>
constexpr Loop strided_loop() {
  if constexpr (std::is_same_v<A, B> && sizeof(A) >= 4 && !F::template kHasShortcut<A, B>) {
    return loop<F, A, B, Access::strided>;
  } else {
    return nullptr;
  }
}

template <class F, class A, class B>
constexpr LoopsOfSignature loops_of() {
  if constexpr (F::kIgnoresSign && std::is_same_v<A, B> && std::is_integral_v<A> &&
                std::is_signed_v<A>) {
    return loops_of<F, Bits<A>, Bits<A>>();
  } else if constexpr (F::kCommutes) {
    return {loop<F, A, B, Access::contiguous>, swapped<loop<F, B, A, Access::right_constant>>,
            loop<F, A, B, Access::right_constant>, strided_loop<F, A, B>()};
  } else {
    return {loop<F, A, B, Access::contiguous>, loop<F, A, B, Access::left_constant>,
            loop<F, A, B, Access::right_constant>, strided_loop<F, A, B>()};
  }
}

template <int kRow, int kSignature>
constexpr LoopsOfSignature table_entry() {
  if constexpr (kRows[kRow].has_loop(kSignature)) {
    constexpr Signature kTypes = signature_at(kSignature);
    return loops_of<FunctorOf<kRow>, Stored<kTypes.left>, Stored<kTypes.right>>();
  } else {
    return {};
  }
}

template <int kRow, int... kSignatures>
constexpr LoopTable::value_type table_row(std::integer_sequence<int, kSignatures...>) {
  return {table_entry<kRow, kSignatures>()...};
}

template <int... kAll>
constexpr LoopTable table(std::integer_sequence<int, kAll...>) {
  return {table_row<kAll>(std::make_integer_sequence<int, kSignatureCount>())...};
}

}  // namespace

constexpr LoopTable kLoops = table(std::make_integer_sequence<int, kRowCount>());

}  // namespace lanewise::detail::LANEWISE_PATH
