// The kernels for what is not a real function of elements: dist, masked_scatter, and complex calls
// that no vector kernel takes.
//
// A thread's work is a series of phases, with a barrier after each. step() runs one, and returns
// whether there are more, which is the same for the whole block.
//
// dist and masked_scatter take two launches. The first leaves a total for each block in scratch
// memory, and the second joins those in a fixed order, so the result is the same on every run.
#pragma once

#include "kernels/cuda/evaluate.h"
#include "kernels/cuda/tensor.h"
#include "kernels/math/norm.h"

namespace lanewise::detail::gpu {

constexpr unsigned kMostTotals = 1024;
constexpr size_t kScratchBytes = kMostTotals * sizeof(uint64_t);

enum class Job : uint8_t { complex, norm_terms, norm_total, mask_counts, scatter };

struct PhasedLaunch {
  Job job;
  unsigned blocks;
  int row;
  DType dtype;  // That it computes in.
  bool reduces;
  AnyFunctor functor;
  double p;
  uint64_t count;
  uint64_t span;  // The positions that one block takes, a whole number of chunks.
  uint64_t source_count;
  unsigned total_count;
  char* totals;
  StridedTensor out, in[kMaxOperands];
};

// A thread's positions in a chunk of its block's span. Those past the end stand for the last one.
template <int kCount>
struct Positions {
  static constexpr uint64_t kChunk = uint64_t{kThreads} * kCount;

  LANEWISE_THREAD Positions(uint64_t first, unsigned step, uint64_t count) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      const uint64_t position = first + uint64_t{step} * k;
      at[k] = smaller(position, count - 1);
      last += position < count ? 1 : 0;
    }
  }

  uint64_t at[kCount];
  int last = -1;  // That exists.
};

constexpr uint64_t kSpanUnit = Positions<4>::kChunk;

class PhasedThread {
 public:
  LANEWISE_THREAD PhasedThread(const PhasedLaunch& launch, unsigned block, unsigned thread)
      : launch_(launch),
        block_(block),
        thread_(thread),
        begin_(block * launch.span),
        end_(smaller(begin_ + launch.span, launch.count)) {}

 protected:
  template <class T>
  LANEWISE_THREAD char* total_of(unsigned block) const {
    return launch_.totals + block * sizeof(T);
  }

  const PhasedLaunch& launch_;
  unsigned block_, thread_;
  uint64_t begin_, end_;
};

// Joins a value from each thread of a block, in three phases: fill `values`, gather, and read.
template <class T>
struct BlockTotals {
  static constexpr unsigned kGroup = 16;

  template <class Join>
  LANEWISE_THREAD void gather(unsigned thread, const Join& join) {
    if (thread >= kThreads / kGroup) return;
    T total = values[thread * kGroup];
    for (unsigned i = 1; i < kGroup; ++i) total = join(total, values[thread * kGroup + i]);
    groups[thread] = total;
  }

  // `total` joined with the values of all the threads before this one, which may be kThreads.
  template <class Join>
  LANEWISE_THREAD T before(unsigned thread, T total, const Join& join) const {
    for (unsigned g = 0; g < thread / kGroup; ++g) total = join(total, groups[g]);
    for (unsigned i = thread / kGroup * kGroup; i < thread; ++i) total = join(total, values[i]);
    return total;
  }

  T values[kThreads];
  T groups[kThreads / kGroup];
};

class NormThread : public PhasedThread {
 public:
  using PhasedThread::PhasedThread;
  using Shared = BlockTotals<double>;

  LANEWISE_THREAD bool step(uint64_t phase, Shared& shared) const {
    const bool is_last = launch_.job == Job::norm_total;
    with_norm(launch_.p, [&](auto norm) {
      const auto join = [](double a, double b) { return decltype(norm)::join(a, b); };
      if (phase == 0) shared.values[thread_] = is_last ? join_totals(norm) : join_terms(norm);
      if (phase == 1) shared.gather(thread_, join);
      if (phase != 2 || thread_ != 0) return;
      const double total = shared.before(kThreads, decltype(norm)::kEmpty, join);
      if (!is_last) return write(total_of<double>(block_), total);
      uint64_t word[] = {bits_of(norm.finish(total))};
      convert_along(launch_.out.path, word);
      const uint64_t at[] = {0};
      deliver(launch_.out, at, word, 0);
    });
    return phase < 2;
  }

 private:
  template <class N>
  LANEWISE_THREAD double join_terms(const N& norm) const {
    double total = N::kEmpty;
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
        if (k <= mine.last) total = N::join(total, term_of(norm, distance));
      }
    }
    return total;
  }

  template <class T>
  LANEWISE_THREAD static double between(uint64_t a, uint64_t b) {
    return AbsoluteDifference{}(from_word<T>(a), from_word<T>(b));
  }

  template <NormKind kKind>
  LANEWISE_THREAD static double term_of(Norm<kKind> norm, double distance) {
    if constexpr (kKind == NormKind::general) return evaluate(Power{}, distance, norm.p);
    return norm.term(distance);
  }

  template <class N>
  LANEWISE_THREAD double join_totals(const N& /*norm*/) const {
    double total = N::kEmpty;
    for (unsigned block = thread_; block < launch_.total_count; block += kThreads) {
      total = N::join(total, read<double>(total_of<double>(block)));
    }
    return total;
  }
};

// Its inputs are the mask, self and the source. The first three phases count the trues: those of
// the block's own span, or in the second launch those before it. Each further three do one chunk.
class ScatterThread : public PhasedThread {
 public:
  using PhasedThread::PhasedThread;
  using Shared = BlockTotals<uint64_t>;

