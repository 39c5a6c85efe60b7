// The vector kernels: one for each op and dtype, with 128-bit loads and stores.
//
// A thread computes packs of 16 bytes. It issues the loads of all its packs before it uses any,
// because bandwidth comes from the bytes that are in flight. How each input reaches its packs is
// decided at run time, by branches that the whole grid takes alike, so that layouts and mixes of
// dtypes cost no further kernels.
#pragma once

#include "kernels/cuda/evaluate.h"
#include "kernels/cuda/locator.h"

namespace lanewise::detail::gpu {

constexpr int kPackBytes = 16;
constexpr int kPacks = 2;  // For each thread, a block's worth of packs apart.

enum class Reach : uint8_t {
  constant,  // A value from the host.
  packed,    // A pack's elements are contiguous and aligned: one load.
  repeated,  // They are all one element, as in a broadcast column.
  gathered,  // A load for each, as in a short row. It has the kernel's dtype and narrow offsets.
  wide,      // One float32 beside 16-bit floats; from the host if there is no data.
};

struct VectorInput {
  const char* data;
  uint64_t value;  // A constant's bits, repeated to fill it.
  Reach reach;
  bool converts;
  DType dtype;  // No wider than the kernel's.
  int size;
  Locator locator;
};

// A chunk is one block's work at a time. The elements that fill no pack are the last chunk, where
// each has a thread.
struct VectorLaunch {
  int row;
  DType dtype;
  unsigned blocks;
  uint64_t count;
  uint64_t packed_count;  // The elements in whole packs.
  uint64_t packed_chunks, chunks;
  AnyFunctor functor;
  char* out;
  Locator out_locator;
  VectorInput left, right;
};

template <int kBytes>
struct alignas(kBytes) Words {
  uint32_t at[kBytes / 4];
};

// Elements of T in registers. A narrower dtype fills only the start of it.
class Pack {
 public:
  template <class T>
  LANEWISE_THREAD T get(Index lane) const {
    if constexpr (sizeof(T) == 8) {
      return bit_cast<T>(words_[2 * lane] | static_cast<uint64_t>(words_[2 * lane + 1]) << 32);
    } else {
      const Index byte = lane * kSizeOf<T>;
      return bit_cast<T>(static_cast<Bits<T>>(words_[byte / 4] >> byte % 4 * 8));
    }
  }

  // The lane holds 0 so far.
  template <class T>
  LANEWISE_THREAD void set(Index lane, T value) {
    if constexpr (sizeof(T) == 8) {
      words_[2 * lane] = static_cast<uint32_t>(bits_of(value));
      words_[2 * lane + 1] = static_cast<uint32_t>(bits_of(value) >> 32);
    } else {
      const Index byte = lane * kSizeOf<T>;
      words_[byte / 4] |= static_cast<uint32_t>(bits_of(value)) << byte % 4 * 8;
    }
  }

  template <class T>
  LANEWISE_THREAD static Pack filled_with(T value) {
    Pack pack;
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kPackBytes / kSizeOf<T>; ++lane) pack.set(lane, value);
    return pack;
  }

  template <int kBytes>
  LANEWISE_THREAD void read_start(const char* from) {
    if constexpr (kBytes < 4) {
      words_[0] = read<UnsignedOfSize<kBytes>>(from);
    } else {
      const auto words = read<Words<kBytes>>(from);
      LANEWISE_UNROLLED
      for (int w = 0; w < kBytes / 4; ++w) words_[w] = words.at[w];
    }
  }

  template <int kBytes>
  LANEWISE_THREAD void write_start(char* to) const {
    if constexpr (kBytes < 4) {
      write(to, get<UnsignedOfSize<kBytes>>(0));
    } else {
      Words<kBytes> words;
      LANEWISE_UNROLLED
      for (int w = 0; w < kBytes / 4; ++w) words.at[w] = words_[w];
      write(to, words);
    }
  }

 private:
  uint32_t words_[kPackBytes / 4] = {};
};

template <class T>
constexpr int kLanes = kPackBytes / sizeof(T);

