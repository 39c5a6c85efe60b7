// A number as the sum of two floats, which has about 45 good bits.
#pragma once

#include "kernels/cuda/thread.h"
#include "kernels/functors/functor.h"
#include "kernels/functors/numeric.h"

namespace lanewise::detail::gpu {

struct FloatPair {
  float head, rest;
};

// For constants, so that the compiler does the work.
LANEWISE_THREAD constexpr FloatPair pair_of(double value) {
  return {static_cast<float>(value), static_cast<float>(value - static_cast<float>(value))};
}

// Exact if `a` is a multiple of the last place of `b`, as it is if it is the larger.
LANEWISE_THREAD FloatPair ordered_sum(float a, float b) {
  const float head = a + b;
  return {head, (a - head) + b};
}

LANEWISE_THREAD FloatPair exact_product(float a, float b) {
  const float head = a * b;
  return {head, fused(a, b, -head)};
}

LANEWISE_THREAD FloatPair product(FloatPair a, FloatPair b) {
  const FloatPair heads = exact_product(a.head, b.head);
  return {heads.head, fused(a.head, b.rest, fused(a.rest, b.head, heads.rest))};
}

// a × b + c, where the product is at most half of c in size.
LANEWISE_THREAD FloatPair multiply_add(FloatPair a, FloatPair b, FloatPair c) {
  const float head = fused(a.head, b.head, c.head);
  const float rest = fused(a.head, b.head, c.head - head) + c.rest;
  return {head, fused(a.head, b.rest, fused(a.rest, b.head, rest))};
}

// Horner's rule, carried on from the sum of the terms that are small enough for a float.
template <class... Rest>
LANEWISE_THREAD FloatPair pair_polynomial(FloatPair x, float highest, Rest... rest) {
  FloatPair sum{highest, 0};
  ((sum = multiply_add(sum, x, pair_of(rest))), ...);
  return sum;
}

// Ziv's test: it falls back unless all numbers within the margin round to the same float.
LANEWISE_THREAD FastResult<float, float> round_within(FloatPair value, float margin) {
  const float least = value.head + (value.rest - margin);
  return {least, mask_if<float>(least != value.head + (value.rest + margin))};
}

}  // namespace lanewise::detail::gpu
