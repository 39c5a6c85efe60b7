// Numbers are written here, since a small C library's printf is large, or wants a heap.
#include <cstdarg>
#include <utility>

#include "kernels/core/fail.h"

namespace lanewise {
namespace {

using detail::size_bits;

// The text of a number, built from its end.
class Digits {
 public:
  Digits() { *first_ = '\0'; }

  const char* text() const { return first_; }

  void put(char character) { *--first_ = character; }

  void put_unsigned(uint64_t value) {
    do put(static_cast<char>('0' + take_digit(value)));
    while (value != 0);
  }

  void put_signed(int64_t value) {
    const auto bits = static_cast<uint64_t>(value);
    put_unsigned(value < 0 ? -bits : bits);
    if (value < 0) put('-');
  }

  // As printf's %g.
  void put_real(double value) {
    const uint64_t bits = detail::bits_of(value);
    if ((bits >> 52 & 0x7ff) == 0x7ff) {
      for (const char* letter = bits << 12 == 0 ? "fni" : "nan"; *letter != '\0';) put(*letter++);
    } else if (bits << 1 == 0) {
      put('0');
    } else {
      put_positive(__builtin_fabs(value));
    }
    if (bits >> 63 != 0) put('-');
  }

 private:
  // Bit by bit, so that a 32-bit target needs no library for it.
  static int take_digit(uint64_t& value) {
    int rest = 0;
    for (int bit = 0; bit < 64; ++bit) {
      rest = 2 * rest + static_cast<int>(value >> 63);
      value <<= 1;
      if (rest < 10) continue;
      rest -= 10;
      value |= 1;
    }
    return rest;
  }

  void put_positive(double value) {
    int exponent = 5;
    for (; size_bits(value) < size_bits(99999.95); --exponent) value *= 10;
    for (; size_bits(value) >= size_bits(999999.5); ++exponent) value *= 0.1;
    uint64_t digits = static_cast<uint32_t>(detail::bits_of(value + 0x1p52));
    if (exponent < -4 || exponent > 5) {
      const int size = exponent < 0 ? -exponent : exponent;
      put_unsigned(size);
      if (size < 10) put('0');
      put(exponent < 0 ? '-' : '+');
      put('e');
      exponent = 0;
    }
    bool has_fraction = false;
    for (int place = exponent; place < 5; ++place) {
      const int digit = take_digit(digits);
      has_fraction |= digit != 0;
      if (has_fraction) put(static_cast<char>('0' + digit));
    }
    if (has_fraction) put('.');
    put_unsigned(digits);
  }

  char characters_[32];
  char* first_ = characters_ + sizeof(characters_) - 1;
};

}  // namespace

void Status::append(const char* text) {
  while (*text != '\0' && length_ < sizeof(text_) - 1) text_[length_++] = *text++;
  text_[length_] = '\0';
}

void Status::append(Scalar number) {
  Digits digits;
  const auto bits = detail::load<uint64_t>(number.data());
  if (number.dtype() == DType::complex128) {
    digits.put('j');
    digits.put_real(number.imag());
    if (*digits.text() != '-') digits.put('+');
  }
  if (number.dtype() >= DType::float64) {
    digits.put_real(detail::bit_cast<double>(bits));
  } else if (number.dtype() == DType::int64) {
    digits.put_signed(static_cast<int64_t>(bits));
  } else {
    digits.put_unsigned(number.dtype() == DType::boolean ? bits & 1 : bits);
  }
  append(digits.text());
}

void Status::append(DType dtype) { append(name_of(dtype)); }

void Status::append(Shape shape) {
  append("[");
  for (int d = 0; d < shape.rank; ++d) {
    if (d > 0) append(", ");
    Digits digits;
    digits.put_signed(shape.sizes[d]);
    append(digits.text());
  }
  append("]");
}

void detail::Message::write(Status& status, uint32_t tags, const char* format, ...) {
  status.code_ = static_cast<Code>(tags % (1 << kCodeBits));
  status.length_ = 0;
  std::va_list parts;
  va_start(parts, format);
  for (tags >>= kCodeBits; *format != '\0'; ++format) {
    Digits digits;
    const uint32_t kind = tags % (1 << kKindBits);
    if (*format != '%') {
      digits.put(*format);
    } else if (tags >>= kKindBits; kind == kText) {
      status.append(va_arg(parts, const char*));
    } else if (kind == kDType) {
      status.append(static_cast<DType>(va_arg(parts, int)));
    } else if (kind == kShape) {
      status.append(*va_arg(parts, const Shape*));
    } else if (kind == kScalar) {
      status.append(*va_arg(parts, const Scalar*));
    } else if (kind == kReal) {
      digits.put_real(*va_arg(parts, const double*));
    } else {
      digits.put_signed(kind == kInt ? int64_t{va_arg(parts, int)} : va_arg(parts, int64_t));
    }
    status.append(digits.text());
  }
  va_end(parts);
}

void detail::Message::prefix(Status& status, const char* name) {
  constexpr int kMost = sizeof(status.text_) - 1;
  int at = 0;
  for (const char* part : {name, ": "}) {
    for (; *part != '\0'; ++part, ++at) {
      if (status.length_ < kMost) ++status.length_;
      char carried = *part;
      for (int i = at; i < status.length_; ++i) std::swap(carried, status.text_[i]);
    }
  }
  status.text_[status.length_] = '\0';
}

}  // namespace lanewise
