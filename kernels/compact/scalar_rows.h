// Dense rows in scalar registers, for any processor.
#pragma once

#include "kernels/compact/streams.h"

namespace lanewise::detail::compact {

template <class F, class... T>
LANEWISE_ALWAYS_INLINE auto in_scalars(const F& f, T... x) {
  return f(x...);
}

// A branch costs these processors less than the functors' care for zeros and NaN does.
template <Side kSide, Nan kNan>
LANEWISE_ALWAYS_INLINE float in_scalars(const Extreme<kSide, kNan>& f, float a, float b) {
  if (a < b) return kSide == Side::high ? b : a;
  if (__builtin_expect(a > b, 1)) return kSide == Side::high ? a : b;
  return f(a, b);
}

template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
LANEWISE_ALWAYS_INLINE T in_scalars(const AbsoluteDifference& /*f*/, T a, T b) {
  return a < b ? Subtract{}(b, a) : Subtract{}(a, b);
}

template <Side kSide>
LANEWISE_ALWAYS_INLINE float in_scalars(const Bound<kSide>& f, float x, float bound) {
  if (kSide == Side::high ? x >= bound : x <= bound) return x;
  return __builtin_expect(is_nan(x), 0) ? f(x, bound) : bound;
}

LANEWISE_ALWAYS_INLINE float in_scalars(const Clamp& /*f*/, float x, float low, float high) {
  return in_scalars(AtMost{}, in_scalars(AtLeast{}, x, low), high);
}

#if defined(__arm__) && defined(__ARM_FP)
#ifdef __clang__
#define LANEWISE_FLOAT_FLAGS "cc"
#else
#define LANEWISE_FLOAT_FLAGS "vfpcc"
#endif

// The top bit of the status register says "less", and the next "equal".
template <Relation kRelation>
LANEWISE_ALWAYS_INLINE uint32_t in_scalars(const Comparison<kRelation>& /*f*/, float a, float b) {
  uint32_t flags;
  asm("vcmp.f32 %1, %2\n\tvmrs %0, fpscr" : "=r"(flags) : "t"(a), "t"(b) : LANEWISE_FLOAT_FLAGS);
  if constexpr (kRelation == Relation::lt) return flags >> 31;
  if constexpr (kRelation == Relation::le) return (flags | flags << 1) >> 31;
  return (kRelation == Relation::eq ? flags : ~flags) >> 30 & 1;
}
#endif

template <class F, class Out, class... In>
LANEWISE_ALWAYS_INLINE void single_elements(const F& f, size_t count, Along<Out>& out, In&... in) {
  repeat(count, [&]() LANEWISE_INLINED { out.put(in_scalars(f, in.take()...)); });
}

// The next kCount values of an operand.
template <int kCount, int kOperand, class In>
LANEWISE_ALWAYS_INLINE auto take_block(In& in) {
  std::array<decltype(in.take()), kCount> block;
#if defined(__thumb2__)
  if constexpr (std::is_same_v<In, Along<int32_t>> || std::is_same_v<In, Along<uint32_t>>) {
    // It takes the cycles of two loads that follow each other. Two stores are quicker than strd.
    static_assert(kCount == 2);
    uint32_t first;
    uint32_t second;
    char* at = in.at;
    asm volatile("ldrd %0, %1, [%2], #8" : "=r"(first), "=r"(second), "+r"(at) : : "memory");
    in.at = at;
    return block = {static_cast<decltype(in.take())>(first),
                    static_cast<decltype(in.take())>(second)};
  }
#endif
  unrolled<kCount>([&](int i) LANEWISE_INLINED { block[i] = in.take(); });
  return block;
}

template <class Out, class Values>
LANEWISE_ALWAYS_INLINE void put_block(Along<Out>& out, const Values& block) {
  unrolled<std::tuple_size_v<Values>>([&](int i) LANEWISE_INLINED { out.put(block[i]); });
}

#if defined(__arm__) && defined(__ARM_FP)

// One instruction moves four floats, in fewer cycles than four would. No compiler chooses it here,
// and it names its registers.
#define LANEWISE_FOUR_FLOATS(a, b, c, d) \
  register float x0 asm(#a);             \
  register float x1 asm(#b);             \
  register float x2 asm(#c);             \
  register float x3 asm(#d)

#define LANEWISE_TAKE_BLOCK(operand, a, b, c, d)                             \
  template <>                                                                \
  LANEWISE_ALWAYS_INLINE auto take_block<4, operand>(Along<float> & in) {    \
    LANEWISE_FOUR_FLOATS(a, b, c, d);                                        \
    char* at = in.at;                                                        \
    asm volatile("vldmia %4!, {" #a "-" #d "}"                               \
                 : "=t"(x0), "=t"(x1), "=t"(x2), "=t"(x3), "+r"(at)          \
                 :                                                           \
                 : "memory");                                                \
    in.at = at;                                                              \
    return std::array<float, 4>{float{x0}, float{x1}, float{x2}, float{x3}}; \
  }
LANEWISE_TAKE_BLOCK(0, s0, s1, s2, s3)
LANEWISE_TAKE_BLOCK(1, s4, s5, s6, s7)
LANEWISE_TAKE_BLOCK(2, s8, s9, s10, s11)

LANEWISE_ALWAYS_INLINE void put_block(Along<float>& out, const std::array<float, 4>& block) {
  const auto [a, b, c, d] = block;
  LANEWISE_FOUR_FLOATS(s0, s1, s2, s3);
  x0 = a, x1 = b, x2 = c, x3 = d;
  char* at = out.at;
  asm volatile("vstmia %0!, {s0-s3}" : "+r"(at) : "t"(x0), "t"(x1), "t"(x2), "t"(x3) : "memory");
  out.at = at;
}

#undef LANEWISE_TAKE_BLOCK
#undef LANEWISE_FOUR_FLOATS

#endif

template <int kCount, class F, class Out, class... In, int... kOperands>
LANEWISE_ALWAYS_INLINE void run_block(const F& f, std::integer_sequence<int, kOperands...>,
                                      Along<Out>& out, In&... in) {
  const auto compute = [&](const auto... blocks) LANEWISE_INLINED {
    if constexpr (std::is_same_v<Out, float>) {
      std::array<float, kCount> results;
      unrolled<kCount>([&](int i) LANEWISE_INLINED { results[i] = in_scalars(f, blocks[i]...); });
      put_block(out, results);
    } else {
      unrolled<kCount>([&](int i) LANEWISE_INLINED { out.put(in_scalars(f, blocks[i]...)); });
    }
  };
  compute(take_block<kCount, kOperands>(in)...);
}

// Those that are too rare to be worth the flash of an unrolled loop.
template <class F, class T>
constexpr bool kIsRare =
    std::is_same_v<F, ShiftLeft> || std::is_same_v<F, ShiftRight> ||
    std::is_same_v<F, MaximumNumber> || std::is_same_v<F, MinimumNumber> ||
    (!F::kIgnoresSign && (std::is_same_v<T, uint16_t> || std::is_same_v<T, uint32_t>)) ||
    (std::is_same_v<F, Affine> && !kIsFloat<T>);

// T is the type of the values.
template <class T, class F, class Out, class... In>
LANEWISE_ALWAYS_INLINE void scalar_row(const F& f, size_t count, Along<Out>& out, In&... in) {
  if constexpr (kIsRare<F, T>) return single_elements(f, count, out, in...);
  constexpr int kBlock = kIsFloat<T> ? 4 : sizeof(T) == 4 ? 2 : 1;
  repeat(count / 4, [&]() LANEWISE_INLINED {
    unrolled<4 / kBlock>([&](int) LANEWISE_INLINED {
      run_block<kBlock>(f, std::make_integer_sequence<int, F::kInputs>(), out, in...);
    });
  });
  single_elements(f, count % 4, out, in...);
}

}  // namespace lanewise::detail::compact
