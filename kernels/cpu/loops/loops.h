// The inner loops: every row of the op table, for each dtype and each kind of Access. One file
// for each LoopPart includes this.
#pragma once

#include "kernels/cpu/instances.h"
#include "kernels/cpu/loops/rows.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

[[maybe_unused]] Rows part_of_row(const Rows& t, Index row, Index begin, Index end) {
  const auto moved = [=](Place place) {
    place.data += row * place.step + begin * place.stride;
    return place;
  };
  return {moved(t.out), moved(t.left), moved(t.right), moved(t.third), end - begin, 1, false};
}

template <class F, class T, Access kAccess, Slot kSlot>
LANEWISE_INLINE auto operand(Place place, Index row) {
  const char* data = place.data + row * place.step;
  if constexpr (!is_constant_in(kAccess, kSlot)) {
    return Along<T>{data};
  } else if constexpr (kSlot == kRight) {
    return Fixed{F::prepare(read_constant<T>(data))};
  } else {
    return Fixed{read_constant<T>(data)};
  }
}

// Calls `body` with the operands of a row.
template <class F, class A, class B, Access kAccess, class Body>
LANEWISE_INLINE void with_operands(const Rows& t, Index row, const Body& body) {
  const auto a = operand<F, A, kAccess, kLeft>(t.left, row);
  if constexpr (F::kInputs == 1) {
    body(a);
  } else if constexpr (F::kInputs == 2) {
    body(a, operand<F, B, kAccess, kRight>(t.right, row));
  } else {
    body(a, operand<F, B, kAccess, kRight>(t.right, row),
         operand<F, B, kAccess, kThird>(t.third, row));
  }
}

template <class F, class A, class B, Access kAccess>
void loop(const Rows& tile, const Params& params);

constexpr Index kPieceBytes = 256;

// The ordinary stores at the ends of a row hold up the streamed ones while their cache lines are
// read. So rows must be long, unless they have no such ends.
[[maybe_unused, gnu::noinline]] bool pays_to_stream(const Rows& t, Index bytes) {
  const uintptr_t starts = reinterpret_cast<uintptr_t>(t.out.data) | (t.rows > 1 ? t.out.step : 0);
  const bool has_ends = starts % kCacheLine != 0 || bytes % kPieceBytes != 0;
  return bytes >= (has_ends ? 16384 : 2048);
}

// Streams each row's aligned middle, in pieces so short that they can stay in registers, and leaves
// its ends to the ordinary loop.
template <class F, class A, class B, Access kAccess>
[[gnu::noinline]] void stream(const Rows& tile, const Params& params) {
  constexpr Index kSize = sizeof(OutOf<F, A, B>);
  constexpr Index kPiece = kPieceBytes / kSize;
  const F f = make_functor<F>(params);
  const Rows t = tile;
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out.data + row * t.out.step;
    const auto to_line = static_cast<Index>(-reinterpret_cast<uintptr_t>(out) % kCacheLine);
    const Index begin = smaller(to_line / kSize, t.cols);
    const Index end = t.cols - (t.cols - begin) % kPiece;
    if (begin > 0) loop<F, A, B, kAccess>(part_of_row(t, row, 0, begin), params);
    with_operands<F, A, B, kAccess>(t, row, [&](auto... in) __attribute__((always_inline)) {
      for (Index i = begin; i < end; i += kPiece) {
        alignas(kCacheLine) char piece[kPieceBytes];
        run_row<A, B>(f, piece, kPiece, in.from(i)...);
        for (Index at = 0; at < kPieceBytes; at += kCacheLine) {
          stream_line(out + i * kSize + at, piece + at);
        }
      }
    });
    if (end < t.cols) loop<F, A, B, kAccess>(part_of_row(t, row, end, t.cols), params);
  }
}

