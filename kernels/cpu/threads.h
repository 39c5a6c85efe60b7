// How work is cut up for the host's threads.
#pragma once

#include "detail/context.h"
#include "kernels/core/bits.h"

namespace lanewise::detail {

// Work whose pieces depend on each other is cut into at most this many, whatever the threads, so
// that its result does not depend on them.
constexpr Index kMaxShares = 64;

// A thread is worth starting for this many elements.
constexpr Index kGrain = 32768;

// Where a share begins when `count` things are cut into `shares`.
constexpr Index start_of_share(Index share, Index shares, Index count) {
  return count / shares * share + smaller(share, count % shares);
}

// Calls `body` with disjoint ranges that cover [0, count), on the host's threads if it pays.
template <class Body>
void in_parallel(const Context& context, Index count, Index grain, const Body& body) {
  if (context.parallel_for == nullptr || count <= grain) return body(0, count);
  const Task task = [](int64_t begin, int64_t end, void* argument) {
    if (begin == end) return;
    (*static_cast<const Body*>(argument))(static_cast<Index>(begin), static_cast<Index>(end));
  };
  context.parallel_for(context.pool, count, grain, task, const_cast<Body*>(&body));
}

}  // namespace lanewise::detail
