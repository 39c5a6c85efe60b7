// The vector kernels: one for each op and dtype, with 128-bit loads and stores.
//
// A thread computes packs of 16 bytes. It issues the loads of all its packs before it uses any,
// because bandwidth comes from the bytes that are in flight. How each input reaches its packs is
// decided at run time, by branches that the whole grid takes alike, so that layouts and mixes of
// dtypes cost no further kernels.
#pragma once

#include "kernels/cuda/logical.h"
#include "kernels/cuda/vector_launch.h"

namespace lanewise::detail::gpu {

// One input of a kernel over T.
template <class T, bool kKeepsNanSign = true>
class Packs {
 public:
  Packs() = default;

  // Only issues the loads.
  LANEWISE_THREAD Packs(const VectorInput& in, const Share& share) {
    if (in.reach == Reach::wide || in.reach == Reach::constant) {
      Pack constant;
      constant.set(0, in.value[0]);
      constant.set(1, in.value[1]);
      if (kTakesWide && in.data != nullptr) constant = Pack::filled_with(read_wide(in));
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack = constant;
    } else if (in.reach == Reach::gathered && !share.is_tail) {
      LANEWISE_UNROLLED
      for (int p = 0; p < kPacks; ++p) packs_[p] = gather(in, share.at[p] * kLanes<T>);
    } else {
      read_runs(in, share);
    }
  }

  // Gives every lane its T.
  LANEWISE_THREAD void complete(const VectorInput& in, const Share& share) {
    if constexpr (std::is_same_v<T, Bool>) {
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack.widen_bools();
    } else if (in.converts) {
      convert(in.dtype);
    }
    is_wide_ = in.reach == Reach::wide;
    if (in.reach == Reach::repeated || (share.is_tail && !is_wide_)) {
      LANEWISE_UNROLLED
      for (Pack& pack : packs_) pack = Pack::filled_with(pack.get<T>(0));
    }
  }

  LANEWISE_THREAD Wide<T> get(int p, int lane) const {
    if constexpr (kIs16BitFloat<T>) {
      const T value = packs_[p].template get<T>(lane);
      const float own = kKeepsNanSign ? widen(value) : quick_widen(value);
      return is_wide_ ? packs_[p].template get<float>(0) : own;
    } else {
      return packs_[p].template get<Wide<T>>(lane);
    }
  }

 private:
  static constexpr bool kTakesWide = std::is_same_v<Wide<T>, float>;

  LANEWISE_THREAD static float read_wide(const VectorInput& in) {
    if (in.dtype == DType::float32) return read<float>(in.data);
    const auto bits = read<int64_t>(in.data);
    return in.dtype == DType::int64 ? narrow<float>(bits) : narrow<float>(bit_cast<double>(bits));
  }

  LANEWISE_THREAD void read_runs(const VectorInput& in, const Share& share) {
    const char* data = share.is_tail ? in.tail_data : in.data;
    const int bytes = share.is_tail ? in.size : in.load_size;
    uint32_t at[kPacks];
    uint32_t offsets[kPacks];
    const char* from[kPacks];
    LANEWISE_UNROLLED
    for (int p = 0; p < kPacks; ++p) at[p] = share.at[p] + (share.is_tail ? in.tail_position : 0);
    in.formula.locate(at, offsets);
    LANEWISE_UNROLLED
    for (int p = 0; p < kPacks; ++p) from[p] = element_at(data, offsets[p], bytes);
    read_runs_of<kPackBytes>(bytes, from);
  }

  template <int kBytes>
  LANEWISE_THREAD void read_runs_of(int bytes, const char* const (&from)[kPacks]) {
    if (kBytes == 1 || bytes == kBytes) {
      LANEWISE_UNROLLED
      for (int p = 0; p < kPacks; ++p) packs_[p].template read_start<kBytes>(from[p]);
    } else if constexpr (kBytes > 1) {
      read_runs_of<kBytes / 2>(bytes, from);
    }
  }

