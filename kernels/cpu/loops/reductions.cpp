// The loops of reductions. The lanes of a long row are the same on every path, and so is the order
// of its additions.
#include "kernels/cpu/loops/simd.h"
#include "kernels/functors/norm.h"
#include "kernels/functors/reduction.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

// Totals side by side. The vectorizer does not look inside a struct, so a Split is two words.
template <class Total>
struct Totals {
  LANEWISE_INLINE Total operator[](Index i) const {
    if constexpr (std::is_same_v<Total, Split>) {
      return {read<double>(data, 2 * i), read<double>(data, 2 * i + 1)};
    } else {
      return load<Total>(data + i * kSizeOf<Total>);
    }
  }

  LANEWISE_INLINE void set(Index i, Total total) const {
    if constexpr (std::is_same_v<Total, Split>) {
      write<double>(data, 2 * i, total.head);
      write<double>(data, 2 * i + 1, total.rest);
    } else {
      store(data + i * kSizeOf<Total>, total);
    }
  }

  char* data;
};

// The totals of a row's lanes, in arrays that can stay in registers.
template <class Total>
struct LaneTotals {
  static constexpr Index kCount = smaller<Index>(128 / sizeof(Total), 64);

  LANEWISE_INLINE Total operator[](Index j) const { return lanes[j]; }
  LANEWISE_INLINE void set(Index j, Total total) { lanes[j] = total; }

  Total lanes[kCount];
};

template <>
struct LaneTotals<Split> {
  static constexpr Index kCount = 16;

  LANEWISE_INLINE Split operator[](Index j) const { return {heads[j], rests[j]}; }
  LANEWISE_INLINE void set(Index j, Split total) {
    heads[j] = total.head;
    rests[j] = total.rest;
  }

  double heads[kCount], rests[kCount];
};

template <Index kHalf, class R, class Lanes>
LANEWISE_INLINE auto joined(const R& r, Lanes& lanes) {
  if constexpr (kHalf == 0) {
    return lanes[0];
  } else {
    LANEWISE_EACH_LANE
    for (Index j = 0; j < kHalf; ++j) lanes.set(j, r.join(lanes[j], lanes[j + kHalf]));
    return joined<kHalf / 2>(r, lanes);
  }
}

template <class T, class R>
LANEWISE_INLINE auto with_row(const R& r, typename R::Total total, const char* row, Index count) {
  using Lanes = LaneTotals<typename R::Total>;
  const Index whole = count & -Lanes::kCount;
  if (whole > 0) {
    Lanes lanes;
    for (Index j = 0; j < Lanes::kCount; ++j) lanes.set(j, r.start());
    for (Index i = 0; i < whole; i += Lanes::kCount) {
      constexpr Index kEach = smaller(kVectorBytes / kSizeOf<T>, Lanes::kCount);
#pragma GCC unroll 8
      for (Index first = 0; first < Lanes::kCount; first += kEach) {
        LANEWISE_EACH_LANE
        for (Index j = 0; j < kEach; ++j)
          lanes.set(first + j, r.add(lanes[first + j], read<T>(row, i + first + j)));
      }
    }
    total = r.join(total, joined<Lanes::kCount / 2>(r, lanes));
  }
  for (Index i = whole; i < count; ++i) total = r.add(total, read<T>(row, i));
  return total;
}

// dist, whose only total is that of the whole call.
struct AnyNorm {
  using Total = NormTotal;

  LANEWISE_INLINE explicit AnyNorm(const ReductionParams& params) : p(params.number) {}
  LANEWISE_INLINE Total start() const { return empty_total(p); }
  LANEWISE_INLINE Total join(Total a, Total b) const {
    return with_norm(p, [&](auto norm) __attribute__((always_inline)) { return norm.join(a, b); });
  }
  LANEWISE_INLINE double finish(Total total) const {
    return with_norm(p,
                     [&](auto norm) __attribute__((always_inline)) { return norm.finish(total); });
  }

  double p;
};

template <class T, class N>
LANEWISE_INLINE double join_unscaled(N norm, double sum, const char* distances, Index count) {
  constexpr Index kLanes = 32;
  Index i = 0;
  if (count >= kLanes) {
    double lanes[kLanes];
    for (double& lane : lanes) lane = N::kEmpty;
    for (; i + kLanes <= count; i += kLanes) {
      for (Index j = 0; j < kLanes; ++j) {
        lanes[j] = N::join(lanes[j], norm.term(read<T>(distances, i + j)));
      }
    }
    for (const double lane : lanes) sum = N::join(sum, lane);
  }
  for (; i < count; ++i) sum = N::join(sum, norm.term(read<T>(distances, i)));
  return sum;
}

template <class T>
bool are_all_zero(const char* distances, Index count) {
  Bits<T> any = 0;
  for (Index i = 0; i < count; ++i) any |= read<Bits<T>>(distances, i);
  return any == 0;
}

