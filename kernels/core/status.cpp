#include "kernels/core/status.h"

#include <cstdio>

namespace lanewise {

void Status::append(const char* text) {
  while (*text != '\0' && length_ < sizeof(text_) - 1) text_[length_++] = *text++;
  text_[length_] = '\0';
}

void Status::append(Scalar number) {
  char digits[32];
  if (number.dtype() == DType::complex128) {
    std::snprintf(digits, sizeof(digits), "%g%+gj", number.to<double>(), number.imag());
  } else if (number.dtype() == DType::float64) {
    std::snprintf(digits, sizeof(digits), "%g", number.to<double>());
  } else if (number.dtype() == DType::uint64) {
    std::snprintf(digits, sizeof(digits), "%llu", number.to<unsigned long long>());
  } else {
    std::snprintf(digits, sizeof(digits), "%lld", number.to<long long>());
  }
  append(digits);
}

void Status::append(DType dtype) { append(name_of(dtype)); }

void Status::append(Shape shape) {
  append("[");
  for (int d = 0; d < shape.rank; ++d) {
    if (d > 0) append(", ");
    append(shape.sizes[d]);
  }
  append("]");
}

}  // namespace lanewise