// Where a thread's packs start. One that lies past the end is moved back onto the last, so that
// loads need no guard, and is not written.
struct Share {
  uint64_t at[kPacks];
  bool exists[kPacks];
  bool is_tail;  // Then a pack stands for its first element alone.
};

template <int kPackLanes>
LANEWISE_THREAD Share share_of(const VectorLaunch& launch, uint64_t chunk, unsigned thread) {
  Share share;
  share.is_tail = chunk == launch.packed_chunks;
  const unsigned lanes = share.is_tail ? 1 : kPackLanes;
  const uint64_t first =
      share.is_tail ? launch.packed_count : chunk * (uint64_t{kThreads} * kPacks * kPackLanes);
  const uint64_t last = (share.is_tail ? launch.count : launch.packed_count) - lanes;
  LANEWISE_UNROLLED
  for (int p = 0; p < kPacks; ++p) {
    const unsigned within = (p * kThreads + thread) * lanes;
    share.exists[p] = first + within <= last;
    share.at[p] = share.exists[p] ? first + within : last;
  }
  return share;
}

// One input of a kernel over T.
template <class T>
class Packs {
 public:
  // Only issues the loads.
  LANEWISE_THREAD Packs(const VectorInput& in, const Share& share) {
    if (in.reach == Reach::packed || in.reach == Reach::repeated ||
        (in.reach == Reach::gathered && share.is_tail)) {
      read_runs(in, share);
    } else if (in.reach == Reach::gathered) {
      LANEWISE_UNROLLED
      for (int p = 0; p < kPacks; ++p) packs_[p] = gather(in, static_cast<uint32_t>(share.at[p]));
    } else if (kIs16BitFloat<T> && in.data != nullptr) {
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack.read_start<sizeof(float)>(in.data);
    } else {
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack = Pack::filled_with(in.value);
    }
  }

  // Gives every lane its T.
  LANEWISE_THREAD void complete(const VectorInput& in, const Share& share) {
    if (in.converts) convert(in.dtype);
    is_wide_ = in.reach == Reach::wide;
    if (in.reach == Reach::repeated || (share.is_tail && !is_wide_)) {
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack = Pack::filled_with(pack.get<T>(0));
    }
  }

  LANEWISE_THREAD Wide<T> get(int p, int lane) const {
    const Wide<T> value = widen(packs_[p].template get<T>(lane));
    if constexpr (kIs16BitFloat<T>) {
      return is_wide_ ? packs_[p].template get<float>(0) : value;
    } else {
      return value;
    }
  }

 private:
  LANEWISE_THREAD void read_runs(const VectorInput& in, const Share& share) {
    uint64_t offsets[kPacks];
    in.locator.locate(share.at, offsets);
    const int bytes = in.reach == Reach::packed && !share.is_tail ? in.size * kLanes<T> : in.size;
    read_runs_of<kPackBytes>(bytes, in, offsets);
  }

  template <int kBytes>
  LANEWISE_THREAD void read_runs_of(int bytes, const VectorInput& in,
                                    const uint64_t (&offsets)[kPacks]) {
    if (kBytes == 1 || bytes == kBytes) {
      LANEWISE_UNROLLED
      for (int p = 0; p < kPacks; ++p) {
        packs_[p].template read_start<kBytes>(element_at(in.data, offsets[p], in.size));
      }
    } else if constexpr (kBytes > 1) {
      read_runs_of<kBytes / 2>(bytes, in, offsets);
    }
  }

