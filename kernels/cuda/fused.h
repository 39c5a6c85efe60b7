// The fused kernel: each thread runs the launch's instructions on a few elements.
//
// A thread has its own cells of each holder in shared memory, so nothing needs a barrier. The whole
// grid takes the same branches, and each is paid once for all of a thread's elements.
#pragma once

#include "kernels/cuda/fused_launch.h"
#include "kernels/cuda/jump.h"

namespace lanewise::detail::gpu {

// A warp that only ever stops as one keeps what its threads have in common in its own registers.
LANEWISE_THREAD bool in_any_lane(bool holds) {
#ifdef __CUDA_ARCH__
  return __any_sync(~0U, holds) != 0;
#else
  return holds;
#endif
}

// Pins the work for a value, and for what follows from it, to this side of a branch. nvcc would
// move much of it into the decoding of every instruction.
LANEWISE_THREAD uint32_t computed_here(uint32_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

// One thread's part of one chunk.
template <class Word>
class FusedThread {
 public:
  LANEWISE_THREAD static void run(const FusedLaunch& launch, unsigned block, unsigned thread,
                                  char* shared) {
    const auto count = static_cast<Word>(launch.count);
    const Word stride = static_cast<Word>(launch.blocks) * kChunk;
    unsigned round = 0;
    for (Word start = static_cast<Word>(launch.first) + block * kChunk; start < count;
         start += stride) {
      // See Note [The verdict].
      char* const verdict = launch.entry<FusedTensor>(0).elements.data;
      if (launch.reduces && round++ % kChunksPerLook == 0 && in_any_lane(is_refuted(verdict)))
        return;
      FusedThread self(launch, start, thread, shared);
      self.interpret();
      if (!launch.reduces) {
        self.write_outputs();
      } else if (in_any_lane(!self.are_all_true())) {
        return refute(verdict);
      }
    }
  }

 private:
  static constexpr int kRun = kLanes<Word>;
  static constexpr int kCount = kRuns * kRun;
  static constexpr Word kRunStep = Word{kThreads} * kRun;
  static constexpr Word kChunk = kRuns * kRunStep;
  static constexpr int kCodeCount = kCompute + kCases<Word>.count;
  static_assert(kCodeCount <= kStop);

  using Register = Word[kCount];

  template <int kDType>
  struct Element {
    static constexpr DType kHeldAs = computed_as(static_cast<DType>(kDType), sizeof(Word));
    using T = Stored<static_cast<DType>(kDType)>;
    using Held = Stored<kHeldAs>;
    static constexpr bool kFits = sizeof(T) <= sizeof(Word);

    LANEWISE_THREAD static Word held(T value) { return bits_of(static_cast<Held>(widen(value))); }
    LANEWISE_THREAD static T stored(Word word) { return narrow<T>(from_word<Held>(word)); }
  };

  LANEWISE_THREAD FusedThread(const FusedLaunch& launch, Word start, unsigned thread, char* shared)
      : launch_(launch),
        shared_(shared),
        start_(start),
        thread_(computed_here(thread)),
        is_whole_(start + kChunk <= static_cast<Word>(launch.count)) {}

  LANEWISE_THREAD void interpret() {
    // In a chunk that is not whole, a run may pass the end.
    const int least = computed_here(is_whole_ ? kReadRuns : kGather);
    const Instruction* at = &launch_.entry<Instruction>(launch_.code);
    auto next = read<uint32_t>(reinterpret_cast<const char*>(at));
    for (bool goes_on = true; goes_on;) {
      const uint32_t word = next;
      next = computed_here(read<uint32_t>(reinterpret_cast<const char*>(++at)));
      goes_on = jump_to<kCodeCount>(
          larger<int>(bit_cast<Instruction>(word).code(), least), [&](auto code) {
            execute<decltype(code)::value>(bit_cast<Instruction>(computed_here(word)));
          });
    }
  }

  template <int kCode>
  LANEWISE_THREAD void execute([[maybe_unused]] Instruction op) {
    [[maybe_unused]] Register& first = registers_[0];
    if constexpr (kCode < kGather) {
      using E = Element<kCode / kMaxOperands>;
      if constexpr (E::kFits)
        read_runs<E>(launch_.entry<FusedTensor>(op.operand()), registers_[kCode % kMaxOperands]);
    } else if constexpr (kCode == kGather) {
      gather(launch_.entry<FusedTensor>(op.operand()), op.target());
    } else if constexpr (kCode < kRecall) {
      LANEWISE_UNROLLED
      for (Word& word : registers_[kCode - kNumber]) word = launch_.entry<Word>(op.operand());
    } else if constexpr (kCode < kCopy) {
      recall(op.operand(), registers_[kCode - kRecall]);
    } else if constexpr (kCode < kConvert) {
      copy(first, registers_[kCode - kCopy]);
    } else if constexpr (kCode == kConvert) {
      convert(launch_.entry<CastSteps>(op.operand()), op.target());
    } else if constexpr (kCode == kHold) {
      hold(op.operand());
    } else if constexpr (kCode <= kRoundToBFloat16) {
      using T = std::conditional_t<kCode == kRoundToHalf, Half, BFloat16>;
      LANEWISE_UNROLLED
      for (Word& word : first) {
        const auto value = from_word<float>(word);
        const float rounded = quick_widen(quick_narrow<T>(value));
        word = bits_of(kCode == kRoundToHalf ? with_sign_restored(rounded, value) : rounded);
      }
    } else if constexpr (kCode <= kSquare) {
      using F = std::conditional_t<kCode == kAddNumber, Add, Multiply>;
      LANEWISE_UNROLLED
      for (Word& word : first) {
        const Word other = kCode == kSquare ? word : launch_.entry<Word>(op.operand());
        word = bits_of(F{}(from_word<float>(word), from_word<float>(other)));
      }
    } else if constexpr (kCode >= kCompute) {
      constexpr int kSignature = kCases<Word>.signatures[kCode - kCompute];
      constexpr int kRow = kCases<Word>.rows[kCode - kCompute];
      using F = FunctorOf<kRow>;
      compute_case<kSignature, kRow>(launch_.entry<F>(op.operand()), first, registers_[1],
                                     registers_[2]);
      // Nothing reads the others again, but unless they are cleared a long op has to keep them.
      using T = Stored<signature_at(kSignature).left>;
      if constexpr (F::kIsCostly || F::template kHasFastPath<T, T> || kDividesIntegers<F>) {
        copy({}, registers_[1]);
        copy({}, registers_[2]);
      }
    }
  }

  LANEWISE_THREAD static void copy(const Register& from, Register& to) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) to[k] = from[k];
  }

