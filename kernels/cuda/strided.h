// The strided kernels: any strides, alignment and dtypes, and a tile for transposed inputs.
//
// One kernel serves every op of one or two inputs, and one those of three. It holds elements as
// words, and picks their conversions and the functor at run time, once for all of a thread's
// elements. Neighbouring threads take neighbouring elements, so the accesses of a warp are as close
// together as the layout allows.
#pragma once

#include "kernels/cuda/cases.h"
#include "kernels/cuda/pack.h"
#include "kernels/cuda/tensor.h"

namespace lanewise::detail::gpu {

constexpr int kWarp = 32;
constexpr int kBytesPerThread = 32;  // Of words, for each tensor.

// How a block's threads share a tile. They lie in runs of 2^log_run, one run beside the next. From
// there each takes equal steps of 2^log_step cells along its row, or else a strip: neighbouring
// cells down its column.
struct Walk {
  bool runs_down;  // Down a column, rather than along a row.
  bool takes_strip;
  int log_run, log_step;
};

// The iteration space is seen as planes of `height` by `width`, each cut into tiles with sides that
// are powers of two. Without a transposed input there is one plane, of one row.
struct Tiling {
  uint64_t width, height;
  int log_cols, log_rows;
  Walk along, down, strips;  // The last two are for transposed inputs.
  unsigned pitch;  // Of a row in shared memory, padded so that a warp meets each bank once.
  uint64_t count;
  uint64_t tiles_across, tiles_down;  // In a plane.
  Divider by_tiles_across, by_tiles_down;
};

struct StridedCall {
  int row;
  int signature;
  bool reduces;
  bool wide_words;
  bool wide_positions;  // Whether any tensor needs more than a SmallFormula.
  unsigned blocks;
  AnyFunctor functor;
  Tiling tiling;
};

template <class Formula>
struct BasicStridedLaunch : StridedCall {
  BasicTensor<Formula> out, in[kMaxOperands];
};

using StridedLaunch = BasicStridedLaunch<OffsetFormula>;
using SmallStridedLaunch = BasicStridedLaunch<SmallFormula>;

inline SmallStridedLaunch shrink(const StridedLaunch& launch) {
  SmallStridedLaunch small{launch, {launch.out, shrink(launch.out.formula)}, {}};
  for (int i = 0; i < kMaxOperands; ++i) small.in[i] = {launch.in[i], shrink(launch.in[i].formula)};
  return small;
}

// One thread's part of one tile. A block constructs these, meets at a barrier, and finishes them.
template <class Word, class Position, int kInputs>
class StridedThread {
 public:
  using Launch = std::conditional_t<sizeof(Position) == 4, SmallStridedLaunch, StridedLaunch>;
  static constexpr int kCount = kBytesPerThread / sizeof(Word);

  struct alignas(kPackBytes) Shared {
    Word tiles[kInputs][kThreads * kCount + kWarp];
  };

  LANEWISE_THREAD StridedThread(const Launch& launch, uint64_t tile, unsigned thread,
                                Shared& shared)
      : launch_(launch), thread_(thread) {
    const Tile bounds = tile_at(static_cast<Position>(tile));
    along_ = cursor(bounds, launch.tiling.along, thread);
    const Cursor down = cursor(bounds, launch.tiling.down, thread);
    LANEWISE_UNROLLED
    for (int i = 0; i < kInputs; ++i) {
      if (launch.in[i].in_strips) {
        fetch_strip(launch.in[i], cursor(bounds, launch.tiling.strips, thread).first, words_[i]);
      } else {
        fetch(launch.in[i], Cells(launch.in[i].transposed ? down : along_).at, words_[i]);
      }
    }
    LANEWISE_UNROLLED
    for (int i = 0; i < kInputs; ++i) {
      if (launch.in[i].in_strips) {
        put_strip(launch.in[i].size, words_[i], shared.tiles[i]);
      } else if (launch.in[i].transposed) {
        put(down, words_[i], shared.tiles[i]);
      }
    }
  }

