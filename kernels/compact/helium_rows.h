// Dense rows in Helium's vectors. The compiler vectorizes the functor over the lanes of one vector.
// Loads and stores are assembly, since it would neither move their pointers nor predicate a tail.
#pragma once

#include "kernels/compact/scalar_rows.h"
#include "kernels/core/flush.h"

namespace lanewise::detail::compact {

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(16)));  // NOLINT(modernize-use-using): GCC needs it
};

template <class T>
using Vector = typename VectorOf<T>::Type;

// A number in every lane. GCC 12 would load the vector from memory, each time that it is needed.
template <class Lane>
LANEWISE_ALWAYS_INLINE Vector<Lane> filled(Lane number) {
  asm("" : "+r"(number));
  return Vector<Lane>{} + number;
}

// The part of a vector that is read or written.
struct Whole {};
struct Tail {
  size_t count;
};

// GCC 12 takes its load of a constant vector for half as long as it is, and then makes branches
// that do not reach. It takes each empty line of assembly for an instruction.
#define LANEWISE_SLACK "\n\n\n\n"

// Assembly that sets the predicate, and what it clobbers. Clang has no name for that register.
#ifdef __clang__
#define LANEWISE_PREDICATED(text) "vmrs r12, p0\n\t" text "\n\tvmsr p0, r12"
#define LANEWISE_PREDICATE "r12"
#else
#define LANEWISE_PREDICATED(text) text
#define LANEWISE_PREDICATE "p0"
#endif

// A T that is narrower than its lane is a bool. Its address needs a low register.
#define LANEWISE_BY_WIDTH(X)                                            \
  if constexpr (sizeof(Lane) == 1) X("b", "8", "r");                    \
  if constexpr (sizeof(Lane) == 2 && sizeof(T) == 1) X("b", "16", "l"); \
  if constexpr (sizeof(Lane) == 2 && sizeof(T) == 2) X("h", "16", "r"); \
  if constexpr (sizeof(Lane) == 4 && sizeof(T) == 1) X("b", "32", "l"); \
  if constexpr (sizeof(Lane) == 4 && sizeof(T) == 4) X("w", "32", "r")

template <class Lane, class T>
constexpr int kVectorStep = 16 / sizeof(Lane) * sizeof(T);

// The lanes of these two are unsigned: see load_next.

template <class Lane, class T>
LANEWISE_ALWAYS_INLINE Vector<Lane> load_lanes(Along<T>& in, Whole /*part*/) {
  Vector<Lane> lanes;
  char* at = in.at;
#define LANEWISE_LOAD(width, bits, base)               \
  asm volatile("vldr" width ".u" bits " %q0, [%1], %2" \
               : "=w"(lanes), "+" base(at)             \
               : "n"(kVectorStep<Lane, T>)             \
               : "memory")
  LANEWISE_BY_WIDTH(LANEWISE_LOAD);
#undef LANEWISE_LOAD
  in.at = at;
  return lanes;
}

template <class Lane, class T>
LANEWISE_ALWAYS_INLINE Vector<Lane> load_lanes(Along<T>& in, Tail part) {
  Vector<Lane> lanes;
#define LANEWISE_LOAD(width, bits, base)                                                    \
  asm volatile(                                                                             \
      LANEWISE_PREDICATED("vctp." bits " %2\n\tvpst\n\tvldr" width "t.u" bits " %q0, [%1]") \
      : "=w"(lanes)                                                                         \
      : base(in.advance(part.count)), "r"(part.count)                                       \
      : LANEWISE_PREDICATE, "memory")
  LANEWISE_BY_WIDTH(LANEWISE_LOAD);
#undef LANEWISE_LOAD
  return lanes;
}

template <class Lane, class T>
LANEWISE_ALWAYS_INLINE void store_lanes(Along<T>& out, Vector<Lane> lanes, Whole /*part*/) {
  char* at = out.at;
#define LANEWISE_STORE(width, bits, base)                            \
  asm volatile("vstr" width "." bits " %q1, [%0], %2" LANEWISE_SLACK \
               : "+" base(at)                                        \
               : "w"(lanes), "n"(kVectorStep<Lane, T>)               \
               : "memory")
  LANEWISE_BY_WIDTH(LANEWISE_STORE);
#undef LANEWISE_STORE
  out.at = at;
}

