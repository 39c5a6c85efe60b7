// The inner loops: every row of the op table, over contiguous or constant operands.
#include "kernels/cpu/paths/simd.h"

namespace lanewise::detail::LANEWISE_PATH {
namespace {

// An operand that runs along the row.
template <class T>
struct Along {
  LANEWISE_INLINE Wide<T> operator[](Index i) const { return read<T>(data, i); }
  LANEWISE_INLINE Along from(Index i) const { return {data + i * kSizeOf<T>}; }
  LANEWISE_INLINE bool is_at(const char* address) const { return data == address; }

  LANEWISE_INLINE void halves(float* to, Index i) const { load_halves(to, data + 2 * i); }

  // The bfloat16 values 2i and 2i + 1, which widen in place with no shuffle.
  LANEWISE_INLINE float even(Index i) const {
    return bit_cast<float>(read<uint32_t>(data, i) << 16);
  }
  LANEWISE_INLINE float odd(Index i) const {
    return bit_cast<float>(read<uint32_t>(data, i) & 0xffff0000);
  }

  const char* data;
};

// An operand with one value for the row.
template <class Value>
struct Fixed {
  LANEWISE_INLINE Value operator[](Index) const { return value; }
  LANEWISE_INLINE Fixed from(Index) const { return *this; }
  LANEWISE_INLINE bool is_at(const char*) const { return false; }

  LANEWISE_INLINE void halves(float* to, Index) const {
    for (Index lane = 0; lane < kHalfLanes; ++lane) to[lane] = value;
  }
  LANEWISE_INLINE float even(Index) const { return value; }
  LANEWISE_INLINE float odd(Index) const { return value; }

  Value value;
};

template <class Value>
Fixed(Value) -> Fixed<Value>;

template <class T>
LANEWISE_INLINE Wide<T> read_constant(const char* from) {
  if constexpr (kIs16BitFloat<T>) {
    const auto value = load<float>(from);
    return is_nan(value) ? __builtin_nanf("") : value;  // See bfloat16_pairs.
  } else {
    return read<T>(from, 0);
  }
}

template <class Out, class F, class Left, class Right>
LANEWISE_INLINE void plain_row(const F& f, char* out, Left a, Right b, Index begin, Index end) {
  LANEWISE_INDEPENDENT
  for (Index i = begin; i < end; ++i) write<Out>(out, i, f(a[i], b[i]));
}

// Converts in registers, kVectors at a time. Returns how far it got.
template <class Out, int kVectors, class F, class Left, class Right>
LANEWISE_INLINE Index half_blocks(const F& f, char* out, Left a, Right b, Index i, Index count) {
  constexpr Index kBlock = kVectors * kHalfLanes;
  for (; i + kBlock <= count; i += kBlock) {
    float x[kBlock];
    float y[kBlock];
    for (Index at = 0; at < kBlock; at += kHalfLanes) {
      a.halves(x + at, i + at);
      b.halves(y + at, i + at);
    }
    // Unrolled first, these would be left as scalar code.
    if constexpr (std::is_same_v<Out, Half>) {
#pragma GCC unroll 1
      for (Index j = 0; j < kBlock; ++j) x[j] = f(x[j], y[j]);
      for (Index at = 0; at < kBlock; at += kHalfLanes) store_halves(out + 2 * (i + at), x + at);
    } else {
#pragma GCC unroll 1
      for (Index j = 0; j < kBlock; ++j) write<Out>(out, i + j, f(x[j], y[j]));
    }
  }
  return i;
}

// Rounding needs no test for NaN here. A CPU passes on an operand's NaN or makes the default one,
// and none of those has low bits that could carry into the exponent.
template <class F, class Left, class Right>
LANEWISE_INLINE Index bfloat16_pairs(const F& f, char* out, Left a, Right b, Index count) {
  const Index pairs = count / 2;
  LANEWISE_INDEPENDENT
  for (Index i = 0; i < pairs; ++i) {
    const uint32_t even = round_off<16>(bits_of(f(a.even(i), b.even(i))));
    const uint32_t odd = round_off<16>(bits_of(f(a.odd(i), b.odd(i))));
    write<uint32_t>(out, i, even | odd << 16);
  }
  return 2 * pairs;
}

// Runs the functor's shortcut block by block, and the functor itself where that left doubt. Each
// failure in a row doubles the stretch that goes without a try.
template <class Out, class F, class Left, class Right>
LANEWISE_INLINE void row_with_shortcut(const F& f, char* out, Left a, Right b, Index count) {
  constexpr Index kBlock = 512;
  alignas(kCacheLine) char held[kBlock * sizeof(Out)];
  const bool in_place = a.is_at(out) || b.is_at(out);  // Then a wrong guess must not be stored.
  Index stretch = kBlock;
  for (Index i = 0; i < count;) {
    const Index size = smaller(kBlock, count - i);
    char* block = out + i * kSizeOf<Out>;
    char* to = in_place ? held : block;
    const Left x = a.from(i);
    const Right y = b.from(i);
    decltype(f.shortcut(x[0], y[0]).doubt) doubt = 0;
    LANEWISE_INDEPENDENT
    for (Index j = 0; j < size; ++j) {
      const auto guess = f.shortcut(x[j], y[j]);
      write<Out>(to, j, guess.value);
      doubt |= guess.doubt;
    }
    if (doubt == 0) {
      if (in_place) __builtin_memcpy(block, held, size * sizeof(Out));
      i += size;
      stretch = kBlock;
    } else {
      plain_row<Out>(f, block, x, y, 0, smaller(stretch, count - i));
      i += stretch;
      stretch *= 2;
    }
  }
}

template <class A, class B, class F, class Left, class Right>
LANEWISE_INLINE void run_row(const F& f, char* out, Left a, Right b, Index count) {
  using Out = std::conditional_t<std::is_same_v<decltype(f(a[0], b[0])), bool>, Bool, A>;
  if constexpr (F::template kHasShortcut<Wide<A>, Wide<B>>) {
    row_with_shortcut<Out>(f, out, a, b, count);
  } else {
    Index done = 0;
    if constexpr (std::is_same_v<A, Half> && kHalfLanes > 0) {
      done = half_blocks<Out, 4>(f, out, a, b, done, count);
      done = half_blocks<Out, 1>(f, out, a, b, done, count);
    } else if constexpr (std::is_same_v<Out, BFloat16>) {
      done = bfloat16_pairs(f, out, a, b, count);
    }
    plain_row<Out>(f, out, a, b, done, count);
  }
}

template <class F, class A, class B, Constant kConstant>
void loop(const Rows& tile, const Params& params) {
  const F f = make_functor<F>(params);
  Rows at = tile;
  for (Index row = 0; row < at.rows; ++row) {
    char* out = at.out + row * at.out_step;
    const char* a = at.left + row * at.left_step;
    const char* b = at.right + row * at.right_step;
    if constexpr (kConstant == Constant::left) {
      run_row<A, B>(f, out, Fixed{read_constant<A>(a)}, Along<B>{b}, at.cols);
    } else if constexpr (kConstant == Constant::right) {
      run_row<A, B>(f, out, Along<A>{a}, Fixed{F::prepare(read_constant<B>(b))}, at.cols);
    } else {
      run_row<A, B>(f, out, Along<A>{a}, Along<B>{b}, at.cols);
    }
  }
}

template <Loop kLoop>
void swapped(const Rows& t, const Params& params) {
  kLoop({t.out, t.right, t.left, t.out_step, t.right_step, t.left_step, t.cols, t.rows}, params);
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
