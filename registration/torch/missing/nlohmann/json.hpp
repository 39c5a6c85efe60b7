// torch's header for the current level of vmap includes this library, which torch does not ship.
// These declarations let it compile. Nothing here is defined, or ever called.
#pragma once

#include <string>

namespace nlohmann {

struct json {
  json();
  template <class T>
  json(const T& value);

  static json parse(const std::string& text);
  std::string dump() const;

  template <class T>
  T get() const;
};

}  // namespace nlohmann