  // Returns whether the block may stop. See Note [The verdict].
  LANEWISE_THREAD bool finish(unsigned round, const Shared& shared) {
    LANEWISE_UNROLLED
    for (int i = 0; i < kInputs; ++i) {
      if (launch_.in[i].in_strips) {
        take_strip(launch_.in[i].size, shared.tiles[i], words_[i]);
      } else if (launch_.in[i].transposed) {
        take(shared.tiles[i], words_[i]);
      }
      convert_along(launch_.in[i].path, words_[i]);
    }
    compute();
    Word(&results)[kCount] = words_[0];
    if (!launch_.reduces) {
      convert_along(launch_.out.path, results);
      LANEWISE_ROLLED
      for (int part = 0; part < launch_.out.parts; ++part) {
        deliver(launch_.out, Cells(along_).at, results, along_.last, part);
        LANEWISE_UNROLLED
        for (Word& word : results) word = 0;
      }
      return false;
    }
    bool holds = true;
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) holds &= results[k] != 0 || k > along_.last;
    if (!holds) refute(launch_.out.data);
    return !holds || (thread_ == 0 && round % kChunksPerLook == 0 && is_refuted(launch_.out.data));
  }

 private:
  struct Tile {
    Position corner;
    int last_col, last_row;  // That lie within the plane.
  };

  // Where a thread's cells are, in the iteration space and in shared memory.
  struct Cursor {
    Position first, step;
    unsigned first_shared, shared_step;
    int last;  // The last of its cells within the plane, or −1.
  };

  LANEWISE_THREAD Tile tile_at(Position tile) const {
    const Tiling& t = launch_.tiling;
    const Position band = t.by_tiles_across.divide(tile);
    const Position plane = t.by_tiles_down.divide(band);
    const Position col = (tile - band * static_cast<Position>(t.tiles_across)) << t.log_cols;
    const Position row = (band - plane * static_cast<Position>(t.tiles_down)) << t.log_rows;
    const auto width = static_cast<Position>(t.width);
    const auto height = static_cast<Position>(t.height);
    return {(plane * height + row) * width + col,
            static_cast<int>(smaller<Position>(width - col, kThreads * kCount)) - 1,
            static_cast<int>(smaller<Position>(height - row, kWarp)) - 1};
  }

  LANEWISE_THREAD Cursor cursor(Tile tile, Walk walk, unsigned thread) const {
    const auto width = static_cast<Position>(launch_.tiling.width);
    const unsigned pitch = launch_.tiling.pitch;
    const auto run = static_cast<int>(thread >> walk.log_run);
    const auto within = static_cast<int>(thread) - (run << walk.log_run);
    const int col = walk.runs_down ? run : within;
    const int row = (walk.runs_down ? within : run) * (walk.takes_strip ? kCount : 1);
    const bool inside = col <= tile.last_col && row <= tile.last_row;
    const int room = walk.takes_strip ? tile.last_row - row : tile.last_col - col;
    return {tile.corner + (inside ? row * width + col : 0),
            (walk.takes_strip ? width : 1) << walk.log_step, row * pitch + col,
            (walk.takes_strip ? pitch : 1) << walk.log_step, inside ? room >> walk.log_step : -1};
  }

  // A cell past the plane's edge stands for one within it, so that loads need no guard.
  struct Cells {
    LANEWISE_THREAD explicit Cells(Cursor cursor) {
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) {
        at[k] = cursor.first + smaller<unsigned>(k, larger(cursor.last, 0)) * cursor.step;
      }
    }

