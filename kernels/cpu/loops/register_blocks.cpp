// The loop that runs the micro-ops of a register block.
#include "kernels/cpu/loops/simd.h"
#include "kernels/cpu/micro_op.h"

namespace lanewise::detail::LANEWISE_ISA {
namespace {

// What a register block does with values of V, which is a T or a vector of them.
template <class T, class V>
struct Lanes {
  static constexpr int kCount = kSizeOf<V> / kSizeOf<T>;
  using Words = std::conditional_t<kCount == 1, Bits<T>, Vector<Bits<T>, sizeof(V)>>;

  // The difference from 0 keeps every value, and fills a vector with it.
  LANEWISE_INLINE static V all(T x) { return x - V{}; }

  template <class Mask>
  LANEWISE_INLINE static V truth(Mask holds) {
    return holds ? all(1) : V{};
  }

  LANEWISE_INLINE static V size_of(V x) {
    return bit_cast<V>(bit_cast<Words>(x) & ~bits_of(T{-0.0}));
  }

  template <class F, class... More>
  LANEWISE_INLINE static V apply(V x, More... more) {
    if constexpr (kCount == 1) {
      return F{}(x, more...);
    } else {
      T lanes[kCount];
      LANEWISE_EACH_LANE
      for (int j = 0; j < kCount; ++j) lanes[j] = F{}(x[j], more[j]...);
      return load<V>(lanes);
    }
  }

  // The rest is only for float.

  LANEWISE_INLINE static V from_halves(const char* from) {
    float lanes[kCount];
    if constexpr (kCount == kHalfLanes) {
      load_halves(lanes, from);
    } else {
      for (int j = 0; j < kCount; ++j) lanes[j] = read<Half>(from, j);
    }
    return load<V>(lanes);
  }

  LANEWISE_INLINE static void to_halves(char* to, V x) {
    if constexpr (kCount == kHalfLanes) {
      store_halves(to, &x);
    } else {
      for (int j = 0; j < kCount; ++j)
        write<Half>(to, j, read<float>(reinterpret_cast<const char*>(&x), j));
    }
  }

  LANEWISE_INLINE static V rounded_to_half(V x) {
    char halves[sizeof(V) / 2];
    to_halves(halves, x);
    return from_halves(halves);
  }

  using Shorts = std::conditional_t<kCount == 1, uint16_t, Vector<uint16_t, sizeof(V) / 2>>;

  LANEWISE_INLINE static V from_bfloat16s(const char* from) {
    if constexpr (kCount == 1) {
      return read<BFloat16>(from, 0);
    } else if constexpr (kPacksMasks) {
      float lanes[kCount];
      load_bfloat16s(lanes, from);
      return load<V>(lanes);
    } else {
      return bit_cast<V>(__builtin_convertvector(load<Shorts>(from), Words) << 16);
    }
  }

  // The bfloat16 is in the upper halves.
  LANEWISE_INLINE static Words rounded_words(V x) {
    const auto bits = bit_cast<Words>(x);
    return bits + 0x7fff + (bits >> 16 & 1);
  }

  LANEWISE_INLINE static void to_bfloat16s(char* to, V x) {
    if constexpr (kCount == 1) {
      store(to, static_cast<Shorts>(rounded_words(x) >> 16));
    } else {
      store(to, __builtin_convertvector(rounded_words(x) >> 16, Shorts));
    }
  }

  LANEWISE_INLINE static V rounded_to_bfloat16(V x) {
    return bit_cast<V>(rounded_words(x) & 0xffff0000);
  }

  // These two take one vector, or two that follow each other.
  using Integers = std::conditional_t<kCount == 1, int32_t, Vector<int32_t, sizeof(V)>>;

  template <class Byte, int kVectors>
  LANEWISE_INLINE static void dequantize(const char* from, V* x, V zero_point, V scale) {
    if constexpr (kCount == 1) {
      *x = (static_cast<V>(load<Byte>(from)) - zero_point) * scale;
    } else {
      Integers whole[kVectors];
      load_bytes<Byte>(whole, from);
      for (int i = 0; i < kVectors; ++i)
        x[i] = (__builtin_convertvector(whole[i], V) - zero_point) * scale;
    }
  }

