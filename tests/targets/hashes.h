// What the parts of the conformance program share: seeded inputs, and hashes of results.
#pragma once

#include <cstdio>
#include <optional>

#include "kernels/selected.h"
#include "tests/edge_values.h"
#include "tests/targets/measured_call.h"

namespace lanewise::test {

using detail::holds;
using detail::kDTypeCount;
using detail::OpInfo;
namespace selected = detail::selected;

// SplitMix64, which also serves as the hash.
struct Mixer {
  uint64_t operator()() {
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  int below(int limit) { return static_cast<int>(static_cast<uint32_t>((*this)()) % limit); }
  void take(uint64_t value) { state = (*this)() ^ value; }

  uint64_t state;
};

struct Tally {
  void print(const char* name, const char* more = "") const {
    std::printf("%08lx%08lx %5d %s%s\n", static_cast<unsigned long>(hash.state >> 32),
                static_cast<unsigned long>(hash.state & 0xffffffff), calls, name, more);
  }

  Mixer hash{0};
  int calls = 0;
};

// A row has whole vectors and a tail on every path.
constexpr int64_t kRows = 2;
constexpr int64_t kCols = 67;

alignas(8) inline char memory[4][kRows * kCols * 16];

struct Filling {
  bool is_plain;  // Small numbers, for which no fast path falls back.
  bool has_zeros;
  bool has_negative_nans;
};

inline void fill(char* data, int64_t count, DType dtype, Filling filling, Mixer random) {
  const DType part = detail::is_float8(dtype) ? DType::uint8 : detail::part_of(dtype);
  with_stored_type(part, [&](auto type) {
    using T = decltype(type);
    for (int64_t at = 0; at < count * size_of(dtype);) {
      const T value =
          filling.is_plain ? detail::narrow<T>(random.below(100)) : edge_heavy<T>(random);
      const auto wide = detail::widen(value);
      if ((wide == 0 && !filling.has_zeros) ||
          (wide != wide && !filling.has_negative_nans))  // NOLINT
        continue;
      detail::store(data + at, value);
      at += sizeof(T);
    }
  });
}

// The dtype of a call that both the whole core and the selection take.
inline std::optional<DType> selected_result(Op op, const Operand (&in)[3], const Options& options) {
  const OpInfo& row = detail::info_of(op);
  const int count = row.operands.count();
  const Result<DType> result = count == 1   ? result_type_unary(op, in[0], options)
                               : count == 2 ? result_type(op, in[0], in[1], options)
                                            : result_type_ternary(op, in[0], in[1], in[2], options);
  if (!result.ok() || !(detail::gives_bool(row.family) || holds(selected::kDTypes, result.value())))
    return {};
  return result.value();
}

}  // namespace lanewise::test
