// How the core's own checks report an error.
//
// Note [One Status for a call]
// A Status is large, so a step that returned one would need room for it in every frame on the way
// up, which a microcontroller's stack does not have. A step takes the call's one Status instead,
// and returns whether it passed: `return first(status) && second(status);`.
#pragma once

#include <new>

#include "detail/status.h"
#include "kernels/core/bits.h"

namespace lanewise::detail {

// Writes to a Status in place.
class Message {
 public:
  enum Kind : uint8_t { kText, kInteger, kReal, kDType, kShape, kScalar, kInt };
  static constexpr int kCodeBits = 4;
  static constexpr int kKindBits = 3;

  // `tags` holds the Code, and above it the Kind of each argument.
  [[gnu::cold]] static void write(Status& status, uint32_t tags, const char* format, ...);

  // Puts "name: " in front.
  [[gnu::cold]] static void prefix(Status& status, const char* name);

  template <class T>
  static constexpr Kind kind_of() {
    if (std::is_same_v<T, DType>) return kDType;
    if (std::is_same_v<T, Shape>) return kShape;
    if (std::is_same_v<T, Scalar>) return kScalar;
    if (std::is_same_v<T, double>) return kReal;
    if (std::is_integral_v<T>) return sizeof(T) == sizeof(int) ? kInt : kInteger;
    return kText;
  }

  template <class T>
  LANEWISE_ALWAYS_INLINE static auto passed(const T& part) {
    if constexpr (kind_of<T>() == kText) {
      return static_cast<const char*>(part);
    } else if constexpr (kind_of<T>() == kInteger) {
      return static_cast<int64_t>(part);
    } else if constexpr (kind_of<T>() == kInt || kind_of<T>() == kDType) {
      return static_cast<int>(part);
    } else {
      return &part;
    }
  }

  template <class... Parts>
  static constexpr uint32_t kinds_of() {
    static_assert(kCodeBits + kKindBits * sizeof...(Parts) <= 32);
    uint32_t kinds = 0;
    [[maybe_unused]] int shift = kCodeBits - kKindBits;
    ((kinds |= uint32_t{kind_of<Parts>()} << (shift += kKindBits)), ...);
    return kinds;
  }
};

// Sets the error, with the next part in place of each % of the format, and returns false.
template <class... Parts>
[[nodiscard]] LANEWISE_ALWAYS_INLINE bool fail(Status& status, Code code, const char* format,
                                               const Parts&... parts) {
  constexpr uint32_t kKinds = Message::kinds_of<Parts...>();
  Message::write(status, kKinds | static_cast<uint32_t>(code), format, Message::passed(parts)...);
  return false;
}

// The start of a user's text, in characters that are safe to show.
struct Excerpt {
  Excerpt(const char* from, size_t length) {
    for (size_t i = 0; i < length && i < sizeof(text) - 1; ++i) {
      text[i] = from[i] >= ' ' && from[i] <= '~' ? from[i] : '?';
    }
  }

  char text[24] = {};
};

// Runs a step that returns a Status, with no copy of that.
template <class Step>
[[nodiscard]] bool passes(Status& status, const Step& step) {
  return (new (&status) Status(step()))->ok();
}

}  // namespace lanewise::detail