  LANEWISE_THREAD bool step(uint64_t phase, Shared& shared) {
    const auto add = [](uint64_t a, uint64_t b) { return a + b; };
    const bool scatters = launch_.job == Job::scatter;
    const bool is_first = phase < 3;
    if (phase % 3 == 0) {
      shared.values[thread_] = !is_first  ? read_mask(begin_)
                               : scatters ? count_earlier()
                                          : count_own();
      return true;
    }
    if (phase % 3 == 1) {
      shared.gather(thread_, add);
      return true;
    }
    if (!is_first) {
      move_chunk(shared.before(thread_, taken_, add));
      begin_ += kChunk;
    }
    taken_ = shared.before(kThreads, taken_, add);
    if (!scatters && thread_ == 0) write(total_of<uint64_t>(block_), taken_);
    return scatters && begin_ < end_;
  }

 private:
  static constexpr int kCount = 4;
  static constexpr uint64_t kChunk = Positions<kCount>::kChunk;

  LANEWISE_THREAD Positions<kCount> positions(uint64_t chunk) const {
    return {chunk + uint64_t{thread_} * kCount, 1, end_};
  }

  // Returns how many are true.
  LANEWISE_THREAD uint64_t read_mask(uint64_t chunk) {
    const Positions<kCount> mine = positions(chunk);
    uint32_t bytes[kCount];
    fetch(launch_.in[0], mine.at, bytes);
    unsigned count = 0;
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      takes_[k] = bytes[k] != 0 && k <= mine.last;
      count += takes_[k] ? 1 : 0;
    }
    return count;
  }

  LANEWISE_THREAD uint64_t count_own() {
    uint64_t count = 0;
    for (uint64_t chunk = begin_; chunk < end_; chunk += kChunk) count += read_mask(chunk);
    return count;
  }

  LANEWISE_THREAD uint64_t count_earlier() const {
    uint64_t count = 0;
    for (unsigned block = thread_; block < block_; block += kThreads) {
      count += read<uint64_t>(total_of<uint64_t>(block));
    }
    return count;
  }

  LANEWISE_THREAD void move_chunk(uint64_t next) const {
    const Positions<kCount> mine = positions(begin_);
    if (mine.last < 0) return;
    uint64_t words[kCount];
    fetch(launch_.in[1], mine.at, words);
    if (next < launch_.source_count) {
      uint64_t at[kCount];
      uint64_t fresh[kCount];
      bool exists[kCount];
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) {
        at[k] = smaller(next, launch_.source_count - 1);
        exists[k] = takes_[k] && at[k] == next;
        next += takes_[k] ? 1 : 0;
      }
      fetch(launch_.in[2], at, fresh);
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) words[k] = exists[k] ? fresh[k] : words[k];
    }
    deliver(launch_.out, mine.at, words, mine.last);
  }

  uint64_t taken_ = 0;  // From the source, before the current chunk.
  bool takes_[kCount] = {};
};

class ComplexThread : public PhasedThread {
 public:
  using PhasedThread::PhasedThread;
  struct Shared {};

  LANEWISE_THREAD bool step(uint64_t /*phase*/, Shared& /*shared*/) const {
    unsigned round = 0;
    for (uint64_t position = begin_ + thread_; position < end_; position += kThreads) {
      // See Note [The verdict].
      if (launch_.reduces && round++ % kChunksPerLook == 0 && is_refuted(launch_.out.data)) break;
      const uint64_t at[] = {position};
      Parts in[kMaxOperands];
      LANEWISE_UNROLLED
      for (int i = 0; i < kMaxOperands; ++i) in[i] = read_parts(launch_.in[i], at);
      Parts result = launch_.dtype == DType::complex64 ? compute<float>(in) : compute<double>(in);
      if (launch_.reduces) {
        if (result.words[0] == 0) refute(launch_.out.data);
        continue;
      }
      convert_along(launch_.out.path, result.words);
      LANEWISE_ROLLED
      for (int part = 0; part < launch_.out.parts; ++part) {
        const uint64_t word[] = {part == 0 ? result.words[0] : result.words[1]};
        deliver(launch_.out, at, word, 0, part);
      }
    }
    return false;
  }

 private:
  struct Parts {
    uint64_t words[2];
  };

  LANEWISE_THREAD static Parts read_parts(const StridedTensor& in, const uint64_t (&at)[1]) {
    uint64_t re[1];
    uint64_t im[1];
    fetch(in, at, re, 0);
    fetch(in, at, im, 1);
    Parts parts{{re[0], im[0]}};
    convert_along(in.path, parts.words);
    return parts;
  }

  template <class T>
  LANEWISE_THREAD Parts compute(const Parts (&in)[kMaxOperands]) const {
    const auto number = [&in](int i) {
      return Complex<T>{from_word<T>(in[i].words[0]), from_word<T>(in[i].words[1])};
    };
    Parts parts{};
    with_index<kRowCount>(launch_.row, [&](auto row) {
      constexpr int kRow = decltype(row)::value;
      using F = FunctorOf<kRow>;
      if constexpr (kRows[kRow].has_loop(kRealDTypeCount) && first_row_like<kRow>() == kRow) {
        const auto result =
            evaluate_first(launch_.functor.as<F>(), number(0), number(1), number(2));
        if constexpr (kGivesBool<F>) {
          parts = {{result, 0}};
        } else {
          parts = {{bits_of(result.re), bits_of(result.im)}};
        }
      }
    });
    return parts;
  }
};

template <class T>
struct PhasedKernel {
  using Thread = T;
};

template <class Body>
void with_phased_kernel(const PhasedLaunch& launch, const Body& body) {
  if (launch.job == Job::complex) return body(PhasedKernel<ComplexThread>());
  if (launch.job <= Job::norm_total) return body(PhasedKernel<NormThread>());
  body(PhasedKernel<ScatterThread>());
}

}  // namespace lanewise::detail::gpu
