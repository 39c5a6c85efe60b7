// Loops that look through a row: for a count, a range or a zero, and masked_scatter's.
#include "kernels/cpu/loops/simd.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

Index count_true(const char* bools, Index count) {
  constexpr Index kBlock = 192;  // Whole vectors, whose count fits in a byte.
  Index total = 0;
  for (Index i = 0; i < count; i += kBlock) {
    uint8_t some = 0;
    for (Index j = 0; j < smaller(kBlock, count - i); ++j) some += read<Bool>(bools, i + j);
    total += some;
  }
  return total;
}

template <class U>
SizeBitsRange size_bits_range(const char* floats, Index count) {
  U least = std::numeric_limits<U>::max();
  U before_least = least;  // A zero wraps around to the greatest.
  U most = 0;
  for (Index i = 0; i < count; ++i) {
    const U size = read<U>(floats, i) & std::numeric_limits<U>::max() >> 1;
    least = smaller(least, size);
    before_least = smaller<U>(before_least, size - 1);
    most = larger(most, size);
  }
  return {static_cast<U>(before_least + 1), most, least == 0};
}

// Lane j becomes lane `places[j]` of the values.
template <class V>
LANEWISE_INLINE V permuted(V values, V places) {
#if defined(__clang__)
  V result{};
  for (size_t j = 0; j < sizeof(V) / sizeof(values[0]); ++j) result[j] = values[places[j]];
  return result;
#else
  return __builtin_shuffle(values, places);
#endif
}

// A vector's worth of mask bytes at a time. Multiplying them by 0x0101... sums them up, so that
// each byte says which of the source's next elements its lane would take.
template <class T>
Index spread(const Spread& row) {
  constexpr int kLanes = smaller<int>(8, kMoveBytes / sizeof(T));
  using V = Vector<T, kLanes * sizeof(T)>;
  using Word = UnsignedOfSize<kLanes>;
  using Bytes = Vector<uint8_t, kLanes>;
  constexpr auto kOnes = static_cast<Word>(0x0101010101010101);
  const Spread r = row;
  Index i = 0;
  Index taken = 0;
  for (; i + kLanes <= r.count && taken + kLanes <= r.available; i += kLanes) {
    const auto raw = load<Word>(r.mask + i);
    const auto flags =
        static_cast<Word>((((raw & 0x7f * kOnes) + 0x7f * kOnes) | raw) >> 7 & kOnes);
    const auto sums = static_cast<Word>(flags * kOnes);
    const V places = widened<V>(bit_cast<Bytes>(static_cast<Word>(sums - flags)));
    const V keeps = widened<V>(bit_cast<Bytes>(flags)) - 1;
    const V fresh = permuted(load<V>(r.source + taken * kSizeOf<T>), places);
    store(r.out + i * kSizeOf<T>, (load<V>(r.self + i * kSizeOf<T>) & keeps) | (fresh & ~keeps));
    taken += sums >> 8 * (kLanes - 1);
  }
  for (; i < r.count; ++i) {
    const bool takes = read<uint8_t>(r.mask, i) != 0;
    write<T>(r.out, i, takes ? read<T>(r.source, taken++) : read<T>(r.self, i));
  }
  return taken;
}

template <class T>
bool has_zero(const char* integers, Index count) {
  T any = 0;
  for (Index i = 0; i < count; ++i) note_any(any, mask_if<T>(read<T>(integers, i) == 0));
  return any != 0;
}

}  // namespace

constexpr Scans kScans = {
    count_true,
    {size_bits_range<uint16_t>, size_bits_range<uint32_t>, size_bits_range<uint64_t>},
    {spread<uint8_t>, spread<uint16_t>, spread<uint32_t>, spread<uint64_t>},
    {has_zero<uint8_t>, has_zero<uint16_t>, has_zero<uint32_t>, has_zero<uint64_t>},
    &kReductions,
    &kRegisterBlocks,
    &kQuantizedLoops};

}  // namespace lanewise::detail::LANEWISE_ISA
