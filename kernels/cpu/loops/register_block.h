// The loop for a register block: several steps of + − × ÷ whose running value stays in registers.
#pragma once

#include "kernels/cpu/loops/simd.h"

namespace lanewise::detail::LANEWISE_ISA {

// Takes kCount values of V through every micro-op. Choosing one is then paid for by that many.
template <class T, class V, int kCount>
LANEWISE_INLINE void run_micro_ops(const RegisterBlock& block, Index row, Index offset) {
  V values[kCount] = {};
  for (const MicroOp* op = block.micro_ops; op != block.micro_ops + block.count; ++op) {
    char* at = op->data + row * op->step + (offset & op->moves);
    const auto each = [&](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 16
      for (int k = 0; k < kCount; ++k) body(values[k], at + k * kSizeOf<V>);
    };
    // The difference from 0 keeps every value, and fills a vector with it.
    const auto constant = [at]() __attribute__((always_inline)) { return load<T>(at) - V{}; };

#define LANEWISE_MICRO_OP(kind, result)                                                         \
  case MicroOp::kind:                                                                           \
    each([](V& x, const char* from) __attribute__((always_inline)) {                            \
      const V y = load<V>(from);                                                                \
      x = (result);                                                                             \
    });                                                                                         \
    break;                                                                                      \
  case MicroOp::kind + MicroOp::by_constant:                                                    \
    each([y = constant()](V& x, const char*) __attribute__((always_inline)) { x = (result); }); \
    break;

    switch (op->kind) {
      LANEWISE_MICRO_OP(load, y)
      LANEWISE_MICRO_OP(add, x + y)
      LANEWISE_MICRO_OP(multiply, x * y)
      LANEWISE_MICRO_OP(subtract, x - y)
      LANEWISE_MICRO_OP(subtract_from, y - x)
      LANEWISE_MICRO_OP(divide, x / y)
      LANEWISE_MICRO_OP(divide_into, y / x)
      case MicroOp::square:
        each([](V& x, const char*) __attribute__((always_inline)) { x = x * x; });
        break;
      case MicroOp::reciprocal:
        each([](V& x, const char*) __attribute__((always_inline)) { x = T{1} / x; });
        break;
      case MicroOp::negate:
        each([](V& x, const char*) __attribute__((always_inline)) { x = -x; });
        break;
      case MicroOp::stream:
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
#undef LANEWISE_MICRO_OP
  }
}

template <class T>
static void run_register_block(const RegisterBlock& given) {
  const RegisterBlock block = given;
  const Index end = block.cols * kSizeOf<T>;
  for (Index row = 0; row < block.rows; ++row) {
    Index offset = 0;
    const auto in_blocks = [&](auto vector, auto count) __attribute__((always_inline)) {
      constexpr Index kBytes = sizeof(vector) * decltype(count)::value;
      static_assert(kBytes <= RegisterBlock::kBlockBytes);
      for (; offset + kBytes <= end; offset += kBytes)
        run_micro_ops<T, decltype(vector), decltype(count)::value>(block, row, offset);
    };
    using V = std::conditional_t<kMayFlush<T>, T, Vector<T, kVectorBytes>>;
    in_blocks(V{}, std::integral_constant<int, kVectorBytes == 64 ? 16 : 12>());
    in_blocks(V{}, std::integral_constant<int, 4>());
    in_blocks(V{}, std::integral_constant<int, 1>());
    if constexpr (kVectorBytes > 16) in_blocks(Vector<T, 16>{}, std::integral_constant<int, 1>());
    in_blocks(T{}, std::integral_constant<int, 1>());
  }
}

}  // namespace lanewise::detail::LANEWISE_ISA