  // The long instructions work on a copy, so that their code is not repeated for each register.
  LANEWISE_THREAD void put(const Register& words, int target) {
    LANEWISE_UNROLLED
    for (int r = 0; r < kMaxOperands; ++r) {
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) registers_[r][k] = r == target ? words[k] : registers_[r][k];
    }
  }

  LANEWISE_THREAD void convert(const CastSteps& path, int target) {
    Register words;
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      const Word first = registers_[0][k], second = registers_[1][k], third = registers_[2][k];
      words[k] = target == 0 ? first : target == 1 ? second : third;
    }
    convert_along(path, words);
    put(words, target);
  }

  LANEWISE_THREAD void gather(const FusedTensor& in, int target) {
    Register words;
    // Both runs at once would take the registers of one more block.
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) {
      Word run[kRun];
      fetch(in.elements, Positions(*this, r).at, run);
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kRun; ++lane) words[r * kRun + lane] = run[lane];
    }
    widen_to_kind(in.dtype, words);
    put(words, target);
  }

  // Of a run. Those past the end stand for the last one, so that loads need no guard.
  struct Positions {
    LANEWISE_THREAD Positions(const FusedThread& thread, int r) {
      const auto count = static_cast<Word>(thread.launch_.count);
      const Word first = thread.start_of_run(r);
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kRun; ++lane) {
        at[lane] = smaller(first + lane, count - 1);
        last += first + lane < count ? 1 : 0;
      }
    }

    Word at[kRun];
    int last = -1;  // That exists.
  };

  LANEWISE_THREAD Word start_of_run(int r) const {
    return start_ + computed_here(thread_) * kRun + r * kRunStep;
  }

  LANEWISE_THREAD void locate_runs(const FusedTensor& tensor, int size,
                                   char* (&runs)[kRuns]) const {
    Word at[kRuns];
    Word offsets[kRuns];
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) at[r] = start_of_run(r);
    tensor.elements.formula.locate(at, offsets);
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) runs[r] = element_at(tensor.elements.data, offsets[r], size);
  }

  template <class E>
  LANEWISE_THREAD void read_runs(const FusedTensor& in, Register& words) const {
    using T = typename E::T;
    char* runs[kRuns];
    locate_runs(in, sizeof(T), runs);
    if (in.repeats) {
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) words[k] = E::held(read<T>(runs[k / kRun]));
      return;
    }
    Pack packs[kRuns];
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) {
      packs[r].template read_start<kRun * sizeof(T)>(runs[r]);
      if constexpr (sizeof(T) == 8) packs[r].keep_whole();
    }
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) words[k] = E::held(packs[k / kRun].template get<T>(k % kRun));
  }

  template <class T, class Convert>
  LANEWISE_THREAD void write_run(int r, char* to, const Convert& convert) const {
    Pack pack;
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kRun; ++lane)
      pack.set<T>(lane, convert(registers_[0][r * kRun + lane]));
    pack.write_start<kRun * sizeof(T)>(to);
  }

  LANEWISE_THREAD char* cell(unsigned holder, unsigned r) const {
    const unsigned offset = holder * kHolderBytes + (r * kThreads + thread_) * kPackBytes;
    return shared_ + offset;
  }

  LANEWISE_THREAD void hold(unsigned holder) const {
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r)
      write_run<Word>(r, cell(holder, r), [](Word word) { return word; });
  }

  LANEWISE_THREAD void recall(unsigned holder, Register& words) const {
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) {
      Pack pack;
      pack.read_start<kPackBytes>(cell(holder, r));
      pack.keep_whole();
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kRun; ++lane) words[r * kRun + lane] = pack.get<Word>(lane);
    }
  }

  LANEWISE_THREAD void write_outputs() {
    LANEWISE_ROLLED
    for (int output = 0; output < launch_.output_count; ++output) {
      if (output > 0) recall(launch_.output_holders[output], registers_[0]);
      write_out(launch_.entry<FusedTensor>(launch_.output_tensors[output]));
    }
  }

  // It also rounds or wraps the last result.
  LANEWISE_THREAD void write_out(const FusedTensor& out) {
    const bool has_runs = is_whole_ && out.is_packed;
    jump_to<kRealDTypeCount>(static_cast<int>(out.dtype), [&](auto dtype) {
      using E = Element<decltype(dtype)::value>;
      if constexpr (E::kFits) {
        if (has_runs) return write_runs<E>(out);
        LANEWISE_UNROLLED
        for (Word& word : registers_[0]) word = bits_of(E::stored(word));
      }
    });
    if (has_runs) return;
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r) {
      Word run[kRun];
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kRun; ++lane) run[lane] = registers_[0][r * kRun + lane];
      const Positions mine(*this, r);
      deliver(out.elements, mine.at, run, mine.last);
    }
  }

  template <class E>
  LANEWISE_THREAD void write_runs(const FusedTensor& out) const {
    using T = typename E::T;
    char* runs[kRuns];
    locate_runs(out, sizeof(T), runs);
    LANEWISE_UNROLLED
    for (int r = 0; r < kRuns; ++r)
      write_run<T>(r, runs[r], [](Word word) { return E::stored(word); });
  }

  LANEWISE_THREAD bool are_all_true() const {
    bool holds = true;
    LANEWISE_UNROLLED
    for (const Word word : registers_[0]) holds &= word != 0;
    return holds;
  }

  const FusedLaunch& launch_;
  char* shared_;
  Word start_;
  unsigned thread_;
  bool is_whole_;
  Register registers_[kMaxOperands] = {};
};

}  // namespace lanewise::detail::gpu