template <class F, class A, class B, Access kAccess>
[[gnu::noinline]] void loop(const Rows& tile, const Params& params) {
  // In a function of its own, so that the other form takes none of its registers.
  if constexpr (F::template kHasScaledForm<Wide<B>>) {
    if (!make_functor<F>(params).template may_overflow<B>())
      return loop<UnscaledOnly<F>, A, B, kAccess>(tile, params);
  }
  // A loop that is bound by arithmetic or by its reads would gain little for the extra code.
  constexpr bool kIsCheap =
      !F::kIsCostly && (!F::template kHasFastPath<Wide<A>, Wide<B>> || std::is_integral_v<A>) &&
      (std::is_same_v<A, B> || F::kInputs == 3);
  if constexpr (kCanStream && kIsCheap && sizeof(OutOf<F, A, B>) == sizeof(B) && !kIsComplex<B>) {
    if (tile.streams && pays_to_stream(tile, tile.cols * kSizeOf<B>))
      return stream<F, A, B, kAccess>(tile, params);
  }
  const F f = make_functor<F>(params);
  const Rows t = tile;  // A copy, which no store to the output can change.
  for (Index row = 0; row < t.rows; ++row) {
    with_operands<F, A, B, kAccess>(t, row, [&](auto... in) __attribute__((always_inline)) {
      run_row<A, B>(f, t.out.data + row * t.out.step, t.cols, in...);
    });
  }
}

// Gives each row with a common exponent to the loop that needs no logarithm.
template <class T>
void power_loop(const Rows& tile, const Params& params) {
  const bool has_one_exponent = tile.right.step == 0;
  for (Index row = 0; row < (has_one_exponent ? 1 : tile.rows); ++row) {
    const Rows part = has_one_exponent ? tile : part_of_row(tile, row, 0, tile.cols);
    const auto run = [&](auto f) { loop<decltype(f), T, T, Access::right_constant>(part, params); };
    if (!Power::simplify(read_constant<T>(part.right.data), run)) run(Power{});
  }
}

template <class F, class T>
void strided_loop(const Rows& tile, const Params& params) {
  using Out = OutOf<F, T, T>;
  const F f = make_functor<F>(params);
  const Rows t = tile;
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out.data + row * t.out.step;
    const Strided<T> a{t.left.data + row * t.left.step, t.left.stride};
    const Strided<T> b{t.right.data + row * t.right.step, t.right.stride};
    if (sizeof(T) >= 4 && t.out.stride == kSizeOf<Out>) {
      plain_row<Out>(f, out, 0, t.cols, a, b);
      continue;
    }
#pragma GCC unroll 2
    for (Index i = 0; i < t.cols; ++i) {
      write<Out>(out + i * t.out.stride, 0, f(a[i], b[i]));
      keep_scalar();  // Building vectors from single elements would be slower.
    }
  }
}

template <Loop kLoop>
void swapped(const Rows& tile, const Params& params) {
  kLoop({tile.out, tile.right, tile.left, tile.third, tile.cols, tile.rows, tile.streams}, params);
}

// Staging is faster for bytes, and wherever one element takes many scalar instructions.
template <class F, class A, class B>
constexpr Loop strided_loop_of() {
  constexpr bool kWouldBranch = std::is_same_v<F, AtLeast> || std::is_same_v<F, AtMost>;
  constexpr bool kIsCostly = F::kIsCostly || kWouldBranch || kIsComplex<A> ||
                             F::template kHasFastPath<A, B> ||
                             (kDividesIntegers<F> && std::is_integral_v<A>) ||
                             std::is_same_v<OutOf<F, A, B>, BFloat16> || kMayFlush<A>;
  if constexpr (std::is_same_v<A, B> && sizeof(A) > 1 && !kIsCostly) {
    return strided_loop<F, A>;
  } else {
    return nullptr;
  }
}

