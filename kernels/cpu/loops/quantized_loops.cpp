// The loops from bytes to bytes: a QuantizedOp, and a lookup.
#include "kernels/cpu/loops/simd.h"
#include "kernels/quantized_op.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

using ByteLanes = Vector<uint8_t, kVectorBytes>;
using ShortLanes = Vector<uint16_t, kVectorBytes>;
using FloatLanes = Vector<float, kVectorBytes>;

// Writes a row, of which `compute` gives the vector at an offset from its operands. The last vector
// overlaps the others, and is read first since the output may be an operand.
template <class Compute>
LANEWISE_INLINE void row_of_vectors(char* out, const char* a, const char* b, Index count,
                                    const Compute& compute) {
  if (count < kVectorBytes) {
    char padded[2][kVectorBytes] = {};
    __builtin_memcpy(padded[0], a, count);
    if (b != nullptr) __builtin_memcpy(padded[1], b, count);
    const ByteLanes results = compute(padded[0], padded[1], 0);
    __builtin_memcpy(out, &results, count);
    return;
  }
  const Index last = count - kVectorBytes;
  const ByteLanes end = compute(a, b, last);
  for (Index i = 0; i < last; i += kVectorBytes) store(out + i, compute(a, b, i));
  store(out + last, end);
}

// Each 16 bytes become four floats in each vector, in the order that pack_rounded takes.
LANEWISE_INLINE void dequantize(const char* from, uint32_t flip, QuantizedOp::Side side,
                                FloatLanes (&to)[4]) {
  constexpr auto kBytes = std::make_integer_sequence<int, kVectorBytes>();
  constexpr auto kShorts = std::make_integer_sequence<int, kVectorBytes / 2>();
  const ByteLanes bytes = load<ByteLanes>(from) ^ static_cast<uint8_t>(flip);
  const ShortLanes exponents =
      ShortLanes{} + static_cast<uint16_t>(QuantizedOp::flip_for(DType::uint8) >> 16);
  const ShortLanes halves[] = {bit_cast<ShortLanes>(zip<false>(bytes, ByteLanes{}, kBytes)),
                               bit_cast<ShortLanes>(zip<true>(bytes, ByteLanes{}, kBytes))};
  for (Index i = 0; i < 2; ++i) {
    to[2 * i] = bit_cast<FloatLanes>(zip<false>(halves[i], exponents, kShorts));
    to[2 * i + 1] = bit_cast<FloatLanes>(zip<true>(halves[i], exponents, kShorts));
  }
  for (FloatLanes& x : to) x = (x - side.offset) * side.factor;
}

template <bool kMultiplies, bool kIsConstant>
void quantized_op(const Rows& tile, const Params& /*params*/) {
  const Rows t = tile;
  const auto k = load<QuantizedOp>(t.third.data);
  const FloatLanes high = static_cast<float>(k.limits.high - k.zero_point) - FloatLanes{};
  const auto above_low = static_cast<int16_t>(k.zero_point - k.limits.low);
  for (Index row = 0; row < t.rows; ++row) {
    const char* right = t.right.data + row * t.right.step;
    const FloatLanes constant =
        (kIsConstant ? value_of(load<uint8_t>(right), k.flip, k.right) : 0) - FloatLanes{};
    const auto compute = [&](const char* a, const char* b,
                             Index at) __attribute__((always_inline)) {
      FloatLanes x[4];
      FloatLanes y[4] = {constant, constant, constant, constant};
      dequantize(a + at, k.flip, k.left, x);
      if constexpr (!kIsConstant) dequantize(b + at, k.flip, k.right, y);
      for (int i = 0; i < 4; ++i) {
        const FloatLanes product = (kMultiplies ? x[i] * y[i] : x[i] + y[i]) * k.inverse;
        x[i] = at_most(product, high);
      }
      return pack_rounded(x, above_low) + static_cast<uint8_t>(k.limits.low);
    };
    row_of_vectors(t.out.data + row * t.out.step, t.left.data + row * t.left.step,
                   kIsConstant ? nullptr : right, t.cols, compute);
  }
}

void look_up(const Rows& tile, const Params& /*params*/) {
  const Rows t = tile;
  const auto* entries = reinterpret_cast<const uint8_t*>(t.right.data);
  const ByteTable table(entries);
  for (Index row = 0; row < t.rows; ++row) {
    char* out = t.out.data + row * t.out.step;
    const char* keys = t.left.data + row * t.left.step;
    Index i = 0;
    for (; i + ByteTable::kKeys <= t.cols; i += ByteTable::kKeys) table.look_up(out + i, keys + i);
    for (; i < t.cols; ++i) write<uint8_t>(out, i, entries[read<uint8_t>(keys, i)]);
  }
}

}  // namespace

constexpr QuantizedLoops kQuantizedLoops = {
    {{quantized_op<false, false>, quantized_op<false, true>},
     {quantized_op<true, false>, quantized_op<true, true>}},
    look_up};

}  // namespace lanewise::detail::LANEWISE_ISA
