// How two elements differ, and whether a tolerance allows it. Like a functor it has no branches.
//
// Under the asymmetric rule the arithmetic is IsClose's, step for step, so the verdicts are too.
#pragma once

#include <cfloat>
#include <limits>

#include "detail/tolerance.h"
#include "kernels/functors/closeness.h"
#include "kernels/functors/numeric.h"
#include "kernels/functors/polar.h"

namespace lanewise::detail {

// Numbers the values of a format from 0 upwards. A T that lies between two is rounded to nearest,
// and past the largest value the steps go on.
template <class T>
class Grid {
 public:
  Grid() = default;

  LANEWISE_INLINE explicit Grid(FloatFormat format) : Grid{} {
    if (format.fraction_bits == 0) {
      least_normal_ = static_cast<T>(kInfinity);
      pivot_ = power_of_two(kFractionBits<T>);
    } else if (format.fraction_bits < kFractionBits<T>) {
      dropped_ = kFractionBits<T> - format.fraction_bits;
      under_half_ = (U{1} << (dropped_ - 1)) - 1;
      parity_ = 1;
      least_normal_ = power_of_two(format.least_exponent);
      pivot_ = power_of_two(format.least_exponent + dropped_);
      offset_ = bits_of(power_of_two(format.least_exponent - 1)) >> dropped_;
    }
  }

  // Whether the format is T's own, in which a value's bits are its number.
  LANEWISE_INLINE bool is_own() const { return bits_of(pivot_) == 0; }

  // For finite values.
  LANEWISE_INLINE Bits<T> distance(T a, T b) const {
    return apart(a, b, number_of(absolute(a)), number_of(absolute(b)));
  }

  // The same in T's own format.
  LANEWISE_INLINE static Bits<T> distance_by_bits(T a, T b) {
    return apart(a, b, size_bits(a), size_bits(b));
  }

 private:
  using U = Bits<T>;

  // From the numbers of their sizes.
  LANEWISE_INLINE static U apart(T a, T b, U x, U y) {
    using Signed = std::make_signed_t<U>;
    const auto low = static_cast<U>(smaller(static_cast<Signed>(x), static_cast<Signed>(y)));
    return x + y - (2 * low & ~sign_mask(bits_of(a) ^ bits_of(b)));
  }

  LANEWISE_INLINE static T power_of_two(int exponent) {
    return bit_cast<T>(static_cast<U>(exponent + std::numeric_limits<T>::max_exponent - 1)
                       << kFractionBits<T>);
  }

  // A T beside the pivot has the spacing of a subnormal, so the addition does the rounding.
  LANEWISE_INLINE U number_of(T size) const {
    const U bits = bits_of(size);
    const U normal = ((bits + under_half_ + (bits >> dropped_ & parity_)) >> dropped_) - offset_;
    return choose(mask_if<T>(size < least_normal_), bits_of(size + pivot_) - bits_of(pivot_),
                  normal);
  }

  T least_normal_, pivot_;
  U under_half_, parity_, offset_;
  int dropped_;
};

// Each kind counts in a field of its own, so that one sum counts all three for a block.
enum Flaw : uint64_t {
  kMismatch = 1,
  kNanMismatch = kMismatch | uint64_t{1} << 16,
  kInfinityMismatch = kMismatch | uint64_t{1} << 32,
};

// Where either value is NaN or infinite, only `flaw` says anything.
struct Difference {
  LANEWISE_INLINE double absolute() const {
    return gap * bit_cast<double>(2 * bits_of(1.0) - bits_of(scale));
  }
  LANEWISE_INLINE double relative() const {
    return choose(mask_if<double>(gap == 0), 0.0, gap / size);
  }

  double gap;    // |a − b| × scale
  double rest;   // What rounding took from the gap of a 64-bit integer.
  double size;   // What rtol multiplies, × scale.
  double scale;  // A power of two, which keeps the others finite.
  uint64_t ulps;
  uint64_t flaw;  // A Flaw, or 0.
};

// A Tolerance for two dtypes.
class Criterion {
 public:
  Criterion() = default;

  Criterion(const Tolerance& tolerance, Tolerance::Limits limits, FloatFormat coarser)
      : rtol(finite_rtol(limits.rtol)),
        atol(absolute(limits.atol)),
        max_ulps(tolerance.max_ulps()),
        format(coarser),
        rule(tolerance.rule()),
        grid_(coarser),
        symmetric_(mask_if<double>(rule == Rule::symmetric)),
        by_ulps_(mask_if<double>(rule == Rule::ulps)),
        equal_nan_(mask_if<double>(tolerance.equal_nan())) {}

  LANEWISE_INLINE bool equal_nan() const { return equal_nan_ != 0; }

  // Whether two values of T meet the asymmetric rule in their own format. Then kIsUsual may be set
  // below, which leaves out half of the work and changes no result.
  template <class T>
  LANEWISE_INLINE bool is_usual_for() const {
    return rule == Rule::asymmetric && format.fraction_bits == kFractionBits<T>;
  }