// It has the terms of the general norm with p = 3, and needs no logarithm for them.
using Cubes = Norm<NormKind::general, SimplePower<6>>;

template <class T>
NormTotal join_terms(NormTotal total, const char* distances, Index count, double p) {
  return with_norm(p, [&](auto norm) __attribute__((always_inline)) -> NormTotal {
    if constexpr (decltype(norm)::template kScales<T>) {
      if (total.sum == 0 && p > 0 && are_all_zero<T>(distances, count)) return total;
    }
    constexpr bool kIsGeneral = std::is_same_v<decltype(norm), Norm<NormKind::general, Power>>;
    const double sum = kIsGeneral && p == 3
                           ? join_unscaled<T>(Cubes{p}, total.sum, distances, count)
                           : join_unscaled<T>(norm, total.sum, distances, count);
    if constexpr (decltype(norm)::template kScales<T>) {
      if (is_finite(total.sum) && (total.unit != 1 || !norm.is_in_range(sum))) {
        for (Index i = 0; i < count; ++i) total = norm.with_distance(total, read<T>(distances, i));
        return total;
      }
    }
    return {sum, 1};
  });
}

template <class R>
void start(const Rows& t, const ReductionParams& params) {
  const Totals<typename R::Total> totals{t.out.data};
  const auto empty = R(params).start();
  for (Index i = 0, count = t.cols; i < count; ++i) totals.set(i, empty);
}

template <class R, class T>
void across(const Rows& tile, const ReductionParams& params) {
  const R r(params);
  const Rows t = tile;
  for (Index row = 0; row < t.rows; ++row) {
    const Totals<typename R::Total> total{t.out.data + row * t.out.step};
    const char* values = t.left.data + row * t.left.step;
    if constexpr (std::is_same_v<R, AnyNorm>) {
      total.set(0, join_terms<T>(total[0], values, t.cols, r.p));
    } else if constexpr (std::is_same_v<T, Bool>) {
      total.set(0, r.add(total[0], kScans.count_true(values, t.cols)));
    } else {
      total.set(0, with_row<T>(r, total[0], values, t.cols));
    }
  }
}

template <class R, class T>
void down(const Rows& tile, const ReductionParams& params) {
  const R r(params);
  const Rows t = tile;
  const auto add_rows = [&](Index row, auto count) __attribute__((always_inline)) {
    const Totals<typename R::Total> totals{t.out.data + row * t.out.step};
    const char* values = t.left.data + row * t.left.step;
    LANEWISE_INDEPENDENT
    for (Index i = 0; i < t.cols; ++i) {
      auto total = totals[i];
#pragma GCC unroll 4
      for (Index k = 0; k < decltype(count)::value; ++k)
        total = r.add(total, read<T>(values + k * t.left.step, i));
      totals.set(i, total);
    }
  };
  Index row = 0;
  // Rows that share their totals load and store them once.
  for (; t.out.step == 0 && row + 4 <= t.rows; row += 4)
    add_rows(row, std::integral_constant<Index, 4>());
  for (; row < t.rows; ++row) add_rows(row, std::integral_constant<Index, 1>());
}

template <class R>
void join(const Rows& t, const ReductionParams& params) {
  const R r(params);
  const Totals<typename R::Total> totals{t.out.data};
  for (Index row = 0; row < t.rows; ++row) {
    const Totals<typename R::Total> others{t.left.data + row * t.left.step};
    for (Index i = 0; i < t.cols; ++i) {
      totals.set(i, r.join(totals[i], others[i]));
      keep_scalar();  // There are too few to pay for the code.
    }
  }
}

template <class R>
void finish(const Rows& tile, const ReductionParams& params) {
  const R r(params);
  const Rows t = tile;
  const Totals<typename R::Total> totals{t.left.data};
  LANEWISE_INDEPENDENT
  for (Index i = 0; i < t.cols; ++i) {
    const auto result = r.finish(totals[i]);
    store(t.out.data + i * kSizeOf<decltype(result)>, result);
  }
}

template <class R, class T>
constexpr ReductionLoops loops_of() {
  ReductionLoops loops{
      sizeof(typename R::Total), start<R>, across<R, T>, nullptr, join<R>, finish<R>};
  if constexpr (!std::is_same_v<R, AnyNorm>) loops.down = down<R, T>;
  return loops;
}

}  // namespace

constexpr ReductionTable kReductions = {
    {loops_of<Greatest<uint8_t>, uint8_t>(), loops_of<Greatest<uint16_t>, uint16_t>(),
     loops_of<Greatest<uint32_t>, uint32_t>(), loops_of<Greatest<uint64_t>, uint64_t>()},
    {loops_of<IntegerSum, Bool>(), loops_of<IntegerSum, uint64_t>()},
    {loops_of<DoubleSum, float>(), loops_of<CompensatedSum, double>()},
    {loops_of<AnyNorm, float>(), loops_of<AnyNorm, double>()}};

}  // namespace lanewise::detail::LANEWISE_ISA
