#include "kernels/core/overlap.h"

#include <cstdlib>
#include <numeric>

namespace lanewise::detail {
namespace {

// Asks whether a sum of terms, each a stride times a count in a range, can fall in an interval.
class Search {
 public:
  void add(Index stride, Index low, Index high) {
    if (stride == 0) return;
    const Term term = stride > 0 ? Term{stride, low, high} : Term{-stride, -high, -low};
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

  // Tries each count of the largest stride that the smaller ones could still make up for.
  bool may_reach(Index low, Index high, int first = 0) {
    if (first == count_) return low <= 0 && 0 <= high;
    if (--steps_left_ < 0) return true;
    const Term& term = terms_[first];
    Index rest_low = 0;
    Index rest_high = 0;
    Index divisor = term.stride;
    for (int t = first + 1; t < count_; ++t) {
      rest_low += terms_[t].stride * terms_[t].low;
      rest_high += terms_[t].stride * terms_[t].high;
      divisor = std::gcd(divisor, terms_[t].stride);
    }
    if (divide_up(low, divisor) > divide_down(high, divisor)) return false;
    const Index last = smaller(term.high, divide_down(high - rest_low, term.stride));
    for (Index n = larger(term.low, divide_up(low - rest_high, term.stride)); n <= last; ++n) {
      if (may_reach(low - n * term.stride, high - n * term.stride, first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    Index stride, low, high;
  };

  static Index divide_down(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
  static Index divide_up(Index a, Index b) { return -divide_down(-a, b); }

  Term terms_[2 * kMaxRank];  // Largest stride first.
  int count_ = 0;
  int steps_left_ = 1 << 14;
};

}  // namespace

Span span_of(const Plan& plan, const View& view, Slot slot) {
  const auto address = reinterpret_cast<uintptr_t>(view.data);
  Span span{address, address + size_of(view.dtype)};
  for (int d = 0; d < plan.rank; ++d) {
    const Index reach = plan.dims[d].stride[slot] * (plan.dims[d].size - 1);
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

bool output_overlaps_itself(const Plan& plan) {
  // Two equal addresses have an outermost dimension in which their indices differ. It can only be
  // one whose stride does not clear all the dimensions inside it.
  Index inner_reach = 0;
  for (int d = 0; d < plan.rank; ++d) {
    const Dim& dim = plan.dims[d];
    if (std::abs(dim.stride[kOut]) <= inner_reach) {
      Search search;
      search.add(dim.stride[kOut], 1, dim.size - 1);
      for (int inner = 0; inner < d; ++inner) {
        const Index last = plan.dims[inner].size - 1;
        search.add(plan.dims[inner].stride[kOut], -last, last);
      }
      if (search.may_reach(0, 0)) return true;
    }
    inner_reach += std::abs(dim.stride[kOut]) * (dim.size - 1);
  }
  return false;
}

bool partly_overlaps_output(const Plan& plan, const Views& views, Slot input) {
  const View& out = views[kOut];
  const View& in = views[input];
  if (!span_of(plan, out, kOut).meets(span_of(plan, in, input))) return false;

  bool identical = in.data == out.data && size_of(in.dtype) == size_of(out.dtype);
  for (int d = 0; d < plan.rank; ++d) {
    identical &= plan.dims[d].stride[input] == plan.dims[d].stride[kOut];
  }
  if (identical) return false;

  Search search;
  for (int d = 0; d < plan.rank; ++d) {
    search.add(plan.dims[d].stride[kOut], 0, plan.dims[d].size - 1);
    search.add(-plan.dims[d].stride[input], 0, plan.dims[d].size - 1);
  }
  const auto gap = static_cast<Index>(reinterpret_cast<uintptr_t>(in.data) -
                                      reinterpret_cast<uintptr_t>(out.data));
  return search.may_reach(gap - size_of(out.dtype) + 1, gap + size_of(in.dtype) - 1);
}

}  // namespace lanewise::detail