    Position at[kCount];
  };

  LANEWISE_THREAD static void put(Cursor down, const Word (&words)[kCount], Word* tile) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) tile[down.first_shared + k * down.shared_step] = words[k];
  }

  LANEWISE_THREAD void take(const Word* tile, Word (&words)[kCount]) const {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) words[k] = tile[along_.first_shared + k * along_.shared_step];
  }

  // A strip of 1- or 2-byte elements stays packed from its one load until it has crossed the tile.
  template <class Body>
  LANEWISE_THREAD static void with_strip_bytes(int size, const Body& body) {
    if (size == 1) return body(std::integral_constant<int, kCount>());
    body(std::integral_constant<int, 2 * kCount>());
  }

  // Each row of strips is padded, so that those which are stored together meet each bank once.
  LANEWISE_THREAD unsigned offset_of_strip(unsigned row, unsigned col, unsigned bytes) const {
    const Tiling& t = launch_.tiling;
    return ((row << t.log_cols) + col) * bytes + row * (4 * kWarp >> t.strips.log_run);
  }

  // Its bytes wait in the first words.
  template <class Tensor>
  LANEWISE_THREAD static void fetch_strip(const Tensor& in, Position first, Word (&words)[kCount]) {
    const Position at[] = {first};
    Position offset[1];
    in.formula.locate(at, offset);
    Pack strip;
    with_strip_bytes(in.size, [&](auto bytes) {
      strip.read_start<decltype(bytes)::value>(element_at(in.data, offset[0], in.size));
    });
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) words[k] = k < kLanes<Word> ? strip.get<Word>(k) : 0;
  }

  LANEWISE_THREAD void put_strip(int size, const Word (&words)[kCount], Word* tile) const {
    const int log_run = launch_.tiling.strips.log_run;
    const unsigned col = thread_ >> log_run;
    char* to = reinterpret_cast<char*>(tile) +
               offset_of_strip(thread_ - (col << log_run), col, size * kCount);
    Pack strip;
    LANEWISE_UNROLLED
    for (int k = 0; k < kLanes<Word>; ++k) strip.set(k, words[k]);
    with_strip_bytes(size, [&](auto bytes) { strip.write_start<decltype(bytes)::value>(to); });
  }

  LANEWISE_THREAD void take_strip(int size, const Word* tile, Word (&words)[kCount]) const {
    const int log_run = launch_.tiling.along.log_run;
    const unsigned row = thread_ >> log_run;
    const char* from = reinterpret_cast<const char*>(tile) +
                       offset_of_strip(row, thread_ - (row << log_run), size * kCount);
    with_strip_bytes(size, [&](auto bytes) {
      constexpr int kBytes = decltype(bytes)::value;
      Pack strip;
      strip.read_start<kBytes>(from);
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k) words[k] = strip.get<UnsignedOfSize<kBytes / kCount>>(k);
    });
  }

  // Leaves the results in place of the first input.
  LANEWISE_THREAD void compute() {
    with_index<kSignatureCount>(launch_.signature, [&](auto signature) {
      constexpr int kSignature = decltype(signature)::value;
      if constexpr (fits_word(kSignature, sizeof(Word))) compute_in<kSignature>();
    });
  }

  template <int kSignature>
  LANEWISE_THREAD void compute_in() {
    with_index<kRowCount>(launch_.row, [&](auto row) {
      constexpr int kRow = decltype(row)::value;
      if constexpr (has_case(kSignature, kRow) && larger(FunctorOf<kRow>::kInputs, 2) == kInputs) {
        compute_case<kSignature, kRow>(launch_.functor.template as<FunctorOf<kRow>>(), words_[0],
                                       words_[1], words_[kInputs - 1]);
      }
    });
  }

  const Launch& launch_;
  unsigned thread_;
  Cursor along_;
  Word words_[kInputs][kCount];
};

template <class Word, class Position, int kInputs>
struct StridedKernel {
  using Thread = StridedThread<Word, Position, kInputs>;
};

// Calls `body` with the StridedKernel that takes these arguments. Wide positions are too rare to
// have narrow words of their own.
template <class Formula, class Body>
void with_strided_kernel(const BasicStridedLaunch<Formula>& launch, const Body& body) {
  const auto with_inputs = [&](auto inputs) {
    constexpr int kInputs = decltype(inputs)::value;
    if constexpr (std::is_same_v<Formula, OffsetFormula>) {
      body(StridedKernel<uint64_t, uint64_t, kInputs>());
    } else if (launch.wide_words) {
      body(StridedKernel<uint64_t, uint32_t, kInputs>());
    } else {
      body(StridedKernel<uint32_t, uint32_t, kInputs>());
    }
  };
  if (kOpInfos[launch.row].arity == 3) return with_inputs(std::integral_constant<int, 3>());
  with_inputs(std::integral_constant<int, 2>());
}

}  // namespace lanewise::detail::gpu
