// dist's kernel.
#pragma once

#include "kernels/cuda/two_pass.h"
#include "kernels/functors/norm.h"

namespace lanewise::detail::gpu {

class NormThread : public TwoPassThread {
 public:
  using TwoPassThread::TwoPassThread;
  using Shared = BlockTotals<NormTotal>;

  LANEWISE_THREAD bool step(uint64_t phase, Shared& shared) const {
    const bool is_last = launch_.job == Pass::norm_total;
    with_norm<SharedPower>(launch_.p, [&](auto norm) {
      const auto join = [norm](NormTotal a, NormTotal b) { return norm.join(a, b); };
      if (phase == 0) shared.values[thread_] = is_last ? join_totals(norm) : join_terms(norm);
      if (phase == 1) shared.gather(thread_, join);
      if (phase != 2 || thread_ != 0) return;
      const NormTotal total = shared.before(kThreads, {decltype(norm)::kEmpty, 1}, join);
      if (!is_last) return write(total_of<NormTotal>(block_), total);
      uint64_t word[] = {bits_of(norm.finish(total))};
      convert_along(launch_.out.path, word);
      const uint64_t at[] = {0};
      deliver(launch_.out, at, word, 0);
    });
    return phase < 2;
  }

 private:
  // One copy of pow's code, out of line.
  struct SharedPower {
    LANEWISE_THREAD double operator()(double x, double y) const { return evaluate(Power{}, x, y); }
  };

  template <class N>
  LANEWISE_THREAD NormTotal join_terms(const N& norm) const {
    NormTotal total{N::kEmpty, 1};
    for (uint64_t chunk = begin_; chunk < end_; chunk += Positions<4>::kChunk) {
      const Positions<4> mine(chunk + thread_, kThreads, end_);
      uint64_t a[4];
      uint64_t b[4];
      fetch(launch_.in[0], mine.at, a);
      fetch(launch_.in[1], mine.at, b);
      convert_along(launch_.in[0].path, a);
      convert_along(launch_.in[1].path, b);
      LANEWISE_UNROLLED
      for (int k = 0; k < 4; ++k) {
        const double distance = launch_.dtype == DType::float32 ? between<float>(a[k], b[k])
                                                                : between<double>(a[k], b[k]);
        if (k <= mine.last) total = norm.with_distance(total, distance);
      }
    }
    return total;
  }

  template <class T>
  LANEWISE_THREAD static double between(uint64_t a, uint64_t b) {
    return AbsoluteDifference{}(from_word<T>(a), from_word<T>(b));
  }

  template <class N>
  LANEWISE_THREAD NormTotal join_totals(const N& norm) const {
    NormTotal total{N::kEmpty, 1};
    for (unsigned block = thread_; block < launch_.total_count; block += kThreads) {
      total = norm.join(total, read<NormTotal>(total_of<NormTotal>(block)));
    }
    return total;
  }
};

}  // namespace lanewise::detail::gpu