template <class Lane, class T>
LANEWISE_ALWAYS_INLINE void store_lanes(Along<T>& out, Vector<Lane> lanes, Tail part) {
#define LANEWISE_STORE(width, bits, base)                                             \
  asm volatile(LANEWISE_PREDICATED("vctp." bits " %2\n\tvpst\n\tvstr" width "t." bits \
                                   " %q1, [%0]") LANEWISE_SLACK                       \
               :                                                                      \
               : base(out.advance(part.count)), "w"(lanes), "r"(part.count)           \
               : LANEWISE_PREDICATE, "memory")
  LANEWISE_BY_WIDTH(LANEWISE_STORE);
#undef LANEWISE_STORE
}

// An operand's values, or the same for a mask in lanes as wide as the values.
template <class Value, class T, class Part>
LANEWISE_ALWAYS_INLINE auto take_vector(Along<T>& in, Part part) {
  using Lane = std::conditional_t<sizeof(T) == sizeof(Value), Wide<T>, Bits<Value>>;
  const auto lanes = reinterpret_cast<Vector<Lane>>(load_lanes<Bits<Lane>>(in, part));
  if constexpr (std::is_same_v<T, Bool>) return lanes > filled<Lane>(1) ? filled<Lane>(1) : lanes;
  return lanes;
}

template <class Value, class T, class Part>
LANEWISE_ALWAYS_INLINE Vector<Wide<T>> take_vector(Fixed<T>& in, Part /*part*/) {
  return reinterpret_cast<Vector<Wide<T>>>(Vector<Bits<T>>{} + bits_of(in.value));
}

template <class Lane, class F, class... V>
LANEWISE_ALWAYS_INLINE Vector<Lane> in_lanes(const F& f, V... x) {
  Vector<Lane> results{};
#ifdef __clang__
#pragma unroll
#else
#pragma GCC unroll 1
#endif
  for (size_t j = 0; j < 16 / sizeof(Lane); ++j) results[j] = f(x[j]...);
  return results;
}

// GCC does not vectorize a comparison of floats, so the functors that have one are written again.
using Floats = Vector<float>;

// `a condition b ? yes : no` in each lane.
#define LANEWISE_SELECT(name, condition)                                               \
  template <class V>                                                                   \
  LANEWISE_ALWAYS_INLINE V name(Floats a, Floats b, V yes, V no) {                     \
    V result;                                                                          \
    asm(LANEWISE_PREDICATED("vcmp.f32 " condition ", %q1, %q2\n\tvpsel %q0, %q3, %q4") \
        : "=w"(result)                                                                 \
        : "w"(a), "w"(b), "w"(yes), "w"(no)                                            \
        : LANEWISE_PREDICATE);                                                         \
    return result;                                                                     \
  }
LANEWISE_SELECT(if_equal, "eq")
LANEWISE_SELECT(if_greater, "gt")
LANEWISE_SELECT(if_at_least, "ge")
#undef LANEWISE_SELECT

template <class Lane, Relation kRelation>
LANEWISE_ALWAYS_INLINE Vector<Lane> in_lanes(const Comparison<kRelation>& /*f*/, Floats a,
                                             Floats b) {
  const Vector<Lane> no = filled<Lane>(0);
  const Vector<Lane> yes = filled<Lane>(1);
  if constexpr (kRelation == Relation::lt) return if_greater(b, a, yes, no);
  if constexpr (kRelation == Relation::le) return if_at_least(b, a, yes, no);
  return kRelation == Relation::eq ? if_equal(a, b, yes, no) : if_equal(a, b, no, yes);
}

template <class Lane, Side kSide, Nan kNan>
LANEWISE_ALWAYS_INLINE Floats in_lanes(const Extreme<kSide, kNan>& /*f*/, Floats a, Floats b) {
  Floats ordered;
  if constexpr (kSide == Side::high)
    asm("vmaxnm.f32 %q0, %q1, %q2" : "=w"(ordered) : "w"(a), "w"(b));
  if constexpr (kSide == Side::low)
    asm("vminnm.f32 %q0, %q1, %q2" : "=w"(ordered) : "w"(a), "w"(b));
  constexpr bool kWins = kNan == Nan::wins;
  return if_equal(b, b, if_equal(a, a, ordered, kWins ? a : b), kWins ? b : a);
}

template <class Lane, Side kSide>
LANEWISE_ALWAYS_INLINE Floats in_lanes(const Bound<kSide>& /*f*/, Floats x, Floats bound) {
  const Floats bounded =
      kSide == Side::high ? if_greater(bound, x, bound, x) : if_greater(x, bound, bound, x);
  return if_equal(bound, bound, bounded, bound);
}

