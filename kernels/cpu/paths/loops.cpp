// The inner loops: every row of the op table, over contiguous or constant operands.
#include "kernels/cpu/paths/rows.h"

namespace lanewise::detail::LANEWISE_PATH {
namespace {

// Streams a row out in pieces so short that its reads and writes stay in flight together.
template <class A, class B, class F, class Left, class Right>
LANEWISE_INLINE void write_row(const F& f, char* out, Left a, Right b, Index count, bool streams) {
  constexpr Index kSize = sizeof(OutOf<A, F, Left, Right>);
  constexpr Index kPiece = 512 / kSize;
  alignas(kCacheLine) char piece[kPiece * kSize];
  for (Index i = 0; i < count;) {
    char* to = out + i * kSize;
    const auto to_next_line = static_cast<Index>(-reinterpret_cast<uintptr_t>(to) % kCacheLine);
    const bool is_long = streams && count - i >= kPiece;
    const bool is_piece = is_long && to_next_line == 0;
    const Index size = is_piece ? kPiece : is_long ? to_next_line / kSize : count - i;
    run_row<A, B>(f, is_piece ? piece : to, a.from(i), b.from(i), size);
    if (is_piece) {
      for (Index at = 0; at < kPiece * kSize; at += kCacheLine) stream_line(to + at, piece + at);
    }
    i += size;
  }
}

template <class F, class A, class B, Constant kConstant>
void loop(const Rows& tile, const Params& params) {
  const F f = make_functor<F>(params);
  const Rows t = tile;  // A copy, which no store to the output can change.
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out + row * t.out_step;
    const char* a = t.left + row * t.left_step;
    const char* b = t.right + row * t.right_step;
    if constexpr (kConstant == Constant::left) {
      write_row<A, B>(f, out, Fixed{read_constant<A>(a)}, Along<B>{b}, t.cols, t.streams);
    } else if constexpr (kConstant == Constant::right) {
      const Fixed prepared{F::prepare(read_constant<B>(b))};
      write_row<A, B>(f, out, Along<A>{a}, prepared, t.cols, t.streams);
    } else {
      write_row<A, B>(f, out, Along<A>{a}, Along<B>{b}, t.cols, t.streams);
    }
  }
}

template <Loop kLoop>
void swapped(const Rows& tile, const Params& params) {
  Rows other = tile;
  other.left = tile.right;
  other.left_step = tile.right_step;
  other.right = tile.left;
  other.right_step = tile.left_step;
  kLoop(other, params);
}

template <class F, class A, class B>
constexpr LoopsOfSignature loops_of() {
  if constexpr (F::kIgnoresSign && std::is_same_v<A, B> && std::is_integral_v<A> &&
                std::is_signed_v<A>) {
    return loops_of<F, Bits<A>, Bits<A>>();
  } else if constexpr (F::kCommutes) {
    return {loop<F, A, B, Constant::neither>, swapped<loop<F, B, A, Constant::right>>,
            loop<F, A, B, Constant::right>};
  } else {
    return {loop<F, A, B, Constant::neither>, loop<F, A, B, Constant::left>,
            loop<F, A, B, Constant::right>};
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
