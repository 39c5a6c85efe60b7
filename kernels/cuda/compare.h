// compare's kernels, in phases as two_pass.h describes. The first launch leaves a tally for each
// block, and the second joins those and writes the report. Nothing needs an atomic.
#pragma once

#include "kernels/compare_plan.h"
#include "kernels/cuda/two_pass.h"

namespace lanewise::detail::gpu {

enum class Stage : uint8_t { reals, complex_numbers, tallies };

struct CompareLaunch {
  Stage stage;
  unsigned blocks;
  unsigned tally_count;
  int signature;
  uint64_t span;   // The elements that one block takes.
  Tally* tallies;  // With room for one more, which is the total.
  lanewise_report* report;
  StridedTensor in[2];
  OffsetFormula positions;
  Divider by_size[Places::kAxes];
  Subject subject;
  alignas(double) char host_element[sizeof(Complex<double>)];  // Of an input on the host.
  int rank;
  Dim dims[kMaxRank];
};

template <Stage kStage>
class CompareThread {
 public:
  // A thread's places are indexed at run time, so they stay here. Its amounts are in registers
  // until those have been joined.
  union Shared {
    Places places[kThreads];
    Amounts amounts[kThreads];
  };

  LANEWISE_THREAD CompareThread(const CompareLaunch& launch, unsigned block, unsigned thread)
      : launch_(launch), block_(block), thread_(thread) {}

  // Twice over: fill the array, halve it until one is left, and write that.
  LANEWISE_THREAD bool step(uint64_t phase, Shared& shared) {
    constexpr unsigned kWrite = kLogThreads + 1;
    const bool is_for_places = phase <= kWrite;
    const unsigned level = is_for_places ? phase : phase - kWrite - 1;
    const unsigned half = kThreads >> level;
    Tally& total = launch_.tallies[kStage == Stage::tallies ? launch_.tally_count : block_];
    if (phase == 0) {
      shared.places[thread_].clear();
      gather(shared.places[thread_]);
    } else if (level == 0) {
      shared.amounts[thread_] = amounts_;
    } else if (thread_ < half && is_for_places) {
      shared.places[thread_].join(shared.places[thread_ + half]);
    } else if (thread_ < half) {
      shared.amounts[thread_].join(shared.amounts[thread_ + half]);
    } else if (thread_ == 0 && is_for_places) {
      total.places = shared.places[0];
    } else if (thread_ == 0 && kStage == Stage::tallies) {
      write_report(launch_.subject, launch_.dims, launch_.rank, shared.amounts[0], total.places,
                   *launch_.report, launch_.host_element);
    } else if (thread_ == 0) {
      total.amounts = shared.amounts[0];
    }
    return is_for_places || level < kWrite;
  }

 private:
  static constexpr int kParts = kStage == Stage::complex_numbers ? 2 : 1;
  static constexpr int kCount = 4 / kParts;
  using Words = uint64_t[kParts][kCount];

  LANEWISE_THREAD void gather(Places& places) {
    if constexpr (kStage == Stage::tallies) {
      for (unsigned block = thread_; block < launch_.tally_count; block += kThreads) {
        amounts_.join(launch_.tallies[block].amounts);
        places.join(launch_.tallies[block].places);
      }
    } else {
      const uint64_t begin = block_ * launch_.span;
      const uint64_t end = smaller<uint64_t>(begin + launch_.span, launch_.subject.count);
      for (uint64_t chunk = begin; chunk < end; chunk += Positions<kCount>::kChunk) {
        take_chunk(chunk + thread_, end, places);
      }
    }
  }

  LANEWISE_THREAD void take_chunk(uint64_t first, uint64_t end, Places& places) {
    const Positions<kCount> mine(first, kThreads, end);
    Words a;
    Words b;
    LANEWISE_UNROLLED
    for (int part = 0; part < kParts; ++part) {
      fetch(launch_.in[0], mine.at, a[part], part);
      fetch(launch_.in[1], mine.at, b[part], part);
    }
    LANEWISE_UNROLLED
    for (int part = 0; part < kParts; ++part) {
      convert_along(launch_.in[0].path, a[part]);
      convert_along(launch_.in[1].path, b[part]);
    }
    // The code for one pair is long, so the words move past it.
    LANEWISE_ROLLED
    for (int k = 0; k <= mine.last; ++k) {
      take_pair(a, b, first + uint64_t{kThreads} * k, places);
      LANEWISE_UNROLLED
      for (int i = kParts; i < kParts * kCount; ++i) {
        a[i % kParts][i / kParts - 1] = a[i % kParts][i / kParts];
        b[i % kParts][i / kParts - 1] = b[i % kParts][i / kParts];
      }
    }
  }

  template <class T>
  LANEWISE_THREAD static T first_of(const Words& words) {
    if constexpr (kIsComplex<T>) {
      using Part = typename T::Part;
      return {from_word<Part>(words[0][0]), from_word<Part>(words[1][0])};
    } else {
      return from_word<T>(words[0][0]);
    }
  }

  template <class A, class B>
  LANEWISE_THREAD static Difference between(const Criterion& criterion, A a, B b) {
    if constexpr (std::is_same_v<A, float>) {
      if (criterion.is_usual_for<A>()) return criterion.between<true>(a, b);
    }
    return criterion.between(a, b);
  }

  LANEWISE_THREAD void take_pair(const Words& a, const Words& b, uint64_t step, Places& places) {
    const Subject& subject = launch_.subject;
    Difference d{};
    bool are_equal = true;
    with_index<kSignatureCount>(launch_.signature, [&](auto index) {
      constexpr Signature kTypes = signature_at(decltype(index)::value);
      if constexpr (selected::compares(decltype(index)::value) &&
                    is_complex(kTypes.left) == (kParts == 2)) {
        const auto x = first_of<Stored<kTypes.left>>(a);
        const auto y = first_of<Stored<kTypes.right>>(b);
        are_equal = Equal{}(x, y);
        if (!are_equal) d = between(subject.criterion, x, y);
      }
    });
    if (are_equal) return;

    const uint64_t at[] = {step};
    uint64_t position[1];
    launch_.positions.locate(at, position);
    amounts_.add(subject.criterion, d, static_cast<Index>(position[0]));
    if (d.flaw == 0) return;
    places.note_position(static_cast<Index>(position[0]));
    subject.for_each_axis([&](int axis, int dimension) {
      const uint64_t outer = launch_.by_size[axis].divide(position[0]);
      places.note_index(axis, static_cast<Index>(position[0] - outer * subject.sizes[dimension]));
      position[0] = outer;
    });
  }

  const CompareLaunch& launch_;
  unsigned block_, thread_;
  Amounts amounts_{};
};

}  // namespace lanewise::detail::gpu
