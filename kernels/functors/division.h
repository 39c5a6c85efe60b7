// Division rounded to a whole number, and the remainder that goes with each rounding.
#pragma once

#include "kernels/functors/float_remainder.h"
#include "kernels/functors/functor.h"
#include "kernels/functors/integer_division.h"

namespace lanewise::detail {

enum class Part : uint8_t { quotient, remainder };

template <Round kRound, Part kPart>
struct RoundedDivision : Functor {
  static constexpr bool kMixes = true;
  static constexpr bool kNeedsFmod = kRound == Round::down || kPart == Part::remainder;

  template <class A, class B>
  static constexpr bool kHasFastPath =
      kIsFloat<A> ? kNeedsFmod : sizeof(A) == 8 && std::is_same_v<A, B>;

  template <class A, class B>
  LANEWISE_INLINE A operator()(A a, B b) const {
    if constexpr (kIsFloat<A> && kNeedsFmod) {
      return from_fmod(a, b, exact_fmod(a, b));
    } else if constexpr (kIsFloat<A>) {
      return round_to_zero(a / b);
    } else if constexpr (sizeof(A) == 8 || kIsCompact) {
      return part_of(divide_magnitudes<kRound>(a, b));
    } else {
      return part_of(divide_through_float<kRound>(a, b));
    }
  }

  template <class T>
  LANEWISE_INLINE T operator()(T a, Divisor<T> b) const {
    return static_cast<T>(in_lanes<ScalarSteps>(static_cast<typename Divisor<T>::Lane>(a), b));
  }

  LANEWISE_INLINE int32_t finish(int32_t a, int32_t b, FirstEstimate first) const {
    return part_of(finish_int32<kRound>(a, b, first));
  }

  template <class Steps, class V, class T>
  LANEWISE_INLINE V in_lanes(V a, Divisor<T> b) const {
    return part_of(b.template divide<kRound, Steps>(a));
  }

  template <class T>
  LANEWISE_INLINE FastResult<T, T> fast_path(T a, T b) const {
    if constexpr (kIsFloat<T>) {
      const FastResult<T, T> rest = guess_fmod(a, b);
      return {from_fmod(a, b, rest.value), rest.fallback};
    } else {
      const uint64_t fallback = past_small(a) | past_small(b);
      const double x = small_to_double(a);
      const double y = small_to_double(b);
      const double whole = round_whole<kRound>(x / y);
      return {small_from_double<T>(kPart == Part::quotient ? whole : x - whole * y), fallback};
    }
  }

  template <class B>
  LANEWISE_INLINE static auto prepare(B b) {
    if constexpr (kIsFloat<B> || sizeof(B) == 8) {
      return b;
    } else {
      return Divisor<B>(b);
    }
  }

  // Python's rules, which ATen and NumPy follow: the quotient agrees with the exact remainder.
  template <class T>
  LANEWISE_INLINE static T from_fmod(T a, T b, T rest) {
    const bool steps_down = (kRound == Round::down) & (rest != 0) & ((rest < 0) != (b < 0));
    if constexpr (kPart == Part::remainder) {
      return kRound == Round::down ? with_sign_of(steps_down ? rest + b : rest, b) : rest;
    } else {
      const T nearly_whole = (a - rest) / b - (steps_down ? T{1} : T{0});
      const T below = round_down(nearly_whole);
      const T whole = nearly_whole - below > T{0.5} ? below + 1 : below;
      const T ratio = a / b;
      return b == 0 ? ratio : with_sign_of(whole, ratio);
    }
  }

 private:
  template <class T>
  LANEWISE_INLINE static T part_of(Division<T> division) {
    return kPart == Part::quotient ? division.quotient : division.remainder;
  }
};

using TruncDivide = RoundedDivision<Round::to_zero, Part::quotient>;
using FloorDivide = RoundedDivision<Round::down, Part::quotient>;
using Fmod = RoundedDivision<Round::to_zero, Part::remainder>;
using Remainder = RoundedDivision<Round::down, Part::remainder>;

}  // namespace lanewise::detail
