// Conversions between dtypes, for staging a tile.
#include "kernels/cpu/instances.h"
#include "kernels/cpu/loops/common_rows.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

template <class From, class To>
void convert(char* to, const char* from, Index count) {
  constexpr bool kFromHalf = std::is_same_v<From, Half>;
  constexpr bool kToHalf = std::is_same_v<To, Half>;
  Index i = 0;
  if constexpr (kHalfLanes > 0 && kFromHalf && std::is_same_v<To, float>) {
    for (; i < (count & -kHalfLanes); i += kHalfLanes) {
      load_halves(to + 4 * i, from + 2 * i);
    }
  } else if constexpr (kHalfLanes > 0 && kToHalf && std::is_same_v<From, float>) {
    for (; i < (count & -kHalfLanes); i += kHalfLanes) {
      store_halves(to + 2 * i, from + 4 * i);
    }
  } else if constexpr ((kFromHalf || kToHalf) && kHalfLanes > 0) {
    constexpr Index kBlock = 4 * kHalfLanes;
    for (; i + kBlock <= count; i += kBlock) {
      float x[kBlock];
      if constexpr (kFromHalf) {
        for (Index j = 0; j < kBlock; j += kHalfLanes) load_halves(x + j, from + 2 * (i + j));
#pragma GCC unroll 1
        for (Index j = 0; j < kBlock; ++j) write<To>(to, i + j, x[j]);
      } else {
#pragma GCC unroll 1
        for (Index j = 0; j < kBlock; ++j) x[j] = narrow<float>(read<From>(from, i + j));
        for (Index j = 0; j < kBlock; j += kHalfLanes) store_halves(to + 2 * (i + j), x + j);
      }
    }
  }
  LANEWISE_INDEPENDENT
  for (; i < count; ++i) {
    write<To>(to, i, read<From>(from, i));
    // To any other dtype, a subnormal is only moved, or would round to 0 anyway.
    if constexpr (kMayFlush<From> && std::is_same_v<To, Bool>) keep_scalar();
  }
}

// The comparison packs its masks better than the compiler narrows a conversion.
template <class From>
void to_bools(char* to, const char* from, Index count) {
  bool_row<From>(NotEqual{}, to, count, Along<From>{from}, Fixed{From{}});
}

template <size_t kSize>
void move(char* to, const char* from, Index count) {
  __builtin_memmove(to, from, count * kSize);
}

template <DType kFrom, DType kTo>
constexpr Convert table_entry() {
  if constexpr (!needs_converter(kFrom, kTo)) {
    return nullptr;
  } else if constexpr (conversion_keeps_bits(kFrom, kTo)) {
    return move<sizeof(Stored<kTo>)>;
  } else if constexpr (kPacksMasks && kTo == DType::boolean && size_of(kFrom) >= 4 &&
                       !is_complex(kFrom)) {
    return to_bools<Stored<kFrom>>;
  } else if constexpr (conversion_wraps(kFrom, kTo)) {
    return convert<Stored<kFrom>, Bits<Stored<kTo>>>;
  } else {
    return convert<Stored<kFrom>, Stored<kTo>>;
  }
}

template <int kFrom, int... kTo>
constexpr ConvertTable::value_type table_row(std::integer_sequence<int, kTo...>) {
  return {table_entry<static_cast<DType>(kFrom), static_cast<DType>(kTo)>()...};
}

template <int... kFrom>
constexpr ConvertTable table(std::integer_sequence<int, kFrom...> all) {
  return {table_row<kFrom>(all)...};
}

}  // namespace

constexpr ConvertTable kConverters = table(std::make_integer_sequence<int, kDTypeCount>());

}  // namespace lanewise::detail::LANEWISE_ISA