template <class F, class A, class B>
constexpr LoopsOfSignature loops_of() {
  if constexpr (F::kInputs == 1) {
    return {loop<F, A, B, Access::contiguous>};
  } else if constexpr (F::kInputs == 3) {
    return {loop<F, A, B, Access::contiguous>,     nullptr,
            loop<F, A, B, Access::right_constant>, nullptr,
            loop<F, A, B, Access::third_constant>, loop<F, A, B, Access::last_two_constant>};
  } else if constexpr (std::is_same_v<F, Power> && std::is_same_v<A, B>) {
    return {loop<F, A, B, Access::contiguous>, loop<F, A, B, Access::left_constant>, power_loop<A>};
  } else if constexpr (F::kCommutes) {
    return {loop<F, A, B, Access::contiguous>, swapped<loop<F, B, A, Access::right_constant>>,
            loop<F, A, B, Access::right_constant>, strided_loop_of<F, A, B>()};
  } else {
    return {loop<F, A, B, Access::contiguous>, loop<F, A, B, Access::left_constant>,
            loop<F, A, B, Access::right_constant>, strided_loop_of<F, A, B>()};
  }
}

// See Note [Vectors that flush]. A row of one element is too short for any vector.
[[maybe_unused, gnu::noinline]] void run_without_flushing(Loop loop, Index out_size, const Rows& t,
                                                          const Params& params) {
  const FlushWatch watch;
  if (t.out.data != t.left.data && t.out.data != t.right.data && t.out.data != t.third.data) {
    loop(t, params);
    if (FlushWatch::take_flags() == 0) return;
  }
  alignas(kCacheLine) char held[2048];
  const Index block = Index{sizeof(held)} / out_size;
  for (Index row = 0; row < t.rows; ++row) {
    for (Index begin = 0; begin < t.cols; begin += block) {
      Rows part = part_of_row(t, row, begin, smaller(begin + block, t.cols));
      char* out = std::exchange(part.out, {held, out_size, 0}).data;
      loop(part, params);
      if (FlushWatch::take_flags() != 0) {
        for (Index i = 0; i < part.cols; ++i) loop(part_of_row(part, 0, i, i + 1), params);
        FlushWatch::take_flags();
      }
      __builtin_memcpy(out, held, part.cols * out_size);
    }
  }
}

template <class F, class A, class B, int kAccess>
void loop_without_flushing(const Rows& tile, const Params& params) {
  constexpr Loop kLoop = loops_of<F, A, B>()[kAccess];
  run_without_flushing(kLoop, sizeof(OutOf<F, A, B>), tile, params);
}

template <class F, class A, class B, int... kAccesses>
constexpr LoopsOfSignature exact_loops_of(std::integer_sequence<int, kAccesses...>) {
  constexpr LoopsOfSignature kLoops = loops_of<F, A, B>();
  if constexpr (kMayFlush<B>) {
    return {
        (kLoops[kAccesses] != nullptr ? loop_without_flushing<F, A, B, kAccesses> : nullptr)...};
  } else {
    return kLoops;
  }
}

template <int kRow, int kSignature>
constexpr LoopsOfSignature table_entry() {
  if constexpr (kNeedsLoop<kRow, kSignature>) {
    using Chosen = decltype(instance_of<kRow, kSignature>());
    return exact_loops_of<typename Chosen::F, typename Chosen::A, typename Chosen::B>(
        std::make_integer_sequence<int, std::tuple_size_v<LoopsOfSignature>>());
  } else {
    return {};
  }
}

template <int kSignature, int... kRows>
constexpr LoopsOfRows loops_of_rows(std::integer_sequence<int, kRows...>) {
  return {table_entry<kRows, kSignature>()...};
}

template <int kSignature>
constexpr LoopsOfRows kLoopsOfRows =
    loops_of_rows<kSignature>(std::make_integer_sequence<int, kRowCount>());

template <int kPart, int kSignature>
constexpr const LoopsOfRows* part_entry() {
  if constexpr (part_of_signature(kSignature) == kPart) {
    return &kLoopsOfRows<kSignature>;
  } else {
    return nullptr;
  }
}

template <int kPart, int... kSignatures>
constexpr LoopPart loop_part(std::integer_sequence<int, kSignatures...>) {
  return {part_entry<kPart, kSignatures>()...};
}

template <int kPart>
constexpr LoopPart kLoopPart = loop_part<kPart>(std::make_integer_sequence<int, kSignatureCount>());

}  // namespace
}  // namespace lanewise::detail::LANEWISE_ISA
