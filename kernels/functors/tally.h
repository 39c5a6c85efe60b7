// What a comparison has found so far. Every entry is a sum, a least or a greatest of exact values,
// and a tie goes to the lower position, so the order of the elements and of the joins is free.
#pragma once

#include "kernels/functors/difference.h"

namespace lanewise::detail {

// The greatest of some difference. The bits of doubles that are not negative are in their order.
struct Peak {
  LANEWISE_INLINE static size_t place_of(Index position, const Difference& d) {
    return static_cast<size_t>(2 * static_cast<size_t>(position)) + (d.flaw & kMismatch);
  }

  LANEWISE_INLINE Index position() const { return static_cast<Index>(place / 2); }

  LANEWISE_INLINE void join(Peak other) {
    if (other.bits > bits || (other.bits == bits && other.place < place)) *this = other;
  }

  uint64_t bits;  // While these are 0 it is nowhere.
  size_t place;   // Twice the position, and one more for a mismatch.
};

// The least double above `fails` that passes, or infinity if `most` fails too. The search starts
// with small steps from the guess.
template <class Test>
LANEWISE_INLINE double least_that(const Test& passes, double fails, double guess, double most) {
  uint64_t low = bits_of(fails);
  uint64_t high = bits_of(most) + 1;
  uint64_t next = size_bits(guess);
  for (uint64_t step = 1; high - low > 1; step += smaller(step, high - low)) {
    if (next <= low || next >= high) next = low + (high - low) / 2;
    if (passes(bit_cast<double>(next)) != 0) {
      high = next;
      next -= smaller(step, next);
    } else {
      low = next;
      next += smaller(step, high - low);
    }
  }
  return high > bits_of(most) ? kInfinity : bit_cast<double>(high);
}

// How many and how large. It starts as zeros.
struct Amounts {
  // From here on two differences of integers can round to one double.
  static constexpr double kInexactGap = 0x1p53;

  LANEWISE_INLINE void add(const Criterion& criterion, const Difference& d, Index position) {
    count(d.flaw);
    if (d.gap == 0 && d.ulps == 0) return;
    note_peaks(d, position);
    raise_limits(criterion, d);
  }

  // Takes the sum of the flaws of fewer than 65,536 elements.
  LANEWISE_INLINE void count(uint64_t flaws) {
    mismatches += static_cast<Index>(flaws & 0xffff);
    nans += static_cast<Index>(flaws >> 16 & 0xffff);
    infinities += static_cast<Index>(flaws >> 32);
  }

  LANEWISE_INLINE void note_peaks(const Difference& d, Index position) {
    const size_t place = Peak::place_of(position, d);
    join_absolute({bits_of(d.absolute()), place}, d.gap >= kInexactGap ? d.rest : 0);
    relative.join({bits_of(d.relative()), place});
    ulps.join({d.ulps, place});
  }

  // A mask: whether neither of the smallest tolerances has to grow for this difference.
  template <bool kIsUsual>
  LANEWISE_INLINE uint64_t covers(const Criterion& c, const Difference& d) const {
    return c.allows<kIsUsual>(d, c.rtol, atol) &
           (c.allows<kIsUsual>(d, rtol, c.atol) | mask_if<double>(rtol == kInfinity));
  }

  // The rule itself decides, so the result passes and the double below it does not.
  LANEWISE_INLINE void raise_limits(const Criterion& c, const Difference& d) {
    const bool is_symmetric = c.rule == Rule::symmetric;
    const auto by_atol = [&](double x) { return c.allows(d, c.rtol, x); };
    const auto by_rtol = [&](double x) { return c.allows(d, x, c.atol); };
    if (by_atol(atol) == 0) {
      const double guess = is_symmetric ? d.gap : d.gap - c.rtol * d.size;
      atol = least_that(by_atol, atol, guess, kInfinity);
    }
    if (rtol != kInfinity && by_rtol(rtol) == 0) {
      const double guess = (is_symmetric ? d.gap : d.gap - c.atol * d.scale) / d.size;
      rtol = least_that(by_rtol, rtol, guess, is_symmetric ? 1 : DBL_MAX);
    }
  }

  LANEWISE_INLINE void join(const Amounts& other) {
    mismatches += other.mismatches;
    nans += other.nans;
    infinities += other.infinities;
    atol = larger(atol, other.atol);
    rtol = larger(rtol, other.rtol);
    join_absolute(other.absolute, other.absolute_rest);
    relative.join(other.relative);
    ulps.join(other.ulps);
  }

  LANEWISE_INLINE void join_absolute(Peak other, double rest) {
    const bool ties = other.bits == absolute.bits;
    if (other.bits < absolute.bits || (ties && rest < absolute_rest)) return;
    if (ties && rest > absolute_rest) absolute = other;
    absolute.join(other);
    absolute_rest = rest;
  }

  Index mismatches, nans, infinities;
  double atol, rtol;  // The smallest that pass.
  Peak absolute, relative, ulps;
  double absolute_rest;
};

// Where the mismatches lie.
struct Places {
  static constexpr int kFirst = 5;
  static constexpr int kAxes = 8;  // The last dimensions that are longer than 1, from the back.
  static constexpr Index kNone = PTRDIFF_MAX;

  LANEWISE_INLINE void clear() {
    for (Index& position : first) position = kNone;
    for (int axis = 0; axis < kAxes; ++axis) {
      least[axis] = kNone;
      greatest[axis] = -1;
    }
  }

  LANEWISE_INLINE void note_position(Index position) {
    int at = kFirst - 1;
    if (position >= first[at]) return;
    for (; at > 0 && position < first[at - 1]; --at) first[at] = first[at - 1];
    first[at] = position;
  }

  LANEWISE_INLINE void note_index(int axis, Index index) {
    least[axis] = smaller(least[axis], index);
    greatest[axis] = larger(greatest[axis], index);
  }

  LANEWISE_INLINE void join(const Places& other) {
    if (other.first[0] == kNone) return;
    for (const Index position : other.first) note_position(position);
    for (int axis = 0; axis < kAxes; ++axis) {
      least[axis] = smaller(least[axis], other.least[axis]);
      greatest[axis] = larger(greatest[axis], other.greatest[axis]);
    }
  }

  Index first[kFirst];
  Index least[kAxes], greatest[kAxes];
};

struct Tally {
  LANEWISE_INLINE void clear() {
    amounts = {};
    places.clear();
  }

  Amounts amounts;
  Places places;
};

}  // namespace lanewise::detail
