// The loops of compare. See Note [Three looks].
#include "kernels/cpu/loops/simd.h"
#include "kernels/selected.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

// Skips blocks until `doubt_of` gives a mask other than 0 for a pair.
template <class A, class B, class Doubt>
LANEWISE_INLINE Index skip_while_certain(Pairs pairs, const Doubt& doubt_of) {
  const FlushWatch watch;
  for (Index done = 0; done < pairs.count; done += kExamined) {
    const char* left = pairs.left + done * kSizeOf<A>;
    const char* right = pairs.right + done * kSizeOf<B>;
    const Index count = smaller(kExamined, pairs.count - done);
    decltype(doubt_of(A{}, B{})) fallback = 0;
    LANEWISE_INDEPENDENT
    for (Index i = 0; i < count; ++i)
      note_any(fallback, doubt_of(read<A>(left, i), read<B>(right, i)));
    if (fallback != 0 || (kMayFlush<A> && FlushWatch::take_flags() != 0)) return done;
  }
  return pairs.count;
}

template <class A, class B>
Index skip_equal(Pairs pairs) {
  using Lane = std::conditional_t<sizeof(A) == 4, float, double>;
  return skip_while_certain<A, B>(pairs, [](A a, B b) __attribute__((always_inline)) {
    return mask_if<Lane>(NotEqual{}(a, b));
  });
}

// Limits in T. A pair that is under all of them changes nothing in the tally.
template <class T>
class Screen {
 public:
  LANEWISE_INLINE explicit Screen(const Standing& standing) : grid_(standing.criterion.format) {
    const Criterion& c = standing.criterion;
    const Amounts& amounts = standing.amounts;
    const auto most = bit_cast<double>(amounts.absolute.bits);
    const auto relative = bit_cast<double>(amounts.relative.bits);
    const bool is_symmetric = c.rule == Rule::symmetric;

    // Equal gaps are common, and a limit with a margin would make them fall back.
    const double atol = c.rule == Rule::ulps ? amounts.atol : smaller(c.atol, amounts.atol);
    const bool is_settled = is_symmetric ? most < atol : most <= atol;
    by_atol_ = Limit(c.rtol, is_settled ? kInfinity : atol, is_symmetric);
    by_rtol_ = Limit(amounts.rtol, amounts.rtol == kInfinity ? kInfinity : c.atol, is_symmetric);
    const bool is_unbeatable = relative == kInfinity && !standing.loses_ties[kRelative];
    by_peak_ = Limit(relative, is_unbeatable ? kInfinity : 0, false);

    const auto nearest = static_cast<T>(smaller<double>(most, kLargest));
    most_ = bits_of(nearest) - (nearest > most ? 1 : 0);
    tie_step_ = standing.loses_ties[kAbsolute] ? 0 : 1;
    uint64_t ulps = amounts.ulps.bits - (standing.loses_ties[kUlps] ? 1 : 0);
    if (c.rule == Rule::ulps) ulps = smaller(ulps, c.max_ulps);
    most_ulps_ = static_cast<Bits<T>>(smaller<uint64_t>(ulps, ~Bits<T>{0}));
  }

  LANEWISE_INLINE bool is_own_format() const { return grid_.is_own(); }

  // NaN, and a gap that overflows, are under no limit.
  template <bool kIsSymmetric, bool kIsOwnFormat>
  LANEWISE_INLINE Bits<T> fallback(T a, T b) const {
    const T gap = absolute(a - b);
    const T size = kIsSymmetric ? larger(absolute(a), absolute(b)) : absolute(b);
    // The tally has gaps in double. A float one is exact between values within a factor of two.
    const Bits<T> is_same_gap =
        mask_if<T>(sizeof(T) == 8 || gap <= smaller(absolute(a), absolute(b)));
    const T limit = smaller(
        smaller(by_atol_.template at<kIsSymmetric>(size), by_rtol_.template at<kIsSymmetric>(size)),
        smaller(by_peak_.template at<false>(size), bit_cast<T>(most_ + (is_same_gap & tie_step_))));
    const Bits<T> ulps = kIsOwnFormat ? Grid<T>::distance_by_bits(a, b) : grid_.distance(a, b);
    return ~(mask_if<T>(gap < limit) | mask_if<T>(a == b)) | mask_if<T>(ulps > most_ulps_);
  }

 private:
  static constexpr T kLargest = std::numeric_limits<T>::max();

  // A tolerance, less what rounding and underflow could add to it. See IsClose::kMargin.
  struct Limit {
    static constexpr T kMargin = 4 * std::numeric_limits<T>::epsilon();
    static constexpr T kSlack = 0x1p26 * std::numeric_limits<T>::min();

    LANEWISE_INLINE static T just_under(double x) {
      return static_cast<T>(smaller<double>(x, kLargest)) * (1 - kMargin) - kSlack;
    }

