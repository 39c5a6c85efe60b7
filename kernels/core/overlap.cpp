#include "kernels/core/overlap.h"

#include <cstdlib>
#include <utility>

namespace lanewise::detail {
namespace {

// Asks whether a sum of terms, each a stride times a count in a range, can fall in an interval.
class Search {
 public:
  void add(Index stride, Index low, Index high) {
    if (stride == 0) return;
    const Term term = stride > 0 ? Term{stride, low, high, 0} : Term{-stride, -high, -low, 0};
    for (int t = 0; t < count_; ++t) {
      if (terms_[t].stride != term.stride) continue;
      terms_[t].low += term.low;
      terms_[t].high += term.high;
      return;
    }
    int at = count_++;
    for (; at > 0 && terms_[at - 1].stride < term.stride; --at) terms_[at] = terms_[at - 1];
    terms_[at] = term;
  }

  // Tries each count of the largest stride that the smaller ones could still make up for, and so on
  // down. It is a loop, so that its stack is bounded; a term's `count` is the one being tried.
  bool may_reach(Index low, Index high) {
    if (count_ == 0) return low <= 0 && 0 <= high;
    bool is_fresh = true;
    for (int level = 0, steps = 0; level >= 0;) {
      Term& term = terms_[level];
      if (is_fresh && ++steps > kMaxSteps) return true;
      const Index undone = is_fresh ? 0 : term.count * term.stride;
      low += undone;
      high += undone;
      const Range counts = counts_to_try(level, low, high);
      term.count = is_fresh ? counts.first : term.count + 1;
      is_fresh = term.count <= counts.last;
      if (!is_fresh) {
        --level;
        continue;
      }
      if (++level == count_) return true;
      low -= term.count * term.stride;
      high -= term.count * term.stride;
    }
    return false;
  }

 private:
  static constexpr int kMaxSteps = 1 << 14;

  struct Term {
    Index stride, low, high, count;
  };

  struct Range {
    Index first, last;
  };

  Range counts_to_try(int level, Index low, Index high) const {
    const Term& term = terms_[level];
    Index rest_low = 0;
    Index rest_high = 0;
    Index divisor = term.stride;
    for (int t = level + 1; t < count_; ++t) {
      rest_low += terms_[t].stride * terms_[t].low;
      rest_high += terms_[t].stride * terms_[t].high;
      for (Index other = terms_[t].stride; other != 0;) {
        divisor = std::exchange(other, divisor % other);
      }
    }
    if (divide_up(low, divisor) > divide_down(high, divisor)) return {1, 0};
    return {larger(term.low, divide_up(low - rest_high, term.stride)),
            smaller(term.high, divide_down(high - rest_low, term.stride))};
  }

  static Index divide_down(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
  static Index divide_up(Index a, Index b) { return -divide_down(-a, b); }

  Term terms_[2 * kMaxRank];  // Largest stride first.
  int count_ = 0;
};

}  // namespace

bool output_overlaps_itself(const IterationSpace& space) {
  // Two equal addresses have an outermost dimension in which their indices differ. It can only be
  // one whose stride does not clear all the dimensions inside it.
  Index inner_reach = 0;
  for (int d = 0; d < space.rank; ++d) {
    const auto& dim = space.dims[d];
    if (std::abs(dim.stride[kOut]) <= inner_reach) {
      Search search;
      search.add(dim.stride[kOut], 1, dim.size - 1);
      for (int inner = 0; inner < d; ++inner) {
        const Index last = space.dims[inner].size - 1;
        search.add(space.dims[inner].stride[kOut], -last, last);
      }
      if (search.may_reach(0, 0)) return true;
    }
    inner_reach += std::abs(dim.stride[kOut]) * (dim.size - 1);
  }
  return false;
}

template <int kTensors>
bool partly_overlaps_output(const IterationSpaceOf<kTensors>& space, const ViewsOf<kTensors>& views,
                            int input, int output) {
  if (kTensors == kSlotCount) output = kOut;
  const View& out = views[output];
  const View& in = views[input];
  if (!address_range_of(space, out, output).meets(address_range_of(space, in, input))) return false;

  bool identical = in.data == out.data && size_of(in.dtype) == size_of(out.dtype);
  for (int d = 0; d < space.rank; ++d) {
    identical &= space.dims[d].stride[input] == space.dims[d].stride[output];
  }
  if (identical) return false;

  Search search;
  for (int d = 0; d < space.rank; ++d) {
    search.add(space.dims[d].stride[output], 0, space.dims[d].size - 1);
    search.add(-space.dims[d].stride[input], 0, space.dims[d].size - 1);
  }
  const auto gap = static_cast<Index>(reinterpret_cast<uintptr_t>(in.data) -
                                      reinterpret_cast<uintptr_t>(out.data));
  return search.may_reach(gap - size_of(out.dtype) + 1, gap + size_of(in.dtype) - 1);
}

template bool partly_overlaps_output(const IterationSpace&, const Views&, int, int);
template bool partly_overlaps_output(const FusedSpace&, const FusedViews&, int, int);

}  // namespace lanewise::detail
