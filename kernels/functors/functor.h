// What every op's scalar definition has in common.
//
// A functor maps one to three computed values (see widen) to one. It has no branches, so that a
// plain loop over it vectorizes: write & and | rather than && and ||. The values have one type,
// except that a binary functor with kMixes also sees the pairs of int64, uint64 and double that no
// one type holds.
#pragma once

#include "detail/dtype.h"
#include "kernels/core/bits.h"

namespace lanewise::detail {

// The arguments of a call other than its tensors. Those that no call has together share a place,
// since each step of a program has these on a microcontroller's stack.
struct Params {
  struct Limits {
    int32_t low, high;
  };

  // Of a quantization. The factor is the scale, or for quantize its reciprocal; 0 for a tensor.
  struct Numbers {
    float factor;
    int32_t zero_point;
  };

  union {
    double alpha = 1;  // Also the `value` of addcmul and addcdiv.
    uint64_t integer_alpha;
    double rtol;
    double p;
    Limits limits;
  };
  union {
    double alpha_imag = 0;
    double atol;
    Numbers numbers;
  };
  bool equal_nan = false;
  bool is_signed[3] = {};  // Of each input, for ClampMixed.

  // The rest is for quantize and dequantize. A simple one goes between float32 and 8 bits, per
  // tensor, and `numbers` has all its operands but the first. The fastest loops take only those.
  DType precision{};
  bool per_token = false;
  bool is_simple = false;
};

inline constexpr Params kDefaultParams{};

// A fast path's answer, which counts only where `fallback` is 0. That, and a value that stands for
// a bool, are masks as wide as the operands, so that a loop over them stays in one vector width.
template <class Value, class Lane>
struct FastResult {
  Value value;
  Bits<Lane> fallback;
};

// The defaults; a functor hides those that it changes.
struct Functor {
  static constexpr int kInputs = 2;
  static constexpr bool kCommutes = false;

  // Whether its arithmetic takes longer than memory does, so that only one form of loop pays.
  static constexpr bool kIsCostly = false;

  // Whether the result has the same bits for signed and unsigned integers.
  static constexpr bool kIgnoresSign = false;

  // Whether it needs the true value of each operand, and so takes mixed pairs.
  static constexpr bool kMixes = false;

  // Whether fast_path exists: a cheap form that knows when it may be wrong. A loop tries it
  // on a block, and calls the functor itself if any element falls back.
  template <class A, class B>
  static constexpr bool kHasFastPath = false;

  // Whether it has the two forms that overflow.h describes, for values of T.
  template <class T>
  static constexpr bool kHasScaledForm = false;

  // Whether this call can need the scaled one, with results that are stored as T.
  template <class T>
  LANEWISE_INLINE static bool may_overflow() {
    return true;
  }

  // Work to do once for a right operand that is constant along a row.
  template <class B>
  LANEWISE_INLINE static B prepare(B b) {
    return b;
  }
};

struct Unary : Functor {
  static constexpr int kInputs = 1;
};

struct Transcendental : Unary {
  static constexpr bool kIsCostly = true;
};

struct WithFastPath : Transcendental {
  template <class A, class B>
  static constexpr bool kHasFastPath = true;
};

// The functor whose code F can share for values of T.
template <class F, class T>
struct Equivalent {
  using Type = F;
};

template <class F>
LANEWISE_INLINE F make_functor([[maybe_unused]] const Params& params) {
  if constexpr (std::is_default_constructible_v<F>) {
    return F{};
  } else {
    return F(params);
  }
}

}  // namespace lanewise::detail
