// The loops of compare that each CPU path supplies.
//
// Note [Three looks]
// A block of pairs gets the cheapest look that shows that it changes nothing in the tally. The
// first asks whether all are equal. The second, for floats, holds them in their own type against
// limits just inside the tally's. Only a block that fails both is measured exactly, and in data
// that is close those are about as many as the logarithm of its size.
#pragma once

#include <array>

#include "kernels/functors/tally.h"
#include "kernels/signature.h"

namespace lanewise::detail {

constexpr Index kExamined = 256;  // Elements in a block.

// Contiguous elements of the loop's dtypes.
struct Pairs {
  const char *left, *right;
  Index count;
};

// The greatest differences, as Peak has them. Also the index of each among the keys below.
enum Key : uint8_t { kAbsolute, kRelative, kUlps, kKeyCount };

struct Differences {
  LANEWISE_INLINE Difference operator[](Index i) const {
    return {gap[i], rest[i], size[i], scale[i], keys[kUlps][i], flaw[i]};
  }

  alignas(64) double gap[kExamined];
  double rest[kExamined], size[kExamined], scale[kExamined];
  uint64_t keys[kKeyCount][kExamined];
  uint64_t flaw[kExamined];

  uint64_t greatest[kKeyCount];
  uint64_t flaws;  // Their sum.
};

// What the second look holds the pairs against.
struct Standing {
  const Criterion& criterion;
  const Amounts& amounts;
  bool loses_ties[kKeyCount];  // Whether the pairs may lie before that peak.
};

struct CompareKernels {
  // These two return how many elements, in whole blocks or to the end, can be skipped.
  Index (*skip_equal)(Pairs pairs);
  Index (*skip_within)(Pairs pairs, const Standing& standing);  // Null unless they are floats.

  void (*measure)(Pairs block, const Criterion& criterion, Differences& differences);
  bool (*is_covered)(const Differences& differences, Index count, const Criterion& criterion,
                     const Amounts& amounts);
};

using CompareKernelTable = std::array<CompareKernels, kSignatureCount>;

}  // namespace lanewise::detail
