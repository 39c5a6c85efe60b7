// The float16 loops of 64-bit Arm processors that have float16 arithmetic. For these ops, one
// rounding to float16 gives the bits of the functor's two.
#pragma once

#include "kernels/cpu/loops/loops.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

constexpr Index kNativeLanes = 8;
using Halves = uint16x8_t;

// In assembly, so that no compiler flag lets these instructions into the other loops.
#define LANEWISE_NATIVE(Functor, instruction)                                    \
  LANEWISE_INLINE Halves native(Functor, Halves a, Halves b) {                   \
    Halves result;                                                               \
    asm(".arch_extension fp16\n\t" instruction : "=w"(result) : "w"(a), "w"(b)); \
    return result;                                                               \
  }
LANEWISE_NATIVE(Add, "fadd %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Subtract, "fsub %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Multiply, "fmul %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Divide, "fdiv %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Maximum, "fmax %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Minimum, "fmin %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(AbsoluteDifference, "fabd %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Equal, "fcmeq %0.8h, %1.8h, %2.8h")
LANEWISE_NATIVE(Less, "fcmgt %0.8h, %2.8h, %1.8h")
LANEWISE_NATIVE(LessEqual, "fcmge %0.8h, %2.8h, %1.8h")
#undef LANEWISE_NATIVE

LANEWISE_INLINE Halves native(NotEqual, Halves a, Halves b) { return ~native(Equal{}, a, b); }

template <class F, class = void>
constexpr bool kIsNative = false;
template <class F>
constexpr bool kIsNative<F, decltype(void(native(std::declval<F>(), Halves{}, Halves{})))> = true;

LANEWISE_INLINE Halves halves_at(Along<Half> x, Index i) { return load<Halves>(x.from(i).data); }
LANEWISE_INLINE Halves halves_at(Fixed<float> x, Index /*i*/) {
  return vdupq_n_u16(bits_of(float_to_half(x.value)));
}

// A number beside float16 stays float32.
LANEWISE_INLINE bool is_exact(Along<Half> /*x*/) { return true; }
LANEWISE_INLINE bool is_exact(Fixed<float> x) {
  return half_to_float(float_to_half(x.value)) == x.value;
}

// Goes on from `i` in groups of vectors, and says how far it got.
template <class F, int kGroup, class Left, class Right>
LANEWISE_INLINE Index native_groups(char* out, Index i, Index count, Left a, Right b) {
  for (; i + kGroup * kNativeLanes <= count; i += kGroup * kNativeLanes) {
    Halves x[kGroup];
    Halves y[kGroup];
    const auto each = [](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int k = 0; k < kGroup; ++k) body(k, k * kNativeLanes);
    };
    each([&](int k, Index at) { x[k] = halves_at(a.from(i), at); });
    each([&](int k, Index at) { y[k] = halves_at(b.from(i), at); });
    each([&](int k, Index) { x[k] = native(F{}, x[k], y[k]); });
    each([&](int k, Index at) {
      if constexpr (!kGivesBool<F>) {
        store(out + 2 * i + 2 * at, x[k]);
      } else if constexpr (kGroup == 1) {
        store(out + i, vmovn_u16(x[k]) & 1);
      } else if (k % 2 == 1) {
        store(out + i + at - kNativeLanes,
              vuzp1q_u8(vreinterpretq_u8_u16(x[k - 1]), vreinterpretq_u8_u16(x[k])) & 1);
      }
    });
  }
  return i;
}

template <class F, Access kAccess>
void native_loop(const Rows& tile, const Params& params) {
  constexpr Loop kThroughFloats = loops_of<F, Half, Half>()[static_cast<int>(kAccess)];
  const Rows t = tile;
  for (Index row = 0; row < t.rows; ++row) {
    with_operands<F, Half, Half, kAccess>(
        t, row, [&](auto a, auto b) __attribute__((always_inline)) {
          if (!is_exact(a) || !is_exact(b))
            return kThroughFloats(part_of_row(t, row, 0, t.cols), params);
          char* out = t.out.data + row * t.out.step;
          Index i = native_groups<F, 4>(out, 0, t.cols, a, b);
          for (i = native_groups<F, 1>(out, i, t.cols, a, b); i < t.cols; ++i) {
            write<OutOf<F, Half, Half>>(out, i, F{}(a[i], b[i]));
            keep_scalar();
          }
        });
  }
}

constexpr int kHalfSignature = static_cast<int>(DType::float16);

template <int kRow>
constexpr LoopsOfSignature native_entry() {
  using F = FunctorOf<kRow>;
  LoopsOfSignature loops = kLoopsOfRows<kHalfSignature>[kRow];
  if constexpr (kNeedsLoop<kRow, kHalfSignature> && kIsNative<F>) {
    loops[static_cast<int>(Access::contiguous)] = native_loop<F, Access::contiguous>;
    loops[static_cast<int>(Access::left_constant)] = native_loop<F, Access::left_constant>;
    loops[static_cast<int>(Access::right_constant)] = native_loop<F, Access::right_constant>;
  }
  return loops;
}

template <int... kRows>
constexpr LoopsOfRows native_rows(std::integer_sequence<int, kRows...>) {
  return {native_entry<kRows>()...};
}

constexpr LoopsOfRows kNativeRows = native_rows(std::make_integer_sequence<int, kRowCount>());

constexpr LoopPart with_native_halves(LoopPart part) {
  part[kHalfSignature] = &kNativeRows;
  return part;
}

}  // namespace
}  // namespace lanewise::detail::LANEWISE_ISA