  LANEWISE_THREAD static Pack gather(const VectorInput& in, uint32_t first) {
    uint32_t at[kLanes<T>];
    uint32_t offsets[kLanes<T>];
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kLanes<T>; ++lane) at[lane] = first + lane;
    in.formula.locate(at, offsets);
    Pack pack;
    LANEWISE_UNROLLED
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      using Moved = std::conditional_t<kIsComplex<T>, T, Bits<T>>;
      pack.set(lane, read<Moved>(element_at(in.data, offsets[lane], sizeof(T))));
    }
    return pack;
  }

  template <class From>
  static constexpr bool kWidensFrom =
      kIsComplex<T>          ? 2 * sizeof(From) <= sizeof(T)
      : kIsFloat<Wide<From>> ? kIsFloat<Wide<T>> && sizeof(From) < sizeof(T)
                             : sizeof(From) <= sizeof(T);

  LANEWISE_THREAD void convert(DType dtype) {
    with_index<kRealDTypeCount>(static_cast<int>(dtype), [&](auto index) {
      using From = StoredAt<decltype(index)>;
      if constexpr (kWidensFrom<From>) {
        LANEWISE_UNROLLED
        for (Pack& pack : packs_) {
          Pack converted;
          LANEWISE_UNROLLED
          for (int lane = 0; lane < kLanes<T>; ++lane) {
            const auto value = pack.get<From>(lane);
            converted.set(lane, narrow<T>(kKeepsNanSign ? widen(value) : quick_widen(value)));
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
  using Out = std::conditional_t<std::is_same_v<F, Logical>, Bool, OutOf<F, T, T>>;

  LANEWISE_THREAD static void run(const VectorLaunch& launch, unsigned block, unsigned thread) {
    if constexpr (kReduces) {
      // See Note [The verdict].
      unsigned round = 0;
      for (unsigned chunk = block; chunk < launch.chunks; chunk += launch.blocks) {
        if (round++ % kChunksPerLook == 0 && is_refuted(launch.out)) return;
        if (!run_packs(launch, Share(launch, chunk, thread))) return refute(launch.out);
      }
    } else if constexpr (kJoins) {
      Joined joined;
      LANEWISE_ROLLED
      for (unsigned round = 0;; ++round) {
        const Share share(launch, block, thread, launch.joined, round);
        run_packs(launch, share, &joined);
        if ((round + 1) * kPacks < launch.joined) continue;
        if (share.joins) joined.results.template write_start<kPackBytes>(joined.end - kPackBytes);
        return;
      }
    } else {
      run_packs(launch, Share(launch, block, thread));
    }
  }

 private:
  // The other ops compute their NaN, whose sign is not defined.
  static constexpr bool kKeepsNanSign = std::is_same_v<F, CopySign> || std::is_same_v<F, Select> ||
                                        std::is_same_v<F, Identity> || std::is_same_v<F, Negate> ||
                                        std::is_same_v<F, Rectify>;
  using In = Packs<T, kKeepsNanSign>;

  static constexpr bool kJoins = !kReduces && sizeof(Out) < sizeof(T);

  // The results of a thread's packs so far, and where they end in the output.
  struct Joined {
    Pack results;
    char* end = nullptr;
  };

  // Returns whether a reduction still holds.
  LANEWISE_THREAD static bool run_packs(const VectorLaunch& launch, const Share& share,
                                        [[maybe_unused]] Joined* joined = nullptr) {
    In left(launch.left, share);
    In right = F::kInputs > 1 ? In(launch.right, share) : In();
    In third = F::kInputs == 3 ? In(launch.third, share) : In();
    [[maybe_unused]] uint32_t offsets[kPacks];
    if constexpr (!kReduces) launch.out_formula.locate(share.at, offsets);
    left.complete(launch.left, share);
    if constexpr (F::kInputs > 1) right.complete(launch.right, share);
    if constexpr (F::kInputs == 3) third.complete(launch.third, share);

    const F& f = launch.functor.as<F>();
    bool holds = true;
    LANEWISE_UNROLLED
    for (int p = 0; p < kPacks; ++p) {
      [[maybe_unused]] Pack results;
      LANEWISE_UNROLLED
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        const auto result =
            evaluate_first(f, left.get(p, lane), right.get(p, lane), third.get(p, lane));
        if constexpr (kReduces) {
          holds &= result;
        } else {
          results.set(lane, kKeepsNanSign ? narrow<Out>(result) : quick_narrow<Out>(result));
        }
      }
      if constexpr (kJoins) {
        joined->results.template shift_in<kLanes<T>>(results);
        joined->end = element_at(launch.out, offsets[p], kLanes<T>) + kLanes<T>;
        if (share.joins) continue;
      }
      if constexpr (!kReduces) write_pack<Out, kLanes<T>>(launch, share, p, offsets[p], results);
    }
    return holds;
  }
};

// The other kernels convert only on the way in, and so cannot narrow.
template <class T>
struct CastKernel {
  LANEWISE_THREAD static void run(const VectorLaunch& launch, unsigned block, unsigned thread) {
    const Share share(launch, block, thread);
    Packs<T> source(launch.left, share);
    uint32_t offsets[kPacks];
    launch.out_formula.locate(share.at, offsets);
    source.complete(launch.left, share);
    with_index<kRealDTypeCount>(static_cast<int>(launch.out_dtype), [&](auto index) {
      using Out = StoredAt<decltype(index)>;
      if constexpr (sizeof(Out) <= sizeof(T)) {
        LANEWISE_UNROLLED
        for (int p = 0; p < kPacks; ++p) {
          Pack results;
          LANEWISE_UNROLLED
          for (int lane = 0; lane < kLanes<T>; ++lane) {
            results.set(lane, narrow<Out>(source.get(p, lane)));
          }
          write_pack<Out, kLanes<T>>(launch, share, p, offsets[p], results);
        }
      }
    });
  }
};

// The 16-bit floats have a kernel wherever float32 has a loop, so that their loads stay wide.
// A kernel gives its own dtype or bool, and the strided one has the quantizations that do not.
template <int kRow, int kDType>
constexpr bool kHasVectorKernel =
    !kOpInfos[kRow].takes_norm() && kOpInfos[kRow].op != Op::quantize &&
    kOpInfos[kRow].has_loop(is_16_bit_float(static_cast<DType>(kDType)) &&
                                    kOpInfos[kRow].op != Op::dequantize
                                ? static_cast<int>(DType::float32)
                                : kDType);

// Calls `body` with a kernel, if the launch's dtype has that size. The complex ones count
// as 16.
template <int kSize, class Body>
void with_vector_kernel(const VectorLaunch& launch, const Body& body) {
  if constexpr (1 < kSize && kSize <= 8) {
    using Word = UnsignedOfSize<kSize>;
    if (launch.form == VectorKind::logical && size_of(launch.dtype) == kSize)
      return body(VectorKernel<Logical, Word, false>());
  }
  if (launch.form == VectorKind::cast) {
    return with_index<kRealDTypeCount>(static_cast<int>(launch.dtype), [&](auto dtype) {
      using T = StoredAt<decltype(dtype)>;
      if constexpr (kSize > 1 && sizeof(T) == kSize) body(CastKernel<T>());
    });
  }
  if (launch.form != VectorKind::row) return;
  with_index<kRowCount>(launch.row, [&](auto row) {
    with_index<kLoopDTypeCount>(static_cast<int>(launch.dtype), [&](auto dtype) {
      constexpr int kRow = decltype(row)::value;
      using T = StoredAt<decltype(dtype)>;
      using F = typename Equivalent<FunctorOf<kRow>, Wide<T>>::Type;
      if constexpr ((kIsComplex<T> ? 16 : sizeof(T)) == kSize &&
                    kHasVectorKernel<kRow, decltype(dtype)::value>) {
        using Same = std::conditional_t<F::kIgnoresSign && std::is_integral_v<T>, Bits<T>, T>;
        body(VectorKernel<F, Same, kOpInfos[kRow].reduces()>());
      }
    });
  });
}

}  // namespace lanewise::detail::gpu
