// The loop for a relay: several steps of + − × ÷ whose running value stays in registers.
#pragma once

#include "kernels/cpu/paths/simd.h"

namespace lanewise::detail::LANEWISE_PATH {

// Takes kCount values of V through every leg. Choosing a leg is then paid for by that many.
template <class T, class V, int kCount>
LANEWISE_INLINE void relay_block(const Relay& relay, Index row, Index offset) {
  V values[kCount] = {};
  for (const Leg* leg = relay.legs; leg != relay.legs + relay.count; ++leg) {
    char* at = leg->data + row * leg->step + (offset & leg->moves);
    const auto each = [&](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 16
      for (int k = 0; k < kCount; ++k) body(values[k], at + k * kSizeOf<V>);
    };
    // The difference from 0 keeps every value, and fills a vector with it.
    const auto constant = [at]() __attribute__((always_inline)) { return load<T>(at) - V{}; };

#define LANEWISE_LEG(kind, result)                                                              \
  case Leg::kind:                                                                               \
    each([](V& x, const char* from) __attribute__((always_inline)) {                            \
      const V y = load<V>(from);                                                                \
      x = (result);                                                                             \
    });                                                                                         \
    break;                                                                                      \
  case Leg::kind + Leg::by_constant:                                                            \
    each([y = constant()](V& x, const char*) __attribute__((always_inline)) { x = (result); }); \
    break;

    switch (leg->kind) {
      LANEWISE_LEG(load, y)
      LANEWISE_LEG(add, x + y)
      LANEWISE_LEG(multiply, x * y)
      LANEWISE_LEG(subtract, x - y)
      LANEWISE_LEG(subtract_from, y - x)
      LANEWISE_LEG(divide, x / y)
      LANEWISE_LEG(divide_into, y / x)
      case Leg::square:
        each([](V& x, const char*) __attribute__((always_inline)) { x = x * x; });
        break;
      case Leg::stream:
        if constexpr (kCanStream && sizeof(values) % kCacheLine == 0) {
          if (reinterpret_cast<uintptr_t>(at) % kCacheLine == 0) {
            each([](V& x, char* to) __attribute__((always_inline)) { stream_vector(to, x); });
            break;
          }
        }
        [[fallthrough]];
      default:
        each([](V& x, char* to) __attribute__((always_inline)) { store(to, x); });
    }
#undef LANEWISE_LEG
  }
}

template <class T>
static void run_relay(const Relay& given) {
  const Relay relay = given;
  const Index end = relay.cols * kSizeOf<T>;
  for (Index row = 0; row < relay.rows; ++row) {
    Index offset = 0;
    const auto in_blocks = [&](auto vector, auto count) __attribute__((always_inline)) {
      constexpr Index kBytes = sizeof(vector) * decltype(count)::value;
      static_assert(kBytes <= Relay::kBlockBytes);
      for (; offset + kBytes <= end; offset += kBytes)
        relay_block<T, decltype(vector), decltype(count)::value>(relay, row, offset);
    };
    using V = Vector<T, kVectorBytes>;
    in_blocks(V{}, std::integral_constant<int, kVectorBytes == 64 ? 16 : 12>());
    in_blocks(V{}, std::integral_constant<int, 4>());
    in_blocks(V{}, std::integral_constant<int, 1>());
    if constexpr (kVectorBytes > 16) in_blocks(Vector<T, 16>{}, std::integral_constant<int, 1>());
    in_blocks(T{}, std::integral_constant<int, 1>());
  }
}

}  // namespace lanewise::detail::LANEWISE_PATH