  // A mask. The rule in ULPs counts as the asymmetric one here.
  template <bool kIsUsual = false>
  LANEWISE_INLINE uint64_t allows(const Difference& d, double some_rtol, double some_atol) const {
    const double sum = allowed_gap(some_rtol, some_atol, d.size, d.scale);
    if constexpr (kIsUsual) return mask_if<double>(!(d.gap > sum));
    const double room =
        choose(symmetric_, larger(some_atol * d.scale, some_rtol * d.size), sum) - d.gap;
    return mask_if<double>(d.rest < room) | mask_if<double>(d.gap == 0) |
           (mask_if<double>(d.rest == room) & ~symmetric_);
  }

  template <bool kIsUsual = false, class A, class B>
  LANEWISE_INLINE Difference between(A a, B b) const {
    if constexpr (kIsFloat<A> && kIsFloat<B>) {
      const double x = a;
      const double y = b;
      const double scale =
          sizeof(A) == 4 ? 1 : choose(mask_if<double>(absolute(x - y) < kInfinity), 1.0, 0.5);
      const double size = (kIsUsual ? absolute(y) : size_from(absolute(x), absolute(y))) * scale;
      const uint64_t ulps = kIsUsual ? Grid<A>::distance_by_bits(a, b) : grid_.distance(x, y);
      return judged<kIsUsual>({absolute(x * scale - y * scale), 0, size, scale, ulps, 0},
                              absolute(x), absolute(y), mask_if<double>(x == y));
    } else {
      const Split x = split(a);
      const Split y = split(b);
      const Split heads = split_sum(x.head, -y.head);
      const Split gap = split_sum(heads.head, heads.rest + (x.rest - y.rest));
      Difference d{absolute(gap.head),
                   choose(mask_if<double>(gap.head < 0), -gap.rest, gap.rest),
                   size_from(absolute(x.head), absolute(y.head)),
                   1,
                   0,
                   0};
      if constexpr (kIsFloat<A> || kIsFloat<B>) {
        d.ulps = grid_.distance(x.head, y.head);
      } else {
        const uint64_t wrapped = wrapping(a) - wrapping(b);
        const uint64_t overflows = mask_if<double>((d.gap - 0x1p64) + d.rest >= 0);
        d.ulps = negate_if(mask_if<double>(gap.head < 0), wrapped) | overflows;
      }
      return judged(d, absolute(x.head), absolute(y.head), 0);
    }
  }

  // The distance in ULPs is the greater of the parts'.
  template <bool kIsUsual = false, class T>
  LANEWISE_INLINE Difference between(Complex<T> a, Complex<T> b) const {
    const double re = a.re;
    const double im = a.im;
    const double to_re = b.re;
    const double to_im = b.im;
    const auto most_of = [](double x, double y) __attribute__((always_inline)) {
      return bit_cast<double>(larger(size_bits(x), size_bits(y)));  // It passes a NaN on.
    };
    const double most = most_of(re, im);
    const double to_most = most_of(to_re, to_im);
    const uint64_t is_small = mask_if<double>(larger(most, to_most) < 0x1p1022);
    const double scale = sizeof(T) == 4 ? 1 : choose(is_small, 1.0, 0.25);
    const double gap = modulus<T>(re * scale - to_re * scale, im * scale - to_im * scale);
    const double size =
        size_from(modulus<T>(re * scale, im * scale), modulus<T>(to_re * scale, to_im * scale));
    const uint64_t ulps = larger(grid_.distance(re, to_re), grid_.distance(im, to_im));
    return judged({gap, 0, size, scale, ulps, 0}, most, to_most,
                  mask_if<double>(re == to_re) & mask_if<double>(im == to_im));
  }

  double rtol, atol;
  uint64_t max_ulps;
  FloatFormat format;
  Rule rule;

 private:
  LANEWISE_INLINE double size_from(double a, double b) const {
    return larger(b, choose(symmetric_, a, 0.0));
  }

  // `a` and `b` are not negative, and are NaN or infinite where the values are.
  template <bool kIsUsual = false>
  LANEWISE_INLINE Difference judged(Difference d, double a, double b, uint64_t are_equal) const {
    const uint64_t finite = mask_if<double>(a < kInfinity) & mask_if<double>(b < kInfinity);
    d.gap = choose(finite, d.gap, 0.0);
    d.rest = choose(finite, d.rest, 0.0);
    d.ulps &= finite;
    const uint64_t a_is_nan = mask_if<double>(is_nan(a));
    const uint64_t b_is_nan = mask_if<double>(is_nan(b));
    const uint64_t has_nan = a_is_nan | b_is_nan;
    uint64_t close = allows<kIsUsual>(d, rtol, atol);
    if constexpr (!kIsUsual) close = choose(by_ulps_, mask_if<double>(d.ulps <= max_ulps), close);
    d.flaw = (kMismatch & ~close) | (kInfinityMismatch & ~(finite | has_nan | are_equal)) |
             (kNanMismatch & has_nan & ~(a_is_nan & b_is_nan & equal_nan_));
    return d;
  }

  Grid<double> grid_;
  uint64_t symmetric_, by_ulps_, equal_nan_;  // Masks.
};

}  // namespace lanewise::detail