template <class Lane>
LANEWISE_ALWAYS_INLINE Floats in_lanes(const Rectify& /*f*/, Floats x) {
  const auto zeros = reinterpret_cast<Floats>(filled<uint32_t>(0));
  return if_greater(zeros, x, zeros, x);
}

template <class Lane>
LANEWISE_ALWAYS_INLINE Floats in_lanes(const Clamp& /*f*/, Floats x, Floats low, Floats high) {
  return in_lanes<Lane>(AtMost{}, in_lanes<Lane>(AtLeast{}, x, low), high);
}

// What is left of an operand once it has been read: the end of its values, or its one value.
LANEWISE_ALWAYS_INLINE const float* rest_of(Along<float> in) {
  return reinterpret_cast<float*>(in.at);
}
LANEWISE_ALWAYS_INLINE float rest_of(Fixed<float> in) { return in.value; }
LANEWISE_ALWAYS_INLINE float before(const float* end, Index count) { return end[-count]; }
LANEWISE_ALWAYS_INLINE float before(float value, Index /*count*/) { return value; }

// See Note [Vectors that flush]. Returns the end of what it has written.
template <class F, class Out, class... Rest>
[[gnu::noinline, gnu::cold]] char* redo_in_scalars(char* to, Index count, Rest... rests) {
  Along<Out> out{to};
  for (; count > 0; --count) out.put(F{}(before(rests, count)...));
  FlushWatch::take_flags();
  return out.at;
}

// kCount vectors, of which nothing is stored if any value was flushed: `out` may be an input.
template <int kCount, class T, class F, class Part, class Out, class... In>
LANEWISE_ALWAYS_INLINE void vectors(const F& f, Part part, size_t count, Along<Out>& out,
                                    In&... in) {
  using Lane = std::conditional_t<kGivesBool<F>, Bits<T>, Wide<T>>;
  if constexpr (!kIsFloat<T> || std::is_same_v<F, Negate> || std::is_same_v<F, Absolute> ||
                std::is_same_v<F, CopySign>) {
    unrolled<kCount>([&](int) LANEWISE_INLINED {
      store_lanes<Lane>(out, in_lanes<Lane>(f, take_vector<T>(in, part)...), part);
    });
  } else {
    Vector<Lane> results[kCount];
    unrolled<kCount>([&](int i) LANEWISE_INLINED {
      const Vector<Lane> result = in_lanes<Lane>(f, take_vector<T>(in, part)...);
      asm volatile("" : : "w"(result));  // It is computed before the flags are read.
      results[i] = result;
    });
    if (__builtin_expect((float_status() & kFlushFlags) == 0, 1)) {
      unrolled<kCount>([&](int i) LANEWISE_INLINED { store_lanes<Lane>(out, results[i], part); });
    } else {
      out.at = redo_in_scalars<F, Out>(out.at, static_cast<Index>(count), rest_of(in)...);
    }
  }
}

// Helium has no division and no square root, and its floats are optional.
template <class T, class F>
constexpr bool kFitsHelium = (!kIsFloat<T> || kVectorsFlush) && !std::is_same_v<F, Divide> &&
                             !std::is_same_v<F, Reciprocal> && !std::is_same_v<F, SquareRoot> &&
                             !std::is_same_v<F, ReciprocalSquareRoot>;

template <class T, class F, class Out, class... In>
LANEWISE_ALWAYS_INLINE void helium_row(const F& f, size_t count, Along<Out>& out, In&... in) {
  if constexpr (kFitsHelium<T, F>) {
    constexpr size_t kLanes = 16 / sizeof(T);
    // There are eight vector registers, and float results wait in them.
    constexpr int kGroup = kIsRare<F, T> ? 1 : kIsFloat<T> && F::kInputs == 3 ? 2 : 4;
    repeat(count / (kGroup * kLanes),
           [&]() LANEWISE_INLINED { vectors<kGroup, T>(f, Whole{}, kGroup * kLanes, out, in...); });
    if (count % (kGroup * kLanes) == 0) return;
    if constexpr (kGroup > 1)
      repeat(count / kLanes % kGroup,
             [&]() LANEWISE_INLINED { vectors<1, T>(f, Whole{}, kLanes, out, in...); });
    if (const size_t rest = count % kLanes; rest != 0)
      vectors<1, T>(f, Tail{rest}, rest, out, in...);
  } else {
    scalar_row<T>(f, count, out, in...);
  }
}

}  // namespace lanewise::detail::compact
