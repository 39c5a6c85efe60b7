// Loops that are no op of the table: reductions, masked_scatter's running count, and register
// blocks.
#include "kernels/cpu/loops/register_block.h"
#include "kernels/functors/norm.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

bool all_true(const char* bools, Index count) {
  uint8_t all = 1;
  for (Index i = 0; i < count; ++i) all &= read<uint8_t>(bools, i);
  return all != 0;
}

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

// The lanes are the same on every path, and so is the order of the additions.
template <class T, class N>
LANEWISE_INLINE double join_unscaled(N norm, double sum, const char* distances, Index count) {
  constexpr Index kLanes = 32;
  Index i = 0;
  if (count >= kLanes) {
    double lanes[kLanes];
    for (double& lane : lanes) lane = N::kEmpty;
    for (; i + kLanes <= count; i += kLanes) {
      for (Index j = 0; j < kLanes; ++j) {
        lanes[j] = N::join(lanes[j], norm.term(read<T>(distances, i + j)));
      }
    }
    for (const double lane : lanes) sum = N::join(sum, lane);
  }
  for (; i < count; ++i) sum = N::join(sum, norm.term(read<T>(distances, i)));
  return sum;
}

template <class T>
bool are_all_zero(const char* distances, Index count) {
  Bits<T> any = 0;
  for (Index i = 0; i < count; ++i) any |= read<Bits<T>>(distances, i);
  return any == 0;
}

template <class T>
NormTotal join_terms(NormTotal total, const char* distances, Index count, double p) {
  return with_norm(p, [&](auto norm) __attribute__((always_inline)) -> NormTotal {
    if constexpr (decltype(norm)::template kScales<T>) {
      if (total.sum == 0 && p > 0 && are_all_zero<T>(distances, count)) return total;
    }
    const double sum = join_unscaled<T>(norm, total.sum, distances, count);
    if constexpr (decltype(norm)::template kScales<T>) {
      if (is_finite(total.sum) && (total.unit != 1 || !norm.is_in_range(sum))) {
        for (Index i = 0; i < count; ++i) total = norm.with_distance(total, read<T>(distances, i));
        return total;
      }
    }
    return {sum, 1};
  });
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
    all_true,
    count_true,
    {join_terms<float>, join_terms<double>},
    {size_bits_range<uint16_t>, size_bits_range<uint32_t>, size_bits_range<uint64_t>},
    {spread<uint8_t>, spread<uint16_t>, spread<uint32_t>, spread<uint64_t>},
    {run_register_block<float>, run_register_block<double>},
    {has_zero<uint8_t>, has_zero<uint16_t>, has_zero<uint32_t>, has_zero<uint64_t>}};

}  // namespace lanewise::detail::LANEWISE_ISA
