// The forms in which a dense loop sees an operand. Each moves on as it is read or written.
#pragma once

#include "kernels/cpu/kernel_table.h"

// For a lambda. What it captures stays in registers only if it is inlined early.
#define LANEWISE_INLINED __attribute__((always_inline))

namespace lanewise::detail::compact {

// A value as it is in a register. Cheap functors give the same low bits for that as for a T.
template <class T>
using Promoted = decltype(+Wide<T>{});

// An element that is known to be aligned. Unlike load and store, this needs no integer register.
template <class T>
struct [[gnu::may_alias]] Aligned {
  T value;
};

// These two move the pointer past the element. In Thumb-2 that is part of the load or store, but
// compilers choose other forms as soon as a loop is unrolled.
//
// Assembly must give unsigned values, with a cast after it. GCC 12 merges functions that differ
// only in the type of its outputs.
template <class T>
LANEWISE_ALWAYS_INLINE Promoted<T> load_next(char*& at) {
#ifdef __thumb2__
  if constexpr (std::is_integral_v<T>) {
    uint32_t word;
#define LANEWISE_LOAD(name) \
  asm volatile(name " %0, [%1], %2" : "=r"(word), "+r"(at) : "n"(sizeof(T)) : "memory")
    if constexpr (std::is_same_v<T, uint8_t>) LANEWISE_LOAD("ldrb");
    if constexpr (std::is_same_v<T, int8_t>) LANEWISE_LOAD("ldrsb");
    if constexpr (std::is_same_v<T, uint16_t>) LANEWISE_LOAD("ldrh");
    if constexpr (std::is_same_v<T, int16_t>) LANEWISE_LOAD("ldrsh");
    if constexpr (sizeof(T) == 4) LANEWISE_LOAD("ldr");
#undef LANEWISE_LOAD
    return static_cast<Promoted<T>>(word);
  }
#endif
  at += sizeof(T);
  return reinterpret_cast<const Aligned<T>*>(at)[-1].value;
}

template <class T>
LANEWISE_ALWAYS_INLINE void store_next(char*& at, T value) {
#ifdef __thumb2__
#define LANEWISE_STORE(name) \
  asm volatile(name " %1, [%0], %2" : "+r"(at) : "r"(value), "n"(sizeof(T)) : "memory")
  if constexpr (sizeof(T) == 1) LANEWISE_STORE("strb");
  if constexpr (sizeof(T) == 2) LANEWISE_STORE("strh");
  if constexpr (sizeof(T) == 4 && !kIsFloat<T>) LANEWISE_STORE("str");
#undef LANEWISE_STORE
  if constexpr (!kIsFloat<T>) return;
#endif
  at += sizeof(T);
  reinterpret_cast<Aligned<T>*>(at)[-1].value = value;
}

// Any value, for no instruction.
LANEWISE_ALWAYS_INLINE Index unset() {
  Index any;
  asm volatile("" : "=r"(any));
  return any;
}

// An operand that runs along the row.
template <class T>
struct Along {
  LANEWISE_ALWAYS_INLINE void expect_rows(const Place& place, Index cols) {
    gap = place.step - cols * kSizeOf<T>;
  }
  LANEWISE_ALWAYS_INLINE void start_row() {}
  LANEWISE_ALWAYS_INLINE void end_row() { at += gap; }
  LANEWISE_ALWAYS_INLINE char* advance(Index count) {
    at += count * kSizeOf<T>;
    return at - count * kSizeOf<T>;
  }

  LANEWISE_ALWAYS_INLINE Promoted<T> take() {
    if constexpr (std::is_same_v<T, Bool>) {
      return smaller(load_next<uint8_t>(at), 1);
    } else {
      return load_next<T>(at);
    }
  }

  template <class Value>
  LANEWISE_ALWAYS_INLINE void put(Value value) {
    store_next(at, narrow<T>(value));
  }

  char* at;
  Index gap = unset();  // From the end of a row to the next.
};

// An operand with one value for each row.
template <class T>
struct Fixed {
  LANEWISE_ALWAYS_INLINE void expect_rows(const Place& place, Index /*cols*/) { step = place.step; }
  LANEWISE_ALWAYS_INLINE void start_row() {
    value = widen(reinterpret_cast<const Aligned<T>*>(at)->value);
  }
  LANEWISE_ALWAYS_INLINE void end_row() { at += step; }
  LANEWISE_ALWAYS_INLINE void advance(Index /*count*/) {}
  LANEWISE_ALWAYS_INLINE Promoted<T> take() const { return value; }

  const char* at;
  Index step = unset();
  Wide<T> value{};
};

// Calls `step` so many times, in a loop that costs a decrement and a branch.
template <class Step>
LANEWISE_ALWAYS_INLINE void repeat(size_t count, const Step& step) {
  if (count == 0) return;
  do {
    step();
    asm volatile("" : "+r"(count));  // Or the compiler would unroll it, or count in other ways.
  } while (--count != 0);
}

template <class Step, int... kAt>
LANEWISE_ALWAYS_INLINE void unrolled(const Step& step, std::integer_sequence<int, kAt...>) {
  (step(kAt), ...);
}

// Calls `step` with each number below kCount, with no loop.
template <int kCount, class Step>
LANEWISE_ALWAYS_INLINE void unrolled(const Step& step) {
  unrolled(step, std::make_integer_sequence<int, kCount>());
}

}  // namespace lanewise::detail::compact
