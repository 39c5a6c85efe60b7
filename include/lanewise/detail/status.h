// Errors as values: the core neither throws nor aborts.
#pragma once

#include <cstdint>

#include "view.h"

namespace lanewise {
namespace detail {
class Message;
}

enum class Code : uint8_t {
  ok,
  invalid_argument,
  shape_mismatch,
  unsupported_dtype,
  overlap,
  division_by_zero,
  limit_exceeded,
  device_failure,
  left_out,  // Of a selective build.
};

// Success, or an error with a message. The message is held inline and cut at 255 characters.
class [[nodiscard]] Status {
 public:
  Status() { text_[0] = '\0'; }

  // Joins the parts (text, numbers, dtypes and shapes) into the message.
  template <class... Parts>
  __attribute__((cold, noinline)) explicit Status(Code code, Parts... parts) : Status() {
    code_ = code;
    (append(parts), ...);
  }

  bool ok() const { return code_ == Code::ok; }
  Code code() const { return code_; }
  const char* message() const { return text_; }

 private:
  friend class detail::Message;

  void append(const char* text);
  void append(Scalar number);
  void append(DType dtype);
  void append(Shape shape);

  Code code_ = Code::ok;
  uint8_t length_ = 0;
  char text_[256];
};

// A value, or the error that took its place.
template <class T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(const T& value) : value_(value) {}
  Result(const Status& error) : status_(error) {}

  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  // T{} after an error.
  const T& value() const { return value_; }

 private:
  T value_{};
  Status status_;
};

}  // namespace lanewise

#define LANEWISE_RETURN_IF_ERROR(expression) \
  if (const ::lanewise::Status failure = (expression); !failure.ok()) return failure