  template <int kVectors>
  LANEWISE_INLINE static void to_bytes(char* to, const V* x) {
    if constexpr (kCount == 1) {
      *to = static_cast<char>(static_cast<int32_t>(*x));
    } else {
      Integers whole[kVectors];
      for (int i = 0; i < kVectors; ++i) whole[i] = __builtin_convertvector(x[i], Integers);
      store_low_bytes(to, whole);
    }
  }
};

// See Note [Prefetching]. It has been measured only on x86.
class Prefetcher {
 public:
  LANEWISE_INLINE explicit Prefetcher(Prefetch& state)
      : state_(state), rest_(state.end - state.offset) {}
  LANEWISE_INLINE ~Prefetcher() { state_.offset = state_.end - rest_; }

  LANEWISE_INLINE void operator()() {
    if (!kCanStream || __builtin_expect(rest_ <= 0, 1)) return;
    for (const Index until = rest_ - state_.pace; rest_ > until; rest_ -= kCacheLine) {
      for (const auto* x = state_.streams; x != state_.streams + state_.count; ++x)
        __builtin_prefetch(x->data + ((state_.end - rest_) >> x->shift));
    }
  }

 private:
  Prefetch& state_;
  Index rest_;
};

// Takes some groups of kEach values through every micro-op, so that choosing one is paid for by
// them all. Each group starts at its gap from the offset. They may overlap, even where the output
// is an input, since a micro-op is done for all of them before the next.
template <class T, class V, int kEach, int kGroups>
LANEWISE_INLINE void run_micro_ops(const RegisterBlock& block, Index row, Index offset,
                                   const Index (&gaps)[kGroups], Prefetcher* prefetch = nullptr) {
  using L = Lanes<T, V>;
  constexpr int kCount = kGroups * kEach;
  [[maybe_unused]] constexpr int kPair = kEach % 2 == 0 ? 2 : 1;
  V values[kCount] = {};
  const auto address = [=](const MicroOp* op) __attribute__((always_inline)) {
    return op->data + row * op->step + (offset & op->moves);
  };
  for (const MicroOp* op = block.micro_ops; op != block.micro_ops + block.count; ++op) {
    char* const at = address(op);
    if constexpr (kEach > 1) (*prefetch)();

#define LANEWISE_EACH_VALUE(statement)                                                           \
  _Pragma("GCC unroll 16") for (int k = 0; k < kCount; ++k) {                                    \
    [[maybe_unused]] const Index gap = gaps[k / kEach] + k % kEach * kSizeOf<V>;                 \
    [[maybe_unused]] const Index half_gap = (gaps[k / kEach] >> 1) + k % kEach * kSizeOf<V> / 2; \
    V& x = values[k];                                                                            \
    statement;                                                                                   \
  }
#define LANEWISE_UNARY(kind, result)  \
  case MicroOp::kind:                 \
    LANEWISE_EACH_VALUE(x = (result)) \
    break;
#define LANEWISE_FOR_FLOAT(kind, statement)                     \
  case MicroOp::kind:                                           \
    if constexpr (sizeof(T) == 4) {                             \
      [[maybe_unused]] char* const narrow = at - (offset >> 1); \
      LANEWISE_EACH_VALUE(statement)                            \
    }                                                           \
    break;
#define LANEWISE_FOR_BYTES(statement)                                                 \
  _Pragma("GCC unroll 16") for (int k = 0; k < kCount; k += kPair) {                  \
    char* const bytes =                                                               \
        at - offset + (offset >> 2) + (gaps[k / kEach] >> 2) + k % kEach * L::kCount; \
    statement;                                                                        \
  }
#define LANEWISE_DEQUANTIZE(kind, Byte)                                                       \
  case MicroOp::kind:                                                                         \
    if constexpr (sizeof(T) == 4) {                                                           \
      const Params::Numbers numbers = reinterpret_cast<const Params*>((++op)->data)->numbers; \
      const V zero_point = L::all(static_cast<T>(numbers.zero_point));                        \
      const V scale = L::all(numbers.factor);                                                 \
      LANEWISE_FOR_BYTES(                                                                     \
          (L::template dequantize<Byte, kPair>(bytes, values + k, zero_point, scale)))        \
    }                                                                                         \
    break;
#define LANEWISE_WITH_OPERAND(kind, before, result)                  \
  case MicroOp::kind: {                                              \
    before;                                                          \
    LANEWISE_EACH_VALUE(const V y = load<V>(at + gap); x = (result)) \
    break;                                                           \
  }                                                                  \
  case MicroOp::kind + MicroOp::by_constant: {                       \
    before;                                                          \
    const V y = L::all(load<T>(at));                                 \
    LANEWISE_EACH_VALUE(x = (result))                                \
    break;                                                           \
  }
#define LANEWISE_BINARY(kind, result) LANEWISE_WITH_OPERAND(kind, , result)
#define LANEWISE_TERNARY(kind, result) \
  LANEWISE_WITH_OPERAND(kind, const char* zs = address(++op), result)

    switch (op->kind) {
      LANEWISE_BINARY(load, y)
      LANEWISE_BINARY(add, x + y)
      LANEWISE_BINARY(multiply, x * y)
      LANEWISE_BINARY(subtract, x - y)
      LANEWISE_BINARY(subtract_from, y - x)
      LANEWISE_BINARY(divide, x / y)
      LANEWISE_BINARY(divide_into, y / x)
      LANEWISE_BINARY(at_least, L::template apply<AtLeast>(x, y))
      LANEWISE_BINARY(at_most, L::template apply<AtMost>(x, y))
      LANEWISE_BINARY(maximum, L::template apply<Maximum>(x, y))
      LANEWISE_BINARY(minimum, L::template apply<Minimum>(x, y))
      LANEWISE_BINARY(maximum_number, L::template apply<MaximumNumber>(x, y))
      LANEWISE_BINARY(minimum_number, L::template apply<MinimumNumber>(x, y))
      LANEWISE_BINARY(copysign, L::template apply<CopySign>(x, y))
      LANEWISE_BINARY(equal, L::truth(x == y))
      LANEWISE_BINARY(not_equal, L::truth(x != y))
      LANEWISE_BINARY(less, L::truth(x < y))
      LANEWISE_BINARY(less_equal, L::truth(x <= y))
      LANEWISE_BINARY(greater, L::truth(x > y))
      LANEWISE_BINARY(greater_equal, L::truth(x >= y))
      LANEWISE_TERNARY(keep_if, load<V>(zs + gap) == 0 ? y : x)
      LANEWISE_TERNARY(replace_if, load<V>(zs + gap) == 0 ? x : y)
      LANEWISE_TERNARY(multiply_add, L::template apply<Affine>(x, y, load<V>(zs + gap)))
      LANEWISE_TERNARY(multiply_add_constant, L::template apply<Affine>(x, y, L::all(load<T>(zs))))
      LANEWISE_UNARY(square, x * x)
      LANEWISE_UNARY(reciprocal, T{1} / x)
      LANEWISE_UNARY(square_root, L::template apply<SquareRoot>(x))
      LANEWISE_UNARY(negate, -x)
      LANEWISE_UNARY(absolute, L::size_of(x))
      LANEWISE_UNARY(rectify, x < 0 ? V{} : x)
      LANEWISE_UNARY(sign, L::truth(x > 0) - L::truth(x < 0))
      LANEWISE_UNARY(floor, L::template apply<Floor>(x))
      LANEWISE_UNARY(ceiling, L::template apply<Ceiling>(x))
      LANEWISE_UNARY(round, L::template apply<RoundToEven>(x))
      LANEWISE_UNARY(truncate, L::template apply<Truncate>(x))
      LANEWISE_UNARY(is_zero, L::truth(x == 0))
      LANEWISE_UNARY(is_nan, L::truth(x != x))  // NOLINT(misc-redundant-expression)
      LANEWISE_UNARY(is_infinite, L::truth(L::size_of(x) == static_cast<T>(kInfinity)))
      LANEWISE_UNARY(is_finite, L::truth(L::size_of(x) < static_cast<T>(kInfinity)))
      LANEWISE_FOR_FLOAT(round_to_half, x = L::rounded_to_half(x))
      LANEWISE_FOR_FLOAT(round_to_bfloat16, x = L::rounded_to_bfloat16(x))
      LANEWISE_FOR_FLOAT(load_half, x = L::from_halves(narrow + half_gap))
      LANEWISE_FOR_FLOAT(load_bfloat16, x = L::from_bfloat16s(narrow + half_gap))
      LANEWISE_FOR_FLOAT(store_half, L::to_halves(narrow + half_gap, x))
      LANEWISE_FOR_FLOAT(store_bfloat16, L::to_bfloat16s(narrow + half_gap, x))
      LANEWISE_DEQUANTIZE(dequantize_uint8, uint8_t)
      LANEWISE_DEQUANTIZE(dequantize_int8, int8_t)
      case MicroOp::quantize:
        if constexpr (sizeof(T) == 4) {
          // In parts, each with its own constants, since the values leave only a few registers.
          const Params& params = *reinterpret_cast<const Params*>((++op)->data);
          const int32_t zero_point = params.numbers.zero_point;
          const V inverse = L::all(params.numbers.factor);
          const V low = L::all(static_cast<T>(params.limits.low - zero_point));
          LANEWISE_EACH_VALUE(x = at_least(x * inverse, low); pin(x))
          const V high = L::all(static_cast<T>(params.limits.high - zero_point));
          LANEWISE_EACH_VALUE(x = at_most(x, high) + kRounder; pin(x))
          const V shift = L::all(kRounder - static_cast<T>(params.numbers.zero_point));
          LANEWISE_EACH_VALUE(x -= shift)
        }
        break;
      case MicroOp::store_byte:
        if constexpr (sizeof(T) == 4) {
          LANEWISE_FOR_BYTES(L::template to_bytes<kPair>(bytes, values + k))
        }
        break;
      case MicroOp::stream:
        if constexpr (kCanStream && sizeof(values) % kCacheLine == 0) {
          if (reinterpret_cast<uintptr_t>(at) % kCacheLine == 0 &&
              gaps[kGroups - 1] == (kCount - kEach) * kSizeOf<V>) {
            LANEWISE_EACH_VALUE(stream_vector(at + gap, x))
            break;
          }
        }
        [[fallthrough]];
      default:
        LANEWISE_EACH_VALUE(store(at + gap, x))
    }
#undef LANEWISE_EACH_VALUE
#undef LANEWISE_UNARY
#undef LANEWISE_FOR_FLOAT
#undef LANEWISE_FOR_BYTES
#undef LANEWISE_DEQUANTIZE
#undef LANEWISE_WITH_OPERAND
#undef LANEWISE_BINARY
#undef LANEWISE_TERNARY
  }
}

template <class T>
[[gnu::noinline]] void run_in_scalars(const RegisterBlock& block) {
  for (Index row = 0; row < block.rows; ++row) {
    for (Index col = 0; col < block.cols; ++col)
      run_micro_ops<T, T, 1>(block, row, col * kSizeOf<T>, {0});
  }
}

// A row has no tail: its last vectors overlap.
template <class T>
void run_in_vectors(const RegisterBlock& given) {
  using V = Vector<T, kVectorBytes>;
  constexpr Index kOne = kVectorBytes;
  constexpr int kHalf = kVectorBytes == 64 ? 8 : 6;
  static_assert(kOne * 2 * kHalf <= RegisterBlock::kBlockBytes);
  const RegisterBlock block = given;
  const Index end = block.cols * kSizeOf<T>;
  Prefetcher prefetch(*block.prefetch);
  for (Index row = 0; row < block.rows; ++row) {
    Index offset = 0;
    const auto next_bytes = [&](Index most) __attribute__((always_inline)) {
      const Index rest = end - offset;
      return rest <= most ? rest : smaller(most, rest - kOne);
    };
    for (Index bytes = 0; end - offset > 8 * kOne; offset += bytes) {
      bytes = next_bytes(kOne * 2 * kHalf);
      run_micro_ops<T, V, kHalf>(block, row, offset, {0, bytes - kHalf * kOne}, &prefetch);
    }
    for (Index last = 0; offset < end; offset += last + kOne) {
      last = next_bytes(4 * kOne) - kOne;
      run_micro_ops<T, V, 1>(block, row, offset,
                             {0, smaller(kOne, last), smaller(2 * kOne, last), last});
    }
  }
}

template <class T>
void run_register_block(const RegisterBlock& block) {
  if constexpr (!kMayFlush<T>) {
    if (block.cols * kSizeOf<T> >= kVectorBytes) return run_in_vectors<T>(block);
  }
  run_in_scalars<T>(block);
}

}  // namespace

constexpr RegisterBlockLoops kRegisterBlocks = {run_register_block<float>,
                                                run_register_block<double>};

}  // namespace lanewise::detail::LANEWISE_ISA
