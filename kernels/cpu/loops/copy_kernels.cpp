// Loops that move elements without looking at them: gather, repeat, transpose and scatter.
#include "kernels/cpu/loops/simd.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

LANEWISE_INLINE Block flipped(const Block& b) {
  return {b.to, b.from, b.to_row, b.to_col, b.from_row, b.from_col, b.rows, b.cols};
}

LANEWISE_INLINE Block part(const Block& b, Index col, Index row, Index cols, Index rows) {
  Block piece = b;
  piece.to += col * b.to_col + row * b.to_row;
  piece.from += col * b.from_col + row * b.from_row;
  piece.cols = cols;
  piece.rows = rows;
  return piece;
}

template <class T>
void one_by_one(const Block& block) {
  const Block b = block.cols < smaller<Index>(block.rows, 8) ? flipped(block) : block;
  for (Index row = 0; row < b.rows; ++row) {
    char* to = b.to + row * b.to_row;
    const char* from = b.from + row * b.from_row;
#pragma GCC unroll 8
    for (Index col = 0; col < b.cols; ++col) {
      store(to + col * b.to_col, load<T>(from + col * b.from_col));
    }
  }
}

// Fills contiguous rows from contiguous rows, or with kSplat from one element each. It uses the
// widest move that fits the row, and lets the last move overlap the one before.
template <class T, bool kSplat, int kBytes = kVectorBytes>
void fill_rows(const Block& block) {
  const Block b = block;
  const Index last = b.cols * kSizeOf<T> - kBytes;
  if constexpr (kBytes > sizeof(T)) {
    if (last < 0) return fill_rows<T, kSplat, kBytes / 2>(b);
  }
  using V = std::conditional_t<kSplat, Vector<T, kBytes>, Vector<uint8_t, kBytes>>;
  for (Index row = 0; row < b.rows; ++row) {
    char* to = b.to + row * b.to_row;
    const char* from = b.from + row * b.from_row;
    V splat{};
    if constexpr (kSplat) splat += load<T>(from);
    if constexpr (kBytes == kVectorBytes) {
      for (Index at = 0; at < last; at += kBytes)
        store(to + at, kSplat ? splat : load<V>(from + at));
    } else {
      store(to, kSplat ? splat : load<V>(from));
    }
    store(to + last, kSplat ? splat : load<V>(from + last));
  }
}

// Contiguous rows from every kStep-th element.
template <class T, int kStep>
void pick_every(const Block& block) {
  const Block b = block;
  for (Index row = 0; row < b.rows; ++row) {
    char* to = b.to + row * b.to_row;
    const char* from = b.from + row * b.from_row;
    LANEWISE_INDEPENDENT
    for (Index col = 0; col < b.cols; ++col) write<T>(to, col, read<T>(from, col * kStep));
  }
}

// Contiguous rows from any stride. Joining small elements in a register saves most of the stores.
template <class T>
void pick_into_words(const Block& block) {
  constexpr int kJoined = 4;
  using Word = UnsignedOfSize<kJoined * sizeof(T)>;
  const Block b = block;
  const Index whole = b.cols - b.cols % kJoined;
  for (Index row = 0; row < b.rows; ++row) {
    char* to = b.to + row * b.to_row;
    const char* from = b.from + row * b.from_row;
    for (const char* end = to + whole * kSizeOf<T>; to != end; to += sizeof(Word)) {
      Word word = 0;
      for (int i = 0; i < kJoined; ++i)
        word |= Word{load<T>(from + i * b.from_col)} << sizeof(T) * 8 * i;
      asm("" : "+r"(word));  // Vectorizing this loop makes it slower.
      store(to, word);
      from += kJoined * b.from_col;
    }
  }
  if (whole < b.cols) one_by_one<T>(part(b, whole, 0, b.cols - whole, b.rows));
}

// The same for a stride of a few elements. A lane of the result comes from as many 16-byte pieces
// as the stride has elements. The last piece ends with the lane's last element.
constexpr int kMostPieces = 10;

template <class T>
void pick_by_shuffles(const Block& block) {
  using V = Vector<uint8_t, kMoveBytes>;
  constexpr Index kLane = 16 / sizeof(T);
  constexpr Index kWhole = kMoveBytes / sizeof(T);
  const Block b = block;
  const Index last_piece = (kLane - 1) * b.from_col + kSizeOf<T> - 16;
  V wanted;
  for (int i = 0; i < kMoveBytes; ++i)
    wanted[i] = static_cast<uint8_t>(i % 16 / sizeof(T) * b.from_col + i % sizeof(T));
  const auto indices_in = [&](Index piece) {
    const V own = wanted - static_cast<uint8_t>(piece);
    return own | bit_cast<V>(own > 15);
  };
  V indices[kMostPieces];
  for (Index piece = 0; piece < last_piece; piece += 16) indices[piece / 16] = indices_in(piece);
  const V last_indices = indices_in(last_piece);
  for (Index row = 0; row < b.rows; ++row) {
    for (Index next = 0; next < b.cols; next += kWhole) {
      const Index col = smaller(next, b.cols - kWhole);
      const char* from = b.from + row * b.from_row + col * b.from_col;
      V picked = shuffle_bytes(load_lanes<V>(from + last_piece, kLane * b.from_col), last_indices);
      for (Index piece = 0; piece < last_piece; piece += 16)
        picked |=
            shuffle_bytes(load_lanes<V>(from + piece, kLane * b.from_col), indices[piece / 16]);
      store(b.to + row * b.to_row + col * kSizeOf<T>, picked);
    }
  }
}

