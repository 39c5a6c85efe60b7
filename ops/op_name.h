// The name of any op, even of one that the build leaves out and has no row for. To save flash, the
// names take five bits for each character.
#pragma once

#include <array>

#include "detail/op_table.h"
#include "kernels/core/bits.h"

namespace lanewise::detail {

#define LANEWISE_NAME(name, ...) #name "\0"
inline constexpr char kAllOpNames[] = LANEWISE_FOR_EACH_OP(LANEWISE_NAME);
#undef LANEWISE_NAME

// A letter, the underscore and the end keep their five low bits. The digits 1 to 4 follow z.
inline constexpr auto kPackedOpNames = [] {
  std::array<uint8_t, 5 * sizeof(kAllOpNames) / 8 + 2> bytes{};
  size_t bit = 0;
  for (const char each : kAllOpNames) {
    const int code = (each >= '1' && each <= '4' ? each - '1' + 27 : each & 31) << bit % 8;
    bytes[bit / 8] |= code & 0xff;
    bytes[bit / 8 + 1] |= code >> 8;
    bit += 5;
  }
  return bytes;
}();

struct OpName {
  explicit OpName(Op op) {
    char* end = text;
    for (unsigned bit = 0, left = static_cast<unsigned>(op) + 1; left > 0; bit += 5) {
      const int code = load<uint16_t>(&kPackedOpNames[bit / 8]) >> bit % 8 & 31;
      *end++ = static_cast<char>(code + (code == 0 ? 0 : code < 27 ? 96 : code < 31 ? 22 : 64));
      if (code != 0) continue;
      end = text;
      --left;
    }
  }

  char text[24];
};

}  // namespace lanewise::detail