  LANEWISE_THREAD static Pack gather(const VectorInput& in, uint32_t first) {
    uint32_t at[kLanes<T>];
    uint32_t offsets[kLanes<T>];
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kLanes<T>; ++lane) at[lane] = first + lane;
    in.locator.locate(at, offsets);
    Pack pack;
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      pack.set(lane, read<Bits<T>>(element_at(in.data, offsets[lane], sizeof(T))));
    }
    return pack;
  }

  template <class From>
  static constexpr bool kWidensFrom =
      !std::is_same_v<T, Bool> &&
      (kIsFloat<Wide<From>> ? kIsFloat<Wide<T>> && sizeof(From) < sizeof(T)
                            : sizeof(From) <= sizeof(T));

  LANEWISE_THREAD void convert(DType dtype) {
    with_index<kDTypeCount>(static_cast<int>(dtype), [&](auto index) {
      using From = StoredAt<decltype(index)>;
      if constexpr (kWidensFrom<From>) {
        LANEWISE_UNROLLED
        for (Pack& pack : packs_) {
          Pack converted;
          LANEWISE_UNROLLED
          for (int lane = 0; lane < kLanes<T>; ++lane) {
            converted.set(lane, narrow<T>(widen(pack.get<From>(lane))));
          }
          pack = converted;
        }
      }
    });
  }

  Pack packs_[kPacks];
  bool is_wide_ = false;
};

template <class F, class T, bool kReduces>
struct VectorKernel {
  using Out = OutOf<F, T, T>;

  LANEWISE_THREAD static void run(const VectorLaunch& launch, unsigned block, unsigned thread) {
    if constexpr (kReduces) {
      // See Note [The verdict].
      unsigned round = 0;
      for (uint64_t chunk = block; chunk < launch.chunks; chunk += launch.blocks) {
        if (round++ % kChunksPerLook == 0 && is_refuted(launch.out)) return;
        if (!run_chunk(launch, chunk, thread)) return refute(launch.out);
      }
    } else {
      run_chunk(launch, block, thread);
    }
  }

 private:
  // Returns whether a reduction still holds.
  LANEWISE_THREAD static bool run_chunk(const VectorLaunch& launch, uint64_t chunk,
                                        unsigned thread) {
    const Share share = share_of<kLanes<T>>(launch, chunk, thread);
    Packs<T> left(launch.left, share);
    Packs<T> right(launch.right, share);
    [[maybe_unused]] uint64_t offsets[kPacks];
    if constexpr (!kReduces) launch.out_locator.locate(share.at, offsets);
    left.complete(launch.left, share);
    right.complete(launch.right, share);

    const F& f = launch.functor.as<F>();
    bool holds = true;
    LANEWISE_UNROLLED
    for (int p = 0; p < kPacks; ++p) {
      [[maybe_unused]] Pack results;
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        const auto result = evaluate(f, left.get(p, lane), right.get(p, lane));
        if constexpr (kReduces) {
          holds &= result;
        } else {
          results.set(lane, narrow<Out>(result));
        }
      }
      if constexpr (!kReduces) {
        if (!share.exists[p]) continue;
        char* out = element_at(launch.out, offsets[p], sizeof(Out));
        if (share.is_tail) {
          results.write_start<sizeof(Out)>(out);
        } else {
          results.write_start<kLanes<T> * sizeof(Out)>(out);
        }
      }
    }
    return holds;
  }
};

// The 16-bit floats have a kernel wherever float32 has a loop, so that their loads stay wide.
template <int kRow, int kDType>
constexpr bool kHasVectorKernel = kRows[kRow].has_loop(
    is_16_bit_float(static_cast<DType>(kDType)) ? static_cast<int>(DType::float32) : kDType);

// Calls `body` with a VectorKernel, if the launch's dtype has that size.
template <int kSize, class Body>
void with_vector_kernel(const VectorLaunch& launch, const Body& body) {
  with_index<kRowCount>(launch.row, [&](auto row) {
    with_index<kDTypeCount>(static_cast<int>(launch.dtype), [&](auto dtype) {
      constexpr int kRow = decltype(row)::value;
      using F = FunctorOf<kRow>;
      using T = StoredAt<decltype(dtype)>;
      if constexpr (sizeof(T) == kSize && kHasVectorKernel<kRow, decltype(dtype)::value>) {
        using Same = std::conditional_t<F::kIgnoresSign && std::is_integral_v<T>, Bits<T>, T>;
        body(VectorKernel<F, Same, kRows[kRow].has(kReduces)>());
      }
    });
  });
}

}  // namespace lanewise::detail::gpu
