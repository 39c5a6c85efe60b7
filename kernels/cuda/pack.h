// Sixteen bytes in registers: what one 128-bit load or store moves.
#pragma once

#include "kernels/cuda/thread.h"

namespace lanewise::detail::gpu {

constexpr int kPackBytes = 16;

template <int kBytes>
struct alignas(kBytes) Words {
  uint32_t at[kBytes / 4];
};

// Elements of T in registers. A narrower dtype fills only the start of it.
class Pack {
 public:
  template <class T>
  LANEWISE_THREAD T get(Index lane) const {
    if constexpr (kIsComplex<T>) {
      return {get<typename T::Part>(2 * lane), get<typename T::Part>(2 * lane + 1)};
    } else if constexpr (sizeof(T) == 8) {
      return bit_cast<T>(words_[2 * lane] | static_cast<uint64_t>(words_[2 * lane + 1]) << 32);
    } else {
      const Index byte = lane * kSizeOf<T>;
      return bit_cast<T>(static_cast<Bits<T>>(words_[byte / 4] >> byte % 4 * 8));
    }
  }

  // The lane holds 0 so far.
  template <class T>
  LANEWISE_THREAD void set(Index lane, T value) {
    if constexpr (kIsComplex<T>) {
      set(2 * lane, value.re);
      set(2 * lane + 1, value.im);
    } else if constexpr (sizeof(T) == 8) {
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

  // Widens all its bools to 0 or 1, four at a time.
  LANEWISE_THREAD void widen_bools() {
    LANEWISE_UNROLLED
    for (uint32_t& word : words_) {
      word = (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) >> 7 & 0x01010101;
    }
  }

  // Drops its first kBytes, and takes those of `next` at its end.
  template <int kBytes>
  LANEWISE_THREAD void shift_in(const Pack& next) {
    const auto word = [&](int w) { return w < 4 ? words_[w] : next.words_[w - 4]; };
    LANEWISE_UNROLLED
    for (int w = 0; w < 4; ++w) {
      const uint64_t pair = word(w + kBytes / 4) | uint64_t{word(w + kBytes / 4 + 1)} << 32;
      words_[w] = static_cast<uint32_t>(pair >> kBytes % 4 * 8);
    }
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

  // For sm_100 and later, nvcc would split the load of a pack that is only read as two halves.
  LANEWISE_THREAD void keep_whole() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
    asm("" : "+r"(words_[0]), "+r"(words_[1]), "+r"(words_[2]), "+r"(words_[3]));
#endif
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

}  // namespace lanewise::detail::gpu