    Limit() = default;
    LANEWISE_INLINE Limit(double some_rtol, double some_atol, bool is_symmetric)
        : rtol(larger(just_under(some_rtol), T{0})),
          atol(just_under(some_atol)),
          added(is_symmetric ? -kSlack : atol) {}

    template <bool kIsSymmetric>
    LANEWISE_INLINE T at(T size) const {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
      const T sum = fused(rtol, size, added);
#else
      const T sum = rtol * size + added;
#endif
      return kIsSymmetric ? larger(sum, atol) : sum;
    }

    T rtol, atol, added;
  };

  Grid<T> grid_;
  Limit by_atol_, by_rtol_, by_peak_;
  Bits<T> most_, tie_step_, most_ulps_;
};

template <class T, bool kIsSymmetric, bool kIsOwnFormat>
[[gnu::noinline]] Index screen_blocks(Pairs pairs, const Screen<T>& limits) {
  const Screen<T> screen = limits;
  return skip_while_certain<T, T>(pairs, [&screen](T a, T b) __attribute__((always_inline)) {
    return screen.template fallback<kIsSymmetric, kIsOwnFormat>(a, b);
  });
}

template <class T>
Index skip_within(Pairs pairs, const Standing& standing) {
  const Screen<T> screen(standing);
  if (standing.criterion.rule == Rule::symmetric) {
    return screen.is_own_format() ? screen_blocks<T, true, true>(pairs, screen)
                                  : screen_blocks<T, true, false>(pairs, screen);
  }
  return screen.is_own_format() ? screen_blocks<T, false, true>(pairs, screen)
                                : screen_blocks<T, false, false>(pairs, screen);
}

template <class A, class B, bool kIsUsual = false>
[[gnu::noinline]] void measure(Pairs pairs, const Criterion& given, Differences& out) {
  if constexpr (kIsFloat<A> && kIsFloat<B> && !kIsUsual) {
    if (given.is_usual_for<A>()) return measure<A, B, true>(pairs, given, out);
  }
  const Criterion criterion = given;  // Copies, which no store can change.
  const Pairs block{pairs.left, pairs.right, pairs.count};
  int64_t absolute = 0;
  int64_t relative = 0;
  uint64_t ulps = 0;
  uint64_t flaws = 0;
  LANEWISE_INDEPENDENT
  for (Index i = 0; i < block.count; ++i) {
    const Difference d =
        criterion.between<kIsUsual>(read<A>(block.left, i), read<B>(block.right, i));
    out.gap[i] = d.gap;
    out.rest[i] = d.rest;
    out.size[i] = d.size;
    out.scale[i] = d.scale;
    absolute =
        larger(absolute, static_cast<int64_t>(out.keys[kAbsolute][i] = bits_of(d.absolute())));
    relative =
        larger(relative, static_cast<int64_t>(out.keys[kRelative][i] = bits_of(d.relative())));
    ulps = larger(ulps, out.keys[kUlps][i] = d.ulps);
    flaws += out.flaw[i] = d.flaw;
    if constexpr (kMayFlush<A>) keep_scalar();
  }
  out.greatest[kAbsolute] = absolute;
  out.greatest[kRelative] = relative;
  out.greatest[kUlps] = ulps;
  out.flaws = flaws;
}

template <bool kHasRests>
bool is_covered(const Differences& differences, Index count, const Criterion& criterion,
                const Amounts& amounts) {
  uint64_t missed = 0;
  if (kHasRests || criterion.rule == Rule::symmetric) {
    for (Index i = 0; i < count; ++i)
      note_any(missed, ~amounts.covers<false>(criterion, differences[i]));
  } else {
    for (Index i = 0; i < count; ++i)
      note_any(missed, ~amounts.covers<true>(criterion, differences[i]));
  }
  return missed == 0;
}

template <int kSignature>
constexpr CompareKernels table_entry() {
  using A = Stored<signature_at(kSignature).left>;
  using B = Stored<signature_at(kSignature).right>;
  if constexpr (!selected::compares(kSignature)) {
    return {};
  } else if constexpr (kIsFloat<A> && kIsFloat<B>) {
    return {skip_equal<A, B>, skip_within<A>, measure<A, B>, is_covered<false>};
  } else {
    return {skip_equal<A, B>, nullptr, measure<A, B>, is_covered<true>};
  }
}

template <int... kAll>
constexpr CompareKernelTable compare_table(std::integer_sequence<int, kAll...>) {
  return {table_entry<kAll>()...};
}

}  // namespace

constexpr CompareKernelTable kCompareKernels =
    compare_table(std::make_integer_sequence<int, kSignatureCount>());

}  // namespace lanewise::detail::LANEWISE_ISA
