// A tensor of any strides, alignment and dtype, whose elements a kernel holds as words.
#pragma once

#include "kernels/cuda/convert.h"
#include "kernels/cuda/offset_calculator.h"

namespace lanewise::detail::gpu {

// A complex element is two parts, each with a word of its own. A real one has a second part of 0.
struct Elements {
  char* data;         // Null for a value from the host.
  uint64_t value[2];  // That value's parts, as at the start of `path`.
  int size;           // Of a part.
  int parts;
  bool aligned;     // To the size of a part.
  bool transposed;  // An input that lies along a tile's columns, and goes through shared memory.
  bool in_strips;   // It does so packed. See strided.h.
  CastSteps path;   // Of a part.
};

template <class Formula>
struct BasicTensor : Elements {
  Formula formula;
};

using StridedTensor = BasicTensor<OffsetFormula>;

// Calls `body` with an unsigned value of that size.
template <class Word, class Body>
LANEWISE_THREAD void with_size(int size, const Body& body) {
  if (size == sizeof(Word)) return body(Word{});
  if (sizeof(Word) == 8 && size == 4) return body(uint32_t{});
  if (size == 2) return body(uint16_t{});
  body(uint8_t{});
}

// Reads the elements at these positions of the iteration space, and does not yet convert them.
template <class Formula, class Position, class Word, int kCount>
LANEWISE_THREAD void fetch(const BasicTensor<Formula>& in, const Position (&at)[kCount],
                           Word (&words)[kCount], int part = 0) {
  LANEWISE_UNROLLED
  for (Word& word : words) word = static_cast<Word>(in.value[part]);
  if (in.data == nullptr || part == in.parts) return;
  Position offsets[kCount];
  in.formula.locate(at, offsets);
  const char* data = element_at(in.data, part, in.size);
  const int whole = in.size * in.parts;
  if (in.aligned) {
    return with_size<Word>(in.size, [&](auto type) {
      LANEWISE_UNROLLED
      for (int k = 0; k < kCount; ++k)
        words[k] = read<decltype(type)>(element_at(data, offsets[k], whole));
    });
  }
  LANEWISE_ROLLED
  for (int byte = in.size - 1; byte >= 0; --byte) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      words[k] = words[k] << 8 | read<uint8_t>(element_at(data + byte, offsets[k], whole));
    }
  }
}

// Writes the words up to and including `last`.
template <class Formula, class Position, class Word, int kCount>
LANEWISE_THREAD void deliver(const BasicTensor<Formula>& out, const Position (&at)[kCount],
                             const Word (&words)[kCount], int last, int part = 0) {
  Position offsets[kCount];
  out.formula.locate(at, offsets);
  char* data = element_at(out.data, part, out.size);
  const auto write_all = [&](auto type, int byte) {
    LANEWISE_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      if (k > last) continue;
      write(element_at(data + byte, offsets[k], out.size * out.parts),
            static_cast<decltype(type)>(words[k] >> 8 * byte));
    }
  };
  if (out.aligned) return with_size<Word>(out.size, [&](auto type) { write_all(type, 0); });
  LANEWISE_ROLLED
  for (int byte = 0; byte < out.size; ++byte) write_all(uint8_t{}, byte);
}

}  // namespace lanewise::detail::gpu