// Dense rows of kCols from contiguous columns, or with kSplat from a single column.
template <class T, int kCols, bool kSplat>
void interleave(const Block& block) {
  const Block b = block;
  LANEWISE_INDEPENDENT
  for (Index row = 0; row < b.rows; ++row) {
    for (int col = 0; col < kCols; ++col) {
      write<T>(b.to, row * kCols + col, read<T>(b.from + (kSplat ? 0 : col * b.from_col), row));
    }
  }
}

// A transpose in registers reads kSquare elements from each of kStrip columns.
template <class T>
constexpr Index kSquare = 16 / sizeof(T);
template <class T>
constexpr Index kStrip = kMoveBytes / sizeof(T);

template <class T>
LANEWISE_INLINE void transpose_strip(char* to, Index to_row, const char* from, Index from_col) {
  using V = Vector<T, kMoveBytes>;
  constexpr int kSide = kSquare<T>;
  constexpr auto kIndices = std::make_integer_sequence<int, kStrip<T>>();
  V v[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) v[i] = load_lanes<V>(from + i * from_col, kSide * from_col);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    V zipped[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide; i += 2) {
      zipped[i] = zip<false>(v[i / 2], v[(i + kSide) / 2], kIndices);
      zipped[i + 1] = zip<true>(v[i / 2], v[(i + kSide) / 2], kIndices);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) v[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) store(to + i * to_row, v[i]);
}

// Contiguous rows from contiguous columns. The last strips overlap those before them.
template <class T>
void transpose(const Block& block) {
  const Block b = block;
  for (Index next_col = 0; next_col < b.cols; next_col += kStrip<T>) {
    const Index col = smaller(next_col, b.cols - kStrip<T>);
    for (Index next_row = 0; next_row < b.rows; next_row += kSquare<T>) {
      const Index row = smaller(next_row, b.rows - kSquare<T>);
      transpose_strip<T>(b.to + row * b.to_row + col * kSizeOf<T>, b.to_row,
                         b.from + col * b.from_col + row * kSizeOf<T>, b.from_col);
    }
  }
}

// Doubles the first row of a dense block until it is full.
void repeat_first_row(const Block& b) {
  const Index total = b.rows * b.to_row;
  for (Index done = b.to_row; done < total; done *= 2) {
    __builtin_memcpy(b.to + done, b.to, smaller(done, total - done));
  }
}

template <class T>
void copy(const Block& b) {
  constexpr Index kSize = sizeof(T);
  if (b.cols == 1 && b.rows > 1) return copy<T>(flipped(b));
  if (b.to_col != kSize) return one_by_one<T>(b);

  const bool dense = b.to_row == b.cols * kSize;
  if (dense && b.from_row == 0 && b.from_col == 0)
    return fill_rows<T, true>(part(b, 0, 0, b.cols * b.rows, 1));
  if (dense && b.from_row == 0 && b.rows > 8 && (b.from_col != kSize || b.to_row < 512)) {
    copy<T>(part(b, 0, 0, b.cols, 1));
    return repeat_first_row(b);
  }
  if (b.from_col == kSize) return fill_rows<T, false>(b);
  const bool from_columns = b.from_row == kSize;
  if (from_columns && dense) {
    const bool splat = b.from_col == 0;
    if (b.cols == 2) return splat ? interleave<T, 2, true>(b) : interleave<T, 2, false>(b);
    if (b.cols == 3) return splat ? interleave<T, 3, true>(b) : interleave<T, 3, false>(b);
    if (b.cols == 4) return splat ? interleave<T, 4, true>(b) : interleave<T, 4, false>(b);
  }
  if (b.from_col == 0) return fill_rows<T, true>(b);
  if (from_columns && b.cols >= kStrip<T> && b.rows >= kSquare<T>) return transpose<T>(b);
  if (b.cols >= 2 * kStrip<T>) {
    if (b.from_col == 2 * kSize) return pick_every<T, 2>(b);
    if (b.from_col == 3 * kSize) return pick_every<T, 3>(b);
    if (b.from_col == 4 * kSize) return pick_every<T, 4>(b);
    if constexpr (kShufflesBytes && kSize < 4) {
      if (b.from_col > kSize && b.from_col <= kMostPieces * kSize) return pick_by_shuffles<T>(b);
    }
    if constexpr (kSize < 4) return pick_into_words<T>(b);
  }
  one_by_one<T>(b);
}

void fence() { stream_fence(); }

}  // namespace

constexpr CopyKernels kCopyKernels = {
    {copy<uint8_t>, copy<uint16_t>, copy<uint32_t>, copy<uint64_t>, one_by_one<Complex<double>>},
    fence};

}  // namespace lanewise::detail::LANEWISE_ISA
