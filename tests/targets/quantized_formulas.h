// Quantized formulas, as the conformance program and the unit tests both run them.
#pragma once

#include "tests/targets/hashes.h"

namespace lanewise::test {

// The numbers of two inputs and an output. With powers of two, many results are ties.
struct Scales {
  explicit Scales(int round) {
    Mixer random{static_cast<uint64_t>(round) + 77};
    for (int i = 0; i < 3; ++i) {
      fractions[i] = round % 3 == 0 ? 0 : static_cast<unsigned>(random() >> 41) << 1;
      exponents[i] = random.below(5) - (i == 2 ? 4 : 6);
      zero_points[i] = random.below(4) == 0 ? -128 : random.below(120) - 60;
    }
    if (round % 4 == 1) {  // Then the inputs are often equal.
      fractions[1] = fractions[0];
      exponents[1] = exponents[0] + random.below(2);
    }
    if (round % 2 == 1) {
      low += random.below(100);
      high -= random.below(100);
    }
  }

  float scale(int i) const {
    return detail::bit_cast<float>(static_cast<uint32_t>(127 + exponents[i]) << 23 |
                                   fractions[i] >> 1);
  }

  unsigned fractions[3];  // Of 24 bits.
  int exponents[3];
  int zero_points[3];
  int low = -128, high = 127;
};

inline constexpr Op kPairOps[] = {Op::add, Op::sub, Op::mul, Op::lt, Op::le,
                                  Op::gt,  Op::ge,  Op::eq,  Op::ne};

// An op of every pair of int8 values. The result for the bytes a and b is results[a][b].
struct EveryPair {
  EveryPair(Op op, int round) : scales(round) {
    const Scales& s = scales;
    const bool compares = detail::gives_bool(detail::info_of(op).family);
    const int length = std::snprintf(
        text, sizeof(text),
        "2 float32; dequantize x0 0x1.%06xp%d %d; dequantize x1 0x1.%06xp%d %d; %s t0 t1",
        s.fractions[0], s.exponents[0], s.zero_points[0], s.fractions[1], s.exponents[1],
        s.zero_points[1], detail::info_of(op).name);
    if (!compares) {
      std::snprintf(text + length, sizeof(text) - length,
                    "; quantize t2 0x1.%06xp%d %d %d %d int8 false", s.fractions[2], s.exponents[2],
                    s.zero_points[2], s.low, s.high);
    }
    for (int i = 0; i < 256 * 256; ++i) {
      bytes[0][i] = static_cast<uint8_t>(i / 256);
      bytes[1][i] = static_cast<uint8_t>(i);
    }
    // Each layout comes to another loop.
    static constexpr int64_t kShape[] = {256, 256};
    static constexpr int64_t kStrides[][2] = {{256, 1}, {1, 0}, {0, 1}, {1, 256}};
    const int layout = round % 5;
    in[0] = {bytes[0], DType::int8, kShape};
    in[1] = {bytes[1], DType::int8, kShape};
    if (layout == 1 || layout == 2) in[0] = {bytes[1], DType::int8, kShape, kStrides[1]};
    if (layout == 2) in[1].strides = kStrides[2];
    if (layout == 3) in[1] = {bytes[0], DType::int8, kShape, kStrides[3]};
    out = {results, compares ? DType::boolean : DType::int8, kShape};
  }

  static inline uint8_t bytes[2][256 * 256];
  alignas(8) static inline int8_t results[256][256];

  Scales scales;
  char text[200];
  View in[2];
  MutableView out;
};

inline void run_every_pair() {
  for (const Op op : kPairOps) {
    if (!selected::Ops::has(op)) continue;
    Tally tally;
    for (int round = 0; round < (op == Op::eq || op == Op::ne ? 3 : 10); ++round) {
      const EveryPair call(op, round);
      tally.calls += measured_fused(call.text, call.in, 2, call.out).ok() ? 1 : 0;
      for (int at = 0; at < 256 * 256; at += 8)
        tally.hash.take(detail::load<uint64_t>(&EveryPair::results[at / 256][at % 256]));
    }
    tally.print("quantized ", detail::info_of(op).name);
  }
}

// Chains that come to each way of running quantized steps, over several broadcasts.
inline void run_quantized_chains() {
#define LANEWISE_FIRST "2 float32; dequantize x1 0x1.3p-5 7; "
  constexpr const char* kTexts[] = {
      LANEWISE_FIRST "dequantize x0 0x1.9p-4 -3; sub t1 t0; clamp t2 -2 6; quantize t3 0x1.7p-5 -9",
      LANEWISE_FIRST
      "sigmoid t0; quantize t1 0x1p-8 -128; dequantize t2 0x1p-8 -128; "
      "dequantize x0 0x1.9p-4 -3; mul t3 t4; quantize t5 0x1.7p-5 4",
      LANEWISE_FIRST
      "dequantize x0 0x1.9p-4 -3; mul t1 t0; quantize t2 0x1p-2 0; dequantize t3 0x1p-2 0; "
      "dequantize x0 0x1.9p-4 -3; add t4 t5; relu t6; quantize t7 0x1.3p-3 -128",
      LANEWISE_FIRST "div x0 51; sub t1 t0; gelu t2; quantize t3 0x1.1p-5 -100",
      LANEWISE_FIRST "abs t0; pow t1 0x1.8p-1; quantize t2 0x1p-6 -128; maximum t3 x0",
      LANEWISE_FIRST "mul t0 0x1p+90; sin t1; hypot t2 3; quantize t3 0x1p-6 -128; add t4 x0",
  };
#undef LANEWISE_FIRST
  constexpr int64_t kShapes[][2][2] = {{{3, 701}, {3, 701}}, {{701, 3}, {1, 3}},
                                       {{701, 3}, {701, 1}}, {{29, 37}, {29, 1}},
                                       {{5, 19}, {1, 19}},   {{64, 67}, {1, 1}}};
  Tally tally;
  Mixer random{5};
  for (const char* text : kTexts) {
    for (const auto& shapes : kShapes) {
      const int64_t count = shapes[0][0] * shapes[0][1];
      const DType dtype = random.below(3) == 0 ? DType::uint8 : DType::int8;
      for (int64_t i = 0; i < 2 * count; ++i)
        EveryPair::bytes[i % 2][i / 2] = static_cast<uint8_t>(random());
      const View in[] = {{EveryPair::bytes[0], dtype, shapes[0]},
                         {EveryPair::bytes[1], dtype, shapes[1]}};
      const MutableView out{EveryPair::results, fused_result_type(text, in, 2).value(), shapes[0]};
      tally.calls += measured_fused(text, in, 2, out).ok() ? 1 : 0;
      for (int64_t i = 0; i < count * size_of(out.dtype); ++i)
        tally.hash.take(static_cast<uint8_t*>(out.data)[i]);
    }
  }
  tally.print("quantized chains");
}

}  // namespace lanewise::test
