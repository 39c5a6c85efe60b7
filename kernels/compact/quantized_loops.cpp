#include "kernels/compact/quantized_loops.h"

#include "kernels/compact/streams.h"

namespace lanewise::detail::compact {
namespace {

#if defined(__arm__) && (__ARM_FEATURE_MVE & 2)

// clang-format off

// Four elements at a time, with a predicated tail. It is one piece of assembly, since the compiler
// would not keep so many values in registers. A strided operand is gathered through its offsets.
#define LANEWISE_DENSE(access, lanes, x) access " " lanes ", [%[" x "]], #4\n\t"
#define LANEWISE_STRIDED(access, lanes, x) \
  access " " lanes ", [%[" x "], %q[" x "_offsets]]\n\tadd %[" x "], %[" x "_step]\n\t"
#define LANEWISE_DEQUANTIZE(REACH, lanes, x)          \
  REACH("vldrb.u32", lanes, x)                        \
  "veor " lanes ", " lanes ", %q[flip]\n\t"           \
  "vsub.f32 " lanes ", " lanes ", %[" x "_offset]\n\t" \
  "vmul.f32 " lanes ", " lanes ", %[" x "_factor]\n\t"
#define LANEWISE_ROW(REACH, before, operation, ...)                                     \
  asm volatile(                                                                         \
      "dlstp.32 lr, lr\n1:\t"                                                           \
      LANEWISE_DEQUANTIZE(REACH, "q0", "a")                                             \
      before                                                                            \
      operation "\n\t"                                                                  \
      "vmul.f32 q0, q0, %[inverse]\n\t"                                                 \
      "vcvtn.s32.f32 q0, q0\n\t"                                                        \
      "vmax.s32 q0, q0, %q[low]\n\t"                                                    \
      "vmin.s32 q0, q0, %q[high]\n\t"                                                   \
      "vadd.i32 q0, q0, %[zero_point]\n\t"                                              \
      REACH("vstrb.32", "q0", "out")                                                    \
      "letp lr, 1b"                                                                     \
      : [a] "+l"(a), [b] "+l"(b), [out] "+l"(out), "+r"(count)                          \
      : [flip] "w"(flip), [low] "w"(low), [high] "w"(high), [inverse] "r"(k.inverse),   \
        [zero_point] "r"(k.zero_point), [a_offset] "r"(k.left.offset),                  \
        [a_factor] "r"(k.left.factor), __VA_ARGS__                                      \
      : "q0", "q1", "memory")
// clang-format on
#define LANEWISE_OFFSETS(x, place) \
  [x##_offsets] "w"(Lanes{0, 1, 2, 3} * t.place.stride), [x##_step] "r"(4 * t.place.stride)
#define LANEWISE_ROWS(name)                                                                    \
  if constexpr (kIsConstant) {                                                                 \
    const float y = value_of(load<uint8_t>(b), k.flip, k.right);                               \
    register Index count asm("lr") = t.cols;                                                   \
    if constexpr (kIsDense) {                                                                  \
      LANEWISE_ROW(LANEWISE_DENSE, "", name " q0, q0, %[y]", [y] "r"(y));                      \
    } else {                                                                                   \
      LANEWISE_ROW(LANEWISE_STRIDED, "", name " q0, q0, %[y]", [y] "r"(y),                     \
                   LANEWISE_OFFSETS(a, left), LANEWISE_OFFSETS(out, out));                     \
    }                                                                                          \
  } else {                                                                                     \
    register Index count asm("lr") = t.cols;                                                   \
    if constexpr (kIsDense) {                                                                  \
      LANEWISE_ROW(                                                                            \
          LANEWISE_DENSE, LANEWISE_DEQUANTIZE(LANEWISE_DENSE, "q1", "b"),                      \
          name " q0, q0, q1", [b_offset] "r"(k.right.offset), [b_factor] "r"(k.right.factor)); \
    } else {                                                                                   \
      LANEWISE_ROW(                                                                            \
          LANEWISE_STRIDED, LANEWISE_DEQUANTIZE(LANEWISE_STRIDED, "q1", "b"),                  \
          name " q0, q0, q1", [b_offset] "r"(k.right.offset), [b_factor] "r"(k.right.factor),  \
          LANEWISE_OFFSETS(a, left), LANEWISE_OFFSETS(b, right), LANEWISE_OFFSETS(out, out));  \
    }                                                                                          \
  }

template <bool kMultiplies, bool kIsConstant, bool kIsDense>
LANEWISE_ALWAYS_INLINE void run_row(const QuantizedOp& k, const Rows& t, char* out, char* a,
                                    char* b) {
  using Lanes = int32_t __attribute__((vector_size(16)));
  const Lanes flip = Lanes{} + static_cast<int32_t>(k.flip);
  const Lanes low = Lanes{} + (k.limits.low - k.zero_point);
  const Lanes high = Lanes{} + (k.limits.high - k.zero_point);
  if constexpr (kMultiplies) {
    LANEWISE_ROWS("vmul.f32")
  } else {
    LANEWISE_ROWS("vadd.f32")
  }
}

#else

LANEWISE_ALWAYS_INLINE int32_t limited(const QuantizedOp& k, float y) {
#if defined(__arm__) && defined(__ARM_FP) && defined(__ARM_FEATURE_SIMD32)
  // It saturates at the lower limit and at 255 more, and then at the upper limit.
  int32_t whole;
  asm("vcvtr.s32.f32 %1, %1\n\tvmov %0, %1\n\tqadd %0, %0, %2\n\tusat %0, #8, %0\n\t"
      "uqadd8 %0, %0, %3"
      : "=&r"(whole), "+t"(y)
      : "r"(k.zero_point - k.limits.low), "r"(UINT8_MAX - (k.limits.high - k.limits.low)));
  return whole + (k.limits.high - UINT8_MAX);
#else
  return rounded_within(y, k.limits, k.zero_point);
#endif
}

template <bool kMultiplies, bool kIsConstant, bool kIsDense>
LANEWISE_ALWAYS_INLINE void run_row(const QuantizedOp& k, const Rows& t, char* out, char* a,
                                    char* b) {
  float y = kIsConstant ? value_of(load<uint8_t>(b), k.flip, k.right) : 0;
  const auto take = [&](char*& at, Index stride, QuantizedOp::Side side) LANEWISE_INLINED {
    const uint32_t byte =
        kIsDense ? load_next<uint8_t>(at) : load<uint8_t>(std::exchange(at, at + stride));
    return value_of(byte, k.flip, side);
  };
  repeat(t.cols, [&]() LANEWISE_INLINED {
    const float x = take(a, t.left.stride, k.left);
    if (!kIsConstant) y = take(b, t.right.stride, k.right);
    const auto byte = static_cast<uint8_t>(limited(k, (kMultiplies ? x * y : x + y) * k.inverse));
    kIsDense ? store_next(out, byte) : store(std::exchange(out, out + t.out.stride), byte);
  });
}

#endif

template <bool kMultiplies, bool kIsConstant, bool kIsDense>
[[gnu::flatten]] void run_rows(const QuantizedOp& op, const Rows& rows) {
  // Copies, which no store to the output can change.
  const QuantizedOp k = op;
  Rows t = rows;
  do {
    run_row<kMultiplies, kIsConstant, kIsDense>(k, t, t.out.data, t.left.data, t.right.data);
    t.out.data += t.out.step;
    t.left.data += t.left.step;
    t.right.data += t.right.step;
  } while (--t.rows != 0);
}

template <bool kIsDense>
constexpr void (*kOpLoops[2][2])(const QuantizedOp&, const Rows&) = {
    {run_rows<false, false, kIsDense>, run_rows<false, true, kIsDense>},
    {run_rows<true, false, kIsDense>, run_rows<true, true, kIsDense>}};

}  // namespace

void run_quantized_op(QuantizedOp& op, Rows& rows) {
  if (rows.left.stride == 0) {
    std::swap(rows.left, rows.right);
    std::swap(op.left, op.right);
  }
  const bool is_dense =
      rows.out.stride == 1 && rows.left.stride == 1 && static_cast<size_t>(rows.right.stride) <= 1;
  (is_dense ? kOpLoops<true> : kOpLoops<false>)[op.multiplies][rows.right.stride == 0](op, rows);
}

[[gnu::flatten]] void quantize(const Params& params, const Rows& rows) {
  const Params k = params;
  Place out = rows.out;
  Place in = rows.left;
  for (Index count = rows.cols; count > 0; --count, out.data += out.stride, in.data += in.stride) {
    *out.data = static_cast<char>(
        rounded_within(load<float>(in.data) * k.numbers.factor, k.limits, k.numbers.zero_point));
  }
}

[[gnu::flatten]] void dequantize(const Params& params, DType from, const Rows& rows) {
  const uint32_t flip = QuantizedOp::flip_for(from);
  const QuantizedOp::Side side{
      bit_cast<float>(flip) + static_cast<float>(params.numbers.zero_point), params.numbers.factor};
  Place out = rows.out;
  Place in = rows.left;
  for (Index count = rows.cols; count > 0; --count, out.data += out.stride, in.data += in.stride)
    store(out.data, value_of(load<uint8_t>(in.data), flip, side));
}

void look_up(const uint8_t* table, const Rows& rows) {
  const Rows t = rows;
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out.data + row * t.out.step;
    const char* key = t.left.data + row * t.left.step;
#if defined(__arm__) && defined(__ARM_FEATURE_MVE)
    if (t.out.stride == 1 && t.left.stride == 1) {
      register Index count asm("lr") = t.cols;
      asm volatile(
          "dlstp.8 lr, lr\n1:\tvldrb.u8 q0, [%1], #16\n\tvldrb.u8 q1, [%3, q0]\n\t"
          "vstrb.8 q1, [%0], #16\n\tletp lr, 1b"
          : "+r"(out), "+r"(key), "+r"(count)
          : "r"(table)
          : "q0", "q1", "memory");
      continue;
    }
#endif
    Index count = t.cols;
    do {
      *out = static_cast<char>(table[static_cast<uint8_t>(*key)]);
      out += t.out.stride;
      key += t.left.stride;
    } while (--count != 0);
  }
}

}  // namespace lanewise::detail::compact
